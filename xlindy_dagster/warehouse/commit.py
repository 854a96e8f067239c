"""Replacing and forgetting workbooks, a batch in one transaction."""

import os
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from xlindy_dagster.settings import Settings
from xlindy_dagster.warehouse.connection import Connection, transaction
from xlindy_dagster.warehouse.families.update import update_families
from xlindy_dagster.warehouse.features import SCORED_CELLS, SHARED
from xlindy_dagster.warehouse.feeds.update import forget_deliveries, update_feeds
from xlindy_dagster.warehouse.feeds.versions import keep_accepted_versions
from xlindy_dagster.warehouse.inserts import insert_arrow_tables, insert_listed_rows, insert_rows
from xlindy_dagster.warehouse.kept_decisions import drop_decisions_on, held_back
from xlindy_dagster.warehouse.landing import Landing, Row
from xlindy_dagster.warehouse.losses import refusals, remember_rows, report_falls
from xlindy_dagster.warehouse.problem_rows import refresh_needs_review
from xlindy_dagster.warehouse.sql_text import OF_WORKBOOKS
from xlindy_dagster.warehouse.table_relations import create_relations, drop_relations

_READ_FROM_FILE = ("_cells", "_sheet_looks")
_BY_SHEET = (
    "_sheet_layouts",
    "_cell_labels",
    "_regions",
    "_region_edges",
    "extracted_tables",
    "context",
    "footnotes",
    "_applied_corrections",
    "_suggestions",
)
_BY_TABLE = ("table_columns", "_records", "_value_cells", "total_checks")


class Terms(NamedTuple):
    """How a batch was made."""

    takes_losses: bool = False  # a version without data may replace data
    lacks_corrections: bool = False  # it was worked out without some that may be in force


class Committed(NamedTuple):
    replaced: set[str]  # the ids of the workbooks whose rows were replaced
    refused: dict[str, Landing]  # by id, the failure that stands for a version that was not taken


def commit(con: Connection, landings: Sequence[Landing], settings: Settings, terms: Terms | None = None) -> Committed:
    """Commit landings of distinct workbooks."""
    terms = terms or Terms()
    with transaction(con):
        ids = [landing.workbook_id for landing in landings]
        stored = con.execute(f"FROM _workbooks WHERE {OF_WORKBOOKS}", [ids])
        names = [column[0] for column in stored.description]
        before = {row[0]: dict(zip(names, row, strict=True)) for row in stored.fetchall()}
        current = [landing for landing in landings if _is_current(landing, before.get(landing.workbook_id))]
        new_versions = [x for x in current if x.error is None and _is_new_version(x, before.get(x.workbook_id))]
        refused = {} if terms.takes_losses else refusals(con, new_versions)
        if terms.lacks_corrections:
            refused |= held_back(con, current, settings.corrections_folder)
        current = [refused.get(landing.workbook_id, landing) for landing in current]
        replacing = [x for x in current if x.error is None and not _has_landed(x, before.get(x.workbook_id))]
        _record_attempts(con, current, replacing, before)
        if replacing:
            known = [landing for landing in replacing if landing.workbook_id in before]
            remember_rows(con, known, {landing.workbook_id for landing in new_versions})
            keep_accepted_versions(con, known)
            _delete_results(con, [landing.workbook_id for landing in known], _stale_upstream(known))
            insert_arrow_tables(con, replacing)
            create_relations(con, replacing, settings.max_view_columns)
            insert_listed_rows(con, replacing)
            report_falls(con, known)
            update_families(con, [landing.workbook_id for landing in replacing], settings)
            refresh_needs_review(con)
        update_feeds(con, [*replacing, *(x for x in current if x.error)], settings)
    return Committed({landing.workbook_id for landing in replacing}, refused)


def forget(con: Connection, workbook_ids: Sequence[str], settings: Settings, quoting: Sequence[str] = ()) -> None:
    """`quoting` are the files under the corrections folder that name one of the workbooks."""
    ids = list(workbook_ids)
    with transaction(con):
        paths = con.execute(f"SELECT path FROM _workbooks WHERE {OF_WORKBOOKS}", [ids]).fetchall()
        drop_decisions_on(con, quoting, [path for (path,) in paths])
        forget_deliveries(con, ids)
        _delete_results(con, ids, dict.fromkeys((*_READ_FROM_FILE, SCORED_CELLS), ids))
        for relation in "_workbooks", "workbook_history", "_table_names", "_earlier_rows":
            con.execute(f"DELETE FROM {relation} WHERE {OF_WORKBOOKS}", [ids])
        update_families(con, ids, settings)
        refresh_needs_review(con)


def _is_current(landing: Landing, before: Row | None) -> bool:
    """False for a landing that another process has overtaken."""
    if landing.file:  # a stamp in the future is a clock that was set back
        return before is None or landing.read_ns >= before["read_ns"] or before["read_ns"] > time.time_ns()
    return landing.error is None and before is not None and before["sha256"] == landing.sha256


def _is_new_version(landing: Landing, before: Row | None) -> bool:
    return before is not None and before["sha256"] not in (None, landing.sha256)


def _has_landed(landing: Landing, before: Row | None) -> bool:
    """True when a rival process has committed the same bytes with the same recipe."""
    if landing.is_forced or not landing.file or before is None or before["status"] != "ingested":
        return False
    return bool(before["sha256"] == landing.sha256 and before["attempted_recipe"] == landing.file["attempted_recipe"])


def _record_attempts(
    con: Connection, landings: Sequence[Landing], replacing: Sequence[Landing], before: dict[str, Row]
) -> None:
    now = datetime.now(UTC).replace(tzinfo=None)
    arrival = con.execute("SELECT coalesce(max(arrival), 0) FROM _workbooks").fetchall()[0][0]
    versions = dict(
        con.execute(
            f"SELECT workbook_id, max(version) FROM workbook_history WHERE {OF_WORKBOOKS} GROUP BY 1", [list(before)]
        ).fetchall()
    )
    replaced = set(replacing)
    workbooks, history = [], []
    for landing in landings:
        old = before.get(landing.workbook_id, {})
        row = dict.fromkeys(("sha256", "format", "encoding", "model", "settings")) | old
        if not old:
            arrival += 1
            row |= {"workbook_id": landing.workbook_id, "source": landing.source, "path": landing.path}
            row["arrival"] = arrival
        if landing in replaced:
            row |= {"sha256": landing.sha256, "model": landing.model, "settings": landing.settings, "ingested_at": now}
            if landing.format:
                row |= {"format": landing.format, "encoding": landing.encoding}
        if landing.file:
            attempt = {"status": "failed" if landing.error else "ingested", "error": landing.error}
            row |= landing.file | attempt | {"attempted_sha256": landing.sha256, "read_ns": landing.read_ns}
            row["location"] = os.fsencode(landing.file["location"])
            row.setdefault("ingested_at", now)
            if (old.get("attempted_sha256"), old.get("status")) != (landing.sha256, attempt["status"]):
                version = {"workbook_id": landing.workbook_id, "version": versions.get(landing.workbook_id, 0) + 1}
                history.append(version | attempt | {"sha256": landing.sha256, "size": row["size"], "ingested_at": now})
        workbooks.append(row)
    if before:
        con.execute(f"DELETE FROM _workbooks WHERE {OF_WORKBOOKS}", [[landing.workbook_id for landing in landings]])
    insert_rows(con, "_workbooks", workbooks)
    insert_rows(con, "workbook_history", history)


def _stale_upstream(landings: Sequence[Landing]) -> dict[str, list[str]]:
    """For each relation that a late stage leaves alone, the workbooks that do replace it."""
    stale = {relation: [x.workbook_id for x in landings if x.file] for relation in _READ_FROM_FILE}
    return stale | {SCORED_CELLS: [x.workbook_id for x in landings if x.file or x.feature_names]}


def _delete_results(con: Connection, workbook_ids: list[str], upstream: dict[str, list[str]]) -> None:
    if not workbook_ids:
        return
    drop_relations(con, workbook_ids)
    sheets = f"SELECT sheet_id FROM sheets WHERE {OF_WORKBOOKS}"
    tables = f"SELECT table_id FROM extracted_tables WHERE sheet_id IN ({sheets})"
    for relation in _BY_TABLE:
        con.execute(f"DELETE FROM {relation} WHERE table_id IN ({tables})", [workbook_ids])
    for relation, ids in (dict.fromkeys(_BY_SHEET, workbook_ids) | upstream).items():
        if ids:
            con.execute(f"DELETE FROM {relation} WHERE sheet_id IN ({sheets})", [ids])
    for relation in SHARED if upstream[SCORED_CELLS] else ():
        con.execute(f"DELETE FROM {relation} WHERE {OF_WORKBOOKS}", [upstream[SCORED_CELLS]])
    for relation in "sheets", "_problems":
        con.execute(f"DELETE FROM {relation} WHERE {OF_WORKBOOKS}", [workbook_ids])
