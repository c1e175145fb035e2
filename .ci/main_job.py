"""Imports, labels and exports with the `hatl` that is installed beside this interpreter, in the current folder."""

import csv
import json
import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

HATL = Path(sys.executable).with_name("hatl")
assert not find_spec("torch") and not find_spec("webapp")

Path("new.csv").write_text("id,text\n007,The kettle is superb\n008,It leaks and broke\n009,A lovely pan\n")
Path("old.csv").write_text("text,label\nA superb film,good\nDull and broken,bad\nLovely acting,good\nAwful,bad\n")
subprocess.run([HATL, "init", "kitchen", "new.csv", "--source", "old.csv", "--encoder", "tfidf"], check=True)

environment = os.environ | {"HATL_TOKEN": "wheel-check"}
with subprocess.Popen([HATL, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True, env=environment) as server:
    try:
        link, browser = server.stdout.readline().strip(), build_opener(ProxyHandler({}), HTTPCookieProcessor())
        assets = re.findall(r'"(/static/[^"]+)"', browser.open(link, timeout=60).read().decode())
        assert assets and all(browser.open(urljoin(link, asset)).read() for asset in assets)

        def post(path, body):
            headers = {"Authorization": "Bearer wheel-check", "Content-Type": "application/json"}
            request = Request(urljoin(link, f"/api/projects/kitchen/{path}"), json.dumps(body).encode(), headers)
            return json.load(browser.open(request, timeout=60))

        [ticket] = post("tickets", {"n": 1})["tickets"]
        post("answers", {"ticket": ticket["ticket"], "label": "bad"})
    finally:
        server.terminate()

subprocess.run([HATL, "export", "kitchen", "labelled.csv"], check=True)
rows = {row["id"]: row for row in csv.DictReader(Path("labelled.csv").read_text("utf-8-sig").splitlines())}
assert list(rows) == ["007", "008", "009"]
assert (rows[ticket["item"]["id"]]["hatl_label"], rows[ticket["item"]["id"]]["hatl_origin"]) == ("bad", "human")
