"""The sheets of the warehouse, most doubtful first."""

from dataclasses import dataclass
from typing import Any

from xlindy_dagster.review.sheet_view import Json
from xlindy_dagster.warehouse.connection import Connection


@dataclass(frozen=True)
class Doubts:
    """What each sign adds to a sheet's doubt, which starts at 1 minus its lowest table confidence."""

    misfit: float = 3.0
    disagreement: float = 1.0
    left_out: float = 1.0
    drift: float = 0.8
    no_table: float = 0.6
    other_problem: float = 0.1
    approval: float = -10.0


DOUBTS = Doubts()

_SHEETS = f"""
WITH tables AS (
    SELECT sheet_id, count(*) AS table_count, min(confidence) AS confidence,
        bool_or(reconciliation = 'disagrees') AS disagrees, bool_and(is_approved) AS is_approved
    FROM extracted_tables GROUP BY sheet_id
), signs AS (
    SELECT sheet_id, bool_or(code = 'correction_does_not_fit') AS has_misfit,
        bool_or(code = 'table_held_back') AS is_held_back, bool_or(code = 'data_outside_tables') AS has_left_out,
        bool_or(stage = 'families' AND code <> 'table_held_back') AS has_drift, count(*) AS problem_count
    FROM problems GROUP BY sheet_id
), scopes AS (
    SELECT sheet_id, list(scope) AS scopes FROM _applied_corrections JOIN _corrections USING (correction_id) GROUP BY 1
), facts AS (
    SELECT s.sheet_id, s.workbook_id, w.source, w.path, s.name, s.sheet_no, s.family,
        coalesce(table_count, 0) AS table_count, confidence, coalesce(disagrees, false) AS disagrees,
        coalesce(has_misfit, false) AS has_misfit, coalesce(has_drift, false) AS has_drift,
        coalesce(is_held_back, false) AS is_held_back, coalesce(problem_count, 0) AS problem_count,
        coalesce(has_left_out, false) AS has_left_out,
        table_count IS NULL AND no_table_reason IS NULL AS lacks_table,
        coalesce(list_has_any(scopes, ['sheet', 'family']), false) AS is_corrected,
        coalesce(is_approved, list_contains(scopes, 'approval'), false) AS is_approved
    FROM sheets s JOIN _workbooks w USING (workbook_id)
    LEFT JOIN tables USING (sheet_id) LEFT JOIN signs USING (sheet_id) LEFT JOIN scopes USING (sheet_id)
    WHERE s.cell_count > 0 AND contains(lower(concat_ws(' ', w.path, s.name, s.family)), lower($search))
)
SELECT *, count(*) OVER () AS total, count(*) FILTER (is_approved) OVER () AS approved_total FROM facts
ORDER BY 1 - coalesce(confidence, 1) + {DOUBTS.misfit} * has_misfit::INT + {DOUBTS.disagreement} * disagrees::INT
    + {DOUBTS.drift} * has_drift::INT + {DOUBTS.no_table} * lacks_table::INT + {DOUBTS.approval} * is_approved::INT
    + {DOUBTS.left_out} * has_left_out::INT + {DOUBTS.other_problem} * (problem_count > 0)::INT DESC,
    source, path, sheet_no
LIMIT $count
"""


def doubtful_sheets(con: Connection, search: str, count: int) -> list[Json]:
    return _dicts(con, _SHEETS, {"search": search, "count": count})


def failed_workbooks(con: Connection) -> list[Json]:
    query = "SELECT path, error FROM _workbooks WHERE status = 'failed' ORDER BY ingested_at DESC LIMIT 20"
    return _dicts(con, query, [])


def first_sheet(con: Connection, workbook_id: str) -> Json | None:
    """The sheet to open a workbook at, which is null if it never landed."""
    found = _dicts(
        con,
        """SELECT s.sheet_id, w.error FROM _workbooks w LEFT JOIN sheets s USING (workbook_id)
        WHERE workbook_id = ? ORDER BY s.cell_count = 0, s.is_hidden, s.sheet_no LIMIT 1""",
        [workbook_id],
    )
    return found[0] if found else None


def surroundings(con: Connection, sheet_id: str) -> Json:
    """What the warehouse knows around a sheet: its siblings, its family, and what the family has against it."""
    siblings = _dicts(
        con,
        """SELECT sheet_id, name, is_hidden, cell_count FROM sheets
        WHERE workbook_id = (SELECT workbook_id FROM sheets WHERE sheet_id = ?) ORDER BY sheet_no""",
        [sheet_id],
    )
    family = _dicts(
        con,
        """SELECT family AS name, count(*) AS size FROM sheets
        WHERE family = (SELECT family FROM sheets WHERE sheet_id = ?) GROUP BY family""",
        [sheet_id],
    )
    drift = _dicts(con, "SELECT message FROM problems WHERE sheet_id = ? AND stage = 'families'", [sheet_id])
    return {"siblings": siblings, "family": family[0] if family else None, "drift": [row["message"] for row in drift]}


def _dicts(con: Connection, query: str, parameters: Any) -> list[Json]:
    cursor = con.execute(query, parameters)
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]
