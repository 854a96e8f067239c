"""What the warehouse knows of the corrections folder, and which workbooks a change in it bears on."""

from typing import TYPE_CHECKING

import numpy as np
from duckdb import DuckDBPyConnection

from xlindy_dagster.corrections import Corrections
from xlindy_dagster.corrections.model import Correction
from xlindy_dagster.corrections.words import steady_texts
from xlindy_dagster.geometry import Box
from xlindy_dagster.util.arrays import Ints
from xlindy_dagster.warehouse.packed_text import unpacked

if TYPE_CHECKING:
    from xlindy_dagster.corpus.labelled import LabelledSheet


def changed_corrections(con: DuckDBPyConnection, corrections: Corrections) -> list[str]:
    """The ids of the files added, changed or removed since `record_corrections`."""
    recorded = set(con.execute("SELECT correction_id, sha256 FROM _corrections").fetchall())
    changed = {correction_id for correction_id, _ in recorded ^ set(corrections.digests.items())}
    return sorted(changed if corrections.is_whole else changed & corrections.digests.keys())


def stale_workbooks(con: DuckDBPyConnection, corrections: Corrections) -> list[str]:
    """The workbooks to run again. It may name one too many, never one too few."""
    changed = changed_corrections(con, corrections)
    if not changed:
        return []
    sheet_ids = _column(
        con,
        """SELECT sheet_id FROM _applied_corrections WHERE correction_id IN (SELECT unnest($1))
        UNION SELECT sheet_id FROM _problems, (SELECT unnest($1) AS id)
        WHERE code = 'correction_does_not_fit' AND contains(message, id || '.toml')""",
        changed,
    )
    for correction_id in changed:
        if correction := corrections.by_id.get(correction_id):
            sheet_ids |= _members(con, correction) if correction.scope == "family" else _namesakes(con, correction)
    query = "SELECT workbook_id FROM sheets WHERE sheet_id IN (SELECT unnest($1::VARCHAR[]))"
    return sorted(_column(con, query, sorted(sheet_ids)))


def _column(con: DuckDBPyConnection, query: str, *parameters: object) -> set[str]:
    return {row[0] for row in con.execute(query, parameters).fetchall()}


def _namesakes(con: DuckDBPyConnection, correction: Correction) -> set[str]:
    query = "SELECT sheet_id FROM sheets JOIN _workbooks USING (workbook_id) WHERE path = $1 AND name = $2"
    return _column(con, query, correction.path, correction.sheet)


def _members(con: DuckDBPyConnection, correction: Correction) -> set[str]:
    from xlindy_dagster.corrections.corrector import has_layout

    members = _namesakes(con, correction)
    for layout, sheet_ids in con.execute("SELECT layout, list(sheet_id) FROM _sheet_layouts GROUP BY 1").fetchall():
        if has_layout(correction, unpacked(layout)):
            members.update(sheet_ids)
    texts = sorted(steady_texts(correction.anchors.known_texts if correction.anchors else ()))
    return members | _column(
        con,
        r"""SELECT sheet_id FROM (
            SELECT sheet_id, trim(regexp_replace(lower(text), '[\s\pZ]+', ' ', 'g')) AS plain FROM _cells WHERE kind = 0
        ) WHERE plain IN (SELECT unnest($1::VARCHAR[]))
        GROUP BY sheet_id HAVING count(DISTINCT plain) * 2 >= len($1)""",
        texts,
    )


def record_corrections(con: DuckDBPyConnection, corrections: Corrections) -> None:
    """Note the folder's files as dealt with. Each one that cannot be used becomes a row of `problems`."""
    changed = changed_corrections(con, corrections)
    if not changed:
        return
    con.execute("DELETE FROM _corrections WHERE correction_id IN (SELECT unnest($1))", [changed])
    for correction_id in changed:
        if digest := corrections.digests.get(correction_id):
            made = corrections.by_id.get(correction_id)
            origin = (made.scope, made.path, made.sheet) if made else (None, None, None)
            row = [correction_id, *origin, digest, corrections.errors.get(correction_id)]
            con.execute("INSERT INTO _corrections VALUES (?, ?, ?, ?, ?, ?)", row)
    con.execute("DELETE FROM _problems WHERE code = 'unreadable_correction'")
    con.execute(
        """INSERT INTO _problems (code, message, stage, severity)
        SELECT 'unreadable_correction', error, 'corrections', 'error' FROM _corrections WHERE error IS NOT NULL"""
    )


def corrected_sheets(con: DuckDBPyConnection) -> "list[LabelledSheet]":
    """The sheets that a correction or approval is in force on, with their final labels and boxes.

    Sheets of one family, or else of one workbook, share a group.
    """
    from xlindy_dagster.corpus.labelled import LabelledSheet
    from xlindy_dagster.warehouse.stored import load_sheet

    found = con.execute(
        """SELECT sheet_id, path, name, coalesce(family, workbook_id), family
        FROM sheets JOIN _workbooks USING (workbook_id)
        WHERE sheet_id IN (SELECT sheet_id FROM _applied_corrections) AND cell_count > 0
        ORDER BY source, path, sheet_no"""
    ).fetchall()
    sheets = []
    for sheet_id, path, name, group, family in found:
        roles, tables = final_result(con, sheet_id)
        sheets.append(LabelledSheet("corrections", path, name, group, load_sheet(con, sheet_id), tables, roles, family))
    return sheets


def final_result(con: DuckDBPyConnection, sheet_id: str) -> tuple[Ints, list[Box]]:
    """A sheet's labels and table boxes, after corrections."""
    query = (
        "SELECT coalesce(corrected, predicted) AS label FROM _cell_labels WHERE sheet_id = ? ORDER BY row_no, col_no"
    )
    labels = np.array(con.execute(query, [sheet_id]).fetchnumpy()["label"], np.int8)
    query = "SELECT first_row, first_col, last_row, last_col FROM extracted_tables WHERE sheet_id = ? ORDER BY ALL"
    return labels, [Box(*box) for box in con.execute(query, [sheet_id]).fetchall()]
