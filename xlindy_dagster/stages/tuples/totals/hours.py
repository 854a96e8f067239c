"""Durations as amounts, so that a timesheet's totals are found and checked like any others."""

import numpy as np

from xlindy_dagster.stages.tuples.array_tools import any_in_column
from xlindy_dagster.stages.tuples.structure.outline import Outline
from xlindy_dagster.stages.tuples.structure.row_labels import Wording
from xlindy_dagster.stages.tuples.values.conventions import INEXACT
from xlindy_dagster.text.readings import Form
from xlindy_dagster.util.arrays import Floats, Ints


def with_hours(outline: Outline, amounts: Floats, decimals: Ints) -> tuple[Floats, Ints]:
    """Only where a row that says "total" holds a time: in other columns, times are of the day."""
    grid, body = outline.grid, outline.body
    says_total = body.is_record & (outline.labels.wordings[outline.ids] >= Wording.PHRASE).any(axis=1)
    is_summed = any_in_column(np.isin(grid.forms[says_total], (Form.TIME, Form.DURATION)))
    is_summed[: body.label_count] = False
    if not is_summed.any():
        return amounts, decimals
    slots = np.isin(grid.forms, (Form.TIME, Form.DURATION)) & is_summed & body.is_record[:, None]
    written = np.array([_hours(r.first) if r.form in (Form.TIME, Form.DURATION) else np.nan for r in grid.readings])
    ids = grid.reading_ids[slots]
    amounts, decimals = amounts.copy(), decimals.copy()
    amounts[slots] = np.where(ids > 0, written[ids], 24 * grid.sheet.numbers[grid.cells[slots]])
    decimals[slots] = INEXACT
    return amounts, decimals


def _hours(clock: str | None) -> float:
    hours, minutes, seconds = map(float, str(clock).lstrip("-").split(":"))
    return (hours + minutes / 60 + seconds / 3600) * (-1 if str(clock).startswith("-") else 1)
