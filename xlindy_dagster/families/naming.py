"""What the members of a family share, as a name and as a sentence."""

import posixpath
import re
from collections.abc import Collection, Sequence
from functools import lru_cache, reduce
from itertools import chain, count
from typing import NamedTuple

from xlindy_dagster.families.description import Description
from xlindy_dagster.families.likeness import Names
from xlindy_dagster.families.versions import without_version
from xlindy_dagster.families.wording import PERIOD
from xlindy_dagster.text.periods import split_period, timeless_words
from xlindy_dagster.text.slugs import slug

_NAME_WORDS = 4
_NAME_LENGTH = 40
_LISTED = 12
_WORDS_AND_NUMBERS = re.compile(r"[^\W\d_]+|\d+")
_HEX_CODE = re.compile(r"(?i)[\da-f]{8}(?:-[\da-f]{4}){4}[\da-f]{8}|(?<![^\W_])(?=[a-f]*\d)[\da-f]{4,}(?![^\W_])")
LINK = re.compile(
    r"(?:back|return|go|jump|click|link|zuruck|zum|zur|retour|volver|voltar|torna|terug)\b(?: \w+){0,5}$"
    r"|(?:table of )?(?:contents|index|home|menu|inhalt|inhaltsverzeichnis|sommaire|indice)$"
)
# What programs call a sheet or file that nobody named, and words that only announce a period.
_EMPTY_WORDS = frozenset(
    "sheet tabelle feuil feuille hoja foglio blad planilha лист book copy for the and week qtr xls xlsx csv".split()  # noqa: SIM905
)


@lru_cache(maxsize=1024)
def _steady_file_words(name: str) -> str:
    return " ".join(timeless_words(without_version(_HEX_CODE.sub("", name))))


@lru_cache(maxsize=1024)
def _sheet_words(name: str) -> str:
    """Numbered files are mostly issues of one report, but "Table 1" and "Table 2" are different reports."""
    return " ".join(_WORDS_AND_NUMBERS.findall(split_period(name)[1]))


class Origin(NamedTuple):
    """The names of a sheet and its file, without what changes from one issue to the next."""

    folder: str
    file: str
    sheet: str

    @classmethod
    def of(cls, path: str, sheet: str) -> "Origin":
        folder, name = posixpath.split(path)
        return cls(_steady_file_words(folder), _steady_file_words(posixpath.splitext(name)[0]), _sheet_words(sheet))

    @property
    def is_telling(self) -> bool:
        return bool(telling(" ".join(self).split()))

    @property
    def key(self) -> str:
        return "/".join(self)

    def likeness(self, other: "Origin") -> float:
        """From 0 to 1. "sales final" is as "sales", in whichever folder, and "north sales" half as "south sales"."""
        if self == other:
            return 1.0
        mine, theirs = (set(telling(origin.file.split())) for origin in (self, other))
        if self.sheet != other.sheet or not mine or not theirs:
            return 0.0
        return len(mine & theirs) / min(len(mine), len(theirs))

    def compare(self, other: "Origin") -> Names:
        if self == other:
            return Names.ALIKE
        mine, theirs = (set(telling(f"{origin.file} {origin.sheet}".split())) for origin in (self, other))
        if len(mine & theirs) > max(1, len(mine - theirs), len(theirs - mine)):
            return Names.SIMILAR
        return Names.UNLIKE if mine and theirs and mine.isdisjoint(theirs) else Names.UNTELLING


class Shared(NamedTuple):
    """The text that every member has had."""

    titles: Sequence[str]  # words
    headings: Sequence[str]
    phrases: Sequence[str]

    @classmethod
    def of(cls, description: Description) -> "Shared":
        titles = list(dict.fromkeys(" ".join(text for text in description.titles if not LINK.match(text)).split()))
        known = {*description.titles, *description.headings}
        return cls(titles, description.headings, [text for text in description.phrases if text not in known])

    @classmethod
    def of_all(cls, descriptions: Sequence[Description]) -> "Shared":
        """Of those that have any text."""
        first, *others = [description for description in descriptions if description.phrases] or [Description()]
        return reduce(cls.narrowed, others, cls.of(first))

    def narrowed(self, description: Description) -> "Shared":
        return Shared(
            [word for word in self.titles if word in description.words],
            [text for text in self.headings if text.replace(" ", "") in description.heading_keys],
            [text for text in self.phrases if text.replace(" ", "") in description.phrase_keys],
        )

    def summary(self) -> str:
        parts = [
            f'the title words "{" ".join(self.titles[:_LISTED])}"' if self.titles else "",
            f"the headers {listed(self.headings)}" if self.headings else "",
            f"the labels {listed(self.phrases)}" if self.phrases else "",
        ]
        return "; ".join(filter(None, parts))

    def sentence(self) -> str:
        return f"Sheets with {self.summary() or 'a layout that has changed step by step'}."


def listed(texts: Sequence[str]) -> str:
    more = f" and {len(texts) - _LISTED} more" if len(texts) > _LISTED else ""
    return ", ".join(texts[:_LISTED]).replace(PERIOD, "(periods)") + more


def family_name(a: Origin, b: Origin, shared: Shared) -> str:
    """From what the first two members have in common: their names, or else their title, or else their headers."""
    file, sheet, folder = ([word for word in a[part].split() if word in b[part].split()] for part in (1, 2, 0))
    headings = " ".join(text for text in shared.headings if text != PERIOD).split()
    for words in file[: _NAME_WORDS - 1 if telling(sheet) else None] + sheet, shared.titles, folder, headings:
        if name := slug(" ".join(telling(words)[:_NAME_WORDS]), _NAME_LENGTH):
            return name
    return "family"


def unused_name(wanted: str, taken: Collection[str]) -> str:
    return next(name for name in chain([wanted], (f"{wanted}_{k}" for k in count(2))) if name not in taken)


def telling(words: Sequence[str]) -> list[str]:
    # Short runs of letters are mostly what is left of codes such as "v2" or "3f9c".
    return [
        word
        for word in dict.fromkeys(words)
        if (len(word) > 2 or not word.isascii()) and word not in _EMPTY_WORDS and not word.isdigit()
    ]
