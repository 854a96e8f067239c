"""A sheet as a small dense grid of marks, over its folded rows and columns."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from xlindy_dagster.geometry import Box
from xlindy_dagster.sheet import Kind, Sheet, TableObject
from xlindy_dagster.stage_results import CellLabels
from xlindy_dagster.stages.extracted_tables.learned.folding import Axis, fold, used_lines
from xlindy_dagster.stages.extracted_tables.learned.marks import KIND_BITS, Mark, bits, cell_marks, colour_ids
from xlindy_dagster.stages.extracted_tables.learned.runs import find_runs
from xlindy_dagster.stages.extracted_tables.learned.thresholds import THRESHOLDS
from xlindy_dagster.text.formulas import references
from xlindy_dagster.util.arrays import Bools, Ints

_LOOK_BITS = bits(Mark.BOLD, Mark.ITALIC, Mark.SHADED, Mark.CENTRED, Mark.LARGE, Mark.SMALL, Mark.BORDER_SIDE)


class _Comparisons(NamedTuple):
    """The marks that compare a cell with the others of its column, or of its row."""

    same_kind: Mark
    same_look: Mark
    text_seen: Mark
    touches: Mark
    follows_number: Mark
    precedes_number: Mark
    is_first: Mark
    is_last: Mark


_DOWN = _Comparisons(
    *(Mark.KIND_AS_ABOVE, Mark.STYLE_AS_ABOVE, Mark.TEXT_SEEN_ABOVE, Mark.TOUCHES_ABOVE),
    *(Mark.UNDER_NUMBER, Mark.OVER_NUMBER, Mark.NOTHING_ABOVE, Mark.NOTHING_BELOW),
)
_ACROSS = _Comparisons(
    *(Mark.KIND_AS_LEFT, Mark.STYLE_AS_LEFT, Mark.TEXT_SEEN_LEFT, Mark.TOUCHES_LEFT),
    *(Mark.AFTER_NUMBER, Mark.BEFORE_NUMBER, Mark.NOTHING_LEFT, Mark.NOTHING_RIGHT),
)


@dataclass(eq=False)
class Grid:
    """Boxes on a grid count its lines from 0."""

    rows: Axis
    cols: Axis
    marks: Ints
    texts: Ints  # a number for each distinct text or year, and 0 for any other cell
    colours: Ints  # a number for each distinct pair of fill and font colour
    sums: Ints  # boxes one column wide, whose last cell is the sum of the others
    declared: list[TableObject] = field(default_factory=list)  # with their boxes on the grid

    @cached_property
    def filled(self) -> Bools:
        return (self.marks & 1).astype(bool)

    @cached_property
    def planes(self) -> Ints:
        """0 or 1 by row, column and mark."""
        octets = np.ascontiguousarray(self.marks, "<i8").view(np.uint8).reshape(*self.marks.shape, 8)
        return np.unpackbits(octets, axis=2, count=len(Mark), bitorder="little")

    def meets_declared(self, box: Box, or_autofilter: bool = True) -> bool:
        """Whether a box overlaps an Excel table."""
        return any(found.box.overlaps(box) for found in self.declared if or_autofilter or not found.is_autofilter)

    def has_all_data_in(self, box: Box) -> bool:
        is_data = self.planes[:, :, Mark.DATA]
        return bool(np.count_nonzero(is_data[window(box)]) == np.count_nonzero(is_data))

    def on_grid(self, box: Box) -> Box | None:
        """The smallest box around the grid's cells in a box of the sheet."""
        top, bottom = self.rows.lines_within(box.first_row, box.last_row)
        left, right = self.cols.lines_within(box.first_col, box.last_col)
        return self.tight(Box(top, left, bottom, right))

    def tight(self, box: Box) -> Box | None:
        """A box of the grid without the empty lines at its edges."""
        top, left = box[:2]
        rows, cols = self.filled[window(box)].nonzero()
        if not len(rows):
            return None
        return Box(top + int(rows[0]), left + int(cols.min()), top + int(rows[-1]), left + int(cols.max()))

    def on_sheet(self, box: Box) -> Box:
        rows, cols = self.rows, self.cols
        return Box(int(rows.first[box[0]]), int(cols.first[box[1]]), int(rows.last[box[2]]), int(cols.last[box[3]]))


def window(box: Box) -> tuple[slice, slice]:
    """The index of a box in any of a grid's arrays."""
    return slice(box.first_row, box.last_row + 1), slice(box.first_col, box.last_col + 1)


def sheet_to_grids(sheet: Sheet, labels: CellLabels) -> list[Grid]:
    """One grid, unless the sheet is too irregular to fold: then one for each part."""
    last_rows, last_cols = sheet.far_corners
    row_numbers, row_places = used_lines(sheet.rows, last_rows)
    col_numbers, col_places = used_lines(sheet.cols, last_cols)
    declared = [table.box for table in sheet.table_objects]
    pinned_rows = [line for box in declared for line in (box.first_row, box.last_row + 1)]
    pinned_cols = [line for box in declared for line in (box.first_col, box.last_col + 1)]
    rows, in_row = fold(sheet, labels.labels, row_numbers, row_places, col_places, pinned_rows, sheet.frozen_rows)
    cols, in_col = fold(sheet, labels.labels, col_numbers, col_places, row_places, pinned_cols, sheet.frozen_cols)
    if max(len(rows), len(cols)) > THRESHOLDS.max_grid_lines or len(rows) * len(cols) > THRESHOLDS.max_grid_cells:
        is_before = _before_cut(rows, in_row) if len(rows) >= len(cols) else _before_cut(cols, in_col)
        if is_before.any() and not is_before.all():
            return [
                grid
                for part in (is_before.nonzero()[0], (~is_before).nonzero()[0])
                for grid in sheet_to_grids(sheet.take(part), labels.take(part))
            ]
    cells = np.full((len(rows), len(cols)), -1)
    cells[in_row, in_col] = np.arange(len(sheet))  # of the cells that fold together, the last one stands for all
    return [_marked_grid(sheet, labels, rows, cols, cells)]


def _before_cut(axis: Axis, lines: Ints) -> Bools:
    """The cells before the widest gap in the middle half of an axis."""
    gaps = axis.first[1:] - axis.last[:-1]
    quarter = len(gaps) // 4
    is_before: Bools = lines <= quarter + gaps[quarter : len(gaps) - quarter].argmax()
    return is_before


def _marked_grid(sheet: Sheet, labels: CellLabels, rows: Axis, cols: Axis, cells: Ints) -> Grid:
    places = (cells >= 0).nonzero()
    shown = cells[places]
    marks, texts, colours = np.zeros((3, *cells.shape), np.int64)
    runs = find_runs(sheet)
    marks[places] = own = cell_marks(sheet, labels, shown) | runs.counts_on[shown] * bits(Mark.COUNTS_ON)
    is_year = (sheet.kinds[shown] == Kind.NUMBER) & (own & bits(Mark.PERIOD) > 0)
    years = np.where(is_year, -sheet.numbers[shown], 0)
    texts[places] = np.where(sheet.kinds[shown] == Kind.TEXT, sheet.text_ids[shown] + 1, years)
    colours[places] = colour_ids(sheet, shown)
    sums = np.array([rows.last.searchsorted(sheet.rows[runs.sums]), cols.last.searchsorted(sheet.cols[runs.sums])])
    grid = Grid(rows, cols, marks, texts, colours, sums.transpose(1, 2, 0).reshape(-1, 4))
    if sheet.merges:
        _spread_merges(grid, places, sheet.far_corners[0][shown], sheet.far_corners[1][shown])
    _compare_neighbours(marks, texts, rows, _DOWN)
    _compare_neighbours(marks.T, texts.T, cols, _ACROSS)
    if sheet.formulas:
        _mark_summed(grid, sheet, shown[sheet.formula_ids[shown] >= 0])
    if len(grid.sums):
        _mark_sums(grid)
    for table in sheet.table_objects:
        if box := grid.on_grid(table.box):
            grid.declared.append(table._replace(box=box))
            marks[box[0] : box[2] + 1, box[1] : box[3] + 1] |= bits(Mark.DECLARED)
    marks *= grid.filled
    return grid


def _spread_merges(grid: Grid, places: tuple[Ints, ...], last_rows: Ints, last_cols: Ints) -> None:
    bottoms, rights = grid.rows.last.searchsorted(last_rows), grid.cols.last.searchsorted(last_cols)
    merged = (bottoms > places[0]) | (rights > places[1])
    for top, left, bottom, right in np.array([*places, bottoms, rights]).T[merged].tolist():
        anchor = int(grid.marks[top, left]) | (right > left) << Mark.MERGED_ACROSS | (bottom > top) << Mark.MERGED_DOWN
        grid.marks[top : bottom + 1, left : right + 1] = anchor & ~(1 << Mark.ANCHOR)
        grid.marks[top, left] = anchor
        grid.colours[top : bottom + 1, left : right + 1] = grid.colours[top, left]


def _compare_neighbours(marks: Ints, texts: Ints, axis: Axis, names: _Comparisons) -> None:
    """Mark how each cell is like the nearest ones along the first axis."""
    across, along = (marks.T & 1).nonzero()
    own, words = marks[along, across], texts[along, across]
    follows = across[1:] == across[:-1]
    differences = own[1:] ^ own[:-1]
    is_number, is_name = own & bits(Mark.NUMBER) > 0, own & bits(Mark.WORDS, Mark.PERIOD) > 0
    backward = (
        (differences & KIND_BITS == 0) * (1 << names.same_kind)
        | (differences & _LOOK_BITS == 0) * (1 << names.same_look)
        | (axis.first[along[1:]] - axis.last[along[:-1]] == 1) * (1 << names.touches)
        | (is_number[:-1] & is_name[1:]) * (1 << names.follows_number)
    )
    own[1:] |= np.where(follows, backward, 1 << names.is_first)
    own[:-1] |= np.where(follows, (is_name[:-1] & is_number[1:]) * (1 << names.precedes_number), 1 << names.is_last)
    own[0] |= 1 << names.is_first
    own[-1] |= 1 << names.is_last
    worded = words.nonzero()[0]
    keys = words[worded] * marks.shape[1] + across[worded]
    order = keys.argsort(kind="stable")
    own[worded[order[1:][keys[order[1:]] == keys[order[:-1]]]]] |= 1 << names.text_seen
    marks[along, across] = own


def _mark_summed(grid: Grid, sheet: Sheet, with_formula: Ints) -> None:
    step, sums = len(with_formula) // THRESHOLDS.max_formulas + 1, []
    for cell in with_formula[::step].tolist():
        formula = sheet.formulas[sheet.formula_ids[cell]]
        row, col = int(sheet.rows[cell]), int(sheet.cols[cell])
        for read in references(formula)[:2] if ":" in formula else ():
            tied = read.union(Box(row, col, row, col))
            if tied.width == 1 or tied.height == 1:
                top, bottom = grid.rows.lines_within(tied.first_row, tied.last_row)
                left, right = grid.cols.lines_within(tied.first_col, tied.last_col)
                mark = Mark.SUMMED_DOWN if tied.width == 1 else Mark.SUMMED_ACROSS
                grid.marks[top : bottom + 1, left : right + 1] |= 1 << mark
                if tied.width == 1 and row > read.last_row and top < bottom:
                    sums.append((top, left, bottom, left))
    grid.sums = np.concatenate([grid.sums, np.array(sums, np.int64).reshape(-1, 4)])


def _mark_sums(grid: Grid) -> None:
    tops, cols, bottoms, _ = grid.sums.T
    opened = np.zeros(grid.marks.shape, np.int64)
    np.add.at(opened, (tops, cols), 1)
    np.add.at(opened, (bottoms, cols), -1)
    grid.marks[opened.cumsum(axis=0) > 0] |= bits(Mark.IN_SUM)
    grid.marks[tops, cols] |= bits(Mark.OPENS_SUM)
    grid.marks[bottoms, cols] |= bits(Mark.CLOSES_SUM)
