"""What Dagster adds: small workbooks through the sensor of a running `xlindy up`, beside `xlindy ingest`.

`python benchmarks/sensor.py`, on an idle machine. The clock runs from the moment that the files appear in the
drop folder until every partition is green and the last run has ended, so it includes the wait for the next tick.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import dagster as dg
import workloads
from processes import measure

from xlindy_dagster.cli.up_processes import any_free_port, is_listening

XLINDY = [sys.executable, "-m", "xlindy_dagster"]
PATIENCE = 1800


def through_sensor(files: Path, count: int, folder: Path) -> tuple[float, float, int]:
    """Seconds in all, seconds inside runs, and the number of runs."""
    drop, home, port = folder / "drop", folder / "dagster", any_free_port()
    drop.mkdir(parents=True)
    shutil.copytree(files, folder / "arriving")
    os.environ["DAGSTER_HOME"] = str(home)
    command = [*XLINDY, "up", str(drop), "--db", str(folder / "sensor.duckdb"), "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as up:

        def wait_for(condition: Callable[[], object]) -> None:
            deadline = time.monotonic() + PATIENCE
            while not condition():
                if up.poll() is not None or time.monotonic() > deadline:
                    raise SystemExit("`xlindy up` stopped or got stuck, so nothing was measured.")
                time.sleep(0.5)

        try:
            wait_for(lambda: is_listening(port))
            with dg.DagsterInstance.from_config(str(home)) as instance:
                wait_for(instance.all_instigator_state)  # the daemon has begun to tick
                time.sleep(1)
                started = time.time()
                (folder / "arriving").rename(drop / "reports")
                wait_for(lambda: _is_done(instance, count))
                spans = [(run.start_time or 0, run.end_time or 0) for run in instance.get_run_records()]
        finally:
            up.terminate()
    return max(end for _, end in spans) - started, sum(end - start for start, end in spans), len(spans)


def _is_done(instance: dg.DagsterInstance, count: int) -> bool:
    runs = instance.get_runs()
    if any(run.is_failure for run in runs):
        raise SystemExit("A run failed, so nothing was measured.")
    is_quiet = all(run.is_finished for run in runs)
    return is_quiet and len(instance.get_materialized_partitions(dg.AssetKey("tuples"))) == count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--work", type=Path, default=Path(__file__).parents[1] / "build" / "benchmarks")
    options = parser.parse_args()
    files, folder = workloads.small_reports(options.work.resolve(), options.count), options.work.resolve() / "sensor"
    shutil.rmtree(folder, ignore_errors=True)

    plain = measure([*XLINDY, "ingest", files, "--db", folder / "ingest.duckdb"]).seconds
    total, in_runs, runs = through_sensor(files, options.count, folder)
    print(f"{options.count} small workbooks")
    print(f"  xlindy ingest: {plain:.1f} s")
    print(f"  through the sensor: {total:.1f} s, of which {in_runs:.1f} s in {runs} run(s)")
    print(f"  over ingest: {(total - plain) / options.count:.3f} s a workbook")


if __name__ == "__main__":
    main()
