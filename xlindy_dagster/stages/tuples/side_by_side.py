"""Statements side by side in one box are parted, since a total of one shares its row with data of another."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from xlindy_dagster.settings import Settings
from xlindy_dagster.sheet import Kind, Sheet
from xlindy_dagster.stage_results import CellLabels, DetectedTable, Label
from xlindy_dagster.stages.tuples import extract
from xlindy_dagster.stages.tuples.results import Table
from xlindy_dagster.stages.tuples.structure.row_labels import Wording, wording
from xlindy_dagster.util.arrays import Bools, Ints

_MAX_CELLS = 20_000  # more are a list
_MAX_TRIALS = 4  # for one box
_MIN_LINES = 3  # labels, or numbers, that make a column one of them


def part_statements(
    sheet: Sheet, labels: CellLabels, tables: Sequence[DetectedTable], settings: Settings
) -> list[DetectedTable]:
    parts = (part for table in tables for part in _parted(sheet, labels, table, settings))
    return sorted(parts, key=lambda table: table.box)


def _parted(sheet: Sheet, labels: CellLabels, table: DetectedTable, settings: Settings) -> list[DetectedTable]:
    """Cut where each side has totals that add up, and one of them stands beside a record of the other side."""
    if table.is_transposed or table.box.width < 4 or len(cells := sheet.cells_in(table.box)) > _MAX_CELLS:
        return [table]
    for cut in islice(_cuts(sheet, labels, cells[labels.labels[cells] != Label.HEADER]), _MAX_TRIALS):
        is_left = sheet.cols[cells] < cut
        sides = [replace(table, box=sheet.box_around(cells[side])) for side in (is_left, ~is_left)]
        left, right = extract(sheet, labels, sides, settings).tables
        (left_totals, left_data), (right_totals, right_data) = _rows(left), _rows(right)
        # The totals of one table share their rows, though a few may be missed on one side.
        clashes = len(left_totals & right_data) + len(right_totals & left_data)
        if left_totals and right_totals and clashes >= max(len(left_totals & right_totals), 1):
            return [sides[0], *_parted(sheet, labels, sides[1], settings)]
    return [table]


def _cuts(sheet: Sheet, labels: CellLabels, cells: Ints) -> Iterator[int]:
    """Columns of labels between columns of numbers, where some row looks like a total on one side alone."""
    rows, cols = sheet.rows[cells], sheet.cols[cells]
    is_text, is_number = sheet.kinds[cells] == Kind.TEXT, sheet.kinds[cells] == Kind.NUMBER
    width = int(cols.max(initial=0)) + 1
    # Marks for a missing value recur, and labels seldom do.
    distinct = np.unique(sheet.text_ids[cells[is_text]].astype(np.int64) * width + cols[is_text])
    texts, numbers = np.bincount(distinct % width, minlength=width), np.bincount(cols[is_number], minlength=width)
    used = (np.maximum(texts, numbers) >= _MIN_LINES).nonzero()[0]
    holds_labels = texts[used] > numbers[used]
    is_cut = holds_labels[1:] & ~holds_labels[:-1] & (holds_labels.cumsum()[:-1] > 0)
    cuts = [cut for cut in used[1:][is_cut].tolist() if numbers[cut + 1 :].sum() >= _MIN_LINES]
    if not cuts:
        return
    is_marked = is_number & np.array([style.is_bold for style in sheet.styles])[sheet.style_ids[cells]]
    is_marked[is_text] = [wording(sheet.strings[i]) >= Wording.PHRASE for i in sheet.text_ids[cells[is_text]].tolist()]
    masks = is_marked, labels.labels[cells] == Label.DERIVED, is_text, is_number

    def totals_and_records(side: Bools) -> tuple[set[int], set[int]]:
        marked, derived, named, full = (set(rows[side & mask].tolist()) for mask in masks)
        return (marked | derived) & full, (named & full) - marked

    for cut in cuts:
        (left, left_records), (right, right_records) = totals_and_records(cols < cut), totals_and_records(cols >= cut)
        if left != right and (left & right_records or right & left_records):
            yield cut


def _rows(table: Table) -> tuple[set[int], set[int]]:
    """The totals that add up, and the records that have a label and a number."""
    totals = {total.line for total in table.row_totals if len(total.parts) > 1}
    agreeing = {check.row_no for check in table.total_checks if check.outcome == "agrees" and check.stated}
    is_record = np.zeros(len(table.record_lines), bool)
    is_record[table.value_cells.records[~np.isnan(table.value_cells.numbers)]] = True
    is_record &= ~table.record_is_derived & np.array([bool(path) for path in table.row_paths.to_pylist()], bool)
    return totals & agreeing, set(table.record_lines[is_record].tolist())
