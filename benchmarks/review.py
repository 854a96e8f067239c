"""How long the review page takes from the key N to the next sheet, in Chromium.

    python benchmarks/review.py [--files N] FOLDER...
    python benchmarks/review.py --db WAREHOUSE

It ingests N workbooks, evenly spread over the folders, or copies a warehouse. Then it goes down the queue three times:
pressing N at once, after a second's look, and after approving each sheet, which has the warehouse updated meanwhile.
The time ends when the sheet's cells and its extracted table are both drawn. CPU time is that of the server, its
update and the browser together, which a busy machine does not stretch as it does the wait.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
from playwright.sync_api import Page, sync_playwright

from xlindy_dagster.ingestion.runs import ingest
from xlindy_dagster.settings import Settings
from xlindy_dagster.warehouse.connection import writing

OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
IS_DRAWN = """() => document.body.dataset.view !== "sheet" ? Boolean(document.body.dataset.view)
    : document.querySelector("#tables :is(.records, .empty b)") && !document.body.hasAttribute("data-busy")
        && document.querySelector(".cell, .selection")"""
# Resolves to the milliseconds since the last key, or to null if the entry lies on the same sheet or on none.
TIMER = f"""() => {{
    const [address, isDrawn] = [location.search, {IS_DRAWN}];
    const sheet = (search) => new URLSearchParams(search).get("sheet");
    const pressed = new Promise((done) => addEventListener("keydown", (e) => done(e.timeStamp), {{ once: true }}));
    window.timing = pressed.then(async (start) => {{
        while (location.search === address || !isDrawn()) await new Promise((resolve) => setTimeout(resolve, 10));
        await new Promise(requestAnimationFrame);
        const isOther = sheet(location.search) && sheet(location.search) !== sheet(address);
        return isOther ? performance.now() - start : null;
    }});
}}"""


def prepare(folder: Path, arguments: argparse.Namespace) -> None:
    db = folder / "xlindy.duckdb"
    if arguments.db:
        shutil.copy(arguments.db, db)
        with writing(db):  # an older one is upgraded now
            return
    files = [file for given in arguments.folders for file in sorted(given.rglob("*")) if file.is_file()]
    (folder / "drop").mkdir()
    for no, file in enumerate(files[:: max(1, len(files) // arguments.files)][: arguments.files]):
        shutil.copy(file, folder / "drop" / f"{no:03}-{file.name}")
    ingest([folder / "drop"], Settings(db=db, settle_seconds=0, workers=1))


def cpu_times() -> dict[int, float]:
    times = {}
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            times[process.pid] = sum(process.cpu_times()[:2])
    return times


def walk(page: Page, count: int, look_ms: int, approves: bool) -> list[tuple[float, float]]:
    """The wait and the CPU time for each sheet."""
    seconds: list[tuple[float, float]] = []
    for _ in range(4 * count):
        if len(seconds) == count or page.locator(".entry").count() < 2:
            break
        page.wait_for_timeout(look_ms)
        before = cpu_times()
        if approves and page.locator("#approve").is_visible():
            page.keyboard.press("a")
        page.evaluate(TIMER)
        page.keyboard.press("n")
        if taken := page.evaluate("window.timing"):
            seconds.append((taken / 1000, sum(now - before.get(pid, 0) for pid, now in cpu_times().items())))
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--db", type=Path)
    parser.add_argument("--files", type=int, default=100)
    parser.add_argument("--sheets", type=int, default=40, help="to open on each pass")
    arguments = parser.parse_args()
    if bool(arguments.folders) == bool(arguments.db):
        parser.error("give folders, or else --db")
    with tempfile.TemporaryDirectory() as folder:
        prepare(Path(folder), arguments)
        command = [sys.executable, "-m", "xlindy_dagster", "review", "--port", "0"]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
            try:
                url = next(word for word in next(iter(server.stdout or ())).split() if word.startswith("http://"))
                measure(url, arguments.sheets)
            finally:
                server.terminate()


def measure(url: str, count: int) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        page = browser.new_page(viewport={"width": 1366, "height": 768}, reduced_motion="reduce")
        print("| Before N | Entries | Sheets | Wait: median, slowest | CPU: median, slowest | CPU within 1 s | Load |")
        for name, look_ms, approves in ("Nothing", 0, False), ("A look", 1000, False), ("A look, and A", 1000, True):
            page.goto(url)
            page.locator("#why").wait_for(timeout=120_000)
            entries = page.locator("#queue-count").inner_text()
            waits, cpu = zip(*walk(page, count, look_ms, approves), strict=True)
            times = [f"{statistics.median(seconds):.2f} s, {max(seconds):.2f} s" for seconds in (waits, cpu)]
            cells = [name, entries, len(waits), *times, sum(seconds <= 1 for seconds in cpu)]
            print("|", " | ".join(map(str, [*cells, f"{os.getloadavg()[0]:.1f}"])), "|", flush=True)


if __name__ == "__main__":
    main()
