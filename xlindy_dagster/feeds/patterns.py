"""The patterns of a feed file: over paths, names and headers."""

import os
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from xlindy_dagster.text.periods import Period, combine, split_period
from xlindy_dagster.text.readings import SUPERSCRIPTS
from xlindy_dagster.text.slugs import fold
from xlindy_dagster.text.units import is_unit_name

PERIOD = "{period}"
_DATED = "\ue000"  # stands where a header names a period
_LONGEST_HEADER = 300
_GLOB_PART = re.compile(r"\*\*/|\*\*|\*|\?|\[!?[^\]/]+\]|\{[^{}/]+\}|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_SPACING = re.compile(r"[\s\u00ad\u200b-\u200f\ufeff]+")
# Not any letter: (R) is a party, and (k) and (m) are units.
_MARK = rf"[*†‡§:]|⁽?[{SUPERSCRIPTS}][⁾)]?|[(\[](?:[Nn]ote )?(?:\d\d?|[a-fpr])[)\]]|(?<![(\d])\d\)"
_MARKS = re.compile(rf"(?<=\S)(?:[\s,]*(?:{_MARK})){{1,4}}\s*$")


def _plain_path(path: str) -> str:
    return unicodedata.normalize("NFC", path)


def _glob_part(part: str) -> str:
    if part in _WILDCARDS:
        return _WILDCARDS[part]
    if len(part) > 2 and part[0] == "[":  # a set, or just those brackets: "sales [final].xlsx"
        members = "".join(c if c == "-" else re.escape(c) for c in part[1:-1].removeprefix("!"))
        is_ordered = all(low <= high for low, high in re.findall(r"(?=(.)-(.))", part[1:-1]))
        as_set = f"|[{'^' * (part[1] == '!')}{members}]" if members and is_ordered else ""
        return f"(?:{re.escape(part)}{as_set})"
    return re.escape(part)


@lru_cache(maxsize=1024)
def _glob(glob: str) -> re.Pattern[str]:
    return re.compile("".join(map(_glob_part, _GLOB_PART.findall(_plain_path(glob)))), re.IGNORECASE | re.DOTALL)


def matches_glob(glob: str, path: str) -> bool:
    return bool(_glob(glob.removeprefix("./")).fullmatch(_plain_path(path)))


def matches_name(glob: str, name: str) -> bool:
    """For a sheet's name, whose spacing nobody sees."""
    return bool(_glob(_SPACING.sub("", glob)).fullmatch(_plain_path(_SPACING.sub("", name))))


class PathPattern:
    """A glob over the end of a path, in which a word in braces marks the part to take."""

    def __init__(self, pattern: str) -> None:
        parts = _GLOB_PART.findall(_plain_path(pattern))
        pieces = ["[^/]+" if p == PERIOD else "([^/]+?)" if p[0] == "{" != p else _glob_part(p) for p in parts]
        self._regex = re.compile("(?:.*/)?" + "".join(pieces), re.IGNORECASE | re.DOTALL)
        self.captures = self._regex.groups

    def taken_from(self, path: str) -> str | None:
        match = self._regex.fullmatch(_plain_path(path))
        return "/".join(part.strip() for part in match.groups()) if match else None


def squeezed(text: str) -> str:
    return _SPACING.sub("", fold(text[:_LONGEST_HEADER])).replace("’", "'").replace("–", "-")


def loosened(text: str) -> str:
    """Also without footnote marks, and without hyphens, which a line break may have brought."""
    return squeezed(_MARKS.sub("", text[:_LONGEST_HEADER])).replace("-", "")


def _wild(text: str) -> str:
    return ".*".join(map(re.escape, re.split(r"\*+", text.replace(PERIOD, _DATED))))


def matches_text(pattern: str, text: str) -> bool:
    return bool(re.fullmatch(_wild(squeezed(pattern)), squeezed(text)) or loosened(pattern) == loosened(text))


class Match(NamedTuple):
    """The greater `rank` is the better match."""

    rank: tuple[bool, bool, int, bool, bool]
    period: Period | None


class HeaderPattern:
    def __init__(self, text: str) -> None:
        self.text = text
        exact = squeezed(text)
        loose = loosened(text.replace("*", "\0")).replace("\0", "*")
        self._forms = (squeezed, re.compile(_wild(exact))), (loosened, re.compile(_wild(loose)))
        self.depth = len(text.split(" / "))
        self._most_levels = exact.count("/") + 1
        worded = [level for level in loose.split("/") if level.replace(PERIOD, "").strip("*")]
        # The last level that has words of its own, by which the header is found among a sheet's cells.
        self.anchor = worded[-1].replace(PERIOD, "*") if worded else None
        self.ends_in_anchor = bool(worded) and loose.endswith(worded[-1])
        self._anchor = re.compile(rf"(?:.*/)?{_wild(self.anchor or '')}\d?(?:/.*)?")

    def may_head(self, loose_text: str) -> bool:
        return self.anchor is not None and bool(self._anchor.fullmatch(loose_text))

    def match(self, path: Sequence[str], is_row_label: bool, day_first: bool | None = None) -> Match | None:
        """With the period that stands for {period}, whichever it is."""
        if not self.text.strip():
            return Match((True, True, 0, True, True), None) if is_row_label and not any(path) else None
        best = self._match(path, day_first)
        if best is None and len(path) > 1 and is_unit_name(path[-1]):  # a row of units under the names
            best = self._match(path[:-1], day_first)
            return best and best._replace(rank=(*best.rank[:3], False, False))
        return best

    def _match(self, path: Sequence[str], day_first: bool | None) -> Match | None:
        best = None
        for levels, period in _dated(path, day_first) if PERIOD in self.text else [(list(path), None)]:
            for plain, regex in self._forms:
                texts = [plain(level) for level in levels]
                for count in range(1, len(texts) + 1):
                    if regex.fullmatch("/".join(texts[-count:])):
                        is_within = count <= self._most_levels
                        rank = is_within, "*" not in self.text, count * is_within, count == len(path), plain is squeezed
                        if best is None or rank > best.rank:
                            best = Match(rank, period)
        return best


def _dated(path: Sequence[str], day_first: bool | None) -> list[tuple[list[str], Period]]:
    """The path once for each level that names a period, with a sign in its place."""
    found = [split_period(level[:_LONGEST_HEADER], day_first) for level in path]
    whole = combine(period for period, _ in reversed(found))
    variants = []
    for index, (period, rest) in enumerate(found):
        if period and whole:
            start = len(os.path.commonprefix([fold(path[index][:_LONGEST_HEADER]), rest]))  # noqa: RUF071
            level = rest[:start] + _DATED + rest[start + 1 :]
            own = whole if period.span == "year" else period._replace(year=period.year or whole.year)
            variants.append(([*path[:index], level, *path[index + 1 :]], own))
    return variants


def is_own_period(period: Period, own: Period | None) -> bool:
    """Whether a header's period is the delivery's. A date and the month that it lies in stand for each other."""
    if own is None:
        return False
    dated = period._replace(year=period.year or own.year)
    is_its_month = own.span == "day" and dated == own.coarsened("month")
    return dated == own or is_its_month or (period.span == "day" and dated.coarsened(own.span) == own)


def with_period_marked(header: str) -> tuple[str, Period | None]:
    """A header as a pattern: "Revenue March 2026" gives "Revenue {period}"."""
    period, rest = split_period(header)
    folded = fold(header)
    if period is None:
        return header, None
    start = len(os.path.commonprefix([folded, rest]))  # noqa: RUF071
    written = header if len(header) == len(folded) else folded
    return written[:start] + PERIOD + written[len(written) - len(rest[start + 1 :]) :], period
