"""Which columns total others in their row."""

from collections.abc import Iterator, Sequence

import numpy as np

from xlindy_dagster.stage_results import Label
from xlindy_dagster.stages.tuples.array_tools import any_in_column
from xlindy_dagster.stages.tuples.grid import Grid
from xlindy_dagster.stages.tuples.rules import RULES
from xlindy_dagster.stages.tuples.structure.row_labels import Wording, wording
from xlindy_dagster.stages.tuples.totals.formulas import Formulas
from xlindy_dagster.stages.tuples.totals.members import Total
from xlindy_dagster.stages.tuples.totals.sums import Match, Precision, best_sum, is_largest, probe, zeroed
from xlindy_dagster.util.arrays import Floats, Ints


def find_total_columns(
    grid: Grid, paths: Sequence[Sequence[str]], rows: Ints, amounts: Floats, precision: Precision, formulas: Formulas
) -> dict[int, Total]:
    """`rows` are the records that are not totals themselves."""
    rows = probe(rows)
    is_amount = ~np.isnan(amounts[rows])
    is_uncalculated = (
        formulas.is_formula[rows] & np.isnan(grid.numbers[rows]) & (grid.sheet.text_ids[grid.cells[rows]] < 0)
    )
    cols = np.flatnonzero((is_amount | is_uncalculated).any(axis=0))
    if not len(cols):
        return {}
    addends = zeroed(amounts[rows].T)
    is_derived = (grid.labels[rows] == int(Label.DERIVED)) & is_amount
    is_labelled = (2 * is_derived.sum(axis=0) > is_amount.sum(axis=0)).tolist()
    is_told = (2 * (is_derived & grid.is_corrected[rows]).sum(axis=0) > is_amount.sum(axis=0)).tolist()
    has_formulas = any_in_column(formulas.is_formula[rows]).tolist()
    is_total = np.zeros(len(paths), bool)
    ends = int(cols[0]), int(cols[-1])
    headers, totals, failures = _Headers(paths), {}, 0
    for col in cols.tolist():
        words = int(headers.wordings[col])
        members = _formula_members(formulas, rows, col) if has_formulas[col] else None
        is_candidate = (
            words not in (Wording.NONE, Wording.AVERAGE)
            or is_labelled[col]
            or (col in ends and is_largest(addends, col))
        )
        if members is None and is_candidate and len(cols) > 2 and failures < RULES.max_failed_columns:
            own = precision[np.array([col])]
            groups = headers.groups(col, cols[~is_total[cols]])
            matches = (best_sum(addends, col, group, None, own) for group in groups)
            members = next((match.members for match in matches if match and _convinces(match, words)), None)
            failures = failures + 1 if members is None else 0
        if members is not None or is_told[col]:
            is_total[col] = True
            totals[col] = Total(
                cols[:0] if members is None else members, is_guessed=words < Wording.TOTAL or len(rows) > 8
            )
    return totals


def _formula_members(formulas: Formulas, rows: Ints, col: int) -> Ints | None:
    having = rows[formulas.is_formula[rows, col]]
    row = int(having[len(having) // 2])
    formula = formulas.parse(row, col)
    if (
        not formula
        or formula.function not in ("SUM", "SUBTOTAL")
        or 2 * len(having) < np.count_nonzero(formulas.grid.filled[rows, col])
    ):
        return None
    if any(term.sign < 0 or term.rows != slice(row, row + 1) for term in formula.terms):
        return None
    members = np.concatenate([np.arange(term.cols.start, term.cols.stop) for term in formula.terms])
    return members if len(members) > 1 else None


class _Headers:
    """The header paths, as numbers that can be compared a whole row at a time."""

    def __init__(self, paths: Sequence[Sequence[str]]) -> None:
        wordings = {text: wording(text) for text in {text for path in paths for text in path}}
        self.wordings = np.array([max(map(wordings.__getitem__, path), default=Wording.NONE) for path in paths])
        parents: dict[tuple[str, ...], int] = {}
        leaves: dict[tuple[str, ...], int] = {}
        self.parents = np.array([parents.setdefault(tuple(path[:-1]), len(parents)) for path in paths])
        self.leaves = np.array([leaves.setdefault(tuple(path[-1:]), len(leaves)) for path in paths])

    def groups(self, col: int, cols: Ints) -> Iterator[Ints]:
        """Sets of columns that this one may add up, nearest first."""
        sides = cols[cols < col][: -RULES.max_summed_columns : -1], cols[cols > col][: RULES.max_summed_columns]
        is_plain = self.wordings < Wording.PHRASE
        for is_member in self.parents == self.parents[col], self.leaves == self.leaves[col], is_plain:
            yield from (part for side in sides if 1 < len(part := side[is_member[side]]) < len(side))
        yield from (side for side in sides if len(side) > 1)


def _convinces(match: Match, words: int) -> bool:
    if len(match.members) < 2:
        return False
    if words >= Wording.PHRASE:
        needed = 0.3 if match.is_whole else RULES.evidence_with_layout
        return match.share >= 0.5 and match.evidence >= needed
    return match.share >= 0.9 and match.evidence >= (RULES.evidence_with_label if words else RULES.evidence_alone)
