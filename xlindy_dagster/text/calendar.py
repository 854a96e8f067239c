"""The names of months and weekdays, from the Unicode CLDR, and what counts as a year."""

import re

import numpy as np
from babel import Locale

from xlindy_dagster.text.slugs import fold
from xlindy_dagster.util.arrays import Bools, Floats, Ints

LANGUAGES = ("en", "de", "de_AT", "fr", "es", "it", "pt", "nl")
YEAR = r"(?:19|20)\d\d"
YEAR_LED = re.compile(rf"{YEAR}(?:\s?[-/–.qm]\s?[qm]?\d{{1,4}}){{0,2}}")  # 2024, 2024-25, 2024q1


def _names(unit: str, *widths: str) -> dict[str, int]:
    """In lower case, with their accents and without."""
    calendars = [getattr(Locale.parse(language), unit) for language in LANGUAGES]
    spellings = [one[use][width] for one in calendars for use in ("format", "stand-alone") for width in widths]
    names = {name.lower().rstrip("."): number for spelling in spellings for number, name in spelling.items()}
    return names | {fold(name): number for name, number in names.items()}


MONTHS = _names("months", "wide", "abbreviated") | {"mrz": 3, "maerz": 3, "fév": 2}  # Excel's and typists' own
MONTH_NAMES: dict[int, str] = dict(Locale("en").months["format"]["wide"])
WEEKDAYS = frozenset(_names("days", "wide"))
# Short months that are words of English too. They are months only beside a number, and not in these phrases.
_ALSO_WORDS = ("set", "out", "ago", "gen", "mag")
_PHRASE = r"data|test|cash|money|paid|check|stock|sold|year|years|next|payments|and"
_PLAIN = "|".join(sorted((MONTHS.keys() | WEEKDAYS) - set(_ALSO_WORDS)))
_DOUBTFUL = "|".join(_ALSO_WORDS)
_NOT_IN_A_PHRASE = "".join(rf"(?<!{word}[\W_])" for word in _PHRASE.split("|"))
CALENDAR_WORD = re.compile(
    rf"(?<![^\W\d_])(?:{_PLAIN}|{_NOT_IN_A_PHRASE}(?:{_DOUBTFUL})(?=[\W_]{{0,2}}\d\d)|(?<=\d\d[\W_])(?:{_DOUBTFUL}))"
    r"(?![^\W\d_])"
)
_LETTERS = re.compile(r"[^\W\d_]+")
_FIRST_LETTERS = frozenset(_LETTERS.findall(name)[0] for name in MONTHS.keys() | WEEKDAYS)


def has_calendar_word(text: str) -> bool:
    """In lower case."""
    return bool(calendar_words(text))


def calendar_words(text: str) -> list[re.Match[str]]:
    """The pattern is slow, and few texts have a word that it could match."""
    return [] if _FIRST_LETTERS.isdisjoint(_LETTERS.findall(text)) else list(CALENDAR_WORD.finditer(text))


def are_years(numbers: Floats | Ints, earliest: int = 1900) -> Bools:
    is_year: Bools = (numbers >= earliest) & (numbers < 2100) & (numbers == np.floor(numbers))
    return is_year
