"""Which texts are numbers in every locale. The rest (00123, 1.234, 1,5, dates) are decided later, by column."""

import re
from typing import NamedTuple

from xlindy_dagster.stages.cells.values import EXACT_DIGITS

_FRACTION = "[0-9]{1,30}"
_NOT_THREE_DIGITS = "(?:[0-9]{1,2}|[0-9]{4,30})"  # 1.234 may be a thousand and more
PLAIN_NUMBER = (
    rf"0|-?(?:[1-9][0-9]{{0,39}}|(?:0|[1-9][0-9]{{3,29}})\.{_FRACTION}|[1-9][0-9]{{0,2}}\.{_NOT_THREE_DIGITS})"
    rf"|-?[0-9]\.{_FRACTION}[eE][0-9]{{1,2}}"  # without the point, 1E5 may be a code
)
_PLAIN_NUMBER = re.compile(PLAIN_NUMBER)


class PlainNumber(NamedTuple):
    number: float
    needs_spelling: bool


def plain_number(text: str) -> PlainNumber | None:
    return PlainNumber(float(text), says_more_than_its_double(text)) if _PLAIN_NUMBER.fullmatch(text) else None


def says_more_than_its_double(text: str) -> bool:
    if "e" in text.lower():
        return False
    if "." in text:
        return text.endswith("0") or (len(text) > EXACT_DIGITS and repr(float(text)) != text)
    return len(text) > EXACT_DIGITS
