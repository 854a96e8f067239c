"""Runs take turns at a lock beside the warehouse, so that no two work on one file. It also shows who has died."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg
import filelock

from xlindy_dagster.assets.installation import Installation
from xlindy_dagster.assets.ledger import read_state, write_state
from xlindy_dagster.assets.partitions import RANGE_START, Partitions, workbook_id_of
from xlindy_dagster.settings import Settings
from xlindy_dagster.util.access import private_as

_SECONDS_TO_START = 180.0
_TURNS_REMEMBERED = 20
_UNFINISHED = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]


@contextmanager
def turn(run_id: str, settings: Settings) -> Iterator[None]:
    with _locked(settings, -1):
        write_state(settings, "turns", " ".join([run_id, *have_had_a_turn(settings)][:_TURNS_REMEMBERED]))
        yield


def is_a_run_under_way(instance: dg.DagsterInstance, installation: Installation, settings: Settings) -> bool:
    """One has the turn or is on its way to it. A run that was killed with its launcher stays "started" in Dagster."""
    runs = unfinished_runs(instance, installation.job_name)
    try:
        with _locked(settings, 0):
            done = have_had_a_turn(settings)
    except filelock.Timeout:
        return True
    return any(
        run.dagster_run.status == dg.DagsterRunStatus.QUEUED
        or time.time() - run.update_timestamp.timestamp() < _SECONDS_TO_START
        for run in runs
        if run.dagster_run.run_id not in done
    )


def is_a_range_in_use(instance: dg.DagsterInstance, installation: Installation, partitions: Partitions) -> bool:
    """By a backfill or a user's own job, whose run would get other partitions if keys changed their order."""
    others = [run.dagster_run for run in unfinished_runs(instance) if run.dagster_run.job_name != installation.job_name]
    return any(workbook_id_of(run.tags.get(RANGE_START, "")) in partitions.key_by_id for run in others)


def unfinished_runs(instance: dg.DagsterInstance, job_name: str | None = None) -> list[dg.RunRecord]:
    return list(instance.get_run_records(dg.RunsFilter(job_name=job_name, statuses=_UNFINISHED)))


def have_had_a_turn(settings: Settings) -> list[str]:
    """The ids of runs, the latest first."""
    return read_state(settings, "turns").split()


@contextmanager
def _locked(settings: Settings, timeout: float) -> Iterator[None]:
    lock = filelock.FileLock(settings.state_folder / "dagster-run.lock", thread_local=False)
    with private_as(settings.db):
        settings.state_folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=timeout)
    try:
        yield
    finally:
        lock.release()
