"""Which differently headed columns are one column: pairs are proposed, given one score each, and assigned at once."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property
from statistics import median

from xlindy_dagster.families.column_types import kind_of
from xlindy_dagster.families.likeness import overlap
from xlindy_dagster.families.members import Member, Sampler
from xlindy_dagster.families.shapes import TableColumn, is_called, split_header
from xlindy_dagster.families.vocabulary import are_other_things, meanings, plain_words


@dataclass(frozen=True)
class ColumnRules:
    threshold: float = 0.6
    near_tie: float = 0.04
    # Wording. Only the first three reach the threshold by themselves.
    same_words: float = 0.95  # but for units and word order, or named alike by a user
    other_level: float = 0.85
    same_meaning: float = 0.7  # synonyms, abbreviations, a slip of the pen, or the same long innermost header
    extended: float = 0.42  # "Net amount" for "Amount"
    some_words: float = 0.3
    # Values, in rows with the same label where there are such.
    like_figures: float = 0.2  # and taken off for figures of another size
    like_ratio: float = 1.5
    unlike_ratio: float = 4.0
    same_labels: float = 0.65
    same_place: float = 0.03
    other_unit: float = 0.1
    proposals: int = 30  # for each word of a header, which keeps the work linear


RULES = ColumnRules()


@dataclass(frozen=True)
class ColumnWishes:
    """A user's, as headers or names of columns."""

    apart: Collection[str] = ()
    joined: Collection[Sequence[str]] = ()


@dataclass(eq=False)
class Side:
    """A measure, where it was last seen."""

    measure: str
    member: Member
    index: int

    @property
    def column(self) -> TableColumn:
        return self.member.shape.columns[self.index]

    @cached_property
    def levels(self) -> list[frozenset[str]]:
        shape = self.member.shape
        pieces = [shape.headers[self.index][0]] if shape.keys[self.index].period else self.column.header_path
        return [meanings(words) for piece in pieces if (words := plain_words(split_header((piece,))[0]))]

    @cached_property
    def words(self) -> frozenset[str]:
        return plain_words(self.member.shape.headers[self.index][0])

    def is_called(self, text: str) -> bool:
        return is_called(self.column.name, self.column.header_path, text)


@dataclass
class Matching:
    leader: dict[str, str] = field(default_factory=dict)  # for each measure, the first name that it had
    is_sure: dict[str, bool] = field(default_factory=dict)  # for each that joined another


def match_columns(members: Sequence[Member], wishes: ColumnWishes, sample: Sampler) -> Matching:
    """`members` are in order of time. Two measures that ever stand in one table are never joined."""
    tables: list[dict[str, Side]] = []
    occurs_in: defaultdict[str, set[int]] = defaultdict(set)
    for member, following in zip(members, [*members[1:], None], strict=True):
        is_first = not tables or tables[-1].keys() != member.shape.measures
        if is_first or (following and following.shape.measures != member.shape.measures):
            tables.append({key.timeless: Side(key.timeless, member, i) for i, key in enumerate(member.shape.keys)})
            for measure in tables[-1]:
                occurs_in[measure].add(len(tables))
    found = Matching()
    latest: dict[str, Side] = {}  # by leader
    for sides in tables:
        new = [side for measure, side in sides.items() if measure not in found.leader]
        gone = {leader: side for leader, side in latest.items() if side.measure not in sides} if new else {}
        scores = {
            (leader, side): _score(gone[leader], side, wishes, sample)
            for leader, side in _proposals(gone, new, wishes)
            if occurs_in[leader].isdisjoint(occurs_in[side.measure])
        }
        for leader, side in _assign(scores):
            found.leader[side.measure] = leader
            found.is_sure[side.measure] = scores[leader, side] >= RULES.other_level or side.column.is_row_label
            occurs_in[leader] |= occurs_in[side.measure]
        for measure, side in sides.items():
            latest[found.leader.setdefault(measure, measure)] = side
    return found


def _proposals(gone: dict[str, Side], new: Sequence[Side], wishes: ColumnWishes) -> Iterator[tuple[str, Side]]:
    def signs(side: Side) -> list[object]:
        wished = [tuple(names) for names in wishes.joined if any(map(side.is_called, names))]
        return [*(word[:2] for word in meanings(side.words)), *side.levels, side.column.name, side.index, *wished]

    by_sign = defaultdict(list)
    for leader, side in gone.items():
        for sign in *signs(side), kind_of(side.column):
            by_sign[sign].append(leader)
    for side in new if gone else ():
        leaders = (
            leader for sign in (*signs(side), kind_of(side.column)) for leader in by_sign[sign][-RULES.proposals :]
        )
        yield from ((leader, side) for leader in dict.fromkeys(leaders))


def _assign(scores: dict[tuple[str, Side], float]) -> Iterator[tuple[str, Side]]:
    """The best pairs first. A column with two candidates that score alike joins neither."""
    good = sorted((pair for pair in scores if scores[pair] >= RULES.threshold), key=lambda pair: -scores[pair])
    rivals = defaultdict(list)
    for pair in good:
        for column in pair:
            rivals[column].append(pair)
    settled: set[object] = set()
    for pair in good:
        if settled.isdisjoint(pair):
            others = (
                other for column in pair for other in rivals[column] if other != pair and settled.isdisjoint(other)
            )
            ties = [other for other in others if scores[pair] - scores[other] <= RULES.near_tie]
            settled.update(pair, *ties)
            if not ties:
                yield pair


def _score(old: Side, new: Side, wishes: ColumnWishes, sample: Sampler) -> float:
    if any(any(map(old.is_called, names)) and any(map(new.is_called, names)) for names in wishes.joined):
        return 2.0
    a, b = old.column, new.column
    if any(side.is_called(name) for side in (old, new) for name in wishes.apart):
        return 0.0
    if old.measure.startswith("@") != new.measure.startswith("@"):
        return 0.0
    wording = _wording(old, new)
    kinds = {kind_of(a), kind_of(b)} - {None}
    if wording is None or ((len(kinds) > 1 or a.is_derived != b.is_derived) and wording < RULES.same_meaning):
        return 0.0
    if kinds == {"number"} and not (a.is_row_label and b.is_row_label):
        if wording < RULES.extended:
            return wording  # figures of one size are too common to speak for themselves
        values = _like_figures(old, new, sample)
    else:
        values = _like_texts(old, new, sample)
    # Among many columns, a header that only gained a level is not outweighed by a good or bad month.
    score = wording + (values if wording < RULES.other_level else values / 4)
    return score + RULES.same_place * (old.index == new.index) - RULES.other_unit * (a.unit != b.unit)


def _wording(old: Side, new: Side) -> float | None:
    """None if the headers say that these are different things."""
    a, b = old.column, new.column
    if a.name == b.name and (a.is_named or b.is_named):
        return RULES.same_words
    mine, theirs = meanings(old.words), meanings(new.words)
    shorter, longer = sorted((old, new), key=lambda side: len(side.levels))
    gained = len(longer.levels) - len(shorter.levels)
    has_gained = bool(gained and shorter.levels) and longer.levels[gained:] == shorter.levels
    is_banner = len({column.header_path[:1] for column in longer.member.shape.columns[1:]}) == 1
    if has_gained and is_banner and len(longer.member.shape.columns) > 2:
        return RULES.other_level
    if are_other_things(mine, theirs):
        return None
    if not mine or not theirs:
        return 0.0
    if old.words == new.words:
        return RULES.same_words
    if has_gained:
        return RULES.other_level
    if _are_respelled(mine - theirs, theirs - mine) or (old.levels[-1:] == new.levels[-1:] and len(old.levels[-1]) > 2):
        return RULES.same_meaning
    if mine < theirs or theirs < mine or {mine, theirs} == {frozenset({"amount"}), frozenset({"revenue"})}:
        return RULES.extended
    return RULES.some_words * overlap(mine, theirs)


def _are_respelled(mine: Collection[str], theirs: Collection[str]) -> bool:
    def is_like(a: str, b: str) -> bool:
        short, long = sorted((a, b), key=len)
        is_slip = len(short) > 4 and a[:2] == b[:2] and SequenceMatcher(None, a, b).ratio() > 0.82
        return is_slip or (2 < len(short) < 5 and long.startswith(short) and len(long) > len(short) + 2)

    return len(mine) == len(theirs) <= 2 and all(any(is_like(a, b) for b in theirs) for a in mine)


def _like_figures(old: Side, new: Side, sample: Sampler) -> float:
    mine, theirs = _by_label(old, sample), _by_label(new, sample)
    pairs = [(float(mine[label]), float(theirs[label])) for label in mine.keys() & theirs.keys()]
    sizes = old.member.profile.sizes[old.index], new.member.profile.sizes[new.index]
    ratios = [x / y for x, y in pairs if x and y] or ([sizes[0] / sizes[1]] if sizes[0] and sizes[1] else [])
    if not ratios:
        return 0.0
    scale = (old.column.scale or 1) / (new.column.scale or 1)
    distance = median(abs(math.log(ratio * scale)) if 0 < ratio * scale < math.inf else math.inf for ratio in ratios)
    if distance <= math.log(RULES.like_ratio):
        return RULES.like_figures
    return -RULES.like_figures if distance > math.log(RULES.unlike_ratio) else 0.0


def _like_texts(old: Side, new: Side, sample: Sampler) -> float:
    mine, theirs = ({row[side.index] for row in sample(side.member)} - {None} for side in (old, new))
    common = len(mine & theirs) / min(len(mine), len(theirs)) if mine and theirs else 0.0
    if common < 0.5:
        return 0.0
    if old.index == new.index == 0 or (old.column.is_row_label and new.column.is_row_label):
        return RULES.same_labels
    before, after = _by_label(old, sample), _by_label(new, sample)
    agreeing = [before[label] == after[label] for label in before.keys() & after.keys()]
    return RULES.same_labels if len(mine & theirs) > 2 and agreeing and all(agreeing) else RULES.like_figures


def _by_label(side: Side, sample: Sampler) -> dict[tuple[str | None, ...], str]:
    """Empty unless the labels tell the rows apart."""
    labels = [index for index, column in enumerate(side.member.shape.columns) if column.is_row_label] or [0]
    is_number = kind_of(side.column) == "number"
    rows = [(tuple(row[index] for index in labels), value) for row in sample(side.member) if (value := row[side.index])]
    found = dict(rows) if is_number or kind_of(side.column) else {}
    return found if len(found) == len(rows) else {}
