"""The shape of a table: its columns, and the keys by which they are recognised in another month's table."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from xlindy_dagster.text.periods import combine, split_period, timeless_words
from xlindy_dagster.text.slugs import fold

# What a column holds, beyond its type.
BLANK = "b"  # nothing, or only marks such as "n/a"
LONG = "l"  # a value with more digits than a DOUBLE keeps
ORDINARY = "o"

_NOISE = re.compile(r"[\s_.,:;'\"()\[\]*\-/\\]+")


class TableColumn(NamedTuple):
    name: str
    header_path: tuple[str, ...]
    data_type: str
    content: str = ORDINARY
    unit: str | None = None
    scale: float | None = None
    is_derived: bool = False
    is_row_label: bool = False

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

    @cached_property
    def keys(self) -> tuple[ColumnKey, ...]:
        """One a column, all different, and untouched by changes of case, spacing or punctuation."""
        seen: Counter[ColumnKey] = Counter()
        keys = []
        for column in self.columns:
            words, period = split_header(column.header_path)
            measure = _NOISE.sub("", words) if words.strip() or period else f"#{column.name}"
            # A date over the row labels dates the whole table, and is no column of values for that period.
            key = ColumnKey(measure, "" if column.is_row_label else period)
            seen[key] += 1
            keys.append(key if seen[key] == 1 else key._replace(measure=f"{key.measure}#{seen[key]}"))
        return tuple(keys)

    @cached_property
    def measures(self) -> frozenset[str]:
        return frozenset(key.timeless for key in self.keys)

    @cached_property
    def periods(self) -> frozenset[str]:
        return frozenset(key.period for key in self.keys if key.period)


@lru_cache(maxsize=8192)
def split_header(header_path: tuple[str, ...]) -> tuple[str, str]:
    """The folded words of a header, and the period that it names, if any."""
    words, periods, dated_pieces, is_plain = [], [], [], True
    for piece in header_path:
        period, rest = split_period(piece)
        if period is None:
            words.append(fold(piece))
            continue
        words += timeless_words(rest)
        periods.append(period)
        dated_pieces.append(" ".join(piece.split()))
        is_plain &= split_period(rest)[0] is None and not any(character.isdigit() for character in rest)
    # "2019/20" and "Jan-Mar" say more than one period can, so they stay as written.
    is_plain &= sum(period.year > 0 for period in periods) <= 1 and sum(any(period[1:]) for period in periods) <= 1
    return " ".join(words), str(combine(periods) or "") if is_plain else " ".join(dated_pieces)
