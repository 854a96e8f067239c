"""Every total, recomputed from the extracted values."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from xlindy_dagster.stages.tuples.results import Reconciliation, TotalCheck
from xlindy_dagster.stages.tuples.rules import RULES
from xlindy_dagster.stages.tuples.structure.outline import Outline
from xlindy_dagster.stages.tuples.totals.figures import Figures
from xlindy_dagster.stages.tuples.totals.lines import Derivation, Kind, Lines
from xlindy_dagster.stages.tuples.totals.scorer import Cue, Trait
from xlindy_dagster.stages.tuples.totals.sums import measure_grains, slack, zeroed
from xlindy_dagster.text.words import NOT_ADDITIVE, TOTAL
from xlindy_dagster.util.arrays import Bools, Floats, Ints

_OUTCOMES: tuple[Reconciliation, ...] = ("not_checkable", "agrees", "disagrees")  # each outranks those before it
_UNKNOWN, _AGREES, _DISAGREES = range(3)


class Reconciler:
    def __init__(self, outline: Outline, figures: Figures) -> None:
        self.outline, self.grid, self.figures, self.formulas = outline, outline.grid, figures, figures.formulas
        self._checks: dict[tuple[int, int], tuple[int, float | None, Literal["formula", "sum"]]] = {}

    def check_rows(self, lines: Lines, totals: Sequence[Derivation]) -> None:
        figures, amounts = self.figures, self.figures.amounts
        is_plain, is_taken = lines.has(Cue.SAYS_TOTAL, Cue.DECLARED), np.zeros(len(amounts), bool)
        for total in totals:
            row, cols = total.line, figures.is_amount[total.line].nonzero()[0]
            if len(totals) == 1 and is_plain[row] and Trait.RAGGED in total.traits and total.kind == Kind.CLOSING:
                total.parts, total.signs = lines.entries[lines.entries < row].tolist(), None  # it stands for all
            sums, outcomes = self._compare(amounts, figures.decimals, self.grid.filled, total, is_plain[row])
            for col in (outcomes == _DISAGREES).nonzero()[0].tolist():
                is_share = amounts[row, col] == 100 and abs(sums[col] - 100) < 50  # rates, and yet they add up
                is_rate = (not figures.is_additive[col] or figures.is_percent[row, col]) and not is_share
                outcomes[col] *= lines.is_marked[row] and not is_rate
            self._record(np.full(len(cols), row), cols, sums[cols], outcomes[cols])
            is_taken[[row, *total.parts, *total.skipped]] = True
        # A SUM that stops short of the rows just above it: the classic slip after rows were added.
        short = [one.line for one in totals if Trait.RANGE in one.traits and one.kind == Kind.CLOSING]
        slots = [(row, int(self.formulas.is_formula[row].argmax())) for row in short if not is_taken[row - 1]]
        message = "The formula in {cells} leaves out the row above it, so a sum differs from it. Check its range."
        self.grid.report_cells("total_skips_rows", [(r, c) for r, c in slots if abs(amounts[r - 1, c]) > 0], message)

    def check_columns(self, totals: Sequence[Derivation]) -> None:
        figures, outline = self.figures, self.outline
        for total in totals:
            col, rows = total.line, figures.is_amount[:, total.line].nonzero()[0]
            sums, outcomes = self._compare(figures.amounts.T, figures.decimals.T, self.grid.filled.T, total, False)
            says_total = TOTAL.search(" ".join(outline.paths[col]).lower())  # else its author never said it is a sum
            for row in (outcomes == _DISAGREES).nonzero()[0].tolist():
                name = outline.labels.text(int(outline.ids[row].max())).lower()
                outcomes[row] *= bool(says_total) and not (NOT_ADDITIVE.search(name) or figures.is_percent[row, col])
            self._record(rows, np.full(len(rows), col), sums[rows], outcomes[rows])

    def _compare(
        self, amounts: Floats, decimals: Ints, filled: Bools, total: Derivation, is_plain: bool
    ) -> tuple[Floats, Ints]:
        """The sums of a total's parts, and an outcome for each. A plain total says that it is of just these parts."""
        stated, parts = amounts[total.line], amounts[total.parts] * np.array(total.signs or [1])[:, None]
        counts = (~np.isnan(parts)).sum(axis=0) * (total.function in ("sum", "average"))
        sums = zeroed(parts).sum(axis=0) / (np.maximum(counts, 1) if total.function == "average" else 1)
        misses, sizes = np.abs(sums - stated), np.abs(stated)
        outcomes, (off,) = _AGREES * (counts > 0), ((misses > 1e-9 * sizes + 1e-12) & (counts > 0)).nonzero()
        if not len(off):
            return sums, outcomes
        admits_rounding, own = self.grid.facts.admits_rounding, decimals[total.line, off]
        lone = len(off) == 1 and is_plain and not admits_rounding
        stated, parts, miss, size, count = stated[off], parts[:, off], misses[off], sizes[off], counts[off]
        units = 10.0 ** -np.minimum(np.maximum(decimals[total.parts][:, off].max(axis=0), own), 4).astype(float)
        room = list(map(slack, *(a.tolist() for a in (size, count, units, measure_grains(zeroed(parts), units)))))
        # 23 for 10 + 7 + 5 could be rounding. But if nothing else is off, these are counts, and one of them is wrong.
        agrees = (miss <= np.maximum(room, 1.001 * units * (units < 1))) & ~(lone & (miss >= 1) & (miss > 0.02 * size))
        # A total may be rounded, or cut, to fewer decimals than its parts.
        agrees |= miss <= np.minimum(0.999 * 10.0 ** -own.astype(float), 0.001 * size)
        # Where other sums show that the figures are rounded, small ones are too, however large a share that makes.
        agrees |= (np.count_nonzero(agrees) > 1) & (miss <= units * np.minimum(count // 2, 2))
        # A figure within the range of its parts is their average, rate or last value, and no sum gone wrong.
        low, high = np.fmin.reduce(parts, axis=0), np.fmax.reduce(parts, axis=0)
        is_excused = ((low <= stated) & (stated <= high)) | (total.function != "sum") | (count < 2) | (sums[off] == 0)
        # A value that is withheld or unreadable leaves a sum short, through no fault of the total.
        is_withheld = (np.isnan(parts) & filled[total.parts][:, off]).any(axis=0)
        is_excused |= is_withheld & ((stated > sums[off]) | (low < 0) | (stated < 0))
        is_excused |= admits_rounding & (miss <= np.maximum(0.01 * size, 3 * count * (size > 100)))
        # Where other columns add up, a small or long fraction that is nowhere near its sum is a ratio.
        is_ratio = (np.count_nonzero(sizes * counts > 0) > np.count_nonzero(~agrees)) & (own > 2 * (size >= 10))
        is_excused |= (miss > 0.5 * np.maximum(size, np.abs(sums[off]))) & (is_ratio | (not is_plain))
        # Where only arithmetic picked the parts, many misses say that they were picked wrongly.
        wrong = np.count_nonzero(~agrees & ~is_excused)
        is_excused |= not is_plain and wrong > 1 and 4 * wrong > np.count_nonzero(~np.isnan(sizes))
        outcomes[off] = np.where(agrees, _AGREES, np.where(is_excused, _UNKNOWN, _DISAGREES))
        return sums, outcomes

    def _record(self, rows: Ints, cols: Ints, sums: Floats, outcomes: Ints) -> None:
        listed = np.arange(len(rows))
        if len(rows) > RULES.max_listed_checks:
            listed = np.concatenate([listed[outcomes == outcome][: RULES.max_listed_checks] for outcome in range(3)])
        for row, col, total, outcome in zip(*(a[listed].tolist() for a in (rows, cols, sums, outcomes)), strict=True):
            written = self._by_formula(row, col, outcome) if self.formulas.is_formula[row, col] else None
            if (row, col) not in self._checks or self._checks[row, col][0] < (written or (outcome,))[0]:
                self._checks[row, col] = (*written, "formula") if written else (outcome, total, "sum")

    def _by_formula(self, row: int, col: int, outcome: int) -> tuple[int, float | None] | None:
        if not (formula := self.formulas.parse(row, col)):
            return (_UNKNOWN, None) if outcome == _DISAGREES else None  # a ratio, or a figure from elsewhere
        # A cached value may be saved with fewer digits than it was computed with.
        digits = min(self.figures.decimals[row, col], 4) if formula.digits is None else formula.digits
        stated, recomputed = self.figures.amounts[row, col], None
        # A file does not say whether a filter hid a row or its author did, so SUBTOTAL may skip hidden rows or not.
        for skips_hidden in (True, False) if formula.is_subtotal and len(self.grid.sheet.hidden_rows) else (False,):
            recomputed = self.formulas.recompute(formula, self.figures.amounts, skips_hidden)
            if recomputed is not None and abs(recomputed - stated) <= 0.501 * 10.0 ** -int(digits) + 1e-9 * abs(stated):
                return _AGREES, recomputed
        return _UNKNOWN if recomputed is None else _DISAGREES, recomputed

    def conclude(self) -> tuple[Reconciliation, list[TotalCheck]]:
        grid, stated, found = self.grid, self.figures.amounts.item, sorted(self._checks.items())
        checks = [
            TotalCheck(*grid.position(*slot), stated(slot), total if outcome else None, method, _OUTCOMES[outcome])
            for slot, (outcome, total, method) in found
        ]
        if wrong := [(slot, total) for slot, (outcome, total, _) in found if outcome == _DISAGREES]:
            (slot, total), more = wrong[0], f" total_checks lists {len(wrong) - 1:,} more." * (len(wrong) > 1)
            message = (
                f"The total in {grid.address(*slot)} is {stated(slot):.15g}, but the values that it stands for "
                f"come to {total:.12g}.{more} Check the sheet, and the table's box and labels."
            )
            grid.report("total_disagrees", *slot, message)
        return _OUTCOMES[max((check[0] for _, check in found), default=_UNKNOWN)], checks
