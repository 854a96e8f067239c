"""One decimal mark and one order of day and month for each column, and the exact numbers that follow."""

from dataclasses import dataclass

import numpy as np

from xlindy_dagster.settings import Settings
from xlindy_dagster.stages.tuples.grid import Grid
from xlindy_dagster.stages.tuples.rules import RULES
from xlindy_dagster.stages.tuples.values.decimal_marks import likely_marks
from xlindy_dagster.stages.tuples.values.sides import sign_by_side
from xlindy_dagster.text.readings import Form, Reading
from xlindy_dagster.util.arrays import MANY_CELLS, Bools, Floats, Ints, id_type

INEXACT = 99  # in place of a count of decimals
_NEITHER, _FIRST, _SECOND, _EITHER = range(4)


@dataclass(eq=False)
class Spellings:
    """How each slot that was written as text reads under its column's convention."""

    texts: list[str | None]  # two for each of the grid's readings
    ids: Ints  # into `texts`
    is_unreadable: Bools  # it follows the other convention
    is_ambiguous: Bools  # it reads two ways, and nothing tells which
    decimals: Ints  # of every number, however it was stored


def settle_conventions(grid: Grid, is_record: Bools, settings: Settings) -> Spellings:
    """Also corrects `grid.numbers`, which until now assumed a decimal point."""
    sign_by_side(grid, is_record)
    texts = [text for reading in grid.readings for text in (reading.first, reading.second)]
    ids = np.multiply(grid.reading_ids, 2, dtype=id_type(len(texts)))
    is_ambiguous = np.zeros(grid.cells.shape, bool)
    if not any(texts):
        return Spellings(texts, ids, is_ambiguous, is_ambiguous, _stored_decimals(grid.numbers))
    votes = np.array(list(map(_vote, grid.readings)), np.uint8)[grid.reading_ids] * is_record[:, None]
    told = {
        Form.NUMBER: {None: _NEITHER, ".": _FIRST, ",": _SECOND}[settings.decimal_mark],
        Form.DATE: {None: _NEITHER, True: _FIRST, False: _SECOND}[settings.day_first],
    }
    for form, setting in told.items():
        own = votes * (grid.forms == form)
        if own.any():
            choices = _choose(grid, is_record, form, own, setting)
            ids += (grid.forms == form) & (grid.reading_ids > 0) & (choices == _SECOND)
            is_ambiguous |= (own == _EITHER) & (choices == _NEITHER)
    is_number = [reading.form == Form.NUMBER for reading in grid.readings for _ in range(2)]
    digits = [text if text and numeric else "nan" for text, numeric in zip(texts, is_number, strict=True)]
    is_written = grid.reading_ids > 0
    written = ids[is_written]
    grid.numbers[is_written] = np.nan
    decimals = _stored_decimals(grid.numbers)
    grid.numbers[is_written] = np.array(digits, float)[written]
    grid.numbers[is_ambiguous] = np.nan
    decimals[is_written] = np.array([min(len(text.partition(".")[2]), INEXACT) for text in digits], np.int8)[written]
    is_unreadable = is_written & (grid.forms >= Form.NUMBER) & np.array([text is None for text in texts])[ids]
    return Spellings(texts, ids, is_unreadable, is_ambiguous, decimals)


def _vote(reading: Reading) -> int:
    if reading.first == reading.second:
        return _NEITHER
    return _FIRST * (reading.first is not None) + _SECOND * (reading.second is not None)


def _choose(grid: Grid, is_record: Bools, form: int, votes: Ints, setting: int) -> Ints:
    """A column's own values decide; then the setting, the table's other columns, and last what is likely."""
    first, second = (votes == _FIRST).sum(axis=0), (votes == _SECOND).sum(axis=0)
    forms = grid.forms[is_record]
    is_of_form = (forms == form).sum(axis=0) > (forms == Form.TEXT).sum(axis=0)
    fallback = setting or _majority(first[is_of_form].sum(), second[is_of_form].sum())
    fallbacks = np.full(len(first), fallback)
    if not fallback and form == Form.NUMBER:
        counts = is_record[:, None] & is_of_form & (grid.forms == form)
        likely = likely_marks(grid, is_record, counts & (votes == _EITHER), counts & (votes == _NEITHER))
        fallbacks = np.array([_NEITHER, _FIRST, _SECOND])[likely]
    if fallback and not setting and form == Form.DATE:
        _report_borrowed_order(grid, (votes == _EITHER) & (first + second == 0) & is_of_form, fallback)
    tallies = zip(first.tolist(), second.tolist(), fallbacks.tolist(), strict=True)
    return np.array([(_majority(one, two) or setting) if one or two else other for one, two, other in tallies])


def _report_borrowed_order(grid: Grid, is_open: Bools, choice: int) -> None:
    slots = [(int(is_open[:, col].argmax()), col) for col in np.flatnonzero(is_open.any(axis=0)).tolist()]
    message = (
        "The columns of {cells} do not show their order. "
        f"They were read {'day' if choice == _FIRST else 'month'} first, like the table's other dates. "
        "Give the setting day_first to be sure."
    )
    grid.report_cells("date_order_assumed", slots, message)


def _majority(first: int, second: int) -> int:
    if min(first, second) > RULES.max_misfit_share * (first + second) or first == second:
        return _NEITHER
    return _FIRST if first > second else _SECOND


def _stored_decimals(numbers: Floats) -> Ints:
    """The decimals that a person typed or a formula meant: 0.1 + 0.2 has one."""
    if numbers.size > MANY_CELLS and len(numbers) > 1:
        return np.concatenate([_stored_decimals(half) for half in np.array_split(numbers, 2)])
    decimals = np.zeros(numbers.size, np.int8)
    flat = numbers.ravel()
    left = np.flatnonzero(np.abs(flat - np.rint(flat)) > 0)
    for count in range(RULES.max_exact_decimals + 1):
        if not len(left):
            break
        values = flat[left]
        size = np.abs(values)
        noise = np.maximum(size * 1e-15, (size > 1e-3) * 2e-11)
        decimals[left] = count
        left = left[np.abs(values - values.round(count)) > noise]
    decimals[left] = INEXACT
    return decimals.reshape(numbers.shape)
