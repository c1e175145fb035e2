"""Many annotators at once, and a server that is killed among them. All on loopback, and bounded.

python benchmarks/load.py DATA crowd
python benchmarks/load.py DATA kills
"""

import argparse
import http.client
import json
import random
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
from services import Hatl, multipart, write_texts


def annotate(service, truth, seconds, every, acknowledged):
    """Answer on a fixed schedule. Returns each answer's milliseconds; a failed request raises."""
    client, times = service.client(), []
    time.sleep(random.uniform(0, every))
    (item, handle), start = service.first(client), time.perf_counter()
    while (now := time.perf_counter()) < start + seconds:
        time.sleep(max(0, start + every * (len(times) + 1) - now))
        sent, answered = time.perf_counter(), item
        item, handle = service.answer(handle, truth[item], client)
        times.append(1000 * (time.perf_counter() - sent))
        acknowledged.append(answered)
    return times


def check_log(service, acknowledged):
    service.command("export", "p", service.folder / "log.jsonl", "--log")
    logged = Counter(json.loads(line)["id"] for line in (service.folder / "log.jsonl").read_text().splitlines())
    faults = sum(logged[item] != 1 for item in acknowledged)
    print(f"{len(acknowledged):,} acknowledged answers; lost or doubled: {faults}")
    assert not faults


def crowd(service, truth, data):
    truth |= write_texts(data, more := service.folder / "more.csv", 10_000, seed=1, first=len(truth))
    service.start()
    acknowledged = []
    idle = np.median(annotate(service, truth, 20, 1, acknowledged))
    print(f"one annotator: median {idle:.1f} ms")
    with ThreadPoolExecutor(50) as threads:
        people = [threads.submit(annotate, service, truth, 60, 1, acknowledged) for _ in range(50)]
        time.sleep(5)
        start = time.perf_counter()
        job = json.loads(service.client().send("POST", f"{service.api}/items", *multipart({}, {"target": more})))
        rows = service.export().count(b"\n") - 1
        assert not service.http.get(f"{job['url']}?wait=60")["error"]
        service.settle()
        seconds = time.perf_counter() - start
        print(f"an export of {rows:,} rows, and an import of 10,000 with its new model, took {seconds:.0f} s")
        times = np.concatenate([person.result() for person in people])
    median, p99, most = np.percentile(times, [50, 99, 100])
    print(f"50 annotators: median {median:.1f} ms, p99 {p99:.1f} ms ({p99 / idle:.1f}x), most {most:.0f} ms")
    check_log(service, acknowledged)


def kills(service, truth, data, count=100):
    acknowledged = []

    def until_killed():
        with suppress(OSError, http.client.HTTPException):
            annotate(service, truth, 30, 0, acknowledged)

    for _ in range(count):
        service.start()
        service.http.get(service.api)
        with ThreadPoolExecutor(4) as threads:
            people = [threads.submit(until_killed) for _ in range(4)]
            time.sleep(random.uniform(0.05, 0.3))
            service.kill()
            for person in people:
                person.result()
    print(f"killed {count} times")
    check_log(service, acknowledged)
    print(service.command("status", "p"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("trial", choices=["crowd", "kills"])
    options = parser.parse_args()
    trial, items = {"crowd": (crowd, 50_000), "kills": (kills, 20_000)}[options.trial]
    with tempfile.TemporaryDirectory() as name, Hatl(Path(name)) as service:
        truth = write_texts(options.data, texts := Path(name, "texts.csv"), items)
        service.load(texts, "--encoder", "tfidf")
        trial(service, truth, options.data)


if __name__ == "__main__":
    main()
