"""Table boxes become typed relations, tuples and context (thesis, section 7.3)."""

from collections.abc import Mapping, Sequence

import numpy as np

from xlindy_dagster.geometry import Box
from xlindy_dagster.settings import Settings
from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stage_results import CellLabels, DetectedTable
from xlindy_dagster.stages.tuples.context import items as context
from xlindy_dagster.stages.tuples.context.left_out import report_left_out
from xlindy_dagster.stages.tuples.context.parted_totals import report_parted_totals
from xlindy_dagster.stages.tuples.footnotes import marked_cells
from xlindy_dagster.stages.tuples.grid import SheetFacts
from xlindy_dagster.stages.tuples.results import Extraction, FootnoteMark, TableEdits
from xlindy_dagster.stages.tuples.tables import box_to_table
from xlindy_dagster.stages.tuples.values.added_columns import add_block_keys
from xlindy_dagster.stages.tuples.values.column_units import inherit_unit
from xlindy_dagster.text.words import ADMITS_ROUNDING

__all__ = ["extract"]


def extract(
    sheet: Sheet,
    labels: CellLabels,
    tables: Sequence[DetectedTable],
    settings: Settings,
    edits: Mapping[Box, TableEdits] = {},
) -> Extraction:
    """A table for each box, and the text around the boxes as context."""
    facts, extraction = SheetFacts(sheet, labels), Extraction()
    boxes = [found.box for found in tables]
    is_outside = np.ones(len(sheet), bool)
    for box in boxes:
        is_outside[sheet.cells_in(box)] = False
    outside = np.flatnonzero(is_outside)
    passages = context.read_passages(facts, outside, boxes)
    facts.admits_rounding = any(ADMITS_ROUNDING.search(passage.text) for passage in passages)
    facts.footnote_marks = frozenset(p.key for p in passages if p.kind == "footnote" and p.key)
    for index, found in enumerate(tables):
        table, asides = box_to_table(facts, found, settings, edits.get(found.box, TableEdits()))
        extraction.tables.append(table)
        passages += context.read_asides(facts, asides, index)
    passages.sort(key=lambda passage: passage.box)
    context.promote_captions(passages, boxes)
    context.widen_sheet_context(passages, boxes)
    extraction.footnote_marks = _tie_footnotes(sheet, passages, boxes)
    extraction.context = context.passages_to_items(passages)
    own: list[list[context.Passage]] = [[] for _ in tables]
    for passage in passages:
        for index in passage.tables:
            own[index].append(passage)
    for table, around in zip(extraction.tables, own, strict=True):
        table.title = context.title_of(around, table.box)
        inherit_unit(table, context.unit_passages(around, table.box))
    add_block_keys(facts, extraction.tables)
    report_left_out(facts, outside, extraction)
    report_parted_totals(extraction.tables)
    return extraction


def _tie_footnotes(sheet: Sheet, passages: Sequence[context.Passage], boxes: Sequence[Box]) -> list[FootnoteMark]:
    """A mark means the first footnote of that mark below it. A footnote belongs to the tables that refer to it."""
    notes: dict[str, list[context.Passage]] = {}
    for passage in passages:
        if passage.kind == "footnote" and passage.key:
            notes.setdefault(passage.key, []).append(passage)
    if not notes:
        return []
    marks = []
    referring: dict[context.Passage, dict[int, None]] = {}
    for index, box in enumerate(boxes):
        titles = [p.box for p in passages if p.kind in ("title", "unit") and index in p.tables and p.home is None]
        for cell, mark in marked_cells(sheet, np.concatenate([*map(sheet.cells_in, [*titles, box])]), list(notes)):
            row_no, col_no = int(sheet.rows[cell]), int(sheet.cols[cell])
            if any(note.box.holds(row_no, col_no) for note in notes[mark]):
                continue
            note = min(notes[mark], key=lambda note: (note.box.first_row < row_no, index not in note.tables))
            referring.setdefault(note, {})[index] = None
            marks.append(FootnoteMark(row_no, col_no, index, mark, *note.box[:2], note.value or note.text))
    for note, tables in referring.items():
        note.tables = list(tables)
    return marks
