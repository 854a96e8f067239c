"""The columns of a stack's relations, and where each member holds them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, count, pairwise
from typing import NamedTuple

from xlindy_dagster.families.alignment import Alignment, Identity, unit_of
from xlindy_dagster.families.column_types import kind_of, never_narrower
from xlindy_dagster.families.members import Member
from xlindy_dagster.families.shapes import BLANK, Shape, TableColumn
from xlindy_dagster.text.periods import Period
from xlindy_dagster.text.slugs import slug

WIDE = "wide"
LONG = "long"
REVISIONS = "revisions"
# Past this many, a column for each period helps nobody and slows every commit: the wide relation turns long.
MAX_MOVING_COLUMNS = 400


class KnownColumn(NamedTuple):
    """A column of a relation, as it is remembered so that later files change neither its name nor its type."""

    name: str
    data_type: str
    given: str | None  # the name that a user gave it
    keys: Sequence[str]  # of its members' columns, the earliest first


class StackedColumn(NamedTuple):
    keys: dict[str, None]
    members: dict[TableColumn, None]  # in order of arrival
    unit: str

    @property
    def headers(self) -> list[str]:
        return list(dict.fromkeys(column.header for column in self.members))


class ShapeMapping(NamedTuple):
    """Gives a row of the relation for each record of a variant's tables."""

    shape_no: int
    column_period: str | None
    is_transposed: bool
    positions: list[int | None]  # for each stacked column, its place among the record's fields, from 1


@dataclass(frozen=True)
class Stacked:
    columns: list[StackedColumn]
    mappings: list[ShapeMapping]
    is_long: bool


class _Variant(NamedTuple):
    """Members that are mapped alike."""

    shape: Shape
    periods: tuple[str, ...]  # of its columns, with their years
    revised: frozenset[int]  # the columns that a later file reports again


class Stacker:
    def __init__(
        self, alignment: Alignment, members: Sequence[Member], types: Mapping[tuple[Shape, int], Sequence[str]]
    ) -> None:
        """`types` are those that converted columns have come to have."""
        self._identities, self._types = alignment.identities, types
        periods = {member: _column_periods(member, self._identities[member.shape]) for member in members}
        revised = self._revised(members, periods)
        self._variants: dict[_Variant, int] = {}
        self.shape_numbers = {
            member: self._variants.setdefault(
                _Variant(member.shape, periods[member], revised.get(member, frozenset())), len(self._variants) + 1
            )
            for member in sorted(members, key=lambda member: member.arrival)
        }

    def _revised(
        self, members: Sequence[Member], periods: Mapping[Member, Sequence[str]]
    ) -> dict[Member, frozenset[int]]:
        """A period's column counts once in a series, from the latest file that has figures in it."""
        revised = {}
        latest: dict[tuple[object, Identity], Member] = {}
        reports: list[frozenset[str]] = []
        issues = {member: _issue(member, periods[member]) for member in members if any(periods[member])}
        for member in sorted(issues, key=issues.__getitem__, reverse=True):
            if member.state != "counted":
                revised[member] = frozenset(index for index, period in enumerate(periods[member]) if period)
                continue
            words = frozenset(member.sheet.origin.file.split())
            report = next((other for other in reports[-50:] if words <= other or other <= words), None)
            if report is None:
                reports.append(report := words)
            lost = set()
            for index, (identity, period) in enumerate(
                zip(self._identities[member.shape], periods[member], strict=True)
            ):
                if period and kind_of(member.shape.columns[index]):
                    first = latest.setdefault((member.series or report, identity._replace(period=period)), member)
                    if issues[first] > issues[member]:
                        lost.add(index)
            revised[member] = frozenset(lost)
        return revised

    def stack(self, form: str) -> Stacked:
        moving = {identity for found in self._identities.values() for identity in found if identity.period}
        is_long = form != WIDE or len(moving) - max(map(len, self._identities.values())) > MAX_MOVING_COLUMNS
        # In the long form a total across periods would be added up with its own parts.
        totals = {
            identity
            for shape, identities in self._identities.items()
            for identity, column in zip(identities, shape.columns, strict=True)
            if is_long and column.is_derived and not identity.period
        }
        columns: dict[Identity, StackedColumn] = {}
        places: defaultdict[tuple[_Variant, str | None], dict[Identity, int]] = defaultdict(dict)
        for variant in self._variants:
            shape = variant.shape
            for index, identity in enumerate(self._identities[shape]):
                if identity in totals:
                    continue
                key = identity.timeless if is_long else identity
                stacked = columns.setdefault(key, StackedColumn({}, {}, identity.unit))
                written = shape.keys[index]
                stacked.keys[
                    f"{written.timeless if is_long else '|'.join(written)}|{unit_of(shape.columns[index])}"
                ] = None
                stacked.members.update(dict.fromkeys(self._as_stacked(shape, index, identity, is_long)))
                for period in _rows_of(variant, index, form) if is_long else [None]:
                    places[variant, period][key] = index
        # A month of nothing but "n/a" is a text column of its own table, and NULL among numbers.
        is_text = {key: all(kind_of(c) in (None, "text") for c in found.members) for key, found in columns.items()}
        mappings = [
            ShapeMapping(
                self._variants[variant],
                period,
                variant.shape.is_transposed,
                [
                    held[key] + 1
                    if key in held and (is_text[key] or variant.shape.columns[held[key]].content != BLANK)
                    else None
                    for key in columns
                ],
            )
            for (variant, period), held in sorted(
                places.items(), key=lambda item: _mapping_order(self._variants, *item[0])
            )
        ]
        return Stacked(list(columns.values()), mappings, is_long)

    def _as_stacked(self, shape: Shape, index: int, identity: Identity, is_long: bool) -> list[TableColumn]:
        column = shape.columns[index]
        if shape.keys[index].period and (is_long or not identity.period):
            words = shape.headers[index][0].strip()
            column = column._replace(name=slug(words) or "value", header_path=(f"{words} by period".strip(),))
        return [column._replace(data_type=found) for found in self._types.get((shape, index), [column.data_type])]


def _mapping_order(numbers: Mapping[_Variant, int], variant: _Variant, period: str | None) -> tuple[int, int, str]:
    return numbers[variant], _start(period or ""), period or ""


@lru_cache(maxsize=8192)
def _start(text: str) -> int:
    return period.start if (period := Period.parse(text)) else 0


def _issue(member: Member, periods: Sequence[str]) -> tuple[int, int]:
    """Later for a later file."""
    return member.period.start if member.period else 0, max(map(_start, set(periods)))


def _rows_of(variant: _Variant, index: int, form: str) -> Sequence[str | None]:
    """The periods in whose rows a column stands, in a long form."""
    shape, periods = variant.shape, variant.periods
    wanted = [period for i, period in enumerate(periods) if period and (i in variant.revised) == (form == REVISIONS)]
    if periods[index]:
        return [periods[index]] if (index in variant.revised) == (form == REVISIONS) else []
    if not any(periods):
        return [] if form == REVISIONS else [None]
    is_figure = kind_of(shape.columns[index]) == "number" and not shape.columns[index].is_row_label
    if is_figure and any(periods[:index]):  # such as "Change": once, or its sum would grow with the periods
        return [max(wanted, key=_start)] if wanted and form != REVISIONS else []
    return list(dict.fromkeys(wanted))


def _column_periods(member: Member, identities: Sequence[Identity]) -> tuple[str, ...]:
    """A column headed "March" is of its file's year, or of the year before or after in a run across New Year."""
    texts = [identity.period for identity in identities]
    own = member.period
    if not own or not own.year or not any(texts):
        return tuple(texts)
    bare = {text: period for text in texts if text and (period := Period.parse(text)) and not period.year}
    run = list(bare.values())
    falls = [index for index, (a, b) in enumerate(pairwise(run), 1) if a.span == b.span and b.start < a.start]
    turn = falls[0] if len(falls) == 1 and run[falls[0] - 1].start - run[falls[0]].start > 183 else len(run)
    is_own_before_turn = own.span == "year" or turn == len(run) or own._replace(year=0).start >= run[0].start
    years = {text: own.year + (place >= turn) - (not is_own_before_turn) for place, text in enumerate(bare)}
    return tuple(str(bare[text]._replace(year=years[text])) if text in bare else text for text in texts)


def name_columns(columns: Sequence[StackedColumn], known: Sequence[KnownColumn]) -> list[KnownColumn]:
    """A column keeps the name that it had, unless a correction gives or takes one."""
    by_key = {key: index for index, column in enumerate(columns) for key in column.keys}
    formers: dict[int, KnownColumn] = {}
    for before in known:
        if (index := next((by_key[key] for key in before.keys if key in by_key), None)) is not None:
            formers.setdefault(index, before)
    given = [next((member.name for member in column.members if member.is_named), None) for column in columns]
    names = {index: before.name for index, before in formers.items() if before.given == given[index]}
    taken = {name.casefold() for name in names.values()}
    for index in sorted(set(range(len(columns))) - names.keys(), key=lambda index: (not given[index], index)):
        wanted, unit = given[index] or next(iter(columns[index].members)).name, columns[index].unit
        with_unit = [f"{wanted}_{slug(unit.replace('%', 'pct')) or 'unit'}"] * bool(unit)
        candidates = chain([wanted], with_unit, (f"{wanted}_{number}" for number in count(2)))
        names[index] = next(name for name in candidates if name.casefold() not in taken)
        taken.add(names[index].casefold())
    named = []
    for index, column in enumerate(columns):
        former = formers.get(index)
        keys = dict.fromkeys([*(key for key in (former.keys if former else ()) if key in column.keys), *column.keys])
        data_type = never_narrower(list(column.members), former.data_type if former else None)
        named.append(KnownColumn(names[index], data_type, given[index], list(keys)))
    return named
