"""How long people wait in hatl, ASReview and Label Studio, on the same texts in one run.

    python benchmarks/serving.py DATA --hatl VENV --asreview VENV --label-studio VENV

Each peer needs a virtual environment of its own. One server runs at a time, on loopback.
"""

import argparse
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright
from services import ASReview, Hatl, LabelStudio, write_texts

# From a key's press until the frame that shows another item has been painted.
WATCH = """selector => {
  const shown = () => document.querySelector(selector)?.innerText.match(/No\\d{7}/)?.[0];
  const before = shown();
  window.painted = new Promise(resolve => addEventListener("keydown", ({timeStamp}) => {
    const look = () => requestAnimationFrame(() =>
      shown() && shown() !== before ? setTimeout(() => resolve(performance.now() - timeStamp)) : look());
    look();
  }, {once: true, capture: true}));
  return before;
}"""


def timed(call, *arguments):
    start = time.perf_counter()
    result = call(*arguments)
    return time.perf_counter() - start, result


def spread(milliseconds):
    return "median {:.1f} ms, p95 {:.1f} ms".format(*np.percentile(milliseconds, [50, 95]))


def answering(service, truth, n, pause):
    (item, handle), times = service.first(), []
    for _ in range(n):
        time.sleep(pause)
        seconds, (item, handle) = timed(service.answer, handle, truth[item])
        times.append(1000 * seconds)
    return spread(times)


def key_presses(service, truth, n, pause):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.route(
            lambda url: not url.startswith(("http://127.0.0.1:", "http://localhost:")), lambda route: route.abort()
        )
        page.goto(service.page)
        page.locator(service.item_on_page).get_by_text("No0").first.wait_for(timeout=120_000)
        times = []
        for _ in range(n):
            page.wait_for_timeout(1000 * pause)
            page.keyboard.press(service.keys[truth[page.evaluate(WATCH, service.item_on_page)]])
            times.append(page.evaluate("Promise.race([painted, new Promise((_, fail) => setTimeout(fail, 30000))])"))
    return spread(times)


def fetch_htmx(folder):
    subprocess.run(["npm", "pack", "--silent", "htmx.org@2.0.11"], cwd=folder, check=True, capture_output=True)
    with tarfile.open(folder / "htmx.org-2.0.11.tgz") as archive:
        (folder / "htmx.js").write_bytes(archive.extractfile("package/dist/htmx.min.js").read())
    return folder / "htmx.js"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--hatl", type=Path, default=Path(sys.prefix), help="where the hatl to time is installed")
    parser.add_argument("--asreview", type=Path)
    parser.add_argument("--label-studio", type=Path)
    parser.add_argument("--items", type=int, default=50_000)
    parser.add_argument("--answers", type=int, default=100)
    parser.add_argument("--pause", type=float, default=0.3, help="seconds before each answer")
    options = parser.parse_args()

    def report(service, measure, value):
        print(f"{service.name:13}{measure:52}{f'{value:.2f} s' if isinstance(value, float) else value}", flush=True)

    def use(service):
        report(service, "answer to next item", answering(service, truth, options.answers, options.pause))
        if not isinstance(service, LabelStudio):
            report(service, "key press to paint", key_presses(service, truth, options.answers // 2, options.pause))
            times = [timed(service.export) for _ in range(3)]
            assert all(content.count(b"\n") > options.items for _, content in times)
            report(service, "export (median of 3)", float(np.median([seconds for seconds, _ in times])))

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        truth, htmx = write_texts(options.data, texts := folder / "texts.csv", options.items), fetch_htmx(folder)
        with Hatl(folder / "hatl", options.hatl) as ours:
            loading, _ = timed(ours.load, texts)
            starting, _ = timed(lambda: (ours.start("--htmx-file", htmx), ours.first()))
            report(ours, "file to first item, from nothing running", loading + starting)
            report(ours, "  of which hatl init", loading)
            encoding = time.perf_counter()
            report(
                ours,
                "answer to next item, while the encoder runs",
                answering(ours, truth, options.answers, options.pause),
            )
            ours.settle()
            report(ours, "until the encoder has caught up", time.perf_counter() - encoding)
            use(ours)
        for peer, environment in ((ASReview, options.asreview), (LabelStudio, options.label_studio)):
            if environment:
                with peer(folder / peer.__name__, environment) as service:
                    starting, _ = timed(service.start)
                    loading, _ = timed(service.load, texts)
                    asking, _ = timed(service.first)
                    report(service, "file to first item, from nothing running", starting + loading + asking)
                    report(service, "  of which starting the server", starting)
                    report(service, "  of which the import", loading)
                    use(service)


if __name__ == "__main__":
    main()
