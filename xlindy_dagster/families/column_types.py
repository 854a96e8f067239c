"""The narrowest type that holds every value of several columns."""

import re
from collections.abc import Iterable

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
    whole, fraction = max(before for before, _ in digits), max(after for _, after in digits)
    if len(exact) == len(columns) and whole + fraction <= _MAX_PRECISION:
        return f"DECIMAL({whole + fraction},{fraction})"
    return "VARCHAR"


def _digits(column: TableColumn) -> tuple[int, int]:
    """At most how many digits stand before the point, and how many after."""
    if match := _DECIMAL.fullmatch(column.data_type):
        whole, fraction = int(match[1]) - int(match[2]), int(match[2])
    else:
        whole, fraction = _BIGINT_DIGITS, 0
    return whole if column.content == LONG else min(whole, _DOUBLE_DIGITS), fraction
