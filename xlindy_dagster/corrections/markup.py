"""From edits by cell address to what the pipeline runs with."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from xlindy_dagster.corrections.grid import tight_box
from xlindy_dagster.corrections.model import LabelMark, Markup, MisfitError, TableMark
from xlindy_dagster.geometry import Box
from xlindy_dagster.pipeline import SheetAnalysis, SheetEdits
from xlindy_dagster.sheet import Kind, Sheet
from xlindy_dagster.stage_results import DetectedTable, Label
from xlindy_dagster.stages.tuples.results import ColumnEdit, TableEdits
from xlindy_dagster.util.arrays import Bools, Ints

UNMARKED = -1
TABLE_ONLY = (Label.DATA, Label.HEADER, Label.GROUP_HEADER)
METADATA = (Label.TITLE, Label.NOTE, Label.OTHER)


def marked_labels(sheet: Sheet, marks: Iterable[LabelMark]) -> Ints:
    """A `Label` a cell, or UNMARKED."""
    labels = np.full(len(sheet), UNMARKED, np.int8)
    for mark in marks:
        labels[sheet.cells_in(mark.range)] = mark.label
    return labels


def label_marks(sheet: Sheet, labels: Ints, cells: Ints | None = None) -> list[LabelMark]:
    """Few ranges that give these labels. `cells` are those of one box, if not of the whole sheet."""
    cells = np.arange(len(sheet)) if cells is None else cells
    if not len(cells):
        return []
    rows, cols, labels = sheet.rows[cells], sheet.cols[cells], labels[cells]
    opens_row = np.r_[True, rows[1:] != rows[:-1]]
    starts = np.flatnonzero(opens_row | np.r_[True, labels[1:] != labels[:-1]])
    ends = np.r_[starts[1:], len(cells)] - 1
    fills_row = opens_row[starts] & np.r_[opens_row[1:], True][ends]
    runs = np.column_stack(
        [np.cumsum(opens_row)[starts], rows[starts], cols[starts], cols[ends], labels[starts], fills_row]
    )
    ranges: list[list[int]] = []
    growing: dict[tuple[int, ...], tuple[int, list[int]]] = {}
    for line, row, left, right, label, is_whole in runs[labels[starts] != UNMARKED].tolist():
        key = (label,) if is_whole else (label, left, right)
        last_line, found = growing.get(key, (-1, []))
        if last_line == line - 1:
            found[1:4] = min(found[1], left), row, max(found[3], right)
        else:
            ranges.append(found := [row, left, row, right, label])
        growing[key] = line, found
    return [LabelMark(Box(*found[:4]), Label(found[4])) for found in ranges]


def differences(sheet: Sheet, labels: Ints, base: Ints) -> tuple[LabelMark, ...]:
    """The marks that turn `base` into `labels`."""
    return tuple(label_marks(sheet, np.where(labels != base, labels.astype(np.int8), UNMARKED)))


def in_boxes(sheet: Sheet, boxes: Iterable[Box]) -> Bools:
    inside = np.zeros(len(sheet), bool)
    for box in boxes:
        inside[sheet.cells_in(box)] = True
    return inside


def table_marks(analysis: SheetAnalysis) -> tuple[TableMark, ...]:
    return tuple(TableMark(table.box, table.is_transposed, table.confidence) for table in analysis.extraction.tables)


def tidy(sheet: Sheet, markup: Markup) -> Markup:
    """The same edits with each drawn box shrunk to its cells, and without the labels that the latest covers."""
    latest = markup.labels[-1:]
    labels = tuple(m for m in markup.labels[:-1] if latest[0].range.union(m.range) != latest[0].range) + latest
    if markup.no_table:
        return Markup(markup.no_table, tuple(mark for mark in labels if mark.label not in TABLE_ONLY), ())
    if markup.tables is None:
        return Markup(labels=labels)
    tables = []
    for table in markup.tables:
        box = tight_box(sheet, table.range) if table.confidence is None else table.range
        if box is None:
            raise MisfitError(f"the box {table.range.a1} holds no cell")
        first, _, last, _ = box if table.is_transposed else box.transposed()
        tables.append(replace(table, range=box, columns=tuple(c for c in table.columns if first <= c.line <= last)))
    check_apart(tables)
    return Markup(None, labels, tuple(sorted(tables, key=lambda table: table.range)))


def check_apart(tables: Sequence[TableMark]) -> None:
    for one, other in combinations(tables, 2):
        if one.range.overlaps(other.range):
            raise MisfitError(f"the tables {one.range.a1} and {other.range.a1} would overlap")


def final_labels(sheet: Sheet, predicted: Ints, markup: Markup) -> Ints:
    """The marked labels, and for other cells the predicted ones brought into line with the boxes."""
    marked = marked_labels(sheet, markup.labels)
    is_free = marked == UNMARKED
    labels = np.where(is_free, predicted.astype(np.int8), marked)
    if markup.tables is None:
        return labels
    for table in markup.tables:
        if table.confidence is None:
            _fill_box(sheet, labels, is_free, table)
    strays = is_free & np.isin(labels, TABLE_ONLY) & ~in_boxes(sheet, (table.range for table in markup.tables))
    _, row_ids, counts = np.unique(sheet.rows, return_inverse=True, return_counts=True)
    is_caption = (counts[row_ids] == 1) & (sheet.kinds == Kind.TEXT)
    caption = np.where(labels == Label.HEADER, Label.TITLE, Label.NOTE)
    labels[strays] = np.where(is_caption, caption, Label.OTHER)[strays]
    return labels


def _fill_box(sheet: Sheet, labels: Ints, is_free: Bools, table: TableMark) -> None:
    """What a user takes into a box is part of the table, and its first row is a header."""
    cells = sheet.cells_in(table.range)
    rows, cols = (sheet.cols, sheet.rows) if table.is_transposed else (sheet.rows, sheet.cols)
    box = table.range.transposed() if table.is_transposed else table.range
    _, row_ids, counts = np.unique(rows[cells], return_inverse=True, return_counts=True)
    is_metadata = np.isin(labels[cells], METADATA)
    # A lone text at the left edge may well be the caption or note that it was taken for.
    is_caption = is_metadata & (counts[row_ids] == 1) & (cols[cells] == box.first_col) & (box.width > 1)
    is_open = is_free[cells] & ~is_caption
    row_labels = np.full(len(counts), Label.DATA)
    for label in Label.DERIVED, Label.HEADER:
        row_labels[np.bincount(row_ids, labels[cells] == label) * 2 > np.bincount(row_ids, ~is_metadata)] = label
    labels[cells[is_open & is_metadata]] = row_labels[row_ids[is_open & is_metadata]]
    if not is_caption.all():
        labels[cells[is_open & (row_ids == row_ids[~is_caption].min())]] = Label.HEADER


def to_edits(
    analysis: SheetAnalysis, markup: Markup, approved: Sequence[Box] = (), of_family: Markup | None = None
) -> SheetEdits:
    """`analysis` is uncorrected, and `markup` tidy. With `of_family`, the names in `markup` are the sheet's alone."""
    sheet, predicted = analysis.sheet, analysis.predicted.labels
    marks = markup.labels + differences(sheet, final_labels(sheet, predicted, markup), predicted)
    labels = [(mark.range, mark.label) for mark in marks]
    table_edits = {box: TableEdits(is_approved=True) for box in approved}
    if markup.tables is None:
        return SheetEdits(labels, None, table_edits)
    tables = []
    for table in markup.tables:
        confidence = 1.0 if table.confidence is None else table.confidence
        tables.append(DetectedTable(table.range, confidence, table.is_transposed))
        columns = {column.line: ColumnEdit(column.name, column.type) for column in table.columns}
        if of_family is not None:
            names = _column_names(of_family, table)
            columns = {
                line: replace(columns.get(line, ColumnEdit()), is_own=True, family_name=names.get(line))
                for line in columns.keys() | names.keys()
            }
        table_edits[table.range] = TableEdits(columns, table.range in approved)
    return SheetEdits(labels, tables, table_edits, no_table_reason=markup.no_table)


def _column_names(markup: Markup, table: TableMark) -> dict[int, str]:
    """By line, those that a markup gives in the place of a table."""
    alike = (t for t in markup.tables or () if t.range.overlaps(table.range) and t.is_transposed == table.is_transposed)
    return {column.line: column.name for other in alike for column in other.columns if column.name}
