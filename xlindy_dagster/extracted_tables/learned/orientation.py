"""Whether a table's headers run down its left side."""

import numpy as np

from xlindy_dagster.arrays import Bools, Ints
from xlindy_dagster.extracted_tables.learned.grid import Grid
from xlindy_dagster.extracted_tables.learned.marks import Mark
from xlindy_dagster.geometry import Box

_MAX_FIELDS = 60
_KINDS = [Mark.WORDS, Mark.NUMBER, Mark.PERIOD]


def is_transposed(grid: Grid, box: Box) -> bool:
    """True when each row is a field with a type of its own, or only the left column looks like a header.

    A cross-tab has labels on both sides and one type of value, and stays as it is.
    """
    if box.height < 2 or box.width < 3 or grid.on_sheet(box).height > _MAX_FIELDS:
        return False
    window = np.s_[box.first_row : box.last_row + 1, box.first_col : box.last_col + 1]
    planes = grid.planes[window]
    is_named = planes[:, 0, Mark.WORDS] & planes[:, 0, Mark.ANCHOR]
    if not is_named.all() or planes[:, :, Mark.MERGED_ACROSS].any():
        return False
    names = grid.texts[window][:, 0].tolist()
    if len(set(names)) < len(names) or (planes[:, 1:, Mark.FILLED].mean(axis=1) < 0.5).any():
        return False
    kinds = planes[:, 1:, _KINDS]
    counts = kinds.sum(axis=1)
    if (counts.max(axis=1) < 0.8 * counts.sum(axis=1)).any():
        return False
    stands_out = (planes[:, :, Mark.BOLD] | planes[:, :, Mark.SHADED]).astype(bool)
    if stands_out[0].all() and not stands_out[:, 0].all():
        return False
    return _only_left_is(stands_out) or _only_left_is(planes[:, :, Mark.HEADER] > 0) or _rows_are_typed(counts)


def _only_left_is(marked: Bools) -> bool:
    return bool(marked[:, 0].all() and not marked[:, 1:].any())


def _rows_are_typed(counts: Ints) -> bool:
    """Headers on top are words and then come numbers. Words or dates after a row of numbers are another field."""
    kinds = counts.argmax(axis=1)[counts.any(axis=1)]
    is_number = kinds == _KINDS.index(Mark.NUMBER)
    return bool(is_number.any() and not is_number[is_number.argmax() :].all())
