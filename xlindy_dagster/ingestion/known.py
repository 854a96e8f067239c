"""The workbooks that the warehouse knows, also while someone else holds it."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from xlindy_dagster.errors import WarehouseBusyError
from xlindy_dagster.ingestion.jobs import Job, Stamp
from xlindy_dagster.ingestion.waiting import load_batch, waiting_batches
from xlindy_dagster.settings import Settings
from xlindy_dagster.util.files import replacing
from xlindy_dagster.warehouse import migrations
from xlindy_dagster.warehouse.connection import Connection, reading, transaction, writing
from xlindy_dagster.warehouse.feeds.update import forget_deliveries
from xlindy_dagster.warehouse.sql_text import OF_WORKBOOKS

_NOTE_VERSION = 2
_BRIEF_WAIT = 1.0


class Known(NamedTuple):
    """A workbook's last attempt."""

    workbook_id: str
    source: str
    path: str
    root: str
    location: str
    size: int
    mtime_ns: int
    ctime_ns: int
    status: str  # ingested, failed, or waiting for a batch on disk
    error: str | None
    attempted_sha256: str | None
    attempted_recipe: str

    @property
    def stamp(self) -> Stamp:
        return Stamp(self.size, self.mtime_ns, self.ctime_ns)

    @property
    def job(self) -> Job:
        return Job(self.workbook_id, self.source, self.path, self.root, self.location, self.stamp)


def known_workbooks(settings: Settings, on_wait: Callable[[str], None] | None = None) -> dict[str, Known]:
    """By id, in order of arrival."""
    # Batches first: one that is committed between the two looks is then seen twice, and not missed.
    landings = [landing for path in waiting_batches(settings) for landing in load_batch(path, with_rows=False)]
    known = {workbook.workbook_id: workbook for workbook in _committed(settings, on_wait)}
    for x in landings:
        if x.file:
            known[x.workbook_id] = Known(
                x.workbook_id, x.source, x.path, **x.file, status="waiting", error=x.error, attempted_sha256=x.sha256
            )
    return known


def _committed(settings: Settings, on_wait: Callable[[str], None] | None) -> list[Known]:
    if not settings.db.exists():
        return []
    try:
        return _from_warehouse(settings, min(settings.wait, _BRIEF_WAIT))
    except WarehouseBusyError as error:
        if (note := _read_note(settings)) is not None:
            return note
        if on_wait and settings.wait > _BRIEF_WAIT:
            on_wait(str(error))
    try:  # there is no note beside a warehouse copied from elsewhere
        return _from_warehouse(settings, settings.wait)
    except WarehouseBusyError:
        return []


def _from_warehouse(settings: Settings, wait: float) -> list[Known]:
    with reading(settings.db, wait, or_blank=True) as con:
        return _query(con) if migrations.version_of(con, settings.db) else []


def _query(con: Connection) -> list[Known]:
    rows = con.execute(f"SELECT {', '.join(Known._fields)} FROM _workbooks ORDER BY arrival").fetchall()
    return [Known._make((*row[:4], os.fsdecode(row[4]), *row[5:])) for row in rows]


def write_note(con: Connection, settings: Settings) -> None:
    """Leave beside the warehouse what `known_workbooks` needs when it is locked."""
    fields = ", ".join(Known._fields).replace("location", "hex(location)")
    query = f"SELECT string_agg(json_array({fields})::VARCHAR, ',' ORDER BY arrival) FROM _workbooks"
    [(rows,)] = con.execute(query).fetchall()
    with suppress(OSError), replacing(settings.state_folder / "known.json") as unfinished:
        unfinished.write_bytes(f'{{"format_version": {_NOTE_VERSION}, "workbooks": [{rows or ""}]}}'.encode())


def _read_note(settings: Settings) -> list[Known] | None:
    try:
        note = json.loads((settings.state_folder / "known.json").read_bytes())
    except (OSError, ValueError):
        return None
    if note["format_version"] != _NOTE_VERSION:
        return None
    return [Known._make((*row[:4], os.fsdecode(bytes.fromhex(row[4])), *row[5:])) for row in note["workbooks"]]


def remember_stamps(jobs: list[Job], settings: Settings) -> None:
    """Record that files were only touched, so that they are not hashed again. It can wait if the warehouse is busy."""
    with suppress(WarehouseBusyError), writing(settings.db, 0) as con:
        con.execute(
            """
            UPDATE _workbooks w SET mtime_ns = t.mtime_ns, ctime_ns = t.ctime_ns, root = t.root, location = t.location
            FROM (SELECT unnest(?) AS id, unnest(?) AS mtime_ns, unnest(?) AS ctime_ns, unnest(?) AS root,
                unnest(?) AS location) t
            WHERE w.workbook_id = t.id
            """,
            [
                [job.workbook_id for job in jobs],
                [job.stamp.mtime_ns for job in jobs],
                [job.stamp.ctime_ns for job in jobs],
                [job.root for job in jobs],
                [os.fsencode(job.location) for job in jobs],
            ],
        )
        write_note(con, settings)


def drop_stand_ins(workbook_ids: list[str], settings: Settings) -> list[str]:
    """Delete the failures that stood for a folder or an archive that opens now. Returns the ids of those deleted."""
    with suppress(WarehouseBusyError), writing(settings.db, 0) as con:
        with transaction(con):
            query = f"SELECT workbook_id FROM _workbooks WHERE {OF_WORKBOOKS} AND sha256 IS NULL"
            deleted = [workbook_id for (workbook_id,) in con.execute(query, [workbook_ids]).fetchall()]
            forget_deliveries(con, deleted)
            for relation in "_workbooks", "workbook_history":
                con.execute(f"DELETE FROM {relation} WHERE {OF_WORKBOOKS}", [deleted])
        write_note(con, settings)
        return deleted
    return []
