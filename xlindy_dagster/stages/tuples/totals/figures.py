"""A table's amounts, and which of its columns and rows can be added up."""

from math import isclose

import numpy as np

from xlindy_dagster.stages.tuples.structure.outline import Outline
from xlindy_dagster.stages.tuples.structure.row_labels import Wording
from xlindy_dagster.stages.tuples.totals.formulas import Formulas
from xlindy_dagster.stages.tuples.values.conventions import INEXACT
from xlindy_dagster.text.readings import Form
from xlindy_dagster.text.words import IDENTIFIER, NOT_ADDITIVE, RUNNING
from xlindy_dagster.util.arrays import Bools, Floats, Ints, any_in_column


class Figures:
    def __init__(self, outline: Outline, amounts: Floats, quantities: dict[int, Floats], decimals: Ints) -> None:
        """`amounts` is NaN outside the value cells of records."""
        grid, self.formulas = outline.grid, Formulas(outline.grid)
        self.amounts, self.decimals = _with_hours(outline, amounts, decimals)
        for col, numbers in quantities.items():
            self.amounts = self.amounts.copy()
            self.amounts[outline.records, col] = numbers
        self.is_amount = is_amount = ~np.isnan(self.amounts)
        self.is_summable = any_in_column(is_amount | (grid.forms == Form.UNCALCULATED))
        self.is_percent = is_amount & (
            grid.of_styles(np.array([unit == "%" for unit in grid.facts.format_units]))
            | np.array([reading.unit == "%" for reading in grid.readings])[grid.reading_ids]
        )
        is_share = 2 * self.is_percent.sum(axis=0) > is_amount.sum(axis=0)
        self.is_rate_row: Bools = 2 * (self.is_percent & ~is_share).sum(axis=1) > (is_amount & ~is_share).sum(axis=1)
        headers = [" ".join(path).lower() for path in outline.paths]
        is_rate = np.array([bool(NOT_ADDITIVE.search(header) or IDENTIFIER.search(header)) for header in headers])
        self.is_running = np.array([bool(RUNNING.search(h)) and self._runs(col) for col, h in enumerate(headers)])
        self.is_running &= (self.is_summable & ~self.is_running).any()
        self.is_additive: Bools = ~(is_rate | is_share | self.is_running)

    def _runs(self, col: int) -> bool:
        """Whether a column moves from row to row by the amounts beside it, as a balance does."""
        rows = np.flatnonzero(~np.isnan(self.amounts[:, col]))[:200]
        steps, others = np.abs(np.diff(self.amounts[rows, col]))[:, None], np.abs(np.delete(self.amounts[rows], col, 1))
        moves = (np.abs(others[1:] - steps) < 1e-6) | (np.abs(others[:-1] - steps) < 1e-6)
        return bool(np.count_nonzero((moves & (steps > 0)).any(axis=1)) >= max(0.4 * np.count_nonzero(steps), 2))


def leading_quantities(outline: Outline) -> dict[int, Floats]:
    """As in "Qty | Item": the numbers that lead each record are amounts after all, if they end in their sum."""
    found = {}
    for col in range(outline.body.label_count):
        column = outline.grid.numbers[outline.records, col]
        numbers = column[~np.isnan(column)]
        if len(numbers) > 2 and numbers[-1] > 3 and isclose(numbers.sum(), 2 * numbers[-1]):
            found[col] = column
    return found


def _with_hours(outline: Outline, amounts: Floats, decimals: Ints) -> tuple[Floats, Ints]:
    """Durations as amounts, but only where a row that says "total" holds a time: other times are of the day."""
    grid, body = outline.grid, outline.body
    if not (is_clock := (grid.forms == Form.TIME) | (grid.forms == Form.DURATION)).any():
        return amounts, decimals
    says_total = body.is_record & (outline.labels.wordings[outline.ids] >= Wording.PHRASE).any(axis=1)
    is_summed = any_in_column(is_clock[says_total])
    is_summed[: body.label_count] = False
    slots = is_clock & is_summed & body.is_record[:, None]
    written = np.array([_hours(r.first) if r.form in (Form.TIME, Form.DURATION) else np.nan for r in grid.readings])
    ids = grid.reading_ids[slots]
    amounts, decimals = amounts.copy(), decimals.copy()
    amounts[slots] = np.where(ids > 0, written[ids], 24 * grid.sheet.numbers[grid.cells[slots]])
    decimals[slots] = INEXACT
    return amounts, decimals


def _hours(clock: str | None) -> float:
    hours, minutes, seconds = map(float, str(clock).lstrip("-").split(":"))
    return (hours + minutes / 60 + seconds / 3600) * (-1 if str(clock).startswith("-") else 1)
