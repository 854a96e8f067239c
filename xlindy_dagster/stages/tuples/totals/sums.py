"""Whether one line of numbers is the sum of others, allowing for rounding, and how surprising that is."""

from dataclasses import dataclass

import numpy as np

from xlindy_dagster.stages.tuples.array_tools import any_in_column
from xlindy_dagster.stages.tuples.rules import RULES
from xlindy_dagster.stages.tuples.values.conventions import INEXACT
from xlindy_dagster.util.arrays import Bools, Floats, Ints

_COARSE_UNITS = np.array([1000.0, 100.0, 50.0, 10.0, 5.0, 3.0])  # census offices round at random to 3 or 5


@dataclass(frozen=True, eq=False)
class Precision:
    """For each column: the step of its last written digit, and the largest step that all of its numbers keep to."""

    units: Floats
    grains: Floats

    def __getitem__(self, index: Ints) -> "Precision":
        return Precision(self.units[index], self.grains[index])

    def slack(self, stated: Floats, count: int | Ints) -> Floats:
        """How far a sum of `count` rounded numbers may lie from its rounded total."""
        steps = np.minimum((count + 1) / 2, 1.5 * np.sqrt(count + 1))
        size = np.abs(stated)
        fine = np.minimum(
            self.units * steps, np.maximum(RULES.max_rounding_share * size, self.units * (self.units < 1))
        )
        coarse = np.minimum(self.grains * steps, RULES.max_rounding_share / 10 * size) * (self.grains > self.units)
        slack: Floats = np.maximum(fine, coarse * (self.units == 1)) + 1e-9 * size + 1e-12
        return slack


def zeroed(numbers: Floats) -> Floats:
    return np.where(np.isnan(numbers), 0, numbers)


def measure_precision(numbers: Floats, decimals: Ints) -> Precision:
    most = np.where(np.isnan(numbers), 0, decimals).max(axis=0, initial=0)
    units = 10.0 ** -np.where(most == INEXACT, 4, most).astype(float)
    sample = zeroed(numbers[:40])
    keeps_to = ~np.fmod(sample, _COARSE_UNITS[:, None, None]).any(axis=1)
    grains = np.maximum(units, (keeps_to * _COARSE_UNITS[:, None]).max(axis=0))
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
    # Few runs of members come anywhere near, and only those are worth an exact look.
    sizes = np.abs(stated)
    (near,) = (misses < RULES.max_rounding_share * sizes + precision.units * (sizes > 0)).any(axis=1).nonzero()
    if not len(near):
        return None
    misses = misses[near]
    agrees = (misses <= precision.slack(stated, near[:, None] + 1)) & (sizes > 0)
    counts = agrees.sum(axis=1)
    if not counts.any():
        return None
    # One number beside blanks equals itself, which shows nothing.
    is_telling = agrees & ((parts[: near[-1] + 1] != 0).cumsum(axis=0)[near] > 1)
    digits = np.log10(np.maximum(sizes / (precision.grains + 2 * misses), 1)) + 0.3
    evidence = (np.minimum(digits, 6) * is_telling).sum(axis=1)
    is_end = (near == len(members) - 1) if ends is None else (near == len(members) - 1) | ends[near]
    best = int(((counts > 0) * (counts + 0.6 * is_end + evidence / 1000)).argmax())
    return Match(members[: near[best] + 1], float(evidence[best]), counts[best] / compared, bool(is_end[best]))


def equals_a_run(addends: Floats, precision: Precision) -> Bools:
    """Lines that, in two columns or more, are exactly the sum of some run of lines next to them."""
    steps = np.rint(addends / precision.grains)
    sizes = np.abs(steps).mean(axis=0)
    hits = np.zeros((2, len(addends)), int)
    lines = np.arange(len(addends))
    for col in np.argsort(-sizes)[:3].tolist():
        values = steps[:, col]
        if 30 < sizes[col] < 1e12 and (values >= 0).all():
            sums = np.append(0, values.cumsum())
            starts = sums.searchsorted(sums[:-1] - values, "right") - 1
            hits[0] += (sums[starts] == sums[:-1] - values) & (starts < lines - 1) & (starts >= 0)
            stops = np.minimum(sums.searchsorted(sums[1:] + values), len(values))
            hits[1] += (sums[stops] == sums[1:] + values) & (stops > lines + 2)
    return any_in_column(hits >= 2)


def is_largest(addends: Floats, line: int) -> bool:
    """Whether a line is the largest in most places, as a total of all the others would be."""
    sizes = np.abs(addends)
    return bool(
        2 * np.count_nonzero((sizes[line] == sizes.max(axis=0)) & (sizes[line] > 0)) > np.count_nonzero(sizes[line])
    )


def probe(lines: Ints) -> Ints:
    """A bounded, evenly spread choice."""
    if len(lines) <= RULES.probe_lines:
        return lines
    return lines.take(np.arange(RULES.probe_lines) * (len(lines) - 1) // (RULES.probe_lines - 1))
