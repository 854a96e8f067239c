"""Which doubtful sheets their family has boxes for.

Members are compared by what the detector found on each alone, so the answer does not depend on their order of arrival.
"""

from collections.abc import Sequence
from typing import NamedTuple

from xlindy_dagster.corrections.precedents import Precedent, to_precedent
from xlindy_dagster.geometry import Box
from xlindy_dagster.stage_results import DetectedTable
from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.correction_rows import final_result
from xlindy_dagster.warehouse.landing import Landing
from xlindy_dagster.warehouse.stored import load_sheet

RULES = {
    "sure": 0.9,  # a box as likely as this is not worth running its workbook again
    "trusted": 0.8,  # a member votes if each of its boxes is as likely as this
    "many": 3,
    "most_models": 3,
}

# A shape is the first row of a sheet's tables, then the first and last column of each.
_DUE = """
WITH doubtful AS MATERIALIZED (
    SELECT sheet_id FROM sheets
    LEFT JOIN (SELECT sheet_id, count(*) AS tables, min(confidence) AS lowest FROM extracted_tables GROUP BY 1)
        USING (sheet_id)
    WHERE family IS NOT NULL
    -- Nothing is offered in other families, and most are such.
    QUALIFY bool_or(coalesce(lowest, 0) < $sure OR sheet_id IN (SELECT sheet_id FROM _suggestions))
            OVER (PARTITION BY family)
        OR min(tables) OVER (PARTITION BY family) < max(tables) OVER (PARTITION BY family)
), found AS (
    SELECT sheet_id, [min(first_row)] || flatten(list([first_col, last_col] ORDER BY table_no)) AS shape,
        min(confidence) AS confidence, bool_and(is_approved) AS is_approved,
        md5_number_lower(list([first_row, first_col, last_row, last_col] ORDER BY table_no)::VARCHAR) AS boxes
    FROM extracted_tables SEMI JOIN doubtful USING (sheet_id) GROUP BY sheet_id
), members AS MATERIALIZED (
    SELECT sheet_id, workbook_id, family, sha256, (path, source, name) AS place, (sha256, name) AS content, f.boxes,
        coalesce(g.shape, f.shape, []) AS shape, coalesce(g.confidence, f.confidence, 0) AS confidence,
        coalesce(is_approved, false) AS is_approved,
        sheet_id IN (SELECT sheet_id FROM _applied_corrections) AS is_corrected
    FROM doubtful JOIN sheets USING (sheet_id) JOIN _workbooks USING (workbook_id)
    LEFT JOIN found f USING (sheet_id) LEFT JOIN _suggestions g USING (sheet_id)
), sizes AS (
    SELECT family, count(DISTINCT content) AS size, bool_or(is_approved) AS has_approved FROM members GROUP BY family
), models AS (
    SELECT family, shape, is_approved, arg_min(sheet_id, place) AS sheet_id,
        arg_min(concat(sha256, boxes), place) AS version
    FROM members JOIN sizes USING (family)
    WHERE if(has_approved, is_approved, confidence >= $trusted AND NOT is_corrected)
    GROUP BY family, shape, is_approved, size
    HAVING is_approved OR count(DISTINCT content) >= greatest($many, size // 2 + 1)
    QUALIFY row_number() OVER (PARTITION BY family ORDER BY count(*) DESC, min(place)) <= $most_models
), wanted AS MATERIALIZED (
    SELECT m.sheet_id, m.workbook_id, m.sha256, m.shape, m.confidence, list(x.sheet_id ORDER BY x.sheet_id) AS models,
        md5(string_agg(x.sheet_id || x.version ORDER BY x.sheet_id)) AS basis
    FROM members m JOIN models x USING (family)
    -- Agreeing with the others clears no doubt, since a template misleads the detector in the same way each time.
    WHERE NOT m.is_corrected AND (m.confidence < $sure OR len(m.shape) < len(x.shape))
        AND (x.is_approved OR m.shape <> x.shape)
    GROUP BY m.sheet_id, m.workbook_id, m.sha256, m.shape, m.confidence
), due AS (
    SELECT DISTINCT s.workbook_id FROM wanted w FULL JOIN _suggestions g USING (sheet_id) JOIN sheets s USING (sheet_id)
    WHERE w.basis IS DISTINCT FROM g.basis
)
SELECT workbook_id, sheet_id, sha256, shape, confidence, basis, models
FROM due LEFT JOIN wanted USING (workbook_id) ORDER BY workbook_id
"""


class Suggestion(NamedTuple):
    """What its family offers to one version of a sheet."""

    sha256: str
    shape: list[int]
    confidence: float
    basis: str
    precedents: Sequence[Precedent]


def due_suggestions(con: Connection) -> dict[str, dict[str, Suggestion]]:
    """The workbooks that were last run with other suggestions than they would get now, with those by sheet id."""
    due: dict[str, dict[str, Suggestion]] = {}
    precedents: dict[str, Precedent] = {}
    for workbook_id, sheet_id, sha256, shape, confidence, basis, models in con.execute(_DUE, RULES).fetchall():
        of_sheets = due.setdefault(workbook_id, {})
        if sheet_id:
            precedents |= {model: _precedent(con, model) for model in models if model not in precedents}
            of_sheets[sheet_id] = Suggestion(sha256, shape, confidence, basis, [precedents[model] for model in models])
    return due


def _precedent(con: Connection, sheet_id: str) -> Precedent:
    query = """SELECT [first_row, first_col, last_row, last_col], confidence, is_transposed
        FROM extracted_tables WHERE sheet_id = ? ORDER BY table_no"""
    tables = [DetectedTable(Box(*box), *rest) for box, *rest in con.execute(query, [sheet_id]).fetchall()]
    return to_precedent(load_sheet(con, sheet_id), final_result(con, sheet_id)[0], tables)


def record_suggestion(landing: Landing, sheet_id: str, suggestion: Suggestion, boxes: Sequence[Box]) -> None:
    alone = {"shape": suggestion.shape, "confidence": suggestion.confidence}
    row = {"sheet_id": sheet_id, **alone, "basis": suggestion.basis, "boxes": [box.a1 for box in boxes]}
    landing.rows.setdefault("_suggestions", []).append(row)


def stored_suggestions(con: Connection, sheet_id: str) -> list[Box]:
    found = con.execute("SELECT unnest(boxes) FROM _suggestions WHERE sheet_id = ?", [sheet_id]).fetchall()
    return [Box.from_a1(reference) for (reference,) in found]
