"""Tables that touch side by side, each with its own row labels under a header of its own."""

from itertools import pairwise

import numpy as np

from xlindy_dagster.geometry import Box
from xlindy_dagster.stages.extracted_tables.learned.grid import Grid, window
from xlindy_dagster.stages.extracted_tables.learned.marks import Mark


def part_neighbours(grid: Grid, boxes: list[Box]) -> list[Box]:
    tables = []
    for box in boxes:
        starts = [] if box.width < 4 or box.height < 3 or grid.meets_declared(box) else _later_starts(grid, box)
        for first, stop in pairwise([box.first_col, *starts, box.last_col + 1]):
            part = box._replace(first_col=first, last_col=stop - 1)
            tables.append(grid.tight(part) or part if starts else part)
    return tables


def _later_starts(grid: Grid, box: Box) -> list[int]:
    """Columns of names between columns of numbers, if at each the header repeats, changes colour or has a title."""
    planes, (top, left), cols = grid.planes[window(box)], box[:2], window(box)[1]
    counts = planes[1:].sum(axis=0, dtype=int)
    is_names, is_numbers = (2 * counts[:, mark] > counts[:, Mark.FILLED] for mark in (Mark.WORDS, Mark.NUMBER))
    stubs = np.flatnonzero(is_numbers[:-2] & is_names[1:-1] & is_numbers[2:]) + 1
    if (
        not len(stubs)
        or not is_names[0]
        or not planes[0, :, Mark.ANCHOR].all()
        or planes[..., Mark.MERGED_ACROSS].any()
    ):
        return []
    if (np.diff(grid.cols.first[cols]) > 1).any():
        return []
    names, colours = grid.texts[top, cols], grid.colours[top, cols]
    recoloured = np.flatnonzero(np.diff(colours)) + 1
    titles = np.flatnonzero(grid.planes[top - 1, cols, Mark.ANCHOR]).tolist() if top else []
    repeats = names[0] > 0 and (names[stubs] == names[0]).all()
    is_parted = repeats or np.array_equal(recoloured, stubs) or titles == [0, *stubs.tolist()]
    return [left + stub for stub in stubs.tolist()] if is_parted else []
