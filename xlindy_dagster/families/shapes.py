"""The shape of a table: its columns, and the keys by which they are recognised in another month's table."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from xlindy_dagster.families.vocabulary import meanings, plain_words
from xlindy_dagster.stages.tuples.structure.names import column_names
from xlindy_dagster.text.calendar import CALENDAR_WORD, MONTHS
from xlindy_dagster.text.periods import Period, combine, split_period, timeless_words
from xlindy_dagster.text.slugs import fold

# What a column holds, beyond its type.
BLANK = "b"  # nothing, or only marks such as "n/a"
LONG = "l"  # a value with more digits than a DOUBLE keeps
ORDINARY = "o"

_NOISE = re.compile(r"[\s_.,:;'\"()\[\]*\-/\\]+")
_RANGE = re.compile(  # "Jan.-Oktober 2022", "01-03/2025"; in January, "Jan.- 2023"
    r"(?P<first>[^\W\d]{3,10}|0\d(?=-\d\d/))\.?(?: \d{4})? ?(?:[-–]|to |bis |a ) ?(?P<last>.*\S)"
)
_RANGE_WORDS = ("to", "bis", "a")


class TableColumn(NamedTuple):
    name: str
    header_path: tuple[str, ...]
    data_type: str
    content: str = ORDINARY
    unit: str | None = None
    scale: float | None = None
    is_derived: bool = False
    is_row_label: bool = False
    is_corrected: bool = False  # a user may have given its type
    is_named: bool = False  # by a user

    @property
    def header(self) -> str:
        return " / ".join(" ".join(piece.split()) for piece in self.header_path) or self.name


class ColumnKey(NamedTuple):
    """For the header "Sales Jan 2024": the measure "sales", the period "2024-01"."""

    measure: str
    period: str = ""

    @property
    def timeless(self) -> str:
        """The same for a measure's columns of all periods."""
        return f"@{self.measure}" if self.period else self.measure


@dataclass(frozen=True)
class Shape:
    columns: tuple[TableColumn, ...]
    is_transposed: bool = False

    def to_json(self) -> str:
        return json.dumps([self.columns, self.is_transposed], separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> "Shape":
        columns, is_transposed = json.loads(text)
        return cls(tuple(TableColumn(name, tuple(path), *rest) for name, path, *rest in columns), is_transposed)

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash(self.columns)

    @cached_property
    def headers(self) -> tuple[tuple[str, str], ...]:
        """The words and the period of each column."""
        # A date over the row labels dates the whole table, and is no column of values for that period.
        split = [(split_header(column.header_path), column.is_row_label) for column in self.columns]
        return tuple(_part_sums([(words, "" if is_label else period) for (words, period), is_label in split]))

    @cached_property
    def keys(self) -> tuple[ColumnKey, ...]:
        """One a column, all different, and untouched by changes of case, spacing or punctuation."""
        seen: Counter[ColumnKey] = Counter()
        keys = []
        for column, (words, period) in zip(self.columns, self.headers, strict=True):
            key = ColumnKey(measure_of(words) if words.strip() or column.header_path else f"#{column.name}", period)
            seen[key] += 1
            keys.append(key if seen[key] == 1 else key._replace(measure=f"{key.measure}#{seen[key]}"))
        return tuple(keys)

    @cached_property
    def leaves(self) -> frozenset[frozenset[str]]:
        """What the innermost headers mean, which stays when a level is added above them or a word is shortened."""
        return frozenset(meanings(plain_words(split_header(column.header_path[-1:])[0])) for column in self.columns)

    @cached_property
    def has_headers(self) -> bool:
        return any(column.header_path for column in self.columns)

    @cached_property
    def measures(self) -> frozenset[str]:
        return frozenset(key.timeless for key in self.keys)

    @cached_property
    def periods(self) -> frozenset[str]:
        return frozenset(key.period for key in self.keys if key.period)


def measure_of(words: str) -> str:
    return _NOISE.sub("", fold(words))


def is_called(name: str, header_path: tuple[str, ...], text: str) -> bool:
    """Whether a user may mean this column by `text`: its name, its header, or the innermost level of that."""
    spellings = " ".join(header_path), split_header(header_path)[0], split_header(header_path[-1:])[0]
    return text.lstrip("#") == name or (measure_of(text) or text) in map(measure_of, spellings)


def without_banner(shape: Shape) -> tuple[Shape, str]:
    """A lone dated line over the headers dates the table. Also returns that line."""
    paths = [column.header_path for column in shape.columns]
    dated = {piece for path in paths for piece in path if split_period(piece)[0]}
    if len(dated) != 1:
        return shape, ""
    banner = dated.pop()
    under = [index for index, path in enumerate(paths) if banner in path]
    if not all(paths[index][0] == banner and (paths[index][1:] or index == 0) for index in under):
        return shape, ""
    is_over_all = len(under) > 1 and all(i in under or column.is_row_label for i, column in enumerate(shape.columns))
    words = " ".join(timeless_words(split_period(banner)[1]))
    kept = (words,) if words and not is_over_all and under[0] else ()
    cut = [kept + path[1:] if index in under and path[1:] else path for index, path in enumerate(paths)]
    names = column_names(cut, [column.name if column.is_named else None for column in shape.columns])
    columns = zip(shape.columns, names, cut, strict=True)
    return Shape(
        tuple(c._replace(name=name, header_path=path) for c, name, path in columns), shape.is_transposed
    ), banner


def _part_sums(headers: Sequence[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """A column that spans others of its measure, as the year to date does the month, is a measure of its own."""
    plain: defaultdict[str, list[Period]] = defaultdict(list)
    for words, text in headers:
        if text and not _end_of_range(text) and (period := Period.parse(text)):
            plain[words].append(period)
    spanning = {words: _spanning(periods) for words, periods in plain.items()}
    for words, text in headers:
        if text and words in plain and (end := _end_of_range(text)):
            yield f"{words} {end[1]}".strip(), str(end[0])
        elif text in spanning.get(words, ()):
            yield f"{words} {spanning[words][text]}".strip(), text
        else:
            yield words, text


def _spanning(periods: Sequence[Period]) -> dict[str, str]:
    """The span of each period that has finer ones inside it."""
    spans, dated = {period.span for period in periods}, {p._replace(year=p.year or 2000): p for p in periods}
    around = (period.coarsened(span) for period in dated for span in spans - {period.span})
    return {str(dated[period]): period.span for period in around if period in dated}


@lru_cache(maxsize=1024)
def _end_of_range(text: str) -> tuple[Period, str] | None:
    """The last month of a range of months, and a word for what kind of range it is."""
    folded = fold(text)
    starts = [0, *(word.start() for word in CALENDAR_WORD.finditer(folded))]
    for match in filter(None, (_RANGE.match(folded, start) for start in starts)):
        first = int(match["first"]) if match["first"].isdigit() else MONTHS.get(match["first"])
        last = split_period(match["last"])[0]
        if first and last and (last.month or re.search(r"[-–] \d{4}", match[0])):
            return last._replace(month=last.month or first), "ytd" if first == 1 else "cumulative"
    return None


@lru_cache(maxsize=8192)
def split_header(header_path: tuple[str, ...]) -> tuple[str, str]:
    """The folded words of a header, and the period that it names, if any."""
    words, periods, dated_pieces, is_plain = [], [], [], True
    for piece in header_path:
        period, rest = split_period(piece)
        if period is None:
            words.append(fold(piece))
            continue
        is_range = _end_of_range(piece) is not None
        words += [word for word in timeless_words(rest) if not (is_range and word in _RANGE_WORDS)]
        is_plain &= not is_range
        periods.append(period)
        dated_pieces.append(" ".join(piece.split()))
        is_plain &= split_period(rest)[0] is None and not any(character.isdigit() for character in rest)
    # "2019/20" and "Jan-Mar" say more than one period can, so they stay as written.
    is_plain &= sum(period.year > 0 for period in periods) <= 1 and sum(any(period[1:]) for period in periods) <= 1
    return " ".join(words), str(combine(periods) or "") if is_plain else " ".join(dated_pieces)
