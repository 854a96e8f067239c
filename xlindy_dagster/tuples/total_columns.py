"""Which columns total others in their row."""

from collections.abc import Iterator, Sequence

import numpy as np

from xlindy_dagster.arrays import Bools, Floats, Ints
from xlindy_dagster.stage_results import Label
from xlindy_dagster.tuples.grid import Grid
from xlindy_dagster.tuples.row_labels import Wording, wording
from xlindy_dagster.tuples.rules import RULES
from xlindy_dagster.tuples.sums import Match, Precision, best_sum, probe
from xlindy_dagster.tuples.total_formulas import Formulas
from xlindy_dagster.tuples.total_rows import Total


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
    addends = np.nan_to_num(amounts[rows].T)
    is_derived = (grid.labels[rows] == int(Label.DERIVED)) & is_amount
    is_labelled = (2 * is_derived.sum(axis=0) > is_amount.sum(axis=0)).tolist()
    is_told = (2 * (is_derived & grid.is_certain[rows]).sum(axis=0) > is_amount.sum(axis=0)).tolist()
    has_formulas = formulas.is_formula[rows].any(axis=0).tolist()
    is_total = np.zeros(len(paths), bool)
    totals = {}
    for col in cols.tolist():
        words = max(map(wording, paths[col]), default=Wording.NONE)
        members = _formula_members(formulas, rows, col) if has_formulas[col] else None
        is_candidate = words not in (Wording.NONE, Wording.AVERAGE) or is_labelled[col] or col in (cols[0], cols[-1])
        if members is None and is_candidate and len(cols) > 2:
            own = Precision(np.array([precision.units[col]]), np.array([precision.grains[col]]))
            groups = _groups(col, cols[~is_total[cols]], paths)
            matches = (best_sum(addends, col, group, None, own) for group in groups)
            members = next((match.members for match in matches if match and _convinces(match, words)), None)
        if members is not None or is_told[col]:
            is_total[col] = True
            totals[col] = Total(cols[:0] if members is None else members)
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


def _groups(col: int, cols: Ints, paths: Sequence[Sequence[str]]) -> Iterator[Ints]:
    """Sets of columns that this one may add up, nearest first."""
    path = paths[col]
    near = cols[np.abs(cols - col) <= RULES.max_summed_columns]
    sides = near[near < col][::-1], near[near > col]
    if len(path) > 1:
        for side in sides:
            yield side[_having(side, paths, slice(None, -1), path)]
            yield side[_having(side, paths, slice(-1, None), path)]
    yield from sides
    for side in sides:
        is_plain: Bools = np.array(
            [max(map(wording, paths[c]), default=0) < Wording.PHRASE for c in side.tolist()], bool
        )
        if not is_plain.all():
            yield side[is_plain]


def _having(cols: Ints, paths: Sequence[Sequence[str]], part: slice, path: Sequence[str]) -> Bools:
    return np.array([paths[col][part] == path[part] for col in cols.tolist()], bool)


def _convinces(match: Match, words: int) -> bool:
    if len(match.members) < 2:
        return False
    if words >= Wording.PHRASE:
        needed = 0.3 if match.is_whole else RULES.evidence_with_layout
        return match.share >= 0.5 and match.evidence >= needed
    return match.share >= 0.9 and match.evidence >= (RULES.evidence_with_label if words else RULES.evidence_alone)
