"""What the names of a file and a sheet say about which version of which report it is."""

import posixpath
import re
from functools import lru_cache
from typing import NamedTuple

from xlindy_dagster.families.vocabulary import tokens
from xlindy_dagster.text.file_periods import REVISION_WORDS
from xlindy_dagster.text.periods import Period, split_period
from xlindy_dagster.text.slugs import fold

# These also name things ("fixed assets", "New York"). They mark a version only where two names differ in nothing else.
_MAYBE_LATER = "new neu latest update updated fix fixed rev corr adjusted replacement corrections"
_MAYBE_EARLIER = "old alt orig original backup bak archive archived superseded"
_MAYBE = dict.fromkeys(_MAYBE_LATER.split(), 1) | dict.fromkeys(_MAYBE_EARLIER.split(), -1)
_SURE = re.compile(
    r"(?<![^\W\d_])(?:(?:v|ver|version|rev|revision)[ _.]?(?P<number>\d{1,2})(?!\d)"
    r"|(?P<earlier>draft|prelim|preliminary|provisional|entwurf|vorlaufig|provisoire|borrador)"
    rf"|(?P<copy>copy of|copy|kopie|copie|copia)(?: ?\(?\d\b\)?)?"
    rf"|(?!(?:{'|'.join(_MAYBE)})(?![^\W\d_]))(?P<later>{REVISION_WORDS}|final|definitive?|endgultig)(?:[ _-]?\d\b)?"
    r")(?![^\W\d_])|\((?P<counter>\d{1,2})\)"
)
_NO_MARK = frozenset("sheet tabelle feuil feuille hoja foglio blad planilha on of for the at xls xlsx csv".split())  # noqa: SIM905
_DATES_READ = 3


class Marks(NamedTuple):
    words: tuple[str, ...] = ()  # and numbers: what is left of a name without its dates and sure marks of a version
    stage: int = 0  # -1 for a draft, 1 for a correction
    number: int = 0  # of "v2" or "(2)"
    is_copy: bool = False
    day: Period | None = None  # the last that it names

    @property
    def core(self) -> frozenset[str]:
        """The same for all versions of a report."""
        return frozenset(self.words).difference(_MAYBE)

    def plus(self, other: "Marks") -> "Marks":
        words = tuple(dict.fromkeys(self.words + other.words))
        return Marks(
            words, self.stage or other.stage, self.number or other.number, self.is_copy or other.is_copy, self.day
        )


def without_version(name: str) -> str:
    return _SURE.sub(" ", fold(name))


@lru_cache(maxsize=1 << 15)
def marks_of_path(path: str) -> Marks:
    folder, name = posixpath.split(path)
    return marks_of(f"{folder or '.'}/{posixpath.splitext(name)[0]}")


@lru_cache(maxsize=1 << 15)
def marks_of(name: str) -> Marks:
    days = []
    for _ in range(_DATES_READ):
        period, name = split_period(name)
        if period is None:
            break
        days += [period] * bool(period.day)
    found = list(_SURE.finditer(name))
    number = max((int(match["number"] or match["counter"] or 0) for match in found), default=0)
    words = tuple(dict.fromkeys(word for word in tokens(_SURE.sub(" ", name)) if word not in _NO_MARK))
    stages = [-1 if match["earlier"] else int(bool(match["later"]) or int(match["number"] or 0) > 1) for match in found]
    stage = next(filter(None, [*stages[::-1], *(_MAYBE.get(word, 0) for word in words[::-1])]), 0)
    is_copy = any(match["copy"] or match["counter"] for match in found)
    return Marks(words, stage, number, is_copy, max(days, default=None))
