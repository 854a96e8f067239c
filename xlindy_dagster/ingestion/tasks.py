"""Gathering a workbook's input, from its file or from the warehouse."""

import hashlib
import io
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from xlindy_dagster.errors import UnreadableFileError
from xlindy_dagster.ingestion import storage
from xlindy_dagster.ingestion.archives import Member, is_archive, workbooks_in
from xlindy_dagster.ingestion.drop_folder import printable
from xlindy_dagster.ingestion.jobs import Job, Stamp
from xlindy_dagster.ingestion.recipe import settings_for_rerun
from xlindy_dagster.ingestion.work import Task
from xlindy_dagster.settings import MIB, Limits, Settings
from xlindy_dagster.stages.cells.limits import check_file_size
from xlindy_dagster.warehouse.connection import Connection, reading
from xlindy_dagster.warehouse.landing import Landing
from xlindy_dagster.warehouse.stored import load_labels, load_sheet

_LOADED_AT_ONCE = 8 * MIB  # of task weight: the connection is closed before any is worked on


class FileUnavailableError(Exception):
    """The file went, or is being written. Nothing is recorded."""

    def __init__(self, reason: str, will_pass: bool = False) -> None:
        super().__init__(reason)
        self.will_pass = will_pass


# The archive that was opened last, by its file and stamp: its members come one after another.
OpenArchive = dict[tuple[str, Stamp], dict[str, Member]]


def task_from_file(job: Job, settings: Settings, recipe: str, is_forced: bool, archive: OpenArchive) -> Task:
    file = {"root": job.root, "location": job.location, **job.stamp._asdict(), "attempted_recipe": recipe}
    task = Task(Landing(job.workbook_id, job.source, job.path, "workbooks", time.time_ns(), None, file))
    task.landing.is_forced = is_forced
    try:
        task.content = (
            _member(job, settings, archive)
            if storage.split_member(job.location)[1]
            else _file(job, settings, task.landing)
        )
    except FileNotFoundError as error:
        raise FileUnavailableError(f"{job.path} is no longer there.") from error
    except storage.UnreachableError as error:
        raise FileUnavailableError(str(error), will_pass=True) from error
    except UnreadableFileError as error:
        return Task(task.landing.failed(str(error)))
    except OSError as error:
        return Task(task.landing.crashed(f"cannot be read: {error.strerror}."))
    task.landing.sha256 = hashlib.sha256(task.content).hexdigest()
    return task


def _file(job: Job, settings: Settings, landing: Landing) -> bytes:
    stamp = storage.stamp_of(job.location)
    if stamp is None and not Path(job.location).is_dir():
        raise FileUnavailableError(f"{job.path} is no longer there, or is not a file.")
    stamp = stamp or job.stamp
    landing.file |= stamp._asdict()
    content = _whole(job.location, stamp, job.path, settings.limits)
    is_fresh = stamp != job.stamp and abs(time.time_ns() - stamp.ctime_ns) < settings.settle_seconds * 1e9
    if is_fresh and not landing.is_forced:
        raise _still_written(job.path)
    if is_archive(io.BytesIO(content)):  # it is listed as a workbook only when it is refused as a whole
        workbooks_in(content, job.path, settings)
    return content


def _whole(file: str, stamp: Stamp, path: str, limits: Limits) -> bytes:
    check_file_size(stamp.size, limits)
    with storage.opened(file) as stream:
        content = stream.read(stamp.size)
    if storage.stamp_of(file) != stamp:
        raise _still_written(path)
    return content


def _still_written(path: str) -> FileUnavailableError:
    return FileUnavailableError(f"{path} is still being written. It lands once it is stable.", will_pass=True)


def _member(job: Job, settings: Settings, archive: OpenArchive) -> bytes:
    file, path = storage.split_member(job.location)
    stamp = storage.stamp_of(file)
    if stamp and (file, stamp) not in archive:
        archive.clear()
        archive_path = job.path.removesuffix(f"/{printable(path)}")
        archive[file, stamp] = workbooks_in(_whole(file, stamp, archive_path, settings.limits), archive_path, settings)
    member = stamp and archive[file, stamp].get(path)
    if not member:
        raise FileNotFoundError
    check_file_size(member.size, settings.limits)
    return member.read()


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
