"""The cost of one more delivery into a long feed, and of a GROUP BY over it: `python benchmarks/feeds.py`."""

import argparse
import os
import shutil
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


def next_delivery(home: Path, number: int, rows: int) -> tuple[float, float]:
    """The best of three, each into a copy of the warehouse."""
    file, times = deliver(home, number, rows), []
    for _ in range(3):
        shutil.copy(home / "xlindy.duckdb", home / "copy.duckdb")
        times.append(ingest(home, "copy.duckdb"))
    file.unlink()
    return min(wall for wall, _ in times), min(cpu for _, cpu in times)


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
    parser.add_argument("--keep", type=Path, help="a new folder to leave the warehouse in")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        home = arguments.keep or Path(scratch)
        for folder in "drop", "feeds":
            (home / folder).mkdir(parents=True)
        (home / "feeds/sales.toml").write_text(FEED)
        ingest(home, "xlindy.duckdb")
        first = next_delivery(home, 0, arguments.rows)
        for number in range(arguments.deliveries):
            deliver(home, number, arguments.rows)
        print("All deliveries: {:.1f} s, {:.1f} s of CPU".format(*ingest(home, "xlindy.duckdb")))
        later = next_delivery(home, arguments.deliveries, arguments.rows)
        for name, one, other in zip(("Wall", "CPU"), first, later, strict=True):
            print(f"{name} time: the first delivery {one:.2f} s, one more {other:.2f} s, {other / one:.2f} x")
        group_by(home / "copy.duckdb")


if __name__ == "__main__":
    main()
