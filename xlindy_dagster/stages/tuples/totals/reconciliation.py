"""Every total, recomputed from the extracted values."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from xlindy_dagster.stages.tuples.grid import Grid
from xlindy_dagster.stages.tuples.results import Reconciliation, TotalCheck
from xlindy_dagster.stages.tuples.rules import RULES
from xlindy_dagster.stages.tuples.totals.formulas import Formulas, TotalFormula
from xlindy_dagster.stages.tuples.totals.members import Total, TotalRows
from xlindy_dagster.stages.tuples.totals.sums import Precision, measure_precision, zeroed
from xlindy_dagster.text.words import IDENTIFIER, NOT_ADDITIVE
from xlindy_dagster.util.arrays import Bools, Floats, Ints

_OUTCOMES: tuple[Reconciliation, ...] = ("not_checkable", "agrees", "disagrees")  # each outranks those before it
_UNKNOWN, _AGREES, _DISAGREES = range(3)


class Reconciler:
    def __init__(self, grid: Grid, amounts: Floats, decimals: Ints, precision: Precision, formulas: Formulas) -> None:
        self.decimals = decimals
        self.grid, self.amounts, self.precision, self.formulas = grid, amounts, precision, formulas
        self._checks: dict[tuple[int, int], TotalCheck] = {}

    def check(
        self,
        rows: TotalRows,
        columns: Mapping[int, Total],
        paths: Sequence[Sequence[str]],
        row_names: Ints,
        names: list[str],
    ) -> tuple[Reconciliation, list[TotalCheck]]:
        """`row_names` gives each row's label in `names`."""
        if not rows.totals and not columns:
            return "not_checkable", []
        # A value that is withheld or unreadable leaves a sum short, through no fault of the total.
        is_withheld = np.isnan(self.amounts) & self.grid.filled
        headers = [" ".join(path).lower() for path in paths]
        is_rate = np.array([bool(NOT_ADDITIVE.search(header) or IDENTIFIER.search(header)) for header in headers])
        for row, total in rows.totals.items():
            sums, outcomes = self._compare(self.amounts, self.decimals, is_withheld, row, total)
            outcomes[is_rate & (outcomes == _DISAGREES) & ~_is_share(self.amounts[row])] = _UNKNOWN
            cols = np.flatnonzero(~np.isnan(self.amounts[row]))
            self._record(np.full(len(cols), row), cols, sums[cols], outcomes[cols])
            self._report_skipped_rows(row, rows)
        for col, total in columns.items():
            sums, outcomes = self._compare(self.amounts.T, self.decimals.T, is_withheld.T, col, total)
            for row in np.flatnonzero(outcomes == _DISAGREES)[: RULES.max_listed_checks].tolist():
                outcomes[row] *= not NOT_ADDITIVE.search(names[row_names[row]].lower())
            own = np.flatnonzero(~np.isnan(self.amounts[:, col]))
            self._record(own, np.full(len(own), col), sums[own], outcomes[own])
        return self._conclude()

    def _compare(
        self, amounts: Floats, decimals: Ints, is_withheld: Bools, line: int, total: Total
    ) -> tuple[Floats, Ints]:
        """The sums of a total's members, and an outcome for each."""
        stated, parts = amounts[line], amounts[total.members]
        counts = (~np.isnan(parts)).sum(axis=0)
        sums = zeroed(parts).sum(axis=0) / (np.maximum(counts, 1) if total.is_average else 1)
        misses = np.abs(sums - stated)
        agrees = (misses <= 1e-9 * np.abs(stated)) | np.isnan(stated)
        if agrees.all():
            return sums, _AGREES * (counts > 0)
        lines = np.append(line, total.members)
        agrees |= misses <= measure_precision(amounts[lines], decimals[lines]).slack(stated, counts)
        # 23 for 10 + 7 + 5 could be rounding. But if nothing else is off, these are counts, and one of them is wrong.
        if np.count_nonzero(misses > 1e-9 * np.abs(stated)) == 1 and not (
            self.grid.facts.admits_rounding or total.is_guessed
        ):
            agrees &= ~((misses >= 1) & (misses > 0.02 * np.abs(stated)))
        # A total may be written with fewer decimals than its parts.
        agrees |= misses <= np.minimum(0.501 * 10.0 ** -decimals[line].astype(float), 0.001 * np.abs(stated))
        # A figure within the range of its parts is their average, rate or last value, and no sum gone wrong.
        low, high = np.fmin.reduce(parts, axis=0, initial=np.inf), np.fmax.reduce(parts, axis=0, initial=-np.inf)
        is_excused = ((low <= stated) & (stated <= high) & ((counts > 1) | (not total.is_confirmed))) | total.is_average
        is_excused |= is_withheld[total.members].any(axis=0) & ((stated > sums) | (low < 0) | (stated < 0))
        is_excused |= ((counts < 2) & (not total.is_confirmed)) | ((sums == 0) & total.is_guessed)
        if self.grid.facts.admits_rounding:
            is_excused |= misses <= np.maximum(0.01 * np.abs(stated), 3 * counts * (np.abs(stated) > 100))
        outcomes = np.where(agrees, _AGREES, np.where(is_excused, _UNKNOWN, _DISAGREES)) * (counts > 0)
        # Where only arithmetic picked the members, many misses say that they were picked wrongly.
        wrong = np.count_nonzero(outcomes == _DISAGREES)
        if total.is_guessed and wrong > 1 and 4 * wrong > np.count_nonzero(~np.isnan(stated)):
            outcomes[outcomes == _DISAGREES] = _UNKNOWN
        return sums, outcomes

    def _record(self, rows: Ints, cols: Ints, sums: Floats, outcomes: Ints) -> None:
        listed = np.arange(len(rows))
        if len(rows) > RULES.max_listed_checks:
            listed = np.concatenate([listed[outcomes == outcome][: RULES.max_listed_checks] for outcome in range(3)])
        for row, col, total, outcome in zip(*(a[listed].tolist() for a in (rows, cols, sums, outcomes)), strict=True):
            stated = float(self.amounts[row, col])
            method: Literal["formula", "sum"] = "sum"
            recomputed = total if outcome != _UNKNOWN else None
            if formula := self.formulas.parse(row, col):
                method, (recomputed, outcome) = "formula", self._by_formula(formula, stated, col)
            elif outcome == _DISAGREES and self.formulas.is_formula[row, col]:
                method, recomputed, outcome = "formula", None, _UNKNOWN  # a ratio, or a figure from elsewhere
            earlier = self._checks.get((row, col))
            if earlier is None or _OUTCOMES.index(earlier.outcome) < outcome:
                position = self.grid.position(row, col)
                self._checks[row, col] = TotalCheck(*position, stated, recomputed, method, _OUTCOMES[outcome])

    def _by_formula(self, formula: TotalFormula, stated: float, col: int) -> tuple[float | None, int]:
        recomputed = self.formulas.recompute(formula, self.amounts)
        if recomputed is None:
            return None, _UNKNOWN
        # A cached value may be saved with fewer digits than it was computed with.
        slack = 0.501 * (self.precision.units[col] if formula.digits is None else 10.0**-formula.digits)
        return recomputed, _AGREES if abs(recomputed - stated) <= slack + 1e-9 * abs(stated) else _DISAGREES

    def _report_skipped_rows(self, row: int, rows: TotalRows) -> None:
        """A SUM that stops short of the rows just above it: the classic slip after rows were added."""
        cols = np.flatnonzero(self.formulas.is_formula[row])
        formula = self.formulas.parse(row, int(cols[0])) if len(cols) else None
        if not formula or formula.function != "SUM" or len(formula.terms) > 1:
            return
        col, term = int(cols[0]), formula.terms[0]
        between = np.arange(term.rows.stop, row)
        skipped = between[zeroed(self.amounts[between, col]) != 0]
        if term.cols == slice(col, col + 1) and len(skipped) and not rows.is_total[term.rows.start : row].any():
            message = (
                f"The formula in {self.grid.address(row, col)} leaves out {self.grid.address(int(skipped[0]), col)}, "
                "so the column adds up to more or less than its total. Check the formula's range."
            )
            self.grid.report("total_skips_rows", row, col, message)

    def _conclude(self) -> tuple[Reconciliation, list[TotalCheck]]:
        checks = sorted(self._checks.items())
        for (row, col), check in checks:
            if check.outcome == "disagrees":
                message = (
                    f"The total in {self.grid.address(row, col)} is {check.stated:.15g}, but the values that it stands "
                    f"for come to {check.recomputed:.12g}. Check the sheet, and the table's box and labels."
                )
                self.grid.report("total_disagrees", row, col, message)
        worst = max((_OUTCOMES.index(check.outcome) for _, check in checks), default=_UNKNOWN)
        return _OUTCOMES[worst], [check for _, check in checks]


def _is_share(stated: Floats) -> Bools:
    """Shares add up although they are rates."""
    is_whole: Bools = (stated == 100) | (stated == 1)
    return is_whole
