"""Rows and columns that are computed from others: generators propose, a scorer prices, and a solver chooses."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from xlindy_dagster.stages.tuples.results import Reconciliation, Role, Total, TotalCheck
from xlindy_dagster.stages.tuples.structure.outline import Outline
from xlindy_dagster.stages.tuples.structure.row_labels import Wording
from xlindy_dagster.stages.tuples.structure.struck_out import struck_out_rows
from xlindy_dagster.stages.tuples.totals.cues import read_columns, read_rows
from xlindy_dagster.stages.tuples.totals.figures import Figures, leading_quantities
from xlindy_dagster.stages.tuples.totals.lines import Derivation
from xlindy_dagster.stages.tuples.totals.reconciliation import Reconciler
from xlindy_dagster.stages.tuples.totals.roles import RowRoles
from xlindy_dagster.stages.tuples.totals.scorer import Trait
from xlindy_dagster.stages.tuples.totals.solver import Solver
from xlindy_dagster.util.arrays import Bools, Floats, Ints, any_in_row


@dataclass(eq=False)
class Totals:
    roles: Ints  # for each row of the grid
    parents: Ints
    is_lone: Bools  # for each slot: a total in a row that is data
    rows: list[Total] = field(default_factory=list)
    columns: list[Total] = field(default_factory=list)
    reconciliation: Reconciliation = "not_checkable"
    checks: list[TotalCheck] = field(default_factory=list)


def find_totals(outline: Outline, is_value: Bools, decimals: Ints) -> Totals:
    """`is_value` marks the value cells of records."""
    quantities = leading_quantities(outline)
    with outline.grid.only_numbers(is_value) as amounts:
        return _totals(outline, amounts, quantities, decimals)


def _totals(outline: Outline, amounts: Floats, quantities: dict[int, Floats], decimals: Ints) -> Totals:
    grid, is_record, is_struck_out = outline.grid, outline.body.is_record, struck_out_rows(outline)
    is_lone = _early_totals(amounts) & ~grid.is_corrected
    figures = Figures(outline, np.where(is_lone, np.nan, amounts) if is_lone.any() else amounts, quantities, decimals)
    # A row whose amounts are all withheld is still one of the parts.
    has_amounts = is_record & any_in_row(grid.filled & figures.is_summable)
    if not has_amounts.any():
        return Totals(is_struck_out * np.uint8(Role.STRUCK_OUT), outline.parents, is_lone)
    is_entry = has_amounts | (is_record & any_in_row(outline.labels.wordings[outline.ids] >= Wording.TOTAL))
    rows = read_rows(outline, figures, is_entry, is_struck_out, any_in_row(is_lone))
    forest = Solver(rows).solve()
    for row in rows.formulas.keys() - forest.chosen - {part for one in rows.formulas.values() for part in one.parts}:
        if Trait.RANGE in rows.formulas[row].traits and not rows.formulas[row].signs:  # a stray SUM in a record
            cols = figures.formulas.summing_cells(np.arange(len(amounts))[:, None] == row, True)[row]
            is_lone[row, cols] = np.abs(amounts[row, cols]) > 0
    message = (
        "The totals {cells} share their rows with data of other columns. They are NULL in the relation, and are "
        "in tuples. If two tables stand side by side, split the box on the review page."
    )
    grid.report_cells("totals_beside_data", [(row, col) for row, col in np.argwhere(is_lone).tolist()], message)
    read = RowRoles(outline, rows, forest, is_struck_out)
    found = [one for one in forest.chosen.values() if read.roles[one.line]]
    data = (has_amounts & (read.roles == int(Role.DATA))).nonzero()[0]
    has_columns = len(data) and (np.count_nonzero(figures.is_summable) > 1 or grid.is_corrected.any())
    columns = list(Solver(read_columns(outline, figures, data)).solve().chosen.values()) if has_columns else []
    reconciler = Reconciler(outline, figures)
    reconciler.check_rows(rows, found)
    reconciler.check_columns(columns)
    made_of = _made_of(found, grid.row_lines), _made_of(columns, grid.col_lines)
    return Totals(read.roles, read.parents(), is_lone, *made_of, *reconciler.conclude())


def _early_totals(amounts: Floats) -> Bools:
    """Columns may end in different rows, each in its own sum. A row that the longer one adds up is data."""
    found, is_set = np.zeros(amounts.shape, bool), (amounts > 0) | (amounts < 0)
    lasts, cols = len(amounts) - 1 - is_set[::-1].argmax(axis=0), np.arange(amounts.shape[1])
    if lasts.min() < lasts.max():
        stated, sums = amounts[lasts, cols], amounts.sum(axis=0, where=is_set)
        closes = (np.abs(sums - 2 * stated) < 1e-9 * np.abs(stated)) & (is_set.sum(axis=0) > 3) & (np.abs(stated) > 50)
        found[lasts, cols] = closes & any_in_row(is_set[lasts] & closes & (lasts > lasts[:, None]))
    return found


def _made_of(found: Iterable[Derivation], lines: Ints) -> list[Total]:
    return [
        Total(int(lines[one.line]), one.function, lines[one.parts], np.array(one.signs or [1] * len(one.parts), int))
        for one in found
    ]
