"""The best forest of derivations: one pass down the lines, with a beam of rival readings.

A reading keeps the lines that are in no total yet on a stack. A total replaces its parts there, so intervals nest, no
figure counts twice, and a later total that adds up speaks for the reading in which it does.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from xlindy_dagster.stages.tuples.totals.generators import GENERATORS, leading
from xlindy_dagster.stages.tuples.totals.lines import Derivation, Kind, Lines, Tops
from xlindy_dagster.stages.tuples.totals.scorer import PLAIN, Cue, Trait, score
from xlindy_dagster.util.arrays import Bools, Ints, any_in_column, any_in_row

_WINDOW = 150  # entries that are searched first
_IDLE = Kind.OPEN, Kind.INERT  # they add nothing to a later sum
_BEAM = 6
_BLOCK = 1 << 16  # entries, to keep the temporaries of a long table small
_MAX_LAG = 5.0  # behind the best reading
_MAX_BET = 3.0  # that one derivation may cost, in the hope that a later total bears it out
_TIE = 0.5
_MAX_STOPS = 30_000  # lines of one table that are tried
_MAX_SCANNED = 3000  # lines among which totals with no cue are looked for
_MAX_STATEMENT = 120  # lines among which every one is tried, once there is a total


@dataclass(eq=False, slots=True)
class _Reading:
    """Its latest total, which stands for the entries from `start` up to `stop`. Entries in no total are data."""

    total: Derivation | None = None
    start: int = 0
    stop: int = 0
    under: "_Reading | None" = None  # what lies before `start`
    earlier: "_Reading | None" = None  # the reading without this total
    score: float = 0
    fingerprint: int = 0  # of the lines that are no data

    def choices(self) -> dict[int, Derivation]:
        found, reading = dict[int, Derivation](), self
        while reading.total and reading.earlier:
            found.setdefault(reading.total.line, reading.total)
            reading = reading.earlier
        return dict(sorted(found.items()))


class Forest(NamedTuple):
    chosen: dict[int, Derivation]
    rival: dict[int, Derivation]  # a reading that is nearly as good, or else the same
    unsearched: Ints  # totals by their words, past the bound on the search


def _worth_trying(lines: Lines) -> tuple[Bools, Bools, Bools]:
    """Lines that may total those before them, lines that may total those after, and the last of such parts."""
    entries, odds, addends = lines.entries, lines.odds, lines.amounts.addends
    closes, leads, ends = np.zeros((3, len(odds)), bool)
    is_marked, at_edge = odds > PLAIN + 1, lines.has(Cue.AT_EDGE)
    if len(entries) > _MAX_SCANNED or lines.needs_proof:
        at_edge[at_edge] = any_in_row(
            np.abs(2 * addends[at_edge] - addends.sum(axis=0)) < 0.01 * np.abs(addends[at_edge])
        )
    elif len(entries) > 2:
        closes[entries], leads[entries], ends[entries] = lines.amounts.equal_runs(entries)
    closes |= is_marked | at_edge
    if len(entries) <= _MAX_STATEMENT and not lines.needs_proof:
        is_flat = set(lines.parents.tolist()).isdisjoint(entries.tolist())
        if (np.count_nonzero(leads) > 1 and is_flat) or lines.has(Cue.IN_DOUBLE).any():
            leads[entries] = ends[entries] = True
    # Without negative parts, a total is no smaller than the part beside it.
    cols, is_small = ~any_in_column(addends < 0), np.zeros_like(closes)
    for start in range(0, len(entries) - 1, _BLOCK):
        block = entries[start : start + _BLOCK + 1]
        sizes = addends[block][:, cols]
        are_set = (sizes[1:] > 0) & (sizes[:-1] > 0)
        is_small[block[:-1]] = 2 * (are_set & (sizes[1:] > sizes[:-1])).sum(axis=1) > are_set.sum(axis=1)
    is_possible = odds > PLAIN - (14 if addends.shape[1] > 5 else 5)
    leads |= is_marked | at_edge | (lines.opens & (len(entries) <= _MAX_SCANNED))
    leads &= ~is_small | lines.is_worded
    leads[lines.parents[lines.parents >= 0]] = True
    leads &= is_possible & ~lines.is_balance
    ends[entries[:-1]] |= (lines.starts | is_marked)[entries[1:]]
    ends[entries[-1]] = True
    ends[entries] &= leads[entries].cumsum() > leads[entries]
    closes &= is_possible
    closes[list(lines.formulas)] = True
    return closes, leads, ends


class Solver:
    def __init__(self, lines: Lines) -> None:
        self.lines = lines
        self.may_close, self.may_lead, self.may_end = _worth_trying(lines)
        self.may_copy = lines.is_worded | lines.is_balance | lines.has(Cue.SAYS_RESULT, Cue.UNNAMED, Cue.IN_DOUBLE)
        self.budget = 30 * len(lines.entries) + 100_000  # entries that searches beyond the window may read
        self.entries: list[int] = []

    def solve(self) -> Forest:
        entries, odds = self.lines.entries, self.lines.odds[self.lines.entries]
        is_stop, is_unsearched = (self.may_close | self.may_end)[entries], np.zeros(len(entries), bool)
        if len(entries) <= _MAX_STATEMENT and not self.lines.needs_proof:
            is_stop |= (self.may_close[entries].cumsum() > 0) & (odds > PLAIN - 1)
        if np.count_nonzero(is_stop) > _MAX_STOPS:
            is_stop[np.argsort(np.where(is_stop, -odds, np.inf), kind="stable")[_MAX_STOPS:]] = False
            is_unsearched = ~is_stop & (odds > -Trait.UNKNOWN.weight)
        stops = is_stop[~is_unsearched].nonzero()[0].tolist()
        self.entries = [*entries[~is_unsearched].tolist(), -1] if stops else []
        beam, width = [_Reading()], max(min(_BEAM, 3000 // max(len(stops), 1)), 2)
        for place in stops:
            line = self.entries[place]
            # A line with no cue and no sum of its own may still add up the totals before it.
            tried = beam if self.may_close[line] else [one for one in beam if self._is_statement(one)]
            if not tried and not self.may_end[line]:
                continue
            beam += [new for reading in tried for new in self._choose(reading, place, self._close(reading, place))]
            fresh = beam
            while self.may_end[line] and (fresh := _best(fresh, width, 2 * _MAX_LAG)):
                fresh = [new for reading in fresh for new in self._choose(reading, place, self._lead(reading, place))]
                beam += fresh
            # A reading that has just fallen behind may catch up at the next total, unless a plain one did that to it.
            newest = max(beam, key=lambda reading: reading.score).total
            is_recent = newest and newest.kind == Kind.CLOSING and line - newest.line < (3 if newest.signs else 1)
            is_open = newest and is_recent and (newest.signs or not self.lines.is_worded[newest.line])
            beam = _best(beam, width, np.inf if is_open else _MAX_LAG)
        best = beam[0]
        rival = next((r for r in beam if r.fingerprint != best.fingerprint and r.score > best.score - _TIE), best)
        return Forest(best.choices(), rival.choices(), entries[is_unsearched])

    def _is_statement(self, reading: _Reading) -> bool:
        is_short = len(self.entries) <= _MAX_STATEMENT and not self.lines.needs_proof
        return is_short and reading.total is not None and reading.total.kind == Kind.CLOSING

    def _tops(self, reading: _Reading, stop: int, count: int) -> Tops:
        """About `count` entries of the stack as it is before `stop`."""
        lines, kinds = list[int](), {}
        while stop and len(lines) < count:
            if stop == reading.stop and (total := reading.total) and reading.under:
                lines.append(total.line)
                kinds[total.line], stop, reading = total.kind, reading.start, reading.under
            else:
                start = max(reading.stop, stop - count)
                lines += self.entries[start:stop][::-1]
                stop = start
        self.budget -= max(len(lines) - 2 * _WINDOW, 0)
        idle = {line for line, kind in kinds.items() if kind in _IDLE}
        return Tops(lines, [line for line in lines if line not in idle] if idle else lines, kinds, not stop)

    def _close(self, reading: _Reading, place: int) -> list[Derivation]:
        """The ways in which a line may follow from the stack: from its top, or, failing that, from all of it."""
        lines, line, found = self.lines, self.entries[place], list[Derivation]()
        written = lines.formulas.get(line)
        for count in max(min(line - written.parts[0], self.budget) if written and written.parts else 0, _WINDOW), place:
            tops = self._tops(reading, place, count)
            for one in (one for generator in GENERATORS for one in generator(lines, line, tops)):
                found.append(one)
                if one.digits > 4 and not one.signs and lines.is_worded[line] and Trait.RAGGED not in one.traits:
                    return found  # nothing else could outbid it
            is_due = self.entries[place + 1] < 0 or (self.budget > 0 and lines.odds[line] > -2)
            if tops.is_all or not is_due or any(one.digits > 2 and Trait.WHOLE in one.traits for one in found):
                break
        return found

    def _lead(self, reading: _Reading, place: int) -> Iterator[Derivation]:
        """The ways in which an earlier line may be the total of those up to this one."""
        parents, line, following = self.lines.parents, self.entries[place], self.entries[place + 1]
        head = line
        while parents[head] > (parents[following] if following >= 0 else -1):
            head = int(parents[head])
        tops = self._tops(reading, place + 1, place + 1 if following < 0 else max(_WINDOW, line - head + 2))
        return leading(self.lines, following, tops, self.may_lead)

    def _choose(self, reading: _Reading, place: int, found: Iterable[Derivation]) -> Iterator[_Reading]:
        for one in found:
            odds, first = self.lines.odds[one.line], one.parts[0] if one.kind == Kind.CLOSING else one.line
            gain, mark = score(odds, one.traits, one.digits), hash((one.line, 0))
            start, under = bisect_left(self.entries, first, 0, place), reading
            while under.total and under.under and under.stop > start:
                if under.total.line == one.line:  # it was taken for a total already, of parts unknown
                    gain, mark = gain - score(odds, under.total.traits), 0
                start, under = min(start, under.start), under.under
            if Trait.SINGLE in one.traits and not self.may_copy[one.line]:
                continue  # equal amounts in neighbouring rows are everyday
            is_proven = one.digits > 0 or Trait.FORMULA in one.traits or gain > _MAX_LAG
            if (is_proven or not self.lines.needs_proof) and gain > (-_MAX_BET if one.digits > 0.5 else -_TIE - 0.5):
                yield _Reading(one, start, place + 1, under, reading, reading.score + gain, reading.fingerprint ^ mark)


def _best(readings: list[_Reading], width: int, lag: float) -> list[_Reading]:
    """Of readings that leave out the same lines and would go on alike, only the best."""
    readings = sorted(readings, key=lambda reading: -reading.score)
    kept: dict[tuple[object, ...], _Reading] = {}
    for one in readings:
        if len(kept) < width and one.score > readings[0].score - lag:
            before = one.under and (one.under.start, one.under.stop)
            kept.setdefault((one.fingerprint, one.start, one.stop, one.total and one.total.kind, before), one)
    return list(kept.values())
