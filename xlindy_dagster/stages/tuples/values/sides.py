"""Debits and credits that are marked by letters, in the text or in the number format, get their sign."""

import re

import numpy as np

from xlindy_dagster.stages.cells.number_formats import sections
from xlindy_dagster.stages.tuples.grid import Grid
from xlindy_dagster.text.readings import SIDE_LETTERS, SIDES, Form, Reading
from xlindy_dagster.text.words import TOTAL
from xlindy_dagster.util.arrays import Bools, Ints

_DEBIT, _CREDIT = -1, 1
_FEW = 20  # unmarked amounts, all of which may be totals
_SIGNS = SIDES | SIDE_LETTERS


def sign_by_side(grid: Grid, is_record: Bools) -> None:
    """A debit is negative, as on a bank statement. Where only credits are marked, they are the negative ones."""
    of_styles = [_side_of_format(style.number_format) for style in grid.sheet.styles]
    if not any(of_styles) and not any(reading.side for reading in grid.readings):
        return
    is_amount = (grid.forms == Form.NUMBER) & is_record[:, None] & (grid.numbers != 0)
    shown = np.array(of_styles, np.int8)[grid.sheet.style_ids[grid.cells]] * (grid.reading_ids == 0)
    sides = (grid.of_readings(lambda reading: np.int8(_SIGNS.get(reading.side, 0))) + shown) * is_amount
    is_letter = grid.of_readings(lambda reading: reading.side in SIDE_LETTERS)
    has_footnotes = (grid.of_readings(lambda reading: reading.is_marked and not reading.side) & is_amount).any(axis=0)
    for col in np.flatnonzero(sides.any(axis=0)).tolist():
        own = sides[:, col]
        marked, unmarked = np.flatnonzero(own), np.flatnonzero(is_amount[:, col] & (own == 0)).tolist()
        if len(unmarked) <= _FEW:
            unmarked = [row for row in unmarked if not _says_total(grid, row, col)]
        has_debits, has_credits = _DEBIT in own, _CREDIT in own
        if is_letter[marked, col].all() and (unmarked or has_footnotes[col]):
            message = (
                "The letters of {cells} were taken for footnote marks. If they mean debit or credit, write DR or CR."
            )
            grid.report_cells(
                "sign_assumed", [] if has_footnotes[col] else [(row, col) for row in marked.tolist()], message
            )
            continue
        if has_debits and has_credits:
            message = "Amounts with no mark stand among debits and credits, and keep their sign: {cells}."
            grid.report_cells("sign_assumed", [(row, col) for row in unmarked], message)
        if has_debits or unmarked:
            is_negative = own == (_DEBIT if has_debits else _CREDIT)
            # -45.00 DR says one thing twice.
            _negate(grid, np.flatnonzero(is_negative & (grid.numbers[:, col] > 0)), col)


def _says_total(grid: Grid, row: int, col: int) -> bool:
    return any(TOTAL.search(grid.text(row, left).lower()) for left in range(col))


def _side_of_format(code: str) -> int:
    """Of 0.00" Cr". A code with one side for each sign only shows the sign that the number has."""
    if not re.search(r"(?i)[dc]\\?r|debit|credit", code):
        return 0
    literals = ("".join(token for token in tokens if token[0] in '"\\') for tokens in sections(code)[:2])
    sides = {SIDES.get(re.sub(r"[^A-Z]", "", literal.upper()), 0) for literal in literals}
    return sides.pop() if len(sides) == 1 else 0


def _negate(grid: Grid, rows: Ints, col: int) -> None:
    is_stored = grid.reading_ids[rows, col] == 0
    written, which = np.unique(grid.reading_ids[rows[~is_stored], col], return_inverse=True)
    readings = [grid.readings[index] for index in written.tolist()]
    negated = [r._replace(first=r.first and f"-{r.first}", second=r.second and f"-{r.second}") for r in readings]
    grid.reread(rows[~is_stored], col, negated, which)
    stored, which = np.unique(grid.numbers[rows[is_stored], col], return_inverse=True)
    texts = (np.format_float_positional(-number, 15, fractional=False, trim="-") for number in stored.tolist())
    grid.reread(rows[is_stored], col, [Reading(Form.NUMBER, text, text) for text in texts], which)
