"""hatl, ASReview and Label Studio behind one small interface, each as a real server on loopback."""

import csv
import http.client
import json
import os
import random
import secrets
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode

CLASSES = ["general", "trade"]
TOKEN = secrets.token_hex(20)


def write_texts(data: Path, path: Path, n: int, seed: int = 0, first: int = 0) -> dict[str, int]:
    """`n` distinct texts, each the halves of two AG News articles of one class. Returns the class numbers by id."""
    with (data / "news/all.csv").open(newline="", encoding="utf-8") as file:
        articles = list(csv.DictReader(file))
    topics = sorted({article["label"] for article in articles})
    words = {topic: [article["text"].split() for article in articles if article["label"] == topic] for topic in topics}
    rng, truth = random.Random(seed), {}
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "title"])
        for number in range(first, first + n):
            one, other = rng.choices(words[topic := rng.choice(topics)], k=2)
            writer.writerow(
                [f"No{number:07}", " ".join([f"No{number:07}", *one[: len(one) // 2], *other[len(other) // 2 :]])]
            )
            truth[f"No{number:07}"] = int(topic not in ("sports", "world"))
    return truth


def multipart(fields: dict[str, str], files: dict[str, Path]) -> tuple[bytes, str]:
    boundary = secrets.token_hex()
    parts = [(f'name="{name}"', value.encode()) for name, value in fields.items()]
    parts += [(f'name="{name}"; filename="{path.name}"', path.read_bytes()) for name, path in files.items()]
    body = b"".join(
        f"--{boundary}\r\nContent-Disposition: form-data; {head}\r\n\r\n".encode() + content + b"\r\n"
        for head, content in parts
    )
    return body + f"--{boundary}--\r\n".encode(), f"multipart/form-data; boundary={boundary}"


class Client:
    """One kept-alive connection."""

    def __init__(self, port: int, authorization: str) -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=1800)
        self._authorization = authorization

    def send(self, method: str, path: str, body: bytes | None = None, kind: str = "application/json") -> bytes:
        try:
            self._connection.request(method, path, body, {"Authorization": self._authorization, "Content-Type": kind})
            response = self._connection.getresponse()
            content = response.read()
        except BaseException:
            self._connection.close()
            raise
        if response.status >= 400:
            raise RuntimeError(f"{method} {path}: {response.status} {content[:300]!r}")
        return content

    def get(self, path: str):
        return json.loads(self.send("GET", path))

    def post(self, path: str, body: object):
        return json.loads(self.send("POST", path, json.dumps(body).encode()) or "null")

    def form(self, method: str, path: str, **fields: object) -> bytes:
        return self.send(method, path, urlencode(fields).encode(), "application/x-www-form-urlencoded")


class Service:
    scheme = "Bearer"

    def __init__(self, folder: Path, environment: Path = Path(sys.prefix)) -> None:
        self.folder, self.programs, self.process = folder, environment.absolute() / "bin", None
        folder.mkdir(exist_ok=True)

    def client(self) -> Client:
        return Client(self.port, f"{self.scheme} {TOKEN}")

    def launch(self, command: list[object], health: str, **variables: object) -> None:
        self.port = free_port()
        words = [str(word).replace("PORT", str(self.port)) for word in command]
        environment = os.environ | {name: str(value) for name, value in variables.items()}
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                words, cwd=self.folder, env=environment, stdout=log, stderr=log, start_new_session=True
            )
        self.http, deadline = self.client(), time.monotonic() + 600
        while time.monotonic() < deadline and self.process.poll() is None:
            with suppress(ConnectionError):
                self.http.send("GET", health)
                return
            time.sleep(0.02)
        raise RuntimeError(f"{words[0]} did not start: {(self.folder / 'log').read_text()[-2000:]}")

    def kill(self) -> None:
        if self.process:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *error: object) -> None:
        self.kill()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Hatl(Service):
    name, api, keys, item_on_page = "hatl", "/api/projects/p", "12", "#deck > article:not([hidden])"
    held: tuple[str, object] | None = None

    def command(self, *words: object) -> str:
        environment = os.environ | {"HATL_INSTANCE": str(self.folder / "instance")}
        return subprocess.run(
            [self.programs / "hatl", *map(str, words)], env=environment, check=True, capture_output=True, text=True
        ).stdout

    def start(self, *options: object) -> None:
        command = [self.programs / "hatl", "serve", "--port", "PORT", *options]
        self.launch(command, "/healthz", HATL_INSTANCE=self.folder / "instance", HATL_TOKEN=TOKEN)
        self.page = f"http://127.0.0.1:{self.port}/sign-in?token={TOKEN}"

    def load(self, path: Path, *options: object) -> None:
        self.command("init", "p", path, "--classes", ",".join(CLASSES), *options)

    def settle(self) -> None:
        while self.http.get(self.api)["background"]:
            time.sleep(1)

    def first(self, http: Client | None = None) -> tuple[str, object]:
        """As in the peers, the default client goes on with the item that it holds."""
        if http or not self.held:
            [ticket] = (http or self.http).post(f"{self.api}/tickets", {"n": 1})["tickets"]
            return self._hold(ticket, http)
        return self.held

    def answer(self, handle: object, label: int, http: Client | None = None) -> tuple[str, object]:
        reply = (http or self.http).post(f"{self.api}/answers", {"ticket": handle, "label": CLASSES[label]})
        return self._hold(reply["next"], http)

    def _hold(self, ticket: dict, http: Client | None) -> tuple[str, object]:
        held = ticket["item"]["id"], ticket["ticket"]
        self.held = self.held if http else held
        return held

    def export(self) -> bytes:
        return self.http.send("GET", f"{self.api}/export?format=csv")


class ASReview(Service):
    name, keys, item_on_page = "ASReview", "ir", "body"

    def start(self) -> None:
        command = [
            self.programs / "asreview",
            "lab",
            "--host",
            "127.0.0.1",
            "--port",
            "PORT",
            "--no-browser",
            "--skip-update-check",
        ]
        self.launch(command, "/api/projects", ASREVIEW_PATH=self.folder)

    def load(self, path: Path) -> None:
        project = json.loads(
            self.http.send("POST", "/api/projects/create", *multipart({"mode": "oracle"}, {"file": path}))
        )
        self.api, self.page = (
            f"/api/projects/{project['id']}",
            f"http://localhost:{self.port}/reviews/{project['id']}/reviewer",
        )
        self.http.form("PUT", f"{self.api}/review", status="review", trigger_model="true")

    def first(self) -> tuple[str, object]:
        for _ in range(30_000):
            if record := self.http.get(f"{self.api}/get_record")["result"]:
                return record["title"].split()[0], record["record_id"]
            time.sleep(0.02)
        raise RuntimeError("ASReview gave no record")

    def answer(self, handle: object, label: int) -> tuple[str, object]:
        self.http.form("POST", f"{self.api}/record/{handle}", record_id=handle, label=label, retrain_model=1)
        return self.first()

    def export(self) -> bytes:
        collections = "&".join(f"collections={name}" for name in ("relevant", "not_seen", "irrelevant"))
        return self.http.send("GET", f"{self.api}/export_dataset?{collections}")


class LabelStudio(Service):
    name, scheme = "Label Studio", "Token"

    def start(self) -> None:
        account = [
            "--username",
            "bench@example.org",
            "--password",
            TOKEN,
            "--user-token",
            TOKEN,
            "--enable-legacy-api-token",
        ]
        self.launch(
            [
                self.programs / "label-studio",
                "start",
                "--internal-host",
                "127.0.0.1",
                "--port",
                "PORT",
                "--no-browser",
                *account,
            ],
            "/health",
            LABEL_STUDIO_BASE_DATA_DIR=self.folder,
            LATEST_VERSION_CHECK=False,
            COLLECT_ANALYTICS=False,
            SENTRY_DSN="",
            FRONTEND_SENTRY_DSN="",
            FEATURE_FLAGS_OFFLINE=True,
        )

    def load(self, path: Path) -> None:
        choices = "".join(f'<Choice value="{name}"/>' for name in CLASSES)
        layout = f'<View><Text name="t" value="$title"/><Choices name="label" toName="t">{choices}</Choices></View>'
        self.api = f"/api/projects/{self.http.post('/api/projects', {'title': 'bench', 'label_config': layout})['id']}"
        self.http.send("POST", f"{self.api}/import", *multipart({}, {"file": path}))

    def first(self) -> tuple[str, object]:
        task = self.http.get(f"{self.api}/next")
        return task["data"]["title"].split()[0], task["id"]

    def answer(self, handle: object, label: int) -> tuple[str, object]:
        result = {"from_name": "label", "to_name": "t", "type": "choices", "value": {"choices": [CLASSES[label]]}}
        self.http.post(f"/api/tasks/{handle}/annotations", {"result": [result]})
        return self.first()
