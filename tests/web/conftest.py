"""An instance of made-up projects, a server for it on loopback, and a real Chromium that can reach nothing else."""

import io
import logging
import re
import shutil
import subprocess
import tarfile
import threading
import wave
import zipfile
from contextlib import ExitStack

import made_up
import numpy as np
import pytest
from hatl.webapp import create_app
from hatl.webapp.security import HTMX_CDN
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from werkzeug.serving import make_server

from hatl.project import Instance, Project

TOKEN = "the-owners-token"
ROWS = made_up.tickets(150)
MANY_CLASSES = [f"{thing}_{trouble}" for thing in ("card", "parcel", "café", "login") for trouble in made_up.WORDS]
NOT_LOOPBACK = re.compile(r"^(?!http://127\.0\.0\.1[:/])")
# An address bar for every window costs more than the test in it. This replaces Playwright's list, so repeats some.
UNWANTED = "WebUIOmniboxPopup,WebUIOmniboxAimPopup,RenderDocument,SpareRendererForSitePerProcess,PaintHolding,"
UNWANTED += "MediaRouter,DialMediaRouteProvider,Translate,OptimizationHints,HttpsUpgrades"
LEAN_CHROMIUM = ["--disable-gpu", "--disable-software-rasterizer", f"--disable-features={UNWANTED}"]

expect.set_options(timeout=30_000)


def picture(number):
    Image.fromarray(np.random.default_rng(number).integers(0, 255, (72, 96, 3), np.uint8)).save(
        file := io.BytesIO(), "png"
    )
    return file.getvalue()


def sound(number):
    with wave.open(file := io.BytesIO(), "wb") as tone:
        tone.setparams((1, 2, 8000, 0, "NONE", ""))
        tone.writeframes((8000 * np.sin(np.arange(4000) * (0.1 + number / 20))).astype("<i2").tobytes())
    return file.getvalue()


@pytest.fixture(scope="session")
def originals(tmp_path_factory):
    """The projects `tickets` (with a source), `many` (12 classes), `pictures` and `sounds`."""
    folder = tmp_path_factory.mktemp("originals")
    target = made_up.write_csv(folder / "target.csv", ["id", "text"], ROWS)
    source = made_up.write_csv(folder / "source.csv", ["id", "text", "label"], made_up.tickets(40, 1, "s"))
    common = {"encoder": "tfidf", "instance": folder / "instance"}
    Project.create("tickets", target, [source], classes=list(made_up.WORDS), **common).close()
    Project.create("many", target, classes=MANY_CLASSES, **common).close()
    for name, ending, make in (("pictures", "png", picture), ("sounds", "wav", sound)):
        for part, start, folders in (("target", 0, [""]), ("source", 12, ["3/", "7/"])):
            with zipfile.ZipFile(folder / f"{part}.zip", "w") as archive:
                for number in range(start, start + 12):
                    archive.writestr(f"{folders[number % len(folders)]}secret{number}.{ending}", make(number))
        Project.create(name, folder / "target.zip", [folder / "source.zip"], **common).close()
    return folder / "instance"


@pytest.fixture
def instance(originals, tmp_path):
    instance = Instance(shutil.copytree(originals, tmp_path / "instance"), TOKEN)
    yield instance
    instance.close()


@pytest.fixture
def project(instance):
    return instance.project("tickets")


@pytest.fixture
def truth():
    return {item_id: label for item_id, _, label in ROWS}


@pytest.fixture
def token():
    return TOKEN


@pytest.fixture
def app(instance):
    return create_app(instance)


@pytest.fixture
def client_for(app):
    def client_for(token):
        client = app.test_client()
        client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {token}"
        return client

    return client_for


@pytest.fixture
def owner(client_for):
    return client_for(TOKEN)


@pytest.fixture
def serve():
    """Serves a WSGI application, and returns its URL."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    with ExitStack() as stack:

        def serve(application):
            server = make_server("127.0.0.1", 0, application, threaded=True)
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            stack.callback(server.shutdown)
            return f"http://127.0.0.1:{server.port}"

        yield serve


@pytest.fixture
def url(serve, app):
    return serve(app)


@pytest.fixture(scope="session")
def from_npm(pytestconfig, tmp_path_factory):
    """One file of an npm package, fetched once into pytest's cache."""

    def from_npm(package, member):
        kept = pytestconfig.cache.mkdir("npm") / f"{package}.js"
        if not kept.exists():
            folder = tmp_path_factory.mktemp("npm")
            subprocess.run(["npm", "pack", "--silent", package], cwd=folder, check=True, capture_output=True)
            with tarfile.open(next(folder.iterdir())) as archive:
                kept.write_bytes(archive.extractfile(f"package/{member}").read())
        return kept

    return from_npm


@pytest.fixture(scope="session")
def htmx_file(from_npm):
    return from_npm("htmx.org@2.0.11", "dist/htmx.min.js")


@pytest.fixture(scope="session")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "the browser tests need Chromium on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=LEAN_CHROMIUM)


@pytest.fixture
def visit(browser, htmx_file):
    """Signs in with a browser of its own and opens a page. A script error or a blocked resource fails the test."""
    contexts, faults = [], []

    def visit(url, path, token=TOKEN, cdn=True, **options):
        contexts.append(context := browser.new_context(**options))
        context.route(NOT_LOOPBACK, lambda route: route.abort())
        if cdn:
            headers = {"Access-Control-Allow-Origin": "*"}
            context.route(HTMX_CDN, lambda route: route.fulfill(path=htmx_file, headers=headers))
        context.on("weberror", lambda fault: faults.append(fault.error.stack))
        context.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page, link = context.new_page(), f"{url}/sign-in?token={token}"
        if path:
            context.request.get(link, max_redirects=0)
        page.goto(url + path if path else link)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not faults
