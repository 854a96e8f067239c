"""Lines that touch a header and are not its names: filters and keys above it, units and a first banner under it."""

import re

import numpy as np

from xlindy_dagster.stage_results import Label
from xlindy_dagster.stages.tuples.grid import Grid
from xlindy_dagster.stages.tuples.rules import RULES
from xlindy_dagster.text.pivots import FILTER_CHOICE, PIVOT_HEADER
from xlindy_dagster.text.readings import Form
from xlindy_dagster.text.units import AMOUNT, UNITS_WORD, is_unit_name
from xlindy_dagster.util.arrays import Bools, any_in_column

_MOST_FILTERS = 10
_BODY_SAMPLE = 40


def _texts(grid: Grid, row: int) -> list[str]:
    return [grid.text(row, col) for col in np.flatnonzero(grid.filled[row]).tolist()]


def _is_value(grid: Grid, row: int) -> Bools:
    return np.asarray((grid.forms[row] >= Form.NUMBER) & ~grid.is_year[row])


def _holds_values(grid: Grid, start: int) -> Bools:
    """The columns that are mostly numbers or dates from a row on."""
    forms = grid.forms[start : start + _BODY_SAMPLE]
    return np.asarray((forms >= Form.NUMBER).sum(axis=0) > (forms == Form.TEXT).sum(axis=0))


def end_of_preamble(grid: Grid, start: int) -> int:
    """The row after the lines of keys and values that a box took in above its header, or `start` if it has none."""
    stop = max(_end_of_filters(grid, start), start + _is_key_line(grid, start))
    return start if grid.is_corrected[start:stop].any() else stop


def _end_of_filters(grid: Grid, start: int) -> int:
    """A pivot table has a pair of cells for each filter, then a blank row."""
    for row in range(start, min(start + _MOST_FILTERS, len(grid.cells) - 2)):
        if grid.filled[row, :2].sum() < 2 or grid.filled[row, 2:].any() or grid.forms[row, 0] != Form.TEXT:
            break
        below, has_gap = _texts(grid, row + 1), grid.follows_gap[row + 1]
        is_pivot = any(map(PIVOT_HEADER.match, below)) and not any(map(PIVOT_HEADER.match, _texts(grid, row)))
        if _is_value(grid, row + 1).any() or FILTER_CHOICE.fullmatch(below[-1]):
            continue
        names = (grid.forms[row + 1] == Form.TEXT) | grid.is_year[row + 1]
        is_header = len(below) > 1 and grid.filled[row + 1, 0] and (names & _holds_values(grid, row + 2)).any()
        # Two names, a blank row and two words could also be a header and a record whose amount is a remark.
        stands_out = len(below) > 2 or not (grid.is_bold[row].any() or AMOUNT.search(grid.text(row, 1).lower()))
        is_filtered = any(FILTER_CHOICE.fullmatch(grid.text(above, 1)) for above in range(start, row + 1))
        if is_pivot or (has_gap and is_header and (stands_out or is_filtered)):
            return row + 1
    return start


def _is_key_line(grid: Grid, row: int) -> bool:
    """A line of a logger's settings or of an order's number and date, over a row that names every column."""
    if row + 2 >= len(grid.cells) or any(top == row for top, _ in grid.spans):
        return False
    is_used = grid.filled[row + 1 : row + _BODY_SAMPLE].any(axis=0)
    if not (grid.filled[row, :2].all() and (grid.forms[row + 1, is_used] == Form.TEXT).all()):
        return False
    texts, names = _texts(grid, row), _texts(grid, row + 1)
    is_word, is_value = grid.forms[row] == Form.TEXT, _is_value(grid, row) | (grid.forms[row] == Form.CODE)
    is_unbroken = len(texts) > 1 and grid.filled[row, : len(texts)].all() and len(set(texts)) == len(texts)
    if not (is_unbroken and len(set(names)) == len(names) > 2 and _holds_values(grid, row + 2).any()):
        return False
    # Periods over their columns are values too, but they stand side by side, after the corner.
    is_mixed = is_value.any() and is_word.sum() > 1 and (is_value[0] or not (is_value[1:] & is_value[:-1]).any())
    has_keys = len(texts) % 2 == 0 and all(text.endswith(":") for text in texts[::2])
    lines = grid.row_lines[row : row + 3]
    own, below, data = grid.sheet.rows.searchsorted(lines, "right") - grid.sheet.rows.searchsorted(lines)
    overhangs = not grid.is_transposed and own > below + 1 and below >= data
    is_short = len(texts) < len(names) and is_unit_row(grid, row + 2, row + 3)
    return bool((is_mixed or has_keys or overhangs or is_short) and sum(map(is_unit_name, names)) < len(names) / 2)


def end_of_series_facts(grid: Grid, start: int) -> int:
    """The row after lines that describe each series over a column of dates, or `start` if there are none.

    They give a unit, a first date, a count of observations, and end in a line of names or codes.
    """
    stop = start + int((grid.forms[start : start + RULES.max_header_rows + 1, 0] == Form.DATE).argmax())
    if stop < start + 3 or (grid.forms[stop : stop + _BODY_SAMPLE, 0] != Form.DATE).any():
        return start
    is_name, is_header = grid.forms[start:stop] <= Form.CODE, grid.labels[start:stop] == Label.HEADER
    is_block = is_name[:, 0].all() and is_name[-1].all() and grid.filled[start:stop, 1:].all()
    is_likely = min(is_name.mean(), is_header.mean()) > 0.5 and not grid.is_corrected[start:stop].any()
    return stop if is_block and is_likely else start


def is_unit_row(grid: Grid, row: int, body: int) -> bool:
    """Whether a row gives the units of the values that start in the row `body`."""
    if _is_value(grid, row).any() or body >= len(grid.cells):
        return False
    cols = np.flatnonzero(grid.filled[row] & _holds_values(grid, body)).tolist()
    texts = [text for col in cols if re.search(r"[^-–. ]", text := grid.text(row, col))]
    if UNITS_WORD.fullmatch(corner := grid.text(row, 0)):
        return any(map(is_unit_name, texts)) or len(texts) > 1
    below = range(body, min(body + _BODY_SAMPLE, len(grid.cells)))
    units = [text for text in texts if is_unit_name(text)]
    # A letter that stands among the figures too is a flag. After a label, even a few units could be such flags.
    if 2 * len(units) < len(texts) or not units:
        return False
    odd = {grid.text(other, col) for col in cols for other in below if grid.forms[other, col] < Form.NUMBER}
    is_labelled = corner and 0 not in cols and not is_unit_name(corner) and corner.strip("-")
    return not odd & set(units) and not (is_labelled and (len(units) < 2 or max(map(len, units)) < 2))


def is_first_banner(grid: Grid, row: int) -> bool:
    """A lone text over the values, under complete names, that others like it follow further down."""
    (cols,) = grid.filled[row].nonzero()
    if len(cols) > 1 or not cols[0] or grid.forms[row, cols[0]] != Form.TEXT or grid.is_corrected[row].any():
        return False
    holds_values = _holds_values(grid, row + 1)
    if holds_values.sum() < 2 or not any_in_column(grid.filled[:row])[holds_values].all():
        return False
    later = slice(row + 2, None)
    is_lone = (grid.filled[later].sum(axis=1) == 1) & (grid.forms[later, 1:] == Form.TEXT)[:, holds_values[1:]].any(
        axis=1
    )
    return bool(is_lone.any() and (grid.forms[row + 1 : row + 3] >= Form.NUMBER).any())
