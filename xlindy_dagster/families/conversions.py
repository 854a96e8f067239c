"""Bringing one member's column to the scale and the kind of values that the stacked column has."""

import math
from collections.abc import Sequence
from decimal import Context, Decimal
from statistics import median
from typing import NamedTuple

from xlindy_dagster.text.periods import Period
from xlindy_dagster.text.readings import Form, Reading, read_text

_EXACT = Context(prec=400)
_MAX_PRECISION, _BIGINT_DIGITS = 38, 18
_FORMS = {"number": Form.NUMBER, "date": Form.DATE}
_NO_VALUE = (Form.PLACEHOLDER, Form.ERROR)


class Conversion(NamedTuple):
    index: int  # type: ignore[assignment]  # of the column
    kind: str  # "number", "date" or "text"
    is_text: bool
    exponent: int = 0  # of the power of ten that numbers are multiplied by
    usual_exponent: int = 0  # of the figures in the other members, which settles "1,234"
    constant: str = ""  # the value in every row of a column that the member lacks


class Converted(NamedTuple):
    data_type: str
    lost: int = 0  # texts that are no such value
    first_lost: int = 0  # among the records
    example: str = ""


def convert(
    texts: Sequence[str | None], conversion: Conversion, period: Period | None
) -> tuple[list[str | None], Converted]:
    if conversion.constant:
        return [conversion.constant] * len(texts), Converted("VARCHAR")
    values, lost = list(texts), []
    if conversion.is_text:
        readings = [read_text(text) if text else None for text in texts]
        values = _read(readings, conversion, period)
        lost = [i for i, read in enumerate(readings) if read and values[i] is None and read.form not in _NO_VALUE]
    if conversion.kind == "date":
        data_type = "TIMESTAMP" if any(" " in value for value in values if value) else "DATE"
    else:
        numbers = [value and Decimal(value).scaleb(conversion.exponent, _EXACT).normalize(_EXACT) for value in values]
        values = [None if number is None else f"{number:f}" for number in numbers]
        data_type = _number_type([value.lstrip("-").partition(".") for value in values if value])
    return values, Converted(data_type, len(lost), *((lost[0], texts[lost[0]] or "") if lost else (0, "")))


def _read(readings: Sequence[Reading | None], conversion: Conversion, period: Period | None) -> list[str | None]:
    """By the convention that reads the most values, and then by the one whose values are most as expected."""
    fitting = [reading if reading and reading.form == _FORMS[conversion.kind] else None for reading in readings]
    ways = [[reading.first if reading else None for reading in fitting], [r.second if r else None for r in fitting]]

    def oddness(way: list[str | None]) -> tuple[int, float]:
        values = [value for value in way if value]
        if conversion.kind == "date":
            first, last = (str(day) for day in (period.first_day, period.last_day)) if period else ("", "")
            return -len(values), sum(not first <= value[:10] <= last for value in values)
        sizes = [math.log10(size) for value in values if (size := abs(float(value)))]
        return -len(values), abs(median(sizes) + conversion.exponent - conversion.usual_exponent) if sizes else 0

    best = min(ways, key=oddness)
    is_unsettled = oddness(ways[0]) == oddness(ways[1])
    return [a if a == b else None for a, b in zip(*ways, strict=True)] if is_unsettled else best


def _number_type(numbers: Sequence[tuple[str, str, str]]) -> str:
    whole = max((len(before) for before, _, _ in numbers), default=1)
    fraction = max((len(after) for _, _, after in numbers), default=0)
    if not fraction and whole <= _BIGINT_DIGITS:
        return "BIGINT"
    is_exact = whole + fraction <= _MAX_PRECISION and fraction < _BIGINT_DIGITS // 2
    return f"DECIMAL({whole + fraction},{fraction})" if is_exact else "DOUBLE"


def may_become(kind: str, texts: Sequence[str], is_outnumbered: bool) -> bool:
    """Whether a text column is values of that kind with stray words, and not codes that only look like them."""
    forms = [form for text in texts if (form := read_text(text).form) not in _NO_VALUE]
    coded = sum(read_text(text).form == Form.TEXT and any(map(str.isdigit, text)) for text in texts)
    if Form.CODE in forms or coded > len(forms) / 2:
        return False
    return is_outnumbered or forms.count(_FORMS[kind]) >= len(forms) / 2
