"""Boxes that are only parts of one table: its pages, or its left and right halves."""

import numpy as np

from xlindy_dagster.geometry import Box
from xlindy_dagster.stages.extracted_tables.learned.grid import Grid
from xlindy_dagster.stages.extracted_tables.learned.marks import Mark

_MAX_GAP = 1  # blank rows; more set two tables apart, unless a page's number is among them


def join_halves(grid: Grid, chosen: list[Box]) -> list[Box]:
    """Join boxes that touch along their whole height, when nothing but a column of text tells them apart."""
    joined: list[Box] = []
    for box in sorted(chosen):
        if joined and _is_other_half(grid, joined[-1], box):
            whole = joined[-1].union(box)
            if not any(whole.overlaps(other) for other in chosen if other.first_row != box.first_row):
                joined[-1] = whole
                continue
        joined.append(box)
    return joined


def _is_other_half(grid: Grid, left: Box, right: Box) -> bool:
    top = right.first_row
    if grid.meets_declared(right) or left.first_row != top or left.last_row > right.last_row:
        return False
    if left.last_row < right.last_row and not _only_totals_hang(grid, left, right):
        return False
    has_title = top > 0 and grid.planes[top - 1, right.first_col, Mark.ANCHOR]
    repeats_header = grid.texts[top, left.first_col] == grid.texts[top, right.first_col]
    touches = grid.cols.first[right.first_col] == grid.cols.last[left.last_col] + 1
    return bool(touches and not has_title and not repeats_header)


def _only_totals_hang(grid: Grid, left: Box, right: Box) -> bool:
    """As on an invoice, whose totals and their names stand under its last columns of numbers."""
    ends = grid.planes[[left.last_row + 1, right.last_row], right.first_col]
    is_numeric = grid.planes[right.first_row + 1, right.first_col, Mark.NUMBER]
    return bool(is_numeric and ends[:, [Mark.TOTAL_WORD, Mark.DERIVED]].any(axis=1).all())


def join_pages(grid: Grid, chosen: list[Box]) -> list[Box]:
    """Join boxes under one header with only a page break between."""
    joined: list[Box] = []
    for box in sorted(chosen, key=Box.transposed):
        if joined and _goes_on(grid, joined[-1], box):
            upper = joined[-1]
            between = upper._replace(first_row=upper.last_row, last_row=box.first_row)
            if sum(between.overlaps(other) for other in chosen) == 2:
                joined[-1] = upper.union(box)
                continue
        joined.append(box)
    return joined


def _goes_on(grid: Grid, upper: Box, lower: Box) -> bool:
    if (upper.first_col, upper.last_col) != (lower.first_col, lower.last_col):
        return False
    if grid.meets_declared(lower, or_autofilter=False):
        return False
    texts, planes = (cells[:, upper.first_col : upper.last_col + 1] for cells in (grid.texts, grid.planes))
    is_header = planes[upper.first_row : upper.last_row, :, Mark.HEADER].any(axis=1)
    depth = max(int(np.append(is_header, False).argmin()), 1)
    header = texts[upper.first_row : upper.first_row + depth]
    if np.count_nonzero(header) < 2 or not np.array_equal(header, texts[lower.first_row : lower.first_row + depth]):
        return False
    between = planes[upper.last_row + 1 : lower.first_row]
    if anchors := between[:, :, Mark.ANCHOR].sum():
        return bool(between[:, :, Mark.PAGE_WORD].any() and anchors == 1)
    has_total = planes[upper.last_row][:, [Mark.DERIVED, Mark.TOTAL_WORD]].any()
    return not has_total and grid.rows.first[lower.first_row] - grid.rows.last[upper.last_row] <= _MAX_GAP + 1
