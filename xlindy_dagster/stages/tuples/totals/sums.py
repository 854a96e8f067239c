"""Whether a line of numbers is the sum of others, allowing for rounding, and how surprising that is."""

from dataclasses import dataclass

import numpy as np

from xlindy_dagster.stages.tuples.values.conventions import INEXACT
from xlindy_dagster.util.arrays import Bools, Floats, Ints

MAX_ROUNDING = 0.05  # of a total
_COARSE_UNITS = np.array([1000.0, 100.0, 50.0, 10.0, 5.0, 3.0])  # census offices round at random to 3 or 5
_ROUND = np.array([1.0, 5, 10, 50, 100, 500, 1e3, 1e4, 1e5])
_PROBES = 24


@dataclass(frozen=True, eq=False)
class Precision:
    """For each column: the step of its last written digit, and the largest step that all of its numbers keep to."""

    units: Floats
    grains: Floats

    def slack(self, stated: Floats, count: int | Ints) -> Floats:
        """How far a sum of `count` rounded numbers may lie from its rounded total."""
        steps = np.minimum((count + 1) / 2, 1.5 * np.sqrt(count + 1))
        size = np.abs(stated)
        fine = np.minimum(self.units * steps, MAX_ROUNDING * size)
        coarse = np.minimum(self.grains * steps, MAX_ROUNDING / 10 * size) * (self.units == 1)
        slack: Floats = np.maximum(fine, coarse) + 1e-9 * size
        return slack


def measure_precision(numbers: Floats, decimals: Ints) -> Precision:
    """A stray ratio among rounded amounts does not make them precise, so the finest tenth has no say."""
    sample = spread(np.arange(len(numbers)), 200)
    numbers, is_set = zeroed(numbers[sample]), ~np.isnan(numbers[sample])
    ranked = np.sort(np.where(is_set, decimals[sample], 0), axis=0)
    most = ranked[-1 - is_set.sum(axis=0) // 10, np.arange(numbers.shape[1])]
    finest = np.clip(1e-6 * np.abs(numbers).max(axis=0), 1e-300, 1e-4)
    units = np.where(most == INEXACT, finest, 10.0 ** -most.astype(float))
    keeps_to = ~np.fmod(numbers, _COARSE_UNITS[:, None, None]).any(axis=1)
    return Precision(units, np.maximum(units, (keeps_to * _COARSE_UNITS[:, None]).max(axis=0)))


def agreeing_digits(
    stated: Floats, sums: Floats, parts: Floats, counts: Ints, precision: Precision
) -> tuple[Floats, Bools]:
    """For each row of `sums`, made of so many of the first `parts`: about -log10 of the odds that it is this close to
    `stated` by chance, and the columns in which it agrees."""
    parts = parts[: counts.max()]
    terms = (parts != 0).cumsum(axis=0)[counts - 1]
    sizes, misses = np.abs(stated), np.abs(sums - stated)
    agrees = (misses <= precision.slack(stated, terms)) & (sizes > 0)
    # 100 + 200 = 300 proves no more than 1 + 2 = 3.
    is_round = ~np.logical_or.accumulate(np.fmod(parts, _ROUND[:, None, None]) != 0, axis=1)[:, counts - 1]
    grains = np.maximum(precision.grains, (is_round * _ROUND[:, None, None]).max(axis=0))
    digits = np.minimum(np.log10(np.maximum(sizes / (grains + 4 * misses), 1)) + 0.3, 6)
    digits = np.where(agrees, digits, 0)
    digits[:, 1:] *= np.where(sums[:, 1:] == sums[:, :-1], 0.1, 1)
    # Columns move together, so each after the best tells less. One number beside blanks merely equals itself.
    summed = digits * (terms > 1)
    evidence = np.maximum(summed - 0.7, 0).sum(axis=1) + np.minimum(summed.max(axis=1), 0.7)
    return evidence + np.minimum((digits - summed).sum(axis=1) / 2, 1), agrees


def equal_runs(addends: Floats, precision: Precision) -> tuple[Bools, Bools, Bools]:
    """A quick look for totals with no cue: lines that are exactly the sum or the difference of a run before them,
    lines that are the sum of a run after them, and the last lines of those runs."""
    steps = np.rint(addends / precision.units)
    sizes = np.abs(steps).mean(axis=0)
    cols = [col for col in np.argsort(-sizes).tolist() if 0 < sizes[col] < 1e13][:3]
    hits, lines = np.zeros((3, len(addends)), int), np.arange(len(addends))
    for values in steps.T[cols]:
        sums = np.append(0, values.cumsum())
        starts = np.minimum(_places(sums, sums[:-1] - values), _places(sums[1:] + values, sums[:-1] + values))
        stops = len(sums) - 1 - _places(sums[::-1], sums[1:] + values)
        leads = (stops > lines + 2) & (values != 0)
        hits[0] += (starts < lines - 1) & (values != 0)
        hits[1] += leads
        hits[2, stops[leads] - 1] += 1
    closes, leads, ends = hits >= min(max(len(cols), 1), 1 if len(addends) < 60 else 2)
    return closes, leads, ends


def _places(among: Floats, wanted: Floats) -> Ints:
    """Where each is first found, or else past the end."""
    order = np.argsort(among, kind="stable")
    found = order[np.minimum(among[order].searchsorted(wanted), len(among) - 1)]
    return np.where(among[found] == wanted, found, len(among) + 1)


def zeroed(numbers: Floats) -> Floats:
    return np.where(np.isnan(numbers), 0, numbers)


def spread(lines: Ints, count: int = _PROBES) -> Ints:
    """A bounded, evenly spread choice."""
    return lines if len(lines) <= count else lines.take(np.arange(count) * (len(lines) - 1) // (count - 1))
