"""A real scheduler and two workers, on loopback."""

import socket
import sys
from contextlib import ExitStack

import psutil
import pytest

from support.dagster_project import write_broken, write_correction
from support.dagster_servers import serving
from support.sheets import write_xlsx
from support.warehouses import COMMAND, environment, install_plugin, query, sales, snapshot, units, xlindy
from xlindy_dagster.cli.up_processes import any_free_port
from xlindy_dagster.errors import UsageError, XlindyError
from xlindy_dagster.ingestion import dask_executor
from xlindy_dagster.settings import Limits

DETECTOR = """
    import os, pathlib, time
    from xlindy_dagster.stages.extracted_tables.rac import RacDetector

    class Stalling(RacDetector):
        def detect(self, layout):
            marker = pathlib.Path(__file__).with_name("stalled")
            if layout.sheet.name == "stall once" and not marker.exists():
                marker.write_text(str(os.getppid()))
                time.sleep(1000)
            if layout.sheet.name == "hang":
                time.sleep(1000)
            if layout.sheet.name == "hoard":
                self.hoard = b"x" * 600_000_000
                time.sleep(1000)
            return super().detect(layout)
"""
# For the cluster's processes: the user's folders are not on their disk.
NO_SHARED_DISK = """
import sys

def refuse(event, arguments):
    if event in ("open", "os.scandir", "os.listdir") and "users_disk" in str(arguments[0]):
        raise FileNotFoundError(arguments[0])

sys.addaudithook(refuse)
"""


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """The scheduler's address, and the workers."""
    site = install_plugin(tmp_path / "site", DETECTOR, detectors="stalling = Stalling")
    monkeypatch.setenv("PYTHONPATH", site)
    (tmp_path / "node").mkdir()
    (tmp_path / "node" / "sitecustomize.py").write_text(NO_SHARED_DISK)
    options = {"cwd": tmp_path / "node", "env": environment() | {"PYTHONPATH": f"{site}:{tmp_path / 'node'}"}}
    port = any_free_port()
    address = f"tcp://127.0.0.1:{port}"
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", address, "--nthreads", 1, "--local-directory", tmp_path / "node"]
    with ExitStack() as stack:
        scheduler, *workers = (
            stack.enter_context(serving([sys.executable, "-m", "dask", *role, *loopback], tmp_path / name, **options))
            for name, role in {"s.log": ["scheduler", "--port", port], "1.log": worker, "2.log": worker}.items()
        )
        scheduler.wait_for(lambda: all("Registered to" in worker.output for worker in workers))
        yield address, workers


def test_a_cluster_keeps_the_limits_and_gives_the_local_result_though_a_worker_is_killed(tmp_path, cluster):
    address, workers = cluster
    disk, marker = tmp_path / "users_disk", tmp_path / "site" / "stalled"
    for number in range(8):
        write_xlsx(disk / "drop" / f"{number}.xlsx", sales(number), name="stall once" if number == 2 else "Sheet1")
    write_broken(disk / "drop" / "broken.xlsx")
    write_correction(disk / "corrections", "3.xlsx", "Sheet1", "A1:B3")
    settings = {"detector": "stalling", "classifier": "rules"}

    command = [*COMMAND, "ingest", disk / "drop", "--db", disk / "cluster.duckdb"]
    with serving(command, tmp_path / "ingest.log", env=environment(dask_address=address, **settings)) as ingest:
        stalled = psutil.Process(int(ingest.wait_for(marker.read_text)))
        (victim,) = (worker for worker in workers if worker.process.pid == stalled.ppid())
        victim.kill()
        assert ingest.process.wait(300) == 1, ingest.output
    xlindy("ingest", disk / "drop", "--db", disk / "local.duckdb", **settings)
    assert query(disk / "cluster.duckdb", "SELECT path FROM workbooks WHERE status = 'failed'") == [("broken.xlsx",)]
    assert units(disk / "cluster.duckdb", "3.xlsx") == 3 + 7
    assert snapshot(disk / "cluster.duckdb") == snapshot(disk / "local.duckdb")

    for name in "hang", "hoard", "z":
        write_xlsx(disk / "unruly" / f"{name}.xlsx", sales(), name=name)
    limits = {"limits_max_seconds": 12, "limits_max_memory_mb": 500}
    xlindy("ingest", disk / "unruly", "--db", disk / "limits.duckdb", dask_address=address, **limits, **settings)
    hang, hoard, plain = (
        error for (error,) in query(disk / "limits.duckdb", "SELECT error FROM workbooks ORDER BY path")
    )
    assert "limits.max_seconds" in hang
    assert "limits.max_memory_mb" in hoard
    assert plain is None


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr(dask_executor, "SECONDS_TO_CONNECT", 0.5)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unanswered.getsockname()[1]}"
        with pytest.raises(XlindyError, match=f"No Dask scheduler answers at {address}"):
            list(dask_executor.DaskExecutor(address, Limits()).run(None, []))


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(UsageError, match=r"xlindy-dagster\[dask\]"):
        dask_executor.DaskExecutor("unused", Limits())
