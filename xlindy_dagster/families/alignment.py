"""What each column of a stack's members is: which measure, in which unit, and how its values must be converted."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

from xlindy_dagster.families.column_types import kind_of
from xlindy_dagster.families.columns import ColumnWishes, match_columns
from xlindy_dagster.families.conversions import Conversion, may_become
from xlindy_dagster.families.members import Member, Sampler
from xlindy_dagster.families.shapes import ORDINARY, Shape, TableColumn
from xlindy_dagster.text.slugs import fold
from xlindy_dagster.text.words import IDENTIFIER

_SAME_SIZE = 0.7  # in powers of ten: figures this close as written are in one scale, whether or not both say so
_CURRENCIES = {"€": "eur", "euro": "eur", "euros": "eur", "£": "gbp", "pounds sterling": "gbp", "¥": "jpy", "₹": "inr"}
_CURRENCIES |= {"$": "usd", "us$": "usd", "dollars": "usd", "liters": "litres", "t": "tonnes", "lb": "lbs"}


class Identity(NamedTuple):
    """Equal for columns that may be added up."""

    measure: str
    period: str = ""
    unit: str = ""  # given only where the measure has come in several

    @property
    def timeless(self) -> "Identity":
        return self._replace(period="")


class Place(NamedTuple):
    shape: Shape
    index: int  # type: ignore[assignment]

    @property
    def column(self) -> TableColumn:
        return self.shape.columns[self.index]


def unit_of(column: TableColumn) -> str:
    unit = (column.unit or "") if kind_of(column) else ""
    return _CURRENCIES.get(unit.lower(), unit.lower() if len(unit) == 3 and unit.isupper() else unit)


def _add_currency_columns(members: Sequence[Member]) -> dict[Shape, list[Conversion]]:
    """Where some months mix currencies, and have each row's beside the amount, a month in one gets that column too."""
    shapes = dict.fromkeys(member.shape for member in members)
    beside = {c.header_path[:-1]: c for shape in shapes for c in shape.columns if c.header_path[-1:] == ("currency",)}
    widened, conversions = {}, {}
    for shape in shapes if beside else ():
        paths = {column.header_path for column in shape.columns}
        amounts = [c for c in shape.columns if c.unit and c.header_path in beside]
        if amounts := [c for c in amounts if beside[c.header_path].header_path not in paths]:
            own = (column._replace(unit=None) if column in amounts else column for column in shape.columns)
            # The currency in `content` keeps months in different ones from being taken for one shape.
            added = (beside[c.header_path]._replace(scale=None, content=f"{ORDINARY}{c.unit}") for c in amounts)
            widened[shape] = Shape((*own, *added), shape.is_transposed)
            places = enumerate(amounts, len(shape.columns))
            conversions[widened[shape]] = [Conversion(i, "text", False, constant=c.unit or "") for i, c in places]
    for member in members:
        if member.shape in widened:
            padding = [None] * len(conversions[widened[member.shape]])
            member.profile = member.profile._replace(sizes=[*member.profile.sizes, *padding])
            member.shape = widened[member.shape]
    return conversions


class Alignment:
    def __init__(self, members: Sequence[Member], wishes: ColumnWishes, sample: Sampler) -> None:
        """`members` are in order of time."""
        self._sample = sample
        currencies = _add_currency_columns(members)
        self.members: dict[Shape, list[Member]] = {}
        for member in members:
            self.members.setdefault(member.shape, []).append(member)
        self.matching = match_columns(members, wishes, sample)
        self.identities = self._identify()
        self.scales: dict[Place, float] = {}  # as taken, where a measure has several
        self.conversions: defaultdict[Shape, list[Conversion]] = defaultdict(list, currencies)
        measures = defaultdict(list)
        for shape, identities in self.identities.items():
            for index, identity in enumerate(identities):
                if kind_of(shape.columns[index]):
                    measures[identity.timeless].append(Place(shape, index))
        for places in measures.values():
            for place, conversion in self._conversions(places):
                self.conversions[place.shape].append(conversion)

    @property
    def has_moving_periods(self) -> bool:
        periods = {frozenset(i.period for i in identities if i.period) for identities in self.identities.values()}
        return len(periods - {frozenset()}) > 1

    def _identify(self) -> dict[Shape, list[Identity]]:
        leader = self.matching.leader
        found: dict[Shape, list[Identity]] = {}
        units: defaultdict[str, dict[str, None]] = defaultdict(dict)
        for shape in self.members:
            found[shape] = []
            for key, column in zip(shape.keys, shape.columns, strict=True):
                # "Revenue March 2025", in a report that otherwise says "Revenue"
                is_plain = key.measure in leader and key.measure not in shape.measures and len(shape.periods) == 1
                identity = Identity(leader[key.measure]) if is_plain else Identity(leader[key.timeless], key.period)
                if identity in found[shape]:
                    identity = Identity(key.timeless, key.period)
                found[shape].append(identity)
                if unit := unit_of(column):
                    units[identity.measure][unit] = None
        for shape, identities in found.items():
            for index, identity in enumerate(identities):
                if len(stated := units[identity.measure]) > 1:
                    identities[index] = identity._replace(unit=unit_of(shape.columns[index]) or next(iter(stated)))
        return found

    def _conversions(self, places: Sequence[Place]) -> Iterator[tuple[Place, Conversion]]:
        texts = [place for place in places if kind_of(place.column) == "text"]
        typed = [place for place in places if kind_of(place.column) != "text"]
        kinds = {kind_of(place.column) or "" for place in typed}
        if kinds not in ({"number"}, {"date"}) or (texts and not self._may_read(texts, typed, *kinds)):
            return
        kind, scales = kinds.pop(), self._scales(typed)
        least = min(scales.values())
        sizes = [size * scales[place] / least for place in typed if texts and (size := self.size(place))]
        usual = round(math.log10(median(sizes))) if sizes else 0
        for place in places:
            exponent = round(math.log10(scales[place] / least)) if place in scales else 0
            if exponent or place not in scales:
                yield place, Conversion(place.index, kind, place not in scales, exponent, usual)

    def _may_read(self, texts: Sequence[Place], typed: Sequence[Place], kind: str) -> bool:
        if any(place.column.is_corrected for place in texts):
            return False
        if kind == "number" and any(
            place.column.is_row_label or IDENTIFIER.search(fold(place.column.header)) for place in typed
        ):
            return False
        counts = [sum(len(self.members[place.shape]) for place in places) for places in (texts, typed)]
        members = [(member, place.index) for place in texts for member in self.members[place.shape]][:10]
        values = [value for member, index in members for row in self._sample(member) if (value := row[index])]
        return may_become(kind, values, is_outnumbered=counts[0] <= counts[1])

    def _scales(self, places: Sequence[Place]) -> dict[Place, float]:
        scales = {place: place.column.scale or 1.0 for place in places}
        if len(set(scales.values())) == 1:
            return scales
        stated = {place.column.scale: self.size(place) for place in places if place.column.scale}
        for place in places:
            if not place.column.scale and (size := self.size(place)):
                alike = (s for s, theirs in stated.items() if theirs and abs(math.log10(size / theirs)) < _SAME_SIZE)
                scales[place] = next(alike, 1.0)
        self.scales |= scales
        return scales

    def size(self, place: Place) -> float | None:
        sizes = [size for member in self.members[place.shape] if (size := member.profile.sizes[place.index])]
        return median(sizes) if sizes else None
