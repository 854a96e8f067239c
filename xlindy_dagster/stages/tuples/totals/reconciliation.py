"""Every total, recomputed from the extracted values."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from xlindy_dagster.stages.tuples.results import Reconciliation, TotalCheck
from xlindy_dagster.stages.tuples.rules import RULES
from xlindy_dagster.stages.tuples.structure.outline import Outline
from xlindy_dagster.stages.tuples.totals.figures import Figures
from xlindy_dagster.stages.tuples.totals.formulas import TotalFormula
from xlindy_dagster.stages.tuples.totals.lines import Derivation, Kind, Lines
from xlindy_dagster.stages.tuples.totals.scorer import Cue, Trait
from xlindy_dagster.stages.tuples.totals.sums import slack, zeroed
from xlindy_dagster.text.words import NOT_ADDITIVE, TOTAL
from xlindy_dagster.util.arrays import Bools, Floats, Ints

_OUTCOMES: tuple[Reconciliation, ...] = ("not_checkable", "agrees", "disagrees")  # each outranks those before it
_UNKNOWN, _AGREES, _DISAGREES = range(3)


class Reconciler:
    def __init__(self, outline: Outline, figures: Figures) -> None:
        self.outline, self.grid, self.figures, self.formulas = outline, outline.grid, figures, figures.formulas
        self._checks: dict[tuple[int, int], TotalCheck] = {}

    def check(
        self, lines: Lines, rows: Sequence[Derivation], columns: Sequence[Derivation]
    ) -> tuple[Reconciliation, list[TotalCheck]]:
        if not rows and not columns:
            return "not_checkable", []
        figures, outline, amounts = self.figures, self.outline, self.figures.amounts
        # A value that is withheld or unreadable leaves a sum short, through no fault of the total.
        is_withheld, is_plain = np.isnan(amounts) & self.grid.filled, lines.has(Cue.SAYS_TOTAL, Cue.DECLARED)
        for total in rows:
            row = total.line
            if len(rows) == 1 and is_plain[row] and Trait.RAGGED in total.traits and total.kind == Kind.CLOSING:
                total.parts, total.signs = (
                    lines.entries[lines.entries < row].tolist(),
                    None,
                )  # a lone total stands for all
            sums, outcomes = self._compare(amounts, figures.decimals, is_withheld, total, is_plain[row])
            is_share = (amounts[row] == 100) | (amounts[row] == 1)  # shares add up although they are rates
            is_rate = (~figures.is_additive | figures.is_percent[row]) & ~(is_share & (np.abs(sums / 100 - 1) < 0.5))
            outcomes[(is_rate | ~lines.is_marked[row]) & (outcomes == _DISAGREES)] = _UNKNOWN
            cols = np.flatnonzero(~np.isnan(amounts[row]))
            self._record(np.full(len(cols), row), cols, sums[cols], outcomes[cols])
        self._report_skipped_rows(rows)
        for total in columns:
            sums, outcomes = self._compare(amounts.T, figures.decimals.T, is_withheld.T, total, False)
            says_total = TOTAL.search(" ".join(outline.paths[total.line]).lower())
            outcomes[(outcomes == _DISAGREES) & (not says_total)] = _UNKNOWN  # its author never said that it is a sum
            for row in np.flatnonzero(outcomes == _DISAGREES)[: RULES.max_listed_checks].tolist():
                name = outline.labels.texts[outline.ids[row].max()].lower()
                outcomes[row] *= not (NOT_ADDITIVE.search(name) or figures.is_percent[row, total.line])
            own = np.flatnonzero(~np.isnan(amounts[:, total.line]))
            self._record(own, np.full(len(own), total.line), sums[own], outcomes[own])
        return self._conclude()

    def _compare(
        self, amounts: Floats, decimals: Ints, is_withheld: Bools, total: Derivation, is_plain: bool
    ) -> tuple[Floats, Ints]:
        """The sums of a total's parts, and an outcome for each. A plain total says that it is of just these parts."""
        stated, parts = (
            amounts[total.line],
            amounts[total.parts] * (1 if total.signs is None else np.array(total.signs)[:, None]),
        )
        counts = (~np.isnan(parts)).sum(axis=0) * (total.function in ("sum", "average"))
        sums = zeroed(parts).sum(axis=0) / (np.maximum(counts, 1) if total.function == "average" else 1)
        misses, sizes = np.abs(sums - stated), np.abs(stated)
        agrees = ~(misses > 1e-9 * sizes + 1e-12)
        if agrees.all():
            return sums, _AGREES * (counts > 0)
        is_lone_miss = np.count_nonzero(~agrees) == 1 and is_plain and not self.grid.facts.admits_rounding
        units = 10.0 ** -np.minimum(decimals[[total.line, *total.parts]].max(axis=0), 4).astype(float)
        keeps_to = [step * ~np.fmod(zeroed(parts), step).any(axis=0) for step in (1000, 100, 10, 5, 3)]
        grains = np.max([units, *keeps_to], axis=0)
        room = np.array([*map(slack, sizes.tolist(), counts.tolist(), units.tolist(), grains.tolist())])
        # 23 for 10 + 7 + 5 could be rounding. But if nothing else is off, these are counts, and one of them is wrong.
        is_miscount = is_lone_miss & (misses >= 1) & (misses > 0.02 * sizes)
        agrees |= (misses <= np.maximum(room, 1.001 * units * (units < 1))) & ~is_miscount
        # A total may be rounded, or cut, to fewer decimals than its parts.
        agrees |= misses <= np.minimum(0.999 * 10.0 ** -decimals[total.line].astype(float), 0.001 * sizes)
        # A figure within the range of its parts is their average, rate or last value, and no sum gone wrong.
        low, high = np.fmin.reduce(parts, axis=0, initial=np.inf), np.fmax.reduce(parts, axis=0, initial=-np.inf)
        is_excused = ((low <= stated) & (stated <= high)) | (total.function != "sum") | (counts < 2)
        is_excused |= is_withheld[total.parts].any(axis=0) & ((stated > sums) | (low < 0) | (stated < 0))
        if self.grid.facts.admits_rounding:
            is_excused |= misses <= np.maximum(0.01 * sizes, 3 * counts * (sizes > 100))
        # Where other columns add up, a small or long fraction that is nowhere near its sum is a ratio.
        is_ratio = (agrees & (sizes > 0) & (counts > 0)).any() & (decimals[total.line] > 2 * (sizes >= 10))
        is_excused |= (misses > 0.5 * np.maximum(sizes, np.abs(sums))) & (is_ratio | (not is_plain))
        outcomes = np.where(agrees, _AGREES, np.where(is_excused, _UNKNOWN, _DISAGREES)) * (counts > 0)
        # Where only arithmetic picked the parts, many misses say that they were picked wrongly.
        wrong = np.count_nonzero(outcomes == _DISAGREES)
        if not is_plain and wrong > 1 and 4 * wrong > np.count_nonzero(~np.isnan(stated)):
            outcomes[outcomes == _DISAGREES] = _UNKNOWN
        return sums, outcomes

    def _record(self, rows: Ints, cols: Ints, sums: Floats, outcomes: Ints) -> None:
        listed = np.arange(len(rows))
        if len(rows) > RULES.max_listed_checks:
            listed = np.concatenate([listed[outcomes == outcome][: RULES.max_listed_checks] for outcome in range(3)])
        for row, col, total, outcome in zip(*(a[listed].tolist() for a in (rows, cols, sums, outcomes)), strict=True):
            stated = float(self.figures.amounts[row, col])
            method: Literal["formula", "sum"] = "sum"
            recomputed = total if outcome != _UNKNOWN else None
            if formula := self.formulas.parse(row, col):
                method, (recomputed, outcome) = "formula", self._by_formula(formula, row, col)
            elif outcome == _DISAGREES and self.formulas.is_formula[row, col]:
                method, recomputed, outcome = "formula", None, _UNKNOWN  # a ratio, or a figure from elsewhere
            earlier = self._checks.get((row, col))
            if earlier is None or _OUTCOMES.index(earlier.outcome) < outcome:
                position = self.grid.position(row, col)
                self._checks[row, col] = TotalCheck(*position, stated, recomputed, method, _OUTCOMES[outcome])

    def _by_formula(self, formula: TotalFormula, row: int, col: int) -> tuple[float | None, int]:
        """A file does not say whether a filter hid a row or its author did, so SUBTOTAL may skip hidden rows or not."""
        amounts, recomputed = self.figures.amounts, None
        # A cached value may be saved with fewer digits than it was computed with.
        digits = min(self.figures.decimals[row, col], 4) if formula.digits is None else formula.digits
        room = 0.501 * 10.0 ** -float(digits) + 1e-9 * abs(amounts[row, col])
        for skips_hidden in (True, False) if formula.is_subtotal and len(self.grid.sheet.hidden_rows) else (False,):
            recomputed = self.formulas.recompute(formula, amounts, skips_hidden)
            if recomputed is not None and abs(recomputed - amounts[row, col]) <= room:
                return recomputed, _AGREES
        return recomputed, _UNKNOWN if recomputed is None else _DISAGREES

    def _report_skipped_rows(self, totals: Sequence[Derivation]) -> None:
        """A SUM that stops short of the rows just above it: the classic slip after rows were added."""
        is_taken, slots = np.zeros(len(self.grid.cells), bool), []
        for total in totals:
            is_taken[total.line] = is_taken[total.parts] = is_taken[total.skipped] = True
        for total in totals:
            if Trait.FORMULA in total.traits and total.kind == Kind.CLOSING and not is_taken[total.line - 1]:
                col = int(self.formulas.is_formula[total.line].argmax())
                formula = self.formulas.parse(total.line, col)
                if formula and len(formula.terms) == 1 and zeroed(self.figures.amounts[total.line - 1])[col]:
                    slots.append((total.line, col))
        message = "The formula in {cells} leaves out the row above it, so a sum differs from it. Check its range."
        self.grid.report_cells("total_skips_rows", slots, message)

    def _conclude(self) -> tuple[Reconciliation, list[TotalCheck]]:
        checks = sorted(self._checks.items())
        if wrong := [(slot, check) for slot, check in checks if check.outcome == "disagrees"]:
            (slot, first), more = wrong[0], f" total_checks lists {len(wrong) - 1:,} more." * (len(wrong) > 1)
            message = (
                f"The total in {self.grid.address(*slot)} is {first.stated:.15g}, but the values that it stands for "
                f"come to {first.recomputed:.12g}.{more} Check the sheet, and the table's box and labels."
            )
            self.grid.report("total_disagrees", *slot, message)
        worst = max((_OUTCOMES.index(check.outcome) for _, check in checks), default=_UNKNOWN)
        return _OUTCOMES[worst], [check for _, check in checks]
