"""Ways in which a line may be computed. Each generator sees the line and the stack, and none sees another."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from itertools import islice, product
from math import log10

import numpy as np

from xlindy_dagster.stages.tuples.totals.formulas import STATISTICS
from xlindy_dagster.stages.tuples.totals.lines import Derivation, Kind, Lines, Tops, Trait
from xlindy_dagster.stages.tuples.totals.sums import MAX_ROUNDING, agreeing_digits
from xlindy_dagster.util.arrays import Bools, Floats, Ints

Generator = Callable[[Lines, int, Tops], Iterator[Derivation]]
_DATA, _CLOSING, _LEADING, _BALANCE, _OPEN, _INERT = map(int, Kind)  # NumPy compares plain integers much faster
_MAX_SIGNED = 5  # parts among which every choice of signs is tried
_RIVALS = 2  # matches of one search


def _among(wanted: Ints, falling: Ints) -> Bools:
    """`np.isin` for lines in the order of the stack, at a tenth of its cost."""
    rising = falling[::-1]
    return rising.searchsorted(wanted, "right") > rising.searchsorted(wanted)


def _matches(lines: Lines, stated: Floats, sums: Floats, parts: Floats, counts: Ints) -> list[tuple[int, float]]:
    """The rows of `sums` that agree best with `stated`, which has one row or as many, and their digits."""
    near = np.flatnonzero((np.abs(sums - stated) < MAX_ROUNDING * np.abs(stated)).any(axis=1))
    if not len(near):
        return []
    stated = stated[near] if stated.ndim > 1 else stated
    digits, agrees = agreeing_digits(stated, sums[near], parts, counts[near], lines.precision)
    # Columns that ought to add up and do not count against it.
    misses = np.abs(stated - sums[near])
    fails = (((misses > 0) & ~agrees) * np.where(sums[near] == 0, 0.3, 1)) @ np.where(lines.is_additive, 1, 0.1)
    hits = agrees.sum(axis=1)
    digits = digits * np.sqrt(hits / np.maximum(hits + fails, 1)) - 0.6 * fails
    if lines.needs_proof:  # price times 1 is nearly price plus 1
        digits *= (hits > fails) & (misses < lines.precision.units / 2).any(axis=1)
    # Rows of zeros make many runs equal: the shortest and the longest stand for them.
    best = np.flatnonzero(digits == digits.max()).tolist()
    picks = {best[0], best[-1], *np.argsort(-digits)[:_RIVALS].tolist()}
    return [(int(near[pick]), float(digits[pick])) for pick in sorted(picks) if digits[pick] > 0]


def _digits(lines: Lines, line: int, parts: Floats) -> float:
    found = _matches(lines, lines.amounts[line], parts.sum(axis=0)[None], parts, np.array([len(parts)]))
    return found[0][1] if found else 0


def _views(lines: Lines, tops: Tops) -> Iterator[tuple[Ints, Bools]]:
    """Which entries a sum may take in, as their places, each with those that it would count twice."""
    is_live, is_data = tops.kinds < _OPEN, tops.kinds == _DATA
    parents = lines.parents[tops.lines]
    is_minor = (lines.is_minor[tops.lines] & is_data) | (tops.kinds == _BALANCE)
    if parents.max(initial=-1) >= 0:
        is_minor |= _among(parents, tops.lines[is_data])
    yield is_live.nonzero()[0], is_minor & False
    if is_minor.any():
        yield (is_live & ~is_minor).nonzero()[0], is_minor
    is_total = (tops.kinds == _CLOSING) | (tops.kinds == _LEADING)
    if np.count_nonzero(is_total) > 1 and is_data[: is_total.nonzero()[0][-1]].any():
        yield is_total.nonzero()[0], is_minor & False


def _run(lines: Lines, line: int, tops: Tops, places: Ints, digits: float, is_minor: Bools) -> Derivation:
    """The entries at these places as the parts of a line after them."""
    span, kinds = int(places[-1]) + 1, tops.kinds
    is_all = span == len(kinds) and tops.is_all
    is_whole = is_all or lines.starts[tops.lines[span - 1]] or kinds[span - 1 : span + 1].any()
    traits = [Trait.WHOLE if is_whole else Trait.RAGGED]
    traits += Trait.EVERYTHING.when(is_all) + Trait.SINGLE.when(len(places) == 1)
    traits += Trait.SKIPS.when(len(places) < np.count_nonzero(kinds[:span] < _OPEN))
    if digits and len(places) > 1 and kinds[span - 1] in (_CLOSING, _LEADING):
        traits.append(Trait.OF_TOTALS)
    elif digits and span < len(kinds) and kinds[span] == _CLOSING and not kinds[:span].any():
        traits.append(Trait.FOLLOWS_SUIT)
    elif len(places) == 2 and not lines.is_marked[line] and not kinds[:span].any():
        traits.append(Trait.MERE_PAIR)
    searched = 0 if is_whole else log10(len(places))
    traits += Trait.NAMED_RESULT.when(lines.is_result[line] and len(places) > 1)
    skipped = tops.lines[:span][is_minor[:span]]
    return Derivation(line, Kind.CLOSING, traits, tops.lines[places[::-1]], span, digits - searched, skipped=skipped)


def sums(lines: Lines, line: int, tops: Tops) -> Iterator[Derivation]:
    """The sum of the entries before it."""
    for places, is_minor in islice(_views(lines, tops), None if lines.is_marked[line] else 1):
        parts = lines.addends[tops.lines[places]]
        for last, digits in _matches(
            lines, lines.amounts[line], parts.cumsum(axis=0), parts, 1 + np.arange(len(parts))
        ):
            yield _run(lines, line, tops, places[: last + 1], digits, is_minor)


def differences(lines: Lines, line: int, tops: Tops) -> Iterator[Derivation]:
    """As a profit is: the first of the entries before it less the others, or, if it is marked, less some of them."""
    is_marked = bool(lines.stands_out[line])
    for places, is_minor in islice(_views(lines, tops), 0 if lines.needs_proof else None if is_marked else 1):
        parts = lines.addends[tops.lines[places]]
        patterns = _sign_patterns(min(len(places), _MAX_SIGNED) * is_marked)
        tried = np.concatenate([patterns @ parts[: patterns.shape[1]], (2 * parts - parts.cumsum(axis=0))[1:]])
        counts = np.append(np.abs(patterns).sum(axis=1), np.arange(2, len(parts) + 1))
        for index, digits in _matches(lines, lines.amounts[line], tried, parts, counts):
            count, is_cascade = int(counts[index]), index >= len(patterns)
            found = _run(lines, line, tops, places[:count], digits, is_minor)
            found.signs = np.append(1, np.full(count - 1, -1)) if is_cascade else patterns[index, count - 1 :: -1]
            found.digits -= 0.4 * min(count - 1, 4) * (not is_cascade or not lines.is_result[line])
            found.traits.append(Trait.SIGNED)
            found.traits += Trait.FOLLOWS_SUIT.when(not is_marked and Trait.OF_TOTALS in found.traits)
            # Any part is its total less the other parts, and is no less data for that. Nor is a + b - b news.
            first, repeats = found.parts[0], (parts[:count] == lines.addends[line]).mean(axis=1).max() > 0.5
            starts_afresh = (Trait.EVERYTHING in found.traits or lines.opens[first]) and not lines.is_worded[first]
            is_plausible = (is_marked or starts_afresh) and not (repeats and count > 2)
            is_child = lines.parents[line] == first or lines.parents[line] in found.parts[:-1]
            if is_plausible and not is_child and found.digits > (0 if lines.is_result[line] else 1.5):
                yield found


@cache
def _sign_patterns(most: int) -> Ints:
    """For the nearest entries, the choices of signs that are neither a plain sum nor the first less the others."""
    rows = [
        [*signs, *[0] * (most - count)]
        for count in range(1, most + 1)
        for signs in product((1, -1), repeat=count)
        if -1 in signs and (signs.index(1) < count - 1 if 1 in signs else count == 1) and (signs[-1] > 0 or count < 3)
    ]
    return np.array(rows, np.int64).reshape(len(rows), most)


def _nearness(lines: Lines, line: int, parts: Ints) -> Trait:
    """How well a sum fits that does not agree. Rates, and averages, lie among their parts."""
    stated, values = lines.addends[line], lines.addends[parts]
    misses, sizes = np.abs(values.sum(axis=0) - stated)[stated != 0], np.abs(stated[stated != 0])
    if 2 * np.count_nonzero(misses < (0.1 if len(parts) > 2 else 0.02) * sizes) >= len(sizes):
        return Trait.NEAR
    return Trait.ROUGH if 2 * np.count_nonzero(misses < 0.6 * sizes) >= len(sizes) else Trait.FAR


def claims(lines: Lines, line: int, tops: Tops) -> Iterator[Derivation]:
    """A total by its words or its looks: of the entries that it closes, which do not add up to it, or of none."""
    if lines.is_balance[line]:
        yield Derivation(line, Kind.BALANCE, [Trait.UNKNOWN])
        return
    if not lines.is_marked[line]:
        return
    yield Derivation(line, Kind.OPEN, [Trait.UNKNOWN])
    (live,) = (tops.kinds < _BALANCE).nonzero()
    if len(live) < 2 or lines.opens[line] or lines.needs_proof:
        return
    ends = np.append(lines.opens[tops.lines[:-1]] | (tops.kinds[1:] != _DATA), tops.is_all)
    for stop in {int(ends.argmax()) + 1, len(tops.lines)} if ends.any() else ():
        if len(places := live[live < stop]) > 1 and ends[stop - 1]:
            found = _run(lines, line, tops, places, 0, tops.kinds < 0)
            found.traits = [_nearness(lines, line, found.parts)]
            if found.traits != [Trait.FAR] or not tops.kinds[:stop].any():
                yield found


def formula(lines: Lines, line: int, tops: Tops) -> Iterator[Derivation]:
    """What its formulas say. Parts that another total has taken, or that are no amounts here, prove nothing."""
    if not (written := lines.formulas.get(line)):
        return
    if written.kind != Kind.CLOSING:
        yield written
        return
    within = tops.lines >= written.parts[0]
    counted = tops.lines[within & (tops.kinds < _OPEN)]
    is_counted = _among(written.parts, counted)
    values = lines.addends[written.parts] * (1 if written.signs is None else written.signs[:, None])
    digits = max(_digits(lines, line, values[is_counted]), _digits(lines, line, lines.addends[counted]))
    skipped = counted[~_among(counted, written.parts[::-1])]
    is_minor = lines.is_minor[skipped] | _among(lines.parents[skipped], tops.lines[tops.kinds == _DATA])
    yield replace(written, span=int(within.sum()), digits=digits, skipped=skipped[is_minor])


def counterparts(lines: Lines, line: int, tops: Tops) -> Iterator[Derivation]:
    """The total of "Men, 2024" and "Women, 2024", wherever they stand."""
    parts = lines.counterparts.get(line)
    if parts is not None and (digits := _digits(lines, line, lines.addends[parts])):
        yield Derivation(line, Kind.INERT, [Trait.WHOLE, Trait.SKIPS], parts, digits=digits)


def statistic(lines: Lines, line: int, tops: Tops) -> Iterator[Derivation]:
    """The average, say, of the plain lines before it: those of its group, or all."""
    if not (functions := lines.statistics.get(line)):
        return
    before = lines.entries[: lines.entries.searchsorted(line)][-100_000:]
    is_plain = ~lines.is_worded[before] & ~np.isin(before, list(lines.statistics))
    firsts = np.flatnonzero(is_plain & (lines.opens[before] | ~np.append(False, is_plain[:-1])))
    stated, after = lines.amounts[line], lines.entries[lines.entries.searchsorted(line) + 1 :][:1]
    is_last = (lines.is_marked | lines.starts)[after].all()
    for first, function in product({0, *firsts[-1:].tolist()}, functions):
        parts = before[first:][is_plain[first:]]
        columns = [column[~np.isnan(column)] for column in lines.amounts[parts].T]
        found = np.array([STATISTICS[function](column) if len(column) > 1 else np.nan for column in columns])
        holds = np.abs(found - stated) <= np.maximum(0.51 * lines.precision.units, 0.002 * np.abs(stated))
        if 2 * holds.sum() > np.count_nonzero(~np.isnan(stated)):
            # A pupil called Max may well have the best marks: it takes other statistics beside him, or a clear word.
            is_clear = is_last and (function not in ("min", "max") or len(lines.statistics) > 1 or not is_plain[-1])
            yield Derivation(line, Kind.INERT, [], parts, 0, is_clear * (3.5 + holds.sum()), None, function)


def leading(lines: Lines, following: int, tops: Tops, may_lead: Bools) -> Iterator[Derivation]:
    """An entry as the sum of those after it. `following` is the next line, or -1."""
    can_lead = may_lead[tops.lines] & ((tops.kinds == _DATA) | (tops.kinds == _OPEN))
    # A group does not end at a line whose own parts are still to come.
    if not can_lead[1:].any() or (following >= 0 and lines.parents[following] == tops.lines[0] and can_lead[0]):
        return
    is_live, parents = tops.kinds < _OPEN, lines.parents[tops.lines]
    values = lines.addends[tops.lines[:-1]] * is_live[:-1, None]
    stated = np.where(can_lead[1:, None], lines.amounts[tops.lines[1:]], np.nan)
    proofs = {
        index + 1: (is_live[: index + 1], digits)
        for index, digits in _matches(lines, stated, values.cumsum(axis=0), values, 1 + np.arange(len(values)))
    }
    is_whole = following < 0 or bool(lines.starts[following] or may_lead[following])
    # Entries further in than the first of a group are parts of its parts.
    is_named = (
        _among(tops.lines, np.sort(parents)[::-1]) | lines.is_marked[tops.lines] if is_whole else can_lead & False
    )
    for place in (np.flatnonzero((can_lead & is_named)[1:])[:_RIVALS] + 1).tolist():
        is_part = is_live[:place] & (parents[:place] == parents[place - 1]) & ~lines.is_minor[tops.lines[:place]]
        is_inner = _among(parents[:place], tops.lines[:place]) | lines.is_minor[tops.lines[:place]]
        if place not in proofs and (is_part | is_inner | ~is_live[:place]).all():
            proofs[place] = is_part, _digits(lines, int(tops.lines[place]), values[:place][is_part])
    for place, (is_part, digits) in proofs.items():
        line, parts, kinds = int(tops.lines[place]), tops.lines[:place][is_part][::-1], tops.kinds[:place][is_part]
        if following >= 0 and lines.parents[following] in parts[can_lead[:place][is_part][::-1]]:
            continue  # nor halfway through the parts of one of its parts
        goes_on = following >= 0 and (lines.parents[following] == line or lines.parents[following] > line)
        heads = bool(len(parts) and (lines.parents[parts] == line).all() and not goes_on)
        traits = [] if digits else [_nearness(lines, line, parts)]
        if not digits and not (len(parts) > 1 and (heads or traits == [Trait.NEAR])):
            continue
        traits += Trait.HEADS.when(heads and traits in ([], [Trait.NEAR]))
        follows_suit = digits and place + 1 < len(parents) and tops.kinds[place + 1] == _LEADING
        if digits and not heads:
            traits += [Trait.LEADS, Trait.WHOLE if is_whole and not goes_on else Trait.RAGGED]
            traits += Trait.EVERYTHING.when(following < 0) + Trait.SINGLE.when(len(parts) == 1 and not follows_suit)
            traits += Trait.OF_TOTALS.when(len(parts) > 1 and kinds[-1] != _DATA)
            traits += Trait.MERE_PAIR.when(
                len(parts) == 2 and not (follows_suit or lines.is_marked[line] or kinds.any())
            )
            is_chained = kinds[0] == _LEADING and not kinds[1:].any() and len(parts) > 1
            traits += Trait.UPSIDE_DOWN.when(lines.is_result[parts[-1]] or is_chained)
        traits += Trait.FOLLOWS_SUIT.when(follows_suit)
        skipped = tops.lines[:place][is_live[:place] & ~is_part] if digits else parts[:0]
        yield Derivation(line, Kind.LEADING, traits, parts, place + 1, digits, skipped=skipped)


GENERATORS: tuple[Generator, ...] = (formula, sums, differences, claims, counterparts, statistic)
