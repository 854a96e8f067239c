"""Whether one line of numbers is the sum of others, allowing for rounding, and how surprising that is."""

from dataclasses import dataclass

import numpy as np

from xlindy_dagster.arrays import Bools, Floats, Ints
from xlindy_dagster.tuples.conventions import INEXACT
from xlindy_dagster.tuples.rules import RULES

_COARSE_UNITS = (1000.0, 100.0, 10.0, 5.0)


@dataclass(frozen=True, eq=False)
class Precision:
    """For each column: the step of its last written digit, and the largest step that all of its numbers keep to."""

    units: Floats
    grains: Floats

    def __getitem__(self, index: Ints) -> "Precision":
        return Precision(self.units[index], self.grains[index])

    def slack(self, stated: Floats, count: int | Ints) -> Floats:
        """How far a sum of `count` rounded numbers may lie from its rounded total."""
        steps = np.minimum((count + 1) / 2, 1.2 * np.sqrt(count + 1))
        size = np.abs(stated)
        fine = np.minimum(
            self.units * steps, np.maximum(RULES.max_rounding_share * size, self.units * (self.units < 1))
        )
        coarse = np.minimum(self.grains * steps, RULES.max_rounding_share / 10 * size) * (self.grains > self.units)
        slack: Floats = np.maximum(fine, coarse * (self.units == 1)) + 1e-9 * size + 1e-12
        return slack


def measure_precision(numbers: Floats, decimals: Ints) -> Precision:
    most = np.where(np.isnan(numbers), 0, decimals).max(axis=0, initial=0)
    units = 10.0 ** -np.where(most == INEXACT, 4, most).astype(float)
    grains = units.copy()
    sample = np.nan_to_num(numbers[:200])
    for unit in _COARSE_UNITS[::-1]:
        grains[~np.fmod(sample, unit).any(axis=0)] = unit
    return Precision(units, grains)


@dataclass(frozen=True, eq=False)
class Match:
    members: Ints
    evidence: float  # digits that agree, over all places compared
    share: float  # of the places compared that agree
    is_whole: bool  # the members end where the layout has a boundary


def best_sum(addends: Floats, line: int, members: Ints, ends: Bools | None, precision: Precision) -> Match | None:
    """The leading part of `members` that adds up best to `line`. `addends` has 0 for what is missing.

    `ends` marks the members at which a group may end; the last always may.
    """
    stated = addends[line]
    compared = np.count_nonzero(stated)
    if not len(members) or not compared:
        return None
    parts = addends[members]
    misses = np.abs(parts.cumsum(axis=0) - stated)
    agrees = (misses <= precision.slack(stated, np.arange(1, len(members) + 1)[:, None])) & (stated != 0)
    if not agrees.any():
        return None
    # One number beside blanks equals itself, which shows nothing.
    is_telling = agrees & ((parts != 0).cumsum(axis=0) > 1)
    digits = np.log10(np.maximum(np.abs(stated) / (precision.grains + 2 * misses), 1)) + 0.3
    evidence = (np.minimum(digits, 6) * is_telling).sum(axis=1)
    is_end = np.zeros(len(members), bool) if ends is None else ends.copy()
    is_end[-1] = True
    counts = agrees.sum(axis=1)
    best = int(((counts > 0) * (counts + 0.6 * is_end + evidence / 1000)).argmax())
    return Match(members[: best + 1], float(evidence[best]), counts[best] / compared, bool(is_end[best]))


def probe(lines: Ints) -> Ints:
    """A bounded, evenly spread choice."""
    if len(lines) <= RULES.probe_lines:
        return lines
    return lines[np.linspace(0, len(lines) - 1, RULES.probe_lines).astype(int)]
