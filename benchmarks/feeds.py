"""The cost of one more delivery into a long feed, and of a GROUP BY over it: `python benchmarks/feeds.py`."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

import duckdb

FEED = """
files = ["*.csv"]
every = "day"
key = ["store"]
columns.store = { headers = ["Store"], type = "VARCHAR" }
columns.region = { headers = ["Region"], type = "VARCHAR" }
columns.revenue = { headers = ["Revenue"], type = "DECIMAL(18,2)" }
"""
REGIONS = ["North", "South", "East", "West", "Central"]


def deliver(home: Path, number: int, rows: int) -> Path:
    file = home / "drop" / f"sales_{date(2020, 1, 1) + timedelta(number)}.csv"
    lines = (
        f"S{row:04},{REGIONS[row % 5]},{(row * 7919 + number * 104729) % 999983 / 100:.2f}\n" for row in range(rows)
    )
    file.write_text("Store,Region,Revenue\n" + "".join(lines))
    return file


def ingest(home: Path, db: str) -> tuple[float, float]:
    """The wall time and the CPU time of the whole command."""
    before = os.times()
    command = [sys.executable, "-m", "xlindy_dagster", "ingest", "drop", "--db", db, "--workers", "1"]
    subprocess.run(command, cwd=home, env=os.environ | {"XLINDY_SETTLE_SECONDS": "0"}, check=True, capture_output=True)
    after = os.times()
    return after.elapsed - before.elapsed, sum(after[2:4]) - sum(before[2:4])


def project(home: Path, deliveries: int, rows: int) -> Path:
    if not home.exists():
        for folder in "drop", "feeds":
            (home / folder).mkdir(parents=True)
        (home / "feeds/sales.toml").write_text(FEED)
        for number in range(deliveries):
            deliver(home, number, rows)
        ingest(home, "xlindy.duckdb")
    return home


def next_delivery(home: Path, number: int, rows: int) -> tuple[float, float]:
    file = deliver(home, number, rows)
    shutil.copy(home / "xlindy.duckdb", home / "copy.duckdb")
    times = ingest(home, "copy.duckdb")
    file.unlink()
    return times


def group_by(db: Path) -> None:
    with duckdb.connect(str(db)) as con:
        con.execute("CREATE TABLE native AS FROM feeds.sales; CHECKPOINT")
        for key in "region", "_period":
            times: dict[str, list[float]] = {"feeds.sales": [], "native": []}
            for relation in list(times) * 25:
                started = time.perf_counter()
                con.execute(f"SELECT {key}, sum(revenue) FROM {relation} GROUP BY 1").fetchall()
                times[relation].append(time.perf_counter() - started)
            feed, native = (1000 * min(own) for own in times.values())
            print(f"GROUP BY {key}: feed {feed:.1f} ms, native table {native:.1f} ms, {feed / native:.2f} x")
        print(f"{con.execute('SELECT count(*) FROM feeds.sales').fetchall()[0][0]:,} rows")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deliveries", type=int, default=1000)
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the warehouses for the next run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        count, rows, folder = arguments.deliveries, arguments.rows, arguments.keep or Path(scratch)
        empty, full = project(folder / "empty", 0, rows), project(folder / f"{count}x{rows}", count, rows)
        # In turns, so that a change in the machine's load falls on both.
        turns = [(next_delivery(empty, 0, rows), next_delivery(full, count, rows)) for _ in range(5)]
        for at, name in enumerate(("Wall", "CPU")):
            first, later = (statistics.median(turn[side][at] for turn in turns) for side in (0, 1))
            print(f"{name} time: the first delivery {first:.2f} s, one more {later:.2f} s, {later / first:.2f} x")
        group_by(full / "copy.duckdb")


if __name__ == "__main__":
    main()
