"""Which differently headed columns of a stack's shapes are one column under a new name."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import product

from xlindy_dagster.families.column_types import kind_of
from xlindy_dagster.families.shapes import Shape, TableColumn
from xlindy_dagster.text.periods import timeless_words

_NEIGHBOURS = 30  # how many earlier shapes each is held against, which keeps the work linear

_Gap = list[tuple[str, TableColumn]]


def find_renames(shapes: Sequence[Shape], kept_apart: Collection[str] = ()) -> dict[str, str]:
    """For each measure, the one that stands for it and for its other names. Two in one table are never joined."""
    distinct = list({tuple(dict.fromkeys(key.timeless for key in shape.keys)): shape for shape in shapes}.values())
    occurs_in = defaultdict(set)
    for index, shape in enumerate(distinct):
        for measure in shape.measures:
            occurs_in[measure].add(index)
    leader = {measure: measure for measure in occurs_in}
    pairs = [(a, b) for index, b in enumerate(distinct) for a in distinct[max(index - _NEIGHBOURS, 0) : index]]
    for a, b in sorted(pairs, key=lambda pair: len(pair[0].measures ^ pair[1].measures)):
        for old, new in _renamed(a, b):
            first, second = leader[old], leader[new]
            if occurs_in[first].isdisjoint(occurs_in[second]) and old not in kept_apart and new not in kept_apart:
                occurs_in[first] |= occurs_in[second]
                leader.update({measure: first for measure, led_by in leader.items() if led_by == second})
    return leader


def _renamed(a: Shape, b: Shape) -> Iterator[tuple[str, str]]:
    gaps_a, gaps_b = _gaps(a, b), _gaps(b, a)
    gone, come = ([item for gap in gaps.values() for item in gap] for gaps in (gaps_a, gaps_b))
    by_name = {column.name: measure for measure, column in come}
    yield from ((measure, by_name[column.name]) for measure, column in gone if column.name in by_name)
    if len(gone) + len(come) > 2 * len(a.measures & b.measures):
        return  # too little is left standing for a position to mean anything
    for place, before in gaps_a.items():
        after = gaps_b.get(place, [])
        if len(before) == len(after):
            yield from ((old, new) for (old, x), (new, y) in zip(before, after, strict=True) if _fits(x, y))
        else:
            yield from _only_match(before, after, by_words=False)
    yield from _only_match(gone, come, by_words=True)


def _gaps(shape: Shape, other: Shape) -> dict[tuple[str, str], _Gap]:
    """The columns that the other shape lacks, by the shared columns that they lie between."""
    gaps: dict[tuple[str, str], _Gap] = {}
    left = ""
    gap: _Gap = []
    for key, column in zip(shape.keys, shape.columns, strict=True):
        if key.timeless in other.measures:
            if gap:
                gaps[left, key.timeless], gap = gap, []
            left = key.timeless
        elif not key.period:
            gap.append((key.measure, column))
    if gap:
        gaps[left, ""] = gap
    return gaps


def _only_match(before: _Gap, after: _Gap, by_words: bool) -> list[tuple[str, str]]:
    """The pairs in which neither column could be any other."""
    pairs = [
        (old, new) for (old, x), (new, y) in product(before, after) if _fits(x, y) and (not by_words or _extends(x, y))
    ]
    olds, news = [old for old, _ in pairs], [new for _, new in pairs]
    return [(old, new) for old, new in pairs if olds.count(old) == news.count(new) == 1]


def _fits(a: TableColumn, b: TableColumn) -> bool:
    return len({kind_of(a), kind_of(b)} - {None}) <= 1 and a.is_derived == b.is_derived


def _extends(a: TableColumn, b: TableColumn) -> bool:
    """As "Net amount" does "Amount"."""
    first, second = (set(timeless_words(" ".join(column.header_path))) for column in (a, b))
    return bool(first and second) and (first < second or second < first)
