"""Which tables are issues of one report. It follows from the sheets alone, whatever the order in which they came."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import islice

from xlindy_dagster.families.column_types import kind_of
from xlindy_dagster.families.likeness import overlap
from xlindy_dagster.families.members import Member, MemberSheet
from xlindy_dagster.families.naming import LINK, telling
from xlindy_dagster.families.shapes import Shape
from xlindy_dagster.families.vocabulary import Nature, nature_of, tokens
from xlindy_dagster.problems import Problem
from xlindy_dagster.text.periods import timeless_words
from xlindy_dagster.text.slugs import slug


@dataclass(frozen=True)
class StackRules:
    """A table's fit to a stack is the share of their columns that match, moved by their names and titles."""

    threshold: float = 0.9
    names: float = 0.25  # for file and sheet names that are alike
    title: float = 0.1  # or else for the same title
    other_title: float = 0.2  # taken off for titles with no word in common
    many_columns: float = 0.2  # for as many shared columns as
    telling_columns: int = 20
    like_size: float = 4.0  # how far the figures under a lost header may be from those of its column
    few_titles: int = 3  # more wholly different titles than this are those of branches
    recent_stacks: int = 50  # compared column by column; older ones are found by an exact match
    recent_shapes: int = 10
    recent_issues: int = 500
    tables_a_sheet: int = 200  # each may become a view, and is held against all the others


RULES = StackRules()


@dataclass(eq=False)
class Stack:
    members: list[Member] = field(default_factory=list)
    shapes: dict[frozenset[str], Member] = field(default_factory=dict)  # the latest member with these measures
    is_parted: bool = False  # from a stack with the same columns, as another thing
    relation: str | None = None

    @cached_property
    def first(self) -> Member:
        """To arrive. Only for a stack that is complete."""
        return min(self.members, key=lambda member: member.arrival)

    @property
    def stack_id(self) -> str:
        return self.first.table_id

    @property
    def family_id(self) -> str:
        return self.first.sheet.family_id or ""

    @property
    def recurs(self) -> bool:
        return len(self.members) > 1

    def add(self, member: Member) -> None:
        self.members.append(member)
        self.shapes.pop(member.shape.measures, None)
        self.shapes[member.shape.measures] = member


def find_stacks(sheets: Sequence[MemberSheet], joined: Collection[tuple[Member, Member]] = ()) -> list[Stack]:
    """`joined` are tables that a user says belong together. Members come in order of time."""
    stacker = _Stacker()
    for sheet in sorted(sheets, key=lambda sheet: (not any(t.shape.has_headers for t in sheet.tables), sheet.order)):
        stacker.add(sheet)
    stacks = [part for stack in stacker.stacks for part in _by_nature(stack)]
    for pair in joined:
        one, other = (next((stack for stack in stacks if member in stack.members), None) for member in pair)
        if one and other and one is not other:
            one.members += other.members
            stacks.remove(other)
    for stack in stacks:
        stack.members.sort(key=lambda member: (member.sheet.order, member.ordinal))
    return sorted(stacks, key=lambda stack: stack.first.arrival)


class _Stacker:
    """No two tables of one sheet share a stack."""

    def __init__(self) -> None:
        self.stacks: list[Stack] = []
        self._by_measures: defaultdict[frozenset[str], dict[Stack, None]] = defaultdict(dict)
        self._known: dict[tuple[object, ...], list[Stack]] = {}

    def add(self, sheet: MemberSheet) -> None:
        tables = sheet.tables[: RULES.tables_a_sheet]
        if len(tables) < len(sheet.tables):
            message = (
                f"{sheet.label} has {len(sheet.tables)} tables, and only the first {len(tables)} are stacked. "
                "Query the others through `tuples`, or spread them over several sheets."
            )
            sheet.problems.append(Problem("table_not_stacked", message, severity="error"))
        looks = [(t.shape.measures, _title(t.title), t.shape.has_headers or t) for t in tables]
        outline = (sheet.origin, *looks)
        if outline not in self._known:
            self._known[outline] = self._choose(tables)
        for table, stack in zip(tables, self._known[outline], strict=True):
            stack.add(table)
            self._by_measures[table.shape.measures][stack] = None

    def _choose(self, tables: Sequence[Member]) -> list[Stack]:
        offers = [(rank, table, stack) for table in tables for rank, stack in self._offers(table)]
        chosen: dict[Member, Stack] = {}
        taken = set()
        for _, table, stack in sorted(offers, key=lambda offer: offer[0]):
            if table not in chosen and stack not in taken:
                chosen[table] = stack
                taken.add(stack)
                if not table.shape.has_headers and (donor := _header_donor(table, stack)):
                    _borrow_headers(table, donor)
        for table in tables:
            if table not in chosen:
                chosen[table] = Stack()
                self.stacks.append(chosen[table])
        return [chosen[table] for table in tables]

    def _offers(self, table: Member) -> Iterator[tuple[tuple[float, int], Stack]]:
        """The stacks that would take the table, each with a rank that is lower for a better fit."""
        exact = self._by_measures.get(table.shape.measures, {})
        for stack in dict.fromkeys([*exact, *self.stacks[-RULES.recent_stacks :]]):
            like = stack.shapes.get(table.shape.measures) or stack.members[-1]
            titles = _title_overlap(table, like)
            if stack in exact:  # among tables with the same columns on one sheet, only the title tells them apart
                fit = 0.0 if len(exact) > 1 and len(like.sheet.tables) > 1 and titles == 0 else 1.5
            elif not table.shape.has_headers:
                fit = RULES.threshold if _header_donor(table, stack) else 0.0
            else:
                fit = max(_fit(table, other) for other in islice(reversed(stack.shapes.values()), RULES.recent_shapes))
            if fit >= RULES.threshold:
                yield (-fit - (0.5 if titles is None else titles) / 2, abs(table.ordinal - like.ordinal)), stack


def _fit(a: Member, b: Member) -> float:
    mine, theirs = a.shape.measures, b.shape.measures
    common = max(len(mine & theirs), len(a.shape.leaves & b.shape.leaves))
    if not common:
        return 0.0
    own = sorted((len(mine) - common, len(theirs) - common))
    # A column that is only added takes no other's place, and counts half.
    fit = 1 - (2 * own[0] + (own[1] - own[0]) / 2) / (len(mine) + len(theirs) + 2)
    titles = _title_overlap(a, b)
    fit += max(RULES.names * a.sheet.origin.likeness(b.sheet.origin), RULES.title * (titles or 0))
    fit -= RULES.other_title * (0 if titles is None else 1 - titles)
    return fit + RULES.many_columns * min(common / RULES.telling_columns, 1)


@lru_cache(maxsize=4096)
def _title(title: str | None) -> frozenset[str]:
    text = " ".join(timeless_words(title or "")[:40])
    return frozenset(() if LINK.match(text) else text.split())


def _title_overlap(a: Member, b: Member) -> float | None:
    mine, theirs = _title(a.title), _title(b.title)
    return overlap(mine, theirs) if mine and theirs else None


def _header_donor(table: Member, stack: Stack) -> Member | None:
    """An issue of the same report whose columns fit a table without headers, by kind and size: the most usual."""
    if table.has_row_above:
        return None  # the first record may have been taken for something else
    issues = [member for member in stack.members[-RULES.recent_issues :] if member.sheet.origin == table.sheet.origin]
    latest = {member.shape.measures: member for member in issues}
    for measures, _ in Counter(member.shape.measures for member in issues).most_common(RULES.recent_shapes):
        other = latest[measures]
        if other.shape.has_headers and not other.shape.periods:
            mine, theirs = table.shape.columns, other.shape.columns
            if len(mine) == len(theirs) and all(
                len({kind_of(a), kind_of(b)} - {None}) <= 1 and (not x or not y or max(x / y, y / x) < RULES.like_size)
                for a, b, x, y in zip(mine, theirs, table.profile.sizes, other.profile.sizes, strict=True)
            ):
                return other
    return None


def _borrow_headers(table: Member, donor: Member) -> None:
    columns = zip(table.shape.columns, donor.shape.columns, strict=True)
    borrowed = tuple(theirs._replace(data_type=own.data_type, content=own.content) for own, theirs in columns)
    table.shape = Shape(borrowed, table.shape.is_transposed)
    message = (
        f"{table.sheet.label} has no header row. It is stacked under the headers of {donor.sheet.path}, whose "
        "columns hold the same kinds and sizes of values. Check that they are in the same order."
    )
    table.problems.append(Problem("header_assumed", message))


def _by_nature(stack: Stack) -> list[Stack]:
    """Budget and actual, or payables and receivables, are never added up, though they have the same columns."""
    kinds: defaultdict[Nature, list[Member]] = defaultdict(list)
    for member in stack.members:
        kinds[_nature(member.sheet.origin.key, member.title)].append(member)
    parts: list[tuple[Nature, list[Member]]] = []
    for nature, members in sorted(kinds.items(), key=lambda kind: (not kind[0].subjects, -len(kind[1]))):
        homes = (part for first, part in parts if not first.contradicts(nature) or _is_retitled(members, part))
        if (home := next(homes, None)) is None:
            parts.append((nature, members))
        else:
            home += members
    groups = [group for _, members in parts for group in _by_title(members)]
    return [stack] if len(groups) == 1 else [Stack(members, is_parted=True) for members in groups]


@lru_cache(maxsize=4096)
def _nature(names: str, title: str | None) -> Nature:
    """Names count before a title, in which a word may stand for many reasons."""
    named, titled = nature_of(tokens(names)), nature_of(tokens(f"{names} {(title or '')[:200]}"))
    return Nature(titled.subjects, named.views or titled.views)


def _is_retitled(members: Iterable[Member], others: Sequence[Member]) -> bool:
    """Files that go on under the same name, one a period, are one report whatever their titles come to say."""
    origins = {member.sheet.origin for member in others}
    taken = {(member.sheet.origin, member.period) for member in others}
    return all(
        member.sheet.origin in origins
        and member.period
        and (member.sheet.is_revision or (member.sheet.origin, member.period) not in taken)
        for member in members
    )


def _by_title(members: list[Member]) -> list[list[Member]]:
    """Reports that run side by side, and share no word of their titles or names, are different things too."""
    groups: defaultdict[frozenset[str], list[Member]] = defaultdict(list)
    words_of = {title: frozenset(telling(sorted(_title(title)))) for title in {member.title for member in members}}
    for member in members:
        groups[words_of[member.title]].append(member)
    if not 1 < len(groups) <= RULES.few_titles or min(map(len, groups)) < 2:
        return [members]
    words = Counter(
        word
        for title, group in groups.items()
        for word in title.union(*(telling(member.sheet.origin.file.split()) for member in group))
    )
    periods = Counter(period for group in groups.values() for period in {member.period for member in group})
    return list(groups.values()) if max(words.values()) == 1 and max(periods.values()) > 1 else [members]


def relation_stem(stack: Stack, family: str, is_first: bool) -> str:
    """The name of a stack's relation without its ending: the family's, and what tells it from the family's others."""
    first, *later = sorted(stack.members, key=lambda member: member.arrival)[:2]
    known = family.split("_")

    def steady(words: Sequence[str], others: Iterable[Collection[str]]) -> list[str]:
        return [word for other in others for word in words if word in other] if later else list(words)

    def names(member: Member) -> list[str]:
        origin = member.sheet.origin
        return telling(f"{origin.folder if stack.is_parted else ''} {origin.file} {origin.sheet}".split())

    titled = [word for word in timeless_words(first.title or "")[:20] if word in _title(first.title)]
    if len(first.sheet.tables) > 1:
        words = titled
    elif stack.is_parted:
        words = steady(names(first), map(names, later))
        if set(words) <= set(known) and not is_first:
            words = telling(steady(titled, (_title(member.title) for member in later)))
        elif words and set(words).isdisjoint(known):
            return slug(" ".join(words), 40)
    else:
        words = [] if is_first else steady(names(first), map(names, later))
        if set(words) & set(first.sheet.origin.file.split()) and set(words).isdisjoint(known):
            return slug(" ".join(words), 40)
    own = slug(" ".join(word for word in words if word not in known), 24)
    return "_".join(filter(None, (family, own or (f"table_{first.ordinal}" if len(first.sheet.tables) > 1 else ""))))
