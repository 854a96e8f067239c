"""Ways in which a line may be computed. Each generator sees the line and the stack, and none sees another."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from itertools import product
from math import log10

import numpy as np

from xlindy_dagster.stages.tuples.totals.lines import Derivation, Kind, Lines, Tops
from xlindy_dagster.stages.tuples.totals.scorer import Trait
from xlindy_dagster.text.formulas import STATISTICS
from xlindy_dagster.util.arrays import Bools, Floats

Generator = Callable[[Lines, int, Tops], Iterator[Derivation]]
_SUMS = Kind.CLOSING, Kind.LEADING
_MAX_SIGNED = 5  # parts among which every choice of signs is tried


def _minor(lines: Lines, tops: Tops) -> set[int]:
    """The entries that a sum would count twice, or that are no amounts."""
    found = {line for line, kind in tops.kinds.items() if kind == Kind.BALANCE}
    if lines.has_minors:
        data, live = set(tops.lines).difference(tops.kinds), np.array(tops.live, int)
        found |= data.intersection(live[lines.is_minor[live]].tolist())
        found.update(line for line, up in zip(tops.live, lines.parents[live].tolist(), strict=True) if up in data)
    return found


def _views(lines: Lines, tops: Tops, is_marked: bool) -> Iterator[tuple[list[int], set[int]]]:
    """Which entries a sum may take in, each time with those that it would count twice."""
    yield tops.live, set()
    if not is_marked:
        return
    if minor := _minor(lines, tops):
        yield [line for line in tops.live if line not in minor], minor
    totals = [line for line, kind in tops.kinds.items() if kind in _SUMS]
    if len(totals) > 1 and totals != tops.live[: len(totals)]:
        yield totals, set()


def _run(lines: Lines, line: int, tops: Tops, run: list[int], digits: float, minor: set[int]) -> Derivation:
    """These entries as the parts of a line after them."""
    first, span = run[-1], tops.lines.index(run[-1]) + 1
    is_all, is_plain = span == len(tops.lines) and tops.is_all, tops.kinds.keys().isdisjoint(tops.lines[:span])
    before = tops.kinds.get(tops.lines[span]) if span < len(tops.lines) else None
    is_whole = is_all or lines.starts[first] or before or first in tops.kinds
    traits = [Trait.WHOLE if is_whole else Trait.RAGGED]
    traits += Trait.EVERYTHING.when(is_all) + Trait.SINGLE.when(len(run) == 1)
    traits += Trait.SKIPS.when(tops.live[len(run) - 1] != first)
    traits += Trait.NAMED_RESULT.when(lines.is_result[line] and len(run) > 1)
    if digits and len(run) > 1 and tops.kinds.get(first) in _SUMS:
        traits.append(Trait.OF_TOTALS)
    elif digits and before == Kind.CLOSING and is_plain:
        traits.append(Trait.FOLLOWS_SUIT)
    elif len(run) == 2 and not lines.is_marked[line] and is_plain:
        traits.append(Trait.MERE_PAIR)
    digits -= 0 if is_whole else log10(len(run))
    return Derivation(line, Kind.CLOSING, traits, run[::-1], digits, skipped=[one for one in minor if one > first])


def sums(lines: Lines, line: int, tops: Tops) -> Iterator[Derivation]:
    """The sum of the entries before it."""
    amounts = lines.amounts
    for run, minor in _views(lines, tops, lines.is_marked[line]):
        for last in amounts.closest(line, amounts.addends.take(run, axis=0).cumsum(axis=0)):
            if digits := lines.digits(line, run[: last + 1]):
                yield _run(lines, line, tops, run[: last + 1], digits, minor)


def differences(lines: Lines, line: int, tops: Tops) -> Iterator[Derivation]:
    """As a profit is: the first of the entries before it less the others, or, if it is marked, less some of them."""
    amounts, is_marked = lines.amounts, bool(lines.stands_out[line])
    for run, minor in () if lines.needs_proof else _views(lines, tops, is_marked):
        values, patterns = amounts.addends.take(run, axis=0), _sign_patterns(min(len(run), _MAX_SIGNED) * is_marked)
        tried = (2 * values - values.cumsum(axis=0))[1:]
        if len(patterns):
            tried = np.concatenate([patterns @ values[: patterns.shape[1]], tried])
        for index in amounts.closest(line, tried):
            is_cascade = index >= len(patterns)
            signs = [-1] * (index - len(patterns) + 1) + [1] if is_cascade else [int(x) for x in patterns[index] if x]
            count, first = len(signs), run[len(signs) - 1]
            found = _run(lines, line, tops, run[:count], lines.digits(line, run[:count], signs), minor)
            found.signs = signs[::-1]
            found.digits -= 0.4 * min(count - 1, 4) * (not is_cascade or not lines.is_result[line])
            found.traits += [Trait.SIGNED, *Trait.FOLLOWS_SUIT.when(not is_marked and Trait.OF_TOTALS in found.traits)]
            # Any part is its total less the other parts, and is no less data for that. Nor is a + b - b news.
            repeats = count > 2 and (amounts.addends[line] == (values[:count].T * signs).T).mean(axis=1).max() > 0.5
            starts_afresh = (Trait.EVERYTHING in found.traits or lines.opens[first]) and not lines.is_worded[first]
            is_plausible = (is_marked or starts_afresh) and not repeats
            is_child = lines.parents[line] == first or lines.parents[line] in found.parts[:-1]
            if is_plausible and not is_child and found.digits > (0 if lines.is_result[line] else 1.5):
                yield found


@cache
def _sign_patterns(most: int) -> Floats:
    """For the nearest entries, the choices of signs that are neither a plain sum nor the first less the others."""
    rows = [
        [*signs, *[0] * (most - count)]
        for count in range(1, most + 1)
        for signs in product((1, -1), repeat=count)
        if -1 in signs and (signs.index(1) < count - 1 if 1 in signs else count == 1) and (signs[-1] > 0 or count < 3)
    ]
    return np.array(rows, float).reshape(len(rows), most)


def _nearness(lines: Lines, line: int, parts: list[int]) -> Trait:
    """How well a sum fits that does not agree. Rates, and averages, lie among their parts."""
    stated, sums = lines.amounts.addends[line].tolist(), lines.amounts.addends.take(parts, axis=0).sum(axis=0).tolist()
    misses = sorted(abs(total / own - 1) for own, total in zip(stated, sums, strict=True) if own) or [float(any(sums))]
    miss = misses[(len(misses) - 1) // 2]
    return Trait.NEAR if miss < (0.1 if len(parts) > 2 else 0.02) else Trait.ROUGH if miss < 0.6 else Trait.FAR


def claims(lines: Lines, line: int, tops: Tops) -> Iterator[Derivation]:
    """A total by its words or its looks: of the entries that it closes, which do not add up to it, or of none."""
    if not lines.is_marked[line] or lines.odds[line] < -1:
        return
    is_left = lines.is_result[line] and not lines.opens[line] and tops.kinds.get([*tops.lines, -1][0]) == Kind.CLOSING
    traits = [Trait.UNKNOWN, *Trait.NAMED_RESULT.when(is_left)]
    yield Derivation(line, Kind.BALANCE if lines.is_balance[line] else Kind.OPEN, traits)
    if lines.is_balance[line] or lines.opens[line] or lines.needs_proof or not tops.lines:
        return
    pairs = zip(tops.lines, tops.lines[1:], strict=False)
    firsts = {next((one for one, before in pairs if lines.opens[one] or before in tops.kinds), -1)}
    for first in firsts | {-1} if tops.is_all else firsts - {-1}:
        parts = [one for one in tops.live[::-1] if one >= first and tops.kinds.get(one) != Kind.BALANCE]
        fit = _nearness(lines, line, parts) if len(parts) > 1 else None
        if fit and (fit != Trait.FAR or max(tops.kinds, default=-2) < first):
            yield Derivation(line, Kind.CLOSING, [fit, *Trait.EVERYTHING.when(first < 0 and fit == Trait.NEAR)], parts)


def formula(lines: Lines, line: int, tops: Tops) -> Iterator[Derivation]:
    """What its formulas say. Parts that another total has taken, or that are no amounts here, prove nothing."""
    written = lines.formulas.get(line)
    if written and written.kind == Kind.CLOSING:
        counted = [one for one in tops.live if one >= written.parts[0]]
        signs = dict(zip(written.parts, written.signs or [1] * len(written.parts), strict=True))
        own = [one for one in counted if one in signs]
        digits = max(lines.digits(line, own, [signs[one] for one in own]), lines.digits(line, counted))
        skipped = set(counted).difference(own)
        yield replace(written, digits=digits, skipped=list(skipped and skipped & _minor(lines, tops)))
    elif written:
        yield written


def counterparts(lines: Lines, line: int, tops: Tops) -> Iterator[Derivation]:
    """The total of "Men, 2024" and "Women, 2024", wherever they stand."""
    parts = np.count_nonzero(lines.says_total[line]) and lines.counterparts.get(line)
    # Parts that stand just before it are for `sums` to find, so that they leave the stack.
    if parts and parts[-1:] != tops.lines[:1] and (digits := lines.digits(line, parts)):
        follows_suit = tops.kinds.get([*tops.lines, -1][0]) == Kind.INERT
        yield Derivation(
            line, Kind.INERT, [Trait.WHOLE, Trait.SKIPS, *Trait.FOLLOWS_SUIT.when(follows_suit)], parts, digits
        )


def statistic(lines: Lines, line: int, tops: Tops) -> Iterator[Derivation]:
    """The average, say, of the plain lines before it: those of its group, or all."""
    if not (functions := lines.statistics.get(line)):
        return
    before = lines.entries[: lines.entries.searchsorted(line)][-100_000:]
    is_plain = ~lines.is_worded[before] & ~np.isin(before, list(lines.statistics))
    firsts = np.flatnonzero(is_plain & (lines.opens[before] | ~np.append(False, is_plain[:-1])))
    stated, after = lines.amounts.stated(line), lines.entries[lines.entries.searchsorted(line) + 1 :][:1]
    is_last = (lines.is_marked | lines.starts)[after].all()
    for first, function in product({0, *firsts[-1:].tolist()}, functions):
        parts = before[first:][is_plain[first:]]
        columns = [column[~np.isnan(column)] for column in lines.amounts.stated(parts).T]
        found = np.array([STATISTICS[function](column) if len(column) > 1 else np.nan for column in columns])
        holds = np.abs(found - stated) <= np.maximum(0.51 * lines.amounts.units, 0.002 * np.abs(stated))
        if 2 * holds.sum() > np.count_nonzero(~np.isnan(stated)):
            # A pupil called Max may well have the best marks: it takes other statistics beside him, or a clear word.
            is_clear = is_last and (function not in ("min", "max") or len(lines.statistics) > 1 or not is_plain[-1])
            yield Derivation(line, Kind.INERT, [], parts.tolist(), is_clear * (3.5 + holds.sum()), None, function)


def leading(lines: Lines, following: int, tops: Tops, may_lead: Bools) -> Iterator[Derivation]:
    """An entry as the sum of those after it. `following` is the next line, or -1."""
    stack, kinds, amounts = np.array(tops.lines), tops.kinds, lines.amounts
    heads = [one for one in stack[may_lead[stack]].tolist() if kinds.get(one, Kind.OPEN) == Kind.OPEN]
    next_parent = int(lines.parents[following]) if following >= 0 else -1
    # A group does not end at a line whose own parts are still to come, nor halfway through those of one of its parts.
    heads = [one for one in heads if one < tops.lines[0] and (one >= next_parent or next_parent not in heads)]
    rising = np.array(tops.live[::-1], int)
    if not heads or not len(rising) or (heads[0] >= rising[-1] and not (heads := heads[1:])):
        return
    counts = len(rising) - rising.searchsorted(heads, "right")
    sums = amounts.addends.take(tops.live, axis=0).cumsum(axis=0)[counts - 1]
    runs = {heads[i]: tops.live[: counts[i]] for i in amounts.closest(heads, sums)}
    proofs = {line: (run, digits) for line, run in runs.items() if run and (digits := lines.digits(line, run))}
    is_whole = following < 0 or bool(lines.starts[following] or may_lead[following])
    parents = dict(zip(tops.lines, lines.parents[stack].tolist(), strict=True))
    named = set(parents.values())
    for line in [one for one in heads if one in named or lines.is_marked[one]][:2] if is_whole else ():
        # Entries further in than the first of a group are parts of its parts.
        run = [one for one in tops.live if one > line and not lines.is_minor[one]]
        parent = parents[tops.lines[tops.lines.index(line) - 1]]
        if line not in proofs and all(
            parents[one] == parent or (parents[one] > line and parents[one] in parents) for one in run
        ):
            run = [one for one in run if parents[one] == parent]
            proofs[line] = run, lines.digits(line, run) if line not in runs or run != runs[line] else 0
    for line, (run, digits) in proofs.items():
        goes_on, place = next_parent >= line, tops.lines.index(line)
        is_head = not goes_on and all(parents[one] == line for one in run)
        traits = [] if digits else [_nearness(lines, line, run)]
        if not digits and not (len(run) > 1 and (is_head or traits == [Trait.NEAR])):
            continue
        follows_suit = digits and place + 1 < len(stack) and kinds.get(tops.lines[place + 1]) == Kind.LEADING
        traits += Trait.HEADS.when(is_head and traits in ([], [Trait.NEAR])) + Trait.FOLLOWS_SUIT.when(follows_suit)
        if digits and not is_head:
            totals = [one for one in run if one in kinds]
            traits += [Trait.LEADS, Trait.WHOLE if is_whole and not goes_on else Trait.RAGGED]
            traits += Trait.EVERYTHING.when(following < 0) + Trait.SINGLE.when(len(run) == 1 and not follows_suit)
            traits += Trait.OF_TOTALS.when(len(run) > 1 and run[-1] in kinds)
            traits += Trait.MERE_PAIR.when(len(run) == 2 and not (follows_suit or lines.is_marked[line] or totals))
            is_chained = totals == run[:1] and kinds[run[0]] == Kind.LEADING and len(run) > 1
            is_bolder = lines.is_bold[line] > lines.is_bold[run[0]]
            traits += Trait.UPSIDE_DOWN.when((lines.is_result[run[0]] and not is_bolder) or is_chained)
        skipped = {one for one in tops.live if one > line}.difference(run) if digits else ()
        yield Derivation(line, Kind.LEADING, traits, run[::-1], digits, skipped=list(skipped))


GENERATORS: tuple[Generator, ...] = (formula, sums, differences, claims, counterparts, statistic)
