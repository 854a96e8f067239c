"""Runs take turns at a lock beside the warehouse, so that no two work on one file. It also shows who has died."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg
import filelock

from xlindy_dagster.settings import Settings

JOB_NAME = "ingest_workbooks"
TURN_TAG = "xlindy/turn"
SECONDS_TO_START = 180.0
_HEARTBEAT_SECONDS = 20.0
_UNFINISHED = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]


@contextmanager
def turn(instance: dg.DagsterInstance, run_id: str, settings: Settings) -> Iterator[None]:
    lock = _lock(settings)
    while not _acquired(lock, _HEARTBEAT_SECONDS):
        instance.add_run_tags(run_id, {TURN_TAG: "waiting"})  # moves the run's update time, as a sign of life
    try:
        instance.add_run_tags(run_id, {TURN_TAG: "working"})
        yield
    finally:
        instance.add_run_tags(run_id, {TURN_TAG: "over"})
        lock.release()


def is_a_run_under_way(instance: dg.DagsterInstance, settings: Settings) -> bool:
    fail_abandoned_runs(instance, settings)
    return bool(_unfinished_runs(instance))


def fail_abandoned_runs(
    instance: dg.DagsterInstance, settings: Settings, seconds_to_start: float = SECONDS_TO_START
) -> None:
    """A run that was killed along with its launcher would stay "started" for ever."""
    if not _unfinished_runs(instance):
        return
    lock = _lock(settings)
    if not _acquired(lock, 0):
        return
    try:
        for record in _unfinished_runs(instance):
            run = record.dagster_run
            is_silent = time.time() - record.update_timestamp.timestamp() >= seconds_to_start
            if run.tags.get(TURN_TAG) == "working" or (is_silent and run.status != dg.DagsterRunStatus.QUEUED):
                instance.report_run_failed(run, "The run's process has gone. A later run does what it left undone.")
    finally:
        lock.release()


def _unfinished_runs(instance: dg.DagsterInstance) -> list[dg.RunRecord]:
    """Those of the sensors and the schedule, and manual ones that have got as far as the lock."""
    records = instance.get_run_records(dg.RunsFilter(statuses=_UNFINISHED))
    return [r for r in records if r.dagster_run.job_name == JOB_NAME or TURN_TAG in r.dagster_run.tags]


def _lock(settings: Settings) -> filelock.BaseFileLock:
    settings.state_folder.mkdir(parents=True, exist_ok=True)
    return filelock.FileLock(settings.state_folder / "dagster-run.lock", thread_local=False)


def _acquired(lock: filelock.BaseFileLock, timeout: float) -> bool:
    try:
        lock.acquire(timeout=timeout)
    except filelock.Timeout:
        return False
    return True
