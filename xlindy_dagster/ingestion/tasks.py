"""Gathering a workbook's input, from its file or from the warehouse."""

import hashlib
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from xlindy_dagster.errors import UnreadableFileError
from xlindy_dagster.ingestion.jobs import Job, Stamp
from xlindy_dagster.ingestion.recipe import settings_for_rerun
from xlindy_dagster.ingestion.work import Task
from xlindy_dagster.settings import MIB, Settings
from xlindy_dagster.stages.cells.limits import check_file_size
from xlindy_dagster.warehouse.connection import Connection, reading
from xlindy_dagster.warehouse.landing import Landing
from xlindy_dagster.warehouse.stored import load_labels, load_sheet

_LOADED_AT_ONCE = 8 * MIB  # of task weight: the connection is closed before any is worked on


class FileUnavailableError(Exception):
    """The file went, or is being written. Nothing is recorded."""


def task_from_file(job: Job, settings: Settings, recipe: str, is_forced: bool) -> Task:
    file = {"root": job.root, "location": job.location, **job.stamp._asdict(), "attempted_recipe": recipe}
    task = Task(Landing(job.workbook_id, job.source, job.path, "workbooks", time.time_ns(), None, file))
    task.landing.is_forced = is_forced
    try:
        if not Path(job.location).is_file() and not Path(job.location).is_dir():
            raise FileUnavailableError(f"{job.path} is no longer there, or is not a file.")
        with Path(job.location).open("rb") as stream:
            stamp = Stamp.of(os.fstat(stream.fileno()))
            file |= stamp._asdict()
            check_file_size(stamp.size, settings.limits)
            task.content = stream.read(stamp.size)
            is_fresh = stamp != job.stamp and abs(time.time_ns() - stamp.ctime_ns) < settings.settle_seconds * 1e9
            if Stamp.of(os.fstat(stream.fileno())) != stamp or (is_fresh and not is_forced):
                raise FileUnavailableError(f"{job.path} is still being written. It lands once it is stable.")
    except UnreadableFileError as error:
        return Task(task.landing.failed(str(error)))
    except OSError as error:
        return Task(task.landing.crashed(f"cannot be read: {error.strerror}."))
    task.landing.sha256 = hashlib.sha256(task.content).hexdigest()
    return task


def tasks_from_warehouse(workbook_ids: Sequence[str], stage: str, settings: Settings) -> Iterator[Task]:
    left = list(reversed(workbook_ids))
    while left:
        tasks: list[Task] = []
        with reading(settings.db, settings.wait) as con:
            while left and len(tasks) < 50 and sum(task.weight for task in tasks) < _LOADED_AT_ONCE:
                tasks.append(_stored_task(con, left.pop(), stage, settings))
        yield from tasks


def _stored_task(con: Connection, workbook_id: str, stage: str, settings: Settings) -> Task:
    found = con.execute(
        "SELECT source, path, sha256, model, settings, error FROM _workbooks WHERE workbook_id = ?", [workbook_id]
    ).fetchall()
    source, path, sha256, model, recorded, error = found[0] if found else ("", workbook_id, None, None, None, None)
    task = Task(Landing(workbook_id, source, path, stage, time.time_ns(), sha256))
    if sha256 is None:
        task.landing.error = error or f"The warehouse has no workbook {workbook_id}."
        return task
    keeps_labels = stage not in ("cell_features", "cell_labels")
    task.settings = settings_for_rerun(settings, recorded, stage)
    task.landing.model = model if keeps_labels else None
    sheets = con.execute("SELECT sheet_id FROM sheets WHERE workbook_id = ? ORDER BY sheet_no", [workbook_id])
    for (sheet_id,) in sheets.fetchall():
        task.sheets.append((load_sheet(con, sheet_id), load_labels(con, sheet_id) if keeps_labels else None))
    return task
