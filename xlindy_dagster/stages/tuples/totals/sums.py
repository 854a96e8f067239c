"""Whether a line of numbers is the sum of others, allowing for rounding, and how surprising that is."""

from math import log10, sqrt

import numpy as np

from xlindy_dagster.stages.tuples.values.conventions import INEXACT
from xlindy_dagster.util.arrays import Bools, Floats, Ints

_MAX_ROUNDING = 0.05  # of a total
_MAX_STEPS = 18  # of the last digit, that rounding may add up to in a search
_COARSE_UNITS = np.array([1000.0, 100.0, 50.0, 10.0, 5.0, 3.0])  # census offices round at random to 3 or 5
_ROUND = (100_000, 10_000, 1000, 500, 100, 50, 10, 5)
_PROBES = 24


def slack(size: float, count: int, unit: float, grain: float) -> float:
    """How far a sum of `count` rounded numbers may lie from its rounded total."""
    steps = (count + 1) / 2 if count < 8 else 1.5 * sqrt(count + 1)
    coarse = min(grain * steps, _MAX_ROUNDING / 10 * size) if grain > unit == 1 else 0
    return max(min(unit * steps, _MAX_ROUNDING * size), coarse) + 1e-9 * size


def measure_grains(numbers: Floats, units: Floats) -> Floats:
    """For each column, the largest step that all of its numbers keep to. `units` are those of its last digit."""
    steps = numbers / _COARSE_UNITS[:, None, None]
    grains: Floats = np.maximum(units, ((steps == np.rint(steps)).all(axis=1) * _COARSE_UNITS[:, None]).max(axis=0))
    return grains


class Amounts:
    """A few places of each line. Those that are not additive, such as rates, count little against a sum."""

    def __init__(self, stated: Floats, decimals: Ints, entries: Ints, is_additive: Bools) -> None:
        sample = spread(entries, 200)
        self._is_blank, self.addends = np.isnan(stated), np.array(stated, order="C")  # or `take` copies it all
        self.addends[self._is_blank] = 0
        numbers, is_set = self.addends[sample], ~self._is_blank[sample]
        # A stray ratio among rounded amounts does not make them precise, so the finest tenth has no say.
        most = np.sort(decimals[sample] * is_set, axis=0)[-1 - is_set.sum(axis=0) // 10, np.arange(stated.shape[1])]
        finest = np.minimum(1e-6 * np.abs(numbers).max(axis=0) + 1e-300, 1e-4)
        self.units = np.where(most == INEXACT, finest, 10.0 ** -most.astype(float))
        self.grains = measure_grains(numbers, self.units)
        self._weights, self._reach = np.where(is_additive, 1, 0.1), _MAX_STEPS * self.grains
        self._places = list(zip(self.units.tolist(), self.grains.tolist(), self._weights.tolist(), strict=True))
        self._votes = 4 + self._weights
        self._latest: tuple[int | list[int], Floats, Floats, Floats] | None = None  # rival readings ask in turn

    def stated(self, lines: int | Ints) -> Floats:
        """NaN where there is no amount."""
        return np.where(self._is_blank[lines], np.nan, self.addends[lines])

    def closest(self, lines: int | list[int], sums: Floats) -> list[int]:
        """The few rows of `sums` that may agree with a line, or each with its own of as many lines."""
        if not self._latest or self._latest[0] != lines:
            stated = self.addends.take(lines, axis=0)
            sizes = np.abs(stated)
            limits = np.minimum(self._reach + 1e-9 * sizes, _MAX_ROUNDING * sizes)
            self._latest = lines, stated, limits, np.sign(sizes) @ self._weights
        _, stated, limits, needed = self._latest
        misses = np.abs(sums - stated)
        is_near = misses < limits
        if not np.count_nonzero(is_near):
            return []
        (rows,) = (is_near.dot(self._votes) > needed).nonzero()
        if len(rows) > 2:
            # Rows of zeros make many runs equal: the shortest and the longest stand for them.
            fits = (is_near * (2 - misses / (limits + misses + 1e-300)))[rows].sum(axis=1)
            rows = np.append(rows[np.argsort(-fits, kind="stable")[:2]], rows[fits == fits.max()][-1])
        return sorted(set(rows.tolist()))

    def digits(self, line: int, parts: Floats, is_strict: bool = False) -> float:
        """About -log10 of the odds that the sum of `parts` is this close to a line by chance."""
        sums, counts = np.add.reduce(parts).tolist(), list[int]()
        hits, is_exact = 0, False
        fails = evidence = best = copied = 0.0
        places = zip(self._places, self.addends[line].tolist(), self._is_blank[line].tolist(), sums, strict=True)
        for place, ((unit, grain, weight), stated, is_blank, total) in enumerate(places):
            if is_blank:
                continue
            size, miss = abs(stated), abs(total - stated)
            is_exact |= miss < unit / 2
            if is_close := size > 0 and miss <= _MAX_ROUNDING * size:
                counts = counts or np.add.reduce(parts != 0).tolist()
            if not (is_close and (not miss or miss <= slack(size, counts[place], unit, grain))):
                fails += (miss > 0) * weight * (1 if total else 0.3)
                continue
            if not total % 5:  # 100 + 200 = 300 proves no more than 1 + 2 = 3
                steps = (r for r in _ROUND if not (total % r or np.count_nonzero(parts[:, place] % r)))
                grain = max(grain, next(steps, 1))
            elif grain < 1 and not total % 1 and not np.count_nonzero(parts[:, place] % 1):
                grain = 1
            digits = min(log10(max(size / (grain + 4 * miss), 1)) + 0.3, 6)
            digits *= 0.1 if place and total == sums[place - 1] else 1
            hits += 1
            # Columns move together, so each after the best tells less. One number beside blanks merely equals itself.
            if counts[place] > 1:
                evidence, best = evidence + max(digits - 0.7, 0), max(best, digits)
            else:
                copied += digits
        if not hits or (is_strict and not (is_exact and hits > fails)):  # price times 1 is nearly price plus 1
            return 0
        return max((evidence + min(best, 0.7) + min(copied / 2, 1)) * sqrt(hits / (hits + fails)) - 0.6 * fails, 0)

    def equal_runs(self, entries: Ints) -> tuple[Bools, Bools, Bools]:
        """A quick look for totals with no cue: entries that are exactly the sum or the difference of a run before
        them, those that are the sum of a run after them, and the last entries of those runs."""
        steps = np.rint(self.addends[entries] / self.units)
        sizes = np.abs(steps).sum(axis=0) / len(entries)
        cols = [col for col in np.argsort(-sizes).tolist() if 0 < sizes[col] < 1e13][:3]
        hits, lines = np.zeros((3, len(entries)), int), np.arange(len(entries))
        for values in steps.T[cols]:
            after = values.cumsum()
            before = after - values
            starts = np.minimum(_places(before, before - values), _places(after + values, after))
            ends = len(lines) - 1 - _places(after[::-1], after + values)
            leads = (ends > lines + 1) & (values != 0)
            hits[0] += (starts < lines - 1) & (values != 0)
            hits[1] += leads
            hits[2, ends[leads]] += 1
        closes, leads, ends = hits >= min(max(len(cols), 1), 1 if len(entries) < 60 else 2)
        return closes, leads, ends


def _places(among: Floats, wanted: Floats) -> Ints:
    """Where each is first found, or else past the end."""
    order = among.argsort(kind="stable")
    found = order.take(among[order].searchsorted(wanted), mode="clip")
    return np.where(among[found] == wanted, found, len(among) + 1)


def zeroed(numbers: Floats) -> Floats:
    return np.where(np.isnan(numbers), 0, numbers)


def spread(lines: Ints, count: int = _PROBES) -> Ints:
    """A bounded, evenly spread choice."""
    return lines if len(lines) <= count else lines.take(np.arange(count) * (len(lines) - 1) // (count - 1))
