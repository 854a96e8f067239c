"""The narrowest type that holds every value of several columns."""

import re
from collections.abc import Iterable, Sequence

from xlindy_dagster.families.shapes import BLANK, LONG, TableColumn

_DECIMAL = re.compile(r"DECIMAL\((\d+), ?(\d+)\)")
_MAX_PRECISION = 38
_BIGINT_DIGITS = 19
_DOUBLE_DIGITS = 15
_KINDS = {
    "VARCHAR": "text",
    "BOOLEAN": "boolean",
    "DATE": "date",
    "TIMESTAMP": "date",
    "TIME": "time",
    "INTERVAL": "time",
}


def kind_of_type(data_type: str) -> str:
    """Types of one kind differ only in width."""
    return _KINDS.get(data_type, "number")


def kind_of(column: TableColumn) -> str | None:
    """A blank column is of no kind, and fits any."""
    return None if column.content == BLANK else kind_of_type(column.data_type)


def widen(columns: Iterable[TableColumn]) -> str:
    given = list(columns)
    filled = [column for column in given if column.content != BLANK] or given
    types, kinds = {column.data_type for column in filled}, {kind_of(column) for column in filled}
    if len(types) == 1:
        return types.pop()
    if kinds == {"date"}:
        return "TIMESTAMP"
    if kinds == {"time"}:
        return "INTERVAL"
    return _widen_numbers(filled) if kinds == {"number"} else "VARCHAR"


def _widen_numbers(columns: list[TableColumn]) -> str:
    exact = [column for column in columns if column.data_type != "DOUBLE"]
    if len(exact) < len(columns) and all(column.content != LONG for column in exact):
        return "DOUBLE"
    digits = [_digits(column) for column in exact]
    for given, (before, after) in zip(exact, digits, strict=True):
        if given.is_corrected and len(exact) == len(columns) and all(_holds(before, after, c) for c in exact):
            return given.data_type
    whole, fraction = max(before for before, _ in digits), max(after for _, after in digits)
    if len(exact) == len(columns) and whole + fraction <= _MAX_PRECISION:
        return f"DECIMAL({whole + fraction},{fraction})"
    return "VARCHAR"


def _holds(whole: int, fraction: int, column: TableColumn) -> bool:
    before, after = _digits(column)
    return after <= fraction and (before if column.content == LONG else min(before, _DOUBLE_DIGITS)) <= whole


def _digits(column: TableColumn) -> tuple[int, int]:
    """How many digits its type has before the point, and how many after."""
    if match := _DECIMAL.fullmatch(column.data_type):
        return int(match[1]) - int(match[2]), int(match[2])
    return _BIGINT_DIGITS, 0


def never_narrower(columns: Sequence[TableColumn], before: str | None) -> str:
    """The type for a column that has had the type `before`. Only a user's correction narrows it."""
    now = widen(columns)
    if before in (None, now) or any(column.is_corrected and column.data_type == now for column in columns):
        return now
    if all(column.content == BLANK for column in columns):
        return before or now
    wider = widen([*columns, TableColumn("", (), before or now)])
    return wider if kind_of_type(wider) == kind_of_type(now) else now
