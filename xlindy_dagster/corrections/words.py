"""Texts reduced to what stays the same from one month's file to the next."""

import re
from collections.abc import Iterable

from xlindy_dagster.text import calendar

NUMBER, YEAR, DATE = "#", "<year>", "<date>"

_PERIOD = "<period>"
_DIGITS = re.compile(r"[-−]?\d(?:[\d.,:/-]*\d)?")
_YEAR = re.compile(rf"{calendar.YEAR}(?:\.0+)?")
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?: [\d:.]+)?")


def plain_text(text: str) -> str:
    return " ".join(text.lower().split())


def key_of(text: str) -> str:
    """`Sales  March 2024` and `SALES April 2025` have one key."""
    text = plain_text(text)
    if _YEAR.fullmatch(text):
        return YEAR
    if text in ("true", "false", ""):  # booleans, and formulas with no value
        return NUMBER
    undated = calendar.CALENDAR_WORD.sub(_PERIOD, text).replace(f"{_PERIOD}.", _PERIOD)  # "Okt." is a month too
    return DATE if _DATE.fullmatch(text) else _DIGITS.sub(NUMBER, undated)


def steady_texts(texts: Iterable[str]) -> set[str]:
    """Those that hold no number or period, in plain form."""
    return {plain for plain in map(plain_text, texts) if plain == key_of(plain)}
