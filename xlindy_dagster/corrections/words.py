"""Texts reduced to what stays the same from one month's file to the next."""

import re
from collections.abc import Iterable

NUMBER, YEAR, DATE = "#", "<year>", "<date>"

_MONTHS = (
    "jan(?:uary|uar|uari|vier|eiro)?|feb(?:ruary|ruar|ruari|rero|braio)?|mar(?:ch|s|zo|ço)?|apr(?:il|ile)?|may|"
    "jun(?:e|i|io|ho)?|jul(?:y|i|io|ho)?|aug(?:ust|ustus)?|sep(?:t|tember|tembre|tiembre)?|oct(?:ober|obre|ubre)?|"
    "nov(?:ember|embre|iembre|embro)?|dec(?:ember)?|märz|maart|ma[iy]o?|mei|oktober|dezemb(?:er|ro)|février|avril|"
    "juin|juillet|août|décembre|enero|abril|agosto|dici?embre|gennaio|maggio|giugno|luglio|settembre|ottobre|"
    "fevereiro|setembro|outubro|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
)
_PERIOD = re.compile(rf"(?<![^\W\d_])(?:{_MONTHS})(?![^\W\d_])")
_DIGITS = re.compile(r"[-−]?\d(?:[\d.,:/-]*\d)?")
_YEAR = re.compile(r"(?:19|20)\d\d(?:\.0+)?")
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
    return DATE if _DATE.fullmatch(text) else _DIGITS.sub(NUMBER, _PERIOD.sub("<period>", text))


def steady_texts(texts: Iterable[str]) -> set[str]:
    """Those that hold no number or period, in plain form."""
    return {plain for plain in map(plain_text, texts) if plain == key_of(plain)}
