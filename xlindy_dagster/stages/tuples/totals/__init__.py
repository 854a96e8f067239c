"""Rows and columns that are computed from others: generators propose, a scorer prices, and a solver chooses."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from xlindy_dagster.stage_results import Label
from xlindy_dagster.stages.tuples.array_tools import any_in_row
from xlindy_dagster.stages.tuples.results import Reconciliation, Role, Total, TotalCheck
from xlindy_dagster.stages.tuples.structure.outline import Outline
from xlindy_dagster.stages.tuples.structure.row_labels import Wording
from xlindy_dagster.stages.tuples.totals.cues import read_columns, read_rows
from xlindy_dagster.stages.tuples.totals.figures import Figures
from xlindy_dagster.stages.tuples.totals.lines import Derivation
from xlindy_dagster.stages.tuples.totals.reconciliation import Reconciler
from xlindy_dagster.stages.tuples.totals.roles import RowRoles
from xlindy_dagster.stages.tuples.totals.solver import Solver
from xlindy_dagster.text.readings import Form
from xlindy_dagster.util.arrays import Floats, Ints


@dataclass(eq=False)
class Totals:
    roles: Ints  # for each row of the grid
    parents: Ints
    rows: list[Total] = field(default_factory=list)
    columns: list[Total] = field(default_factory=list)
    reconciliation: Reconciliation = "not_checkable"
    checks: list[TotalCheck] = field(default_factory=list)


def find_totals(outline: Outline, amounts: Floats, decimals: Ints) -> Totals:
    """`amounts` is NaN outside the value cells of records."""
    grid, is_record = outline.grid, outline.body.is_record
    figures = Figures(outline, amounts, decimals)
    # A row whose amounts are all withheld is still one of the parts.
    has_amounts = is_record & any_in_row(grid.filled & figures.is_summable)
    roles = _strike_out(outline)
    is_entry = has_amounts | (is_record & any_in_row(outline.labels.wordings[outline.ids] >= Wording.TOTAL))
    if not has_amounts.any():
        return Totals(roles, outline.parents)
    rows = read_rows(outline, figures, is_entry, roles == int(Role.STRUCK_OUT))
    forest = Solver(rows).solve()
    read = RowRoles(outline, rows, forest, roles)
    found = [one for one in forest.chosen.values() if read.roles[one.line] != Role.DATA]
    data = np.flatnonzero(has_amounts & (read.roles == int(Role.DATA)))
    columns = list(Solver(read_columns(outline, figures, data)).solve().chosen.values()) if len(data) else []
    verdict = Reconciler(outline, figures).check(rows, found, columns)
    return Totals(
        read.roles, read.parents(), _made_of(found, grid.row_lines), _made_of(columns, grid.col_lines), *verdict
    )


def _strike_out(outline: Outline) -> Ints:
    """The roles of rows that are struck out, or whose amounts all are; unless a user called them data."""
    grid, roles = outline.grid, np.zeros(len(outline.parents), np.uint8)
    is_free = outline.body.is_record & ~any_in_row(grid.is_corrected & (grid.labels == int(Label.DATA)))
    if (struck_styles := grid.facts.of_styles("is_struck_out")).any():
        is_struck = grid.filled & struck_styles[grid.sheet.style_ids[grid.cells]]
        is_number = grid.forms[:, outline.body.label_count :] == Form.NUMBER
        is_void = any_in_row(is_number) & ~any_in_row(is_number & ~is_struck[:, outline.body.label_count :])
        rows = np.flatnonzero(is_free & (is_void | (2 * is_struck.sum(axis=1) > grid.filled.sum(axis=1))))
        roles[rows] = Role.STRUCK_OUT
        message = (
            "Rows that are struck out are left out of the relation, and are in all_rows: {cells}. "
            "To count them, label them data on the review page."
        )
        grid.report_cells("struck_out_rows", [(row, int(is_struck[row].argmax())) for row in rows.tolist()], message)
    return roles


def _made_of(found: Iterable[Derivation], lines: Ints) -> list[Total]:
    return [
        Total(
            int(lines[one.line]),
            one.function,
            lines[one.parts],
            np.array(one.signs) if one.signs else np.ones(len(one.parts), int),
        )
        for one in found
    ]
