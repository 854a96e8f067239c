"""The columns of a relation that stacks tables of several shapes, and where each shape holds them."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from xlindy_dagster.families.column_types import kind_of, widen
from xlindy_dagster.families.renames import find_renames
from xlindy_dagster.families.shapes import BLANK, ColumnKey, Shape, TableColumn, split_header
from xlindy_dagster.text.slugs import slug

WIDE = "wide"
LONG = "long"
# Past this many, a column for each period helps nobody and slows every commit: the wide relation turns long.
MAX_MOVING_COLUMNS = 400


class StackedColumn(NamedTuple):
    name: str
    data_type: str
    headers: tuple[str, ...]  # every header that it has had


class ShapeMapping(NamedTuple):
    """Gives a row of the relation for each record of a shape's tables."""

    shape_no: int
    column_period: str | None
    positions: list[int | None]  # for each stacked column, its place among the record's fields, from 1


@dataclass(frozen=True)
class Stacked:
    columns: list[StackedColumn]
    mappings: list[ShapeMapping]
    is_long: bool
    has_transposed: bool


class Alignment:
    """The columns of several shapes, by shape number, matched with one another."""

    def __init__(self, shapes: Mapping[int, Shape], kept_apart: Collection[str] = ()) -> None:
        self.shapes = dict(sorted(shapes.items()))
        leader = find_renames(list(self.shapes.values()), kept_apart)
        self.keys = {
            number: [key if key.period else ColumnKey(leader[key.measure]) for key in shape.keys]
            for number, shape in self.shapes.items()
        }

    @property
    def has_moving_periods(self) -> bool:
        return len({shape.periods for shape in self.shapes.values()} - {frozenset()}) > 1

    @property
    def has_mixed_values(self) -> bool:
        """Whether any column's kind, unit or scale differs between shapes."""
        found = {
            (key.timeless, kind_of(column), column.unit, column.scale)
            for number, shape in self.shapes.items()
            for key, column in zip(self.keys[number], shape.columns, strict=True)
            if column.content != BLANK
        }
        return len(found) > len({measure for measure, *_ in found})

    def stack(self, form: str) -> Stacked:
        moving = {key for keys in self.keys.values() for key in keys if key.period}
        is_long = form == LONG or len(moving) - max(map(len, self.keys.values())) > MAX_MOVING_COLUMNS
        # In the long form a total across periods would be added up with its own parts.
        totals = {
            key
            for number, shape in self.shapes.items()
            for key, column in zip(self.keys[number], shape.columns, strict=True)
            if is_long and column.is_derived
        }
        members: dict[Hashable, dict[TableColumn, None]] = {}
        places: dict[tuple[int, str | None], dict[Hashable, tuple[int, TableColumn]]] = {}
        for number, shape in self.shapes.items():
            periods: list[str | None] = [*sorted(shape.periods)] if is_long and shape.periods else [None]
            for position, (key, column) in enumerate(zip(self.keys[number], shape.columns, strict=True), 1):
                if key in totals:
                    continue
                identity = key.timeless if is_long else key
                members.setdefault(identity, {})[_without_period(column) if is_long and key.period else column] = None
                for period in [key.period] if is_long and key.period else periods:
                    places.setdefault((number, period), {})[identity] = position, column
        columns = dict(zip(members, _stacked_columns([list(found) for found in members.values()]), strict=True))
        mappings = [
            ShapeMapping(number, period, [_position(held.get(key), column) for key, column in columns.items()])
            for (number, period), held in places.items()
        ]
        has_transposed = any(shape.is_transposed for shape in self.shapes.values())
        return Stacked(list(columns.values()), mappings, is_long, has_transposed)


def _without_period(column: TableColumn) -> TableColumn:
    words = split_header(column.header_path)[0].strip()
    return column._replace(name=slug(words) or "value", header_path=(f"{words} by period".strip(),))


def _stacked_columns(members: list[list[TableColumn]]) -> list[StackedColumn]:
    """Each is named after its earliest member, so that later files never change a name."""
    columns, taken = [], set()
    for found in members:
        name, number = found[0].name, 1
        while name.casefold() in taken:
            number += 1
            name = f"{found[0].name}_{number}"
        taken.add(name.casefold())
        columns.append(StackedColumn(name, widen(found), tuple(dict.fromkeys(column.header for column in found))))
    return columns


def _position(place: tuple[int, TableColumn] | None, stacked: StackedColumn) -> int | None:
    # A month of nothing but "n/a" is a text column of its own table, and NULL among numbers.
    if place is None or (place[1].content == BLANK and stacked.data_type != "VARCHAR"):
        return None
    return place[0]
