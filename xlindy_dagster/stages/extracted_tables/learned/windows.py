"""A sheet of many tables is read a few tables at a time, so that each is seen and the time stays linear."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stage_results import CellLabels, DetectedTable
from xlindy_dagster.stages.extracted_tables.learned.thresholds import THRESHOLDS

Detect = Callable[[Sheet, CellLabels], list[DetectedTable]]


def read_in_windows(
    sheet: Sheet, labels: CellLabels, glance: list[DetectedTable], detect: Detect
) -> list[DetectedTable]:
    """`glance` is what the sheet gave as a whole, with its repeats folded away. It tells how the tables are spaced."""
    alike = max(Counter((table.box.height, table.box.width) for table in glance).values(), default=0)
    if len(glance) <= THRESHOLDS.many_tables and alike <= THRESHOLDS.many_like_tables:
        return glance
    starts = [np.unique([table.box[axis] for table in glance]) for axis in (0, 1)]
    axis = int(len(starts[1]) > len(starts[0]))
    if len(starts[axis]) < 3:
        return glance
    lines = (sheet.rows, sheet.cols)[axis]
    order = lines.argsort(kind="stable")
    lines = lines[order]
    size = int(np.median(np.diff(starts[axis])) * min(THRESHOLDS.tables_a_window, len(starts[axis]) // 2 + 1))
    tables: list[DetectedTable] = []
    start, length = 0, size
    while start < len(lines):
        stop = int(lines.searchsorted(int(lines[start]) + length))
        if not start and stop == len(lines):
            return glance
        cells = np.sort(order[start:stop])
        found = detect(sheet.take(cells), labels.take(cells))
        if stop == len(lines):
            return tables + found
        end = _last_whole_line(found, axis, size) if found else int(lines[stop - 1])
        if end is None:
            length *= 2
        else:
            tables += [table for table in found if table.box[axis + 2] <= end]
            start, length = int(lines.searchsorted(end, "right")), size
    return tables


def _last_whole_line(tables: list[DetectedTable], axis: int, size: int) -> int | None:
    """Where to go on from: before the last table, which the window may have cut, at a line that no table crosses."""
    spans = np.array(sorted(table.box[axis::2] for table in tables))
    reached = np.maximum.accumulate(spans[:, 1])[:-1]
    ends = reached[reached < spans[1:, 0]]
    # A window that grew to hold one long table may have folded away what follows it.
    return int(ends[ends <= ends[0] + size][-1]) if len(ends) else None
