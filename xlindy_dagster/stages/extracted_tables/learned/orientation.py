"""Whether a table's headers run down its left side."""

import numpy as np

from xlindy_dagster.geometry import Box
from xlindy_dagster.stages.extracted_tables.learned.grid import Grid, window
from xlindy_dagster.stages.extracted_tables.learned.marks import Mark
from xlindy_dagster.util.arrays import Bools, Ints

_MAX_FIELDS = 60
_MIN_TYPED = 0.8  # the share of a field's values that are of one kind


def is_transposed(grid: Grid, box: Box) -> bool:
    """True when each row is a field with a type of its own, or only the left column looks like a header.

    A cross-tab has labels on both sides and one type of value, and stays as it is.
    """
    if box.height < 2 or box.width < 3 or grid.on_sheet(box).height > _MAX_FIELDS:
        return False
    planes, texts = grid.planes[window(box)].astype(bool), grid.texts[window(box)]
    if planes[:, :, [Mark.MERGED_ACROSS, Mark.DECLARED]].any() or not _are_field_names(planes[:, 0], texts[:, 0]):
        return False
    values, is_year = planes[:, 1:], texts[:, 1:] < 0  # an amount may look like a year
    kinds = [values[:, :, Mark.NUMBER] | is_year, values[:, :, Mark.WORDS], values[:, :, Mark.PERIOD] & ~is_year]
    counts = np.sum(kinds, axis=2)
    is_mixed = counts.max(axis=0) < _MIN_TYPED * counts.sum(axis=0)
    if is_mixed.any() or (values[:, :, Mark.FILLED].mean(axis=1) < 0.5).any():
        return False
    stands_out = planes[:, :, Mark.BOLD] | planes[:, :, Mark.SHADED]
    if stands_out[0].all() and not stands_out[:, 0].all():
        return False
    if _only_left_is(stands_out) or _only_left_is(planes[:, :, Mark.HEADER]):
        return True
    is_number = counts[0] > counts[1:].sum(axis=0)
    is_year_header = is_year.all(axis=1) & values[:, :, Mark.HEADER].all(axis=1)
    return _has_other_fields(planes, texts[:, 1:], is_number & ~is_year_header, counts[1:].sum(axis=0) > counts[0])


def _are_field_names(planes: Bools, texts: Ints) -> bool:
    return bool(planes[:, [Mark.WORDS, Mark.ANCHOR]].all()) and len(set(texts.tolist())) == len(texts)


def _only_left_is(marked: Bools) -> bool:
    return bool(marked[:, 0].all() and not marked[:, 1:].any())


def _has_other_fields(planes: Bools, texts: Ints, is_number: Bools, is_other: Bools) -> bool:
    """Headers on top are words, and then come numbers. A row of words or dates that is no header is another field."""
    # One word all along a row, such as "closed", stands for missing numbers.
    is_one_word = (texts == texts[:, :1]).all(axis=1) & (texts[:, 0] > 0)
    is_in_body = is_number.cumsum() > 0
    if texts.shape[1] > 2:
        is_in_body |= planes[:, 1:, Mark.DATA].all(axis=1) & ~planes[:, 0, Mark.UNIT]
    return bool(is_number.any() and (is_other & ~is_one_word & is_in_body)[1:].any())
