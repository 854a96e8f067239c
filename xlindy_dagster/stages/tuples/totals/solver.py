"""The best forest of derivations: one pass down the lines, with a beam of rival readings.

A reading keeps the lines that are in no total yet on a stack. A total replaces its parts there, so intervals nest, no
figure counts twice, and a later total that adds up speaks for the reading in which it does.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from xlindy_dagster.stages.tuples.totals.generators import GENERATORS, leading
from xlindy_dagster.stages.tuples.totals.lines import Cue, Derivation, Kind, Lines, Tops, Trait
from xlindy_dagster.stages.tuples.totals.scorer import PLAIN, line_odds, score
from xlindy_dagster.stages.tuples.totals.sums import equal_runs
from xlindy_dagster.util.arrays import Bools, Ints

_WINDOW = 150  # entries that are searched first
_BEAM = 6
_MAX_LAG = 5.0  # behind the best reading
_MAX_BET = 3.0  # that one derivation may cost, in the hope that a later total bears it out
_TIE = 0.5
_MAX_STOPS = 30_000  # lines of one table that are tried
_MAX_SCANNED = 3000  # lines among which totals with no cue are looked for
_MAX_STATEMENT = 120  # lines among which every one is tried, once there is a total


class _Stack(NamedTuple):
    """Rival readings share what lies under their tops."""

    top: Ints  # a row of lines and a row of kinds, the nearest first
    under: "_Stack | None"
    size: int

    def push(self, lines: Ints, kind: Kind) -> "_Stack":
        new, size = np.array([lines[::-1], np.full(len(lines), int(kind))]), self.size + len(lines)
        if self.top.shape[1] < 2 * _WINDOW:
            return _Stack(np.concatenate([new, self.top], axis=1), self.under, size)
        return _Stack(new, self, size)

    def drop(self, count: int) -> "_Stack":
        stack = self
        while count > stack.top.shape[1] and stack.under:
            stack, count = stack.under, count - stack.top.shape[1]
        return _Stack(stack.top[:, count:], stack.under, stack.size - count)

    def tops(self, count: int) -> Tops:
        stack, pieces = self, [self.top[:, :count]]
        while self.size - stack.size + stack.top.shape[1] < count and stack.under:
            stack = stack.under
            pieces.append(stack.top[:, : count - self.size + stack.size])
        lines, kinds = np.concatenate(pieces, axis=1)
        return Tops(lines, kinds, count >= self.size)


@dataclass(eq=False, slots=True)
class _Reading:
    stack: _Stack
    score: float = 0
    choice: Derivation | None = None
    earlier: "_Reading | None" = None
    fingerprint: int = 0  # of the lines that are no data

    def choices(self) -> dict[int, Derivation]:
        found: dict[int, Derivation] = {}
        reading: _Reading | None = self
        while reading and reading.choice:
            found.setdefault(reading.choice.line, reading.choice)
            reading = reading.earlier
        return dict(sorted(found.items()))


class Forest(NamedTuple):
    chosen: dict[int, Derivation]
    rival: dict[int, Derivation]  # a reading that is nearly as good, or else the same
    unsearched: Ints  # totals by their words, past the bound on the search


def solve(lines: Lines) -> Forest:
    return _Solver(lines).solve()


class _Solver:
    def __init__(self, lines: Lines) -> None:
        self.lines, self.odds = lines, line_odds(lines)
        self.may_close, self.may_lead, self.may_end = self._worth_trying()
        self.may_copy = lines.is_worded | lines.is_balance | lines.has(Cue.SAYS_RESULT, Cue.UNNAMED, Cue.IN_DOUBLE)
        self.budget = 30 * len(lines.entries) + 100_000  # entries that searches beyond the window may read

    def _worth_trying(self) -> tuple[Bools, Bools, Bools]:
        """Lines that may total those before them, lines that may total those after, and the last of such parts."""
        lines, entries = self.lines, self.lines.entries
        closes, leads, ends = (np.zeros(len(self.odds), bool) for _ in range(3))
        is_possible = self.odds > PLAIN - (14 if lines.amounts.shape[1] > 5 else 5)
        if 2 < len(entries) <= _MAX_SCANNED and not lines.needs_proof:
            closes[entries], leads[entries], ends[entries] = equal_runs(lines.addends[entries], lines.precision)
        is_marked = self.odds > PLAIN + 1
        closes |= is_marked | lines.has(Cue.AT_EDGE)
        if len(entries) <= _MAX_STATEMENT and not lines.needs_proof:
            if np.count_nonzero(leads) > 1 or lines.has(Cue.IN_DOUBLE).any():
                leads[entries] = ends[entries] = True
            closes[entries[1:]] |= (np.cumsum(closes[entries][1:]) > 0) & (self.odds[entries[1:]] > PLAIN - 1)
        leads |= is_marked | lines.opens | lines.has(Cue.AT_EDGE)
        leads[lines.parents[lines.parents >= 0]] = True
        leads &= is_possible & ~lines.is_balance
        ends[entries] |= np.append((lines.starts | is_marked)[entries[1:]], True)
        ends[entries] &= np.cumsum(leads[entries]) > leads[entries]
        closes &= is_possible
        closes[list(lines.formulas)] = True
        return closes, leads, ends

    def solve(self) -> Forest:
        entries = self.lines.entries
        stops = np.flatnonzero((self.may_close | self.may_end)[entries])
        if len(stops) > _MAX_STOPS:
            stops = stops[np.sort(np.argsort(-self.odds[entries[stops]], kind="stable")[:_MAX_STOPS])]
        is_unsearched = self.odds[entries] > 2.3
        is_unsearched[stops] = False
        width, done = max(min(_BEAM, 3000 // max(len(stops), 1)), 2), 0
        beam = [_Reading(_Stack(np.empty((2, 0), np.int64), None, 0))]
        for stop in stops.tolist():
            line, following = int(entries[stop]), int(entries[stop + 1]) if stop + 1 < len(entries) else -1
            for reading in beam if stop > done else ():
                reading.stack = reading.stack.push(entries[done:stop][~is_unsearched[done:stop]], Kind.DATA)
            fresh = [new for reading in beam for new in self._advance(reading, line, following)]
            beam = fresh.copy()
            while self.may_end[line] and fresh:
                fresh = _best(fresh, width, 2 * _MAX_LAG)
                fresh = [new for reading in fresh for new in self._close(reading, line, following)]
                beam += fresh
            # A reading that has just fallen behind may catch up at the next line, unless a plain total did that to it.
            newest = max(beam, key=lambda reading: reading.score).choice
            is_settled = not newest or newest.line != line or (self.lines.is_worded[line] and newest.signs is None)
            beam = _best(beam, width, _MAX_LAG if is_settled else np.inf)
            done = stop + 1
        best = beam[0]
        rival = next((r for r in beam if r.fingerprint != best.fingerprint and r.score > best.score - _TIE), best)
        return Forest(best.choices(), rival.choices(), entries[is_unsearched])

    def _advance(self, reading: _Reading, line: int, following: int) -> Iterator[_Reading]:
        stack = reading.stack
        yield _Reading(
            stack.push(np.array([line]), Kind.DATA), reading.score, reading.choice, reading.earlier, reading.fingerprint
        )
        if not self.may_close[line]:
            return
        found: list[Derivation] = []
        tops = stack.tops(self._reach(line, stack))
        for generator in GENERATORS:
            for one in generator(self.lines, line, tops):
                found.append(one)
                if one.digits > 4 and Trait.WHOLE in one.traits and self.lines.is_worded[line] and one.signs is None:
                    yield from self._choose(reading, found, False)  # nothing else could outbid it
                    return
        is_due = following < 0 or (self.budget > 0 and self.odds[line] > -2)
        if stack.size > _WINDOW and is_due and not any(one.digits > 2 and Trait.WHOLE in one.traits for one in found):
            self.budget -= stack.size
            tops = stack.tops(stack.size)
            found += [one for generator in GENERATORS for one in generator(self.lines, line, tops)]
        yield from self._choose(reading, found, False)

    def _reach(self, line: int, stack: _Stack) -> int:
        """As far back as the line's formula reads."""
        written = self.lines.formulas.get(line)
        reach = min(line - int(written.parts[0]), stack.size, self.budget) if written else 0
        self.budget -= max(reach - _WINDOW, 0)
        return max(reach, _WINDOW)

    def _close(self, reading: _Reading, line: int, following: int) -> Iterator[_Reading]:
        """The readings in which an earlier line is the total of those up to this one."""
        parents, head = self.lines.parents, line
        while parents[head] > (parents[following] if following >= 0 else -1):
            head = int(parents[head])
        reach = reading.stack.size if following < 0 else max(_WINDOW, line - head + 2)
        yield from self._choose(reading, leading(self.lines, following, reading.stack.tops(reach), self.may_lead), True)

    def _choose(self, reading: _Reading, found: Iterable[Derivation], is_on_stack: bool) -> Iterator[_Reading]:
        for one in found:
            stack, gain, mark = reading.stack, score(self.odds, one), hash((one.line, 0))
            if is_on_stack and stack.drop(one.span - 1).tops(1).kinds[0] == Kind.OPEN:
                gain, mark = gain - score(self.odds, Derivation(one.line, Kind.OPEN, [Trait.UNKNOWN])), 0
            if Trait.SINGLE in one.traits and not self.may_copy[one.line]:
                continue  # equal amounts in neighbouring rows are everyday
            is_proven = one.digits > 0 or Trait.FORMULA in one.traits or gain > _MAX_LAG
            if (is_proven or not self.lines.needs_proof) and gain > (-_MAX_BET if one.digits > 0.5 else -_TIE - 0.5):
                stack = stack.drop(one.span).push(np.array([one.line]), one.kind)
                yield _Reading(stack, reading.score + gain, one, reading, reading.fingerprint ^ mark)


def _best(readings: list[_Reading], width: int, lag: float) -> list[_Reading]:
    """Of readings that leave out the same lines and would go on alike, only the best."""
    readings.sort(key=lambda reading: -reading.score)
    kept: dict[tuple[int, int, bytes], _Reading] = {}
    for reading in readings:
        if len(kept) < width and reading.score > readings[0].score - lag:
            kept.setdefault((reading.fingerprint, reading.stack.size, reading.stack.top[:, :8].tobytes()), reading)
    return list(kept.values())
