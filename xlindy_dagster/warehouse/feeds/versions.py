"""The versions of a file that a feed can be evaluated from, and when each arrived.

A version that a feed has accepted is kept aside when it is overwritten, until its successor is accepted. Its rows
then outlast an edit of the feed.
"""

from collections.abc import Sequence
from typing import NamedTuple

import duckdb
import numpy as np

from xlindy_dagster.feeds.delivery import SourceSheet
from xlindy_dagster.geometry import Box
from xlindy_dagster.stage_results import CellLabels, DetectedTable
from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.inserts import insert_rows
from xlindy_dagster.warehouse.landing import Landing
from xlindy_dagster.warehouse.sql_text import OF_WORKBOOKS
from xlindy_dagster.warehouse.stored import load_sheet

_KEPT = {
    relation: f"_kept_{relation.lstrip('_')}"
    for relation in ("sheets", "_sheet_looks", "_cells", "_cell_labels", "extracted_tables", "_applied_corrections")
}


class Arrival(NamedTuple):
    workbook_id: str
    path: str
    sha256: str | None
    state: str  # kept, stored or failed
    run_no: int
    mtime_ns: int
    error: str | None


def arrivals(con: Connection, workbook_ids: Sequence[str] | None = None) -> list[Arrival]:
    """Of these workbooks or of all, and of each the oldest first."""
    chosen = "true" if workbook_ids is None else OF_WORKBOOKS
    rows = con.execute(
        f"""SELECT workbook_id, path, a.sha256, state, run_no, a.mtime_ns, error
        FROM _feed_arrivals a JOIN _workbooks USING (workbook_id) WHERE {chosen}
        ORDER BY path, workbook_id, list_position(['kept', 'stored', 'failed'], state), run_no""",
        [] if workbook_ids is None else [list(workbook_ids)],
    )
    return list(map(Arrival._make, rows.fetchall()))


def keep_accepted_versions(con: Connection, replacing: Sequence[Landing]) -> None:
    """Call before the cells of these workbooks are replaced."""
    read = {landing.workbook_id: landing for landing in replacing if landing.file}
    held = con.execute(
        f"""SELECT workbook_id, sha256, list(feed) FROM _feed_deliveries JOIN _feed_arrivals USING (workbook_id, sha256)
        WHERE has_passed AND state = 'stored' AND {OF_WORKBOOKS} GROUP BY ALL""",
        [list(read)],
    )
    for workbook_id, sha256, feeds in held.fetchall():
        landing = read[workbook_id]
        is_safe = {plain["feed"] for plain in landing.deliveries if plain["row_count"] and not plain["sums"]}
        if landing.sha256 == sha256 or is_safe.issuperset(feeds):
            continue
        for relation, kept in _KEPT.items():
            con.execute(
                f"""INSERT INTO {kept} BY NAME SELECT $1 AS _workbook_id, $2 AS _sha256, * FROM {relation}
                WHERE sheet_id IN (SELECT sheet_id FROM sheets WHERE workbook_id = $1)""",
                [workbook_id, sha256],
            )
        con.execute(
            "UPDATE _feed_arrivals SET state = 'kept' WHERE workbook_id = ? AND state = 'stored'", [workbook_id]
        )


def record_arrivals(con: Connection, landings: Sequence[Landing]) -> None:
    """Bytes that are read again, under other settings or after a failure, have not arrived again."""
    read = [landing for landing in landings if landing.file]
    if not read:
        return
    ids = [landing.workbook_id for landing in read]
    earlier = {(a.workbook_id, a.sha256, a.state == "failed"): a for a in arrivals(con, ids) if a.state != "kept"}
    runs = dict(con.execute("SELECT run_id, max(run_no) FROM _feed_arrivals GROUP BY 1").fetchall())
    rows = []
    for landing in read:
        same = (earlier.get((landing.workbook_id, landing.sha256, has_failed)) for has_failed in (False, True))
        before = next(filter(None, same), None)
        if not before and landing.run_id not in runs:
            runs[landing.run_id] = max(runs.values(), default=0) + 1
        rows.append(
            {
                "workbook_id": landing.workbook_id,
                "sha256": landing.sha256,
                "state": "failed" if landing.error else "stored",
                "run_id": None if before else landing.run_id,
                "run_no": before.run_no if before else runs[landing.run_id],
                "mtime_ns": before.mtime_ns if before else landing.file["mtime_ns"],
            }
        )
    if earlier:
        stored = [landing.workbook_id for landing in read if not landing.error]
        con.execute(f"DELETE FROM _feed_arrivals WHERE state = 'failed' AND {OF_WORKBOOKS}", [ids])
        con.execute(f"DELETE FROM _feed_arrivals WHERE state = 'stored' AND {OF_WORKBOOKS}", [stored])
    insert_rows(con, "_feed_arrivals", rows)


def drop_spent_versions(con: Connection, replaced: Sequence[str]) -> None:
    """A kept version outlasts a mistaken edit of a feed: it goes only once a later one is accepted."""
    spent = con.execute(
        f"""SELECT workbook_id, sha256 FROM _feed_arrivals k WHERE state = 'kept' AND (
            (workbook_id, sha256) IN (SELECT (workbook_id, sha256) FROM _feed_arrivals WHERE state = 'stored')
            OR (
                SELECT bool_or(has_passed) AND NOT bool_or(has_passed AND d.sha256 = k.sha256)
                    AND (bool_and(has_passed) OR k.{OF_WORKBOOKS})
                FROM _feed_deliveries d WHERE d.workbook_id = k.workbook_id
            )
        )""",
        [list(replaced)],
    )
    for version in spent.fetchall():
        con.execute("DELETE FROM _feed_arrivals WHERE workbook_id = ? AND sha256 = ? AND state = 'kept'", version)
        for kept in _KEPT.values():
            con.execute(f"DELETE FROM {kept} WHERE _workbook_id = ? AND _sha256 = ?", version)


def forget_versions(con: Connection, workbook_ids: Sequence[str]) -> None:
    con.execute(f"DELETE FROM _feed_arrivals WHERE {OF_WORKBOOKS}", [list(workbook_ids)])
    for kept in _KEPT.values():
        con.execute(f"DELETE FROM {kept} WHERE _{OF_WORKBOOKS}", [list(workbook_ids)])


def load_version(con: Connection, arrival: Arrival) -> list[SourceSheet]:
    if arrival.state == "stored":
        return source_sheets(con, arrival.workbook_id)
    with duckdb.connect() as scratch:  # where the kept relations can go by their usual names
        for relation, kept in _KEPT.items():
            query = f"FROM {kept} WHERE _workbook_id = ? AND _sha256 = ?"
            scratch.register(relation, con.sql(query, params=[arrival.workbook_id, arrival.sha256]).to_arrow_table())
        return source_sheets(scratch, arrival.workbook_id)


def source_sheets(con: Connection, workbook_id: str) -> list[SourceSheet]:
    sheets = con.execute(
        """SELECT sheet_id, sheet_id IN (SELECT sheet_id FROM _applied_corrections), no_table_reason IS NOT NULL, (
            SELECT list((first_row, first_col, last_row, last_col, confidence, is_transposed) ORDER BY table_no)
            FROM extracted_tables t WHERE t.sheet_id = s.sheet_id
        ) FROM sheets s WHERE workbook_id = ? ORDER BY sheet_no""",
        [workbook_id],
    )
    return [
        SourceSheet(
            sheet_id,
            load_sheet(con, sheet_id),
            _final_labels(con, sheet_id),
            [DetectedTable(Box(*table[:4]), *table[4:]) for table in tables or ()],
            is_corrected,
            has_no_table,
        )
        for sheet_id, is_corrected, has_no_table, tables in sheets.fetchall()
    ]


def _final_labels(con: Connection, sheet_id: str) -> CellLabels:
    labels = con.sql(
        """SELECT coalesce(corrected, predicted), CASE WHEN corrected IS NULL THEN confidence ELSE 1 END,
            corrected IS NOT NULL FROM _cell_labels WHERE sheet_id = ? ORDER BY row_no, col_no""",
        params=[sheet_id],
    ).to_arrow_table()
    return CellLabels(*(np.array(column.to_numpy()) for column in labels.columns))
