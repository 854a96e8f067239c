"""Periods in file names, sheet names, titles and headers."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, timedelta
from functools import lru_cache
from typing import Literal, NamedTuple

from xlindy_dagster.text.calendar import CALENDAR_WORD, MONTH_NAMES, MONTHS, YEAR, calendar_words
from xlindy_dagster.text.slugs import fold

Span = Literal["day", "week", "month", "quarter", "half", "year"]

_PART_SPANS: dict[str, Span] = {"W": "week", "Q": "quarter", "H": "half"}
_MONTHS_IN = {"month": 1, "quarter": 3, "half": 6, "year": 12}
_ONE_DAY = timedelta(1)
_WRITTEN = re.compile(r"(\d{4})(?:-(\d\d)(?:-(\d\d))?|-([QHW]\d\d?))?")
_MONTH = r"(?<![^\W\d_])(?P<name>[a-z]{3,10})(?![^\W\d_])"  # any word; `split_period` refuses all but months
_YEAR = rf"(?<!\d)(?P<year>{YEAR})(?!\d)"
_SHORT_YEAR = r"(?P<short>\d\d)(?!\d)"
_DAY = r"(?<!\d)(?P<day>[0-3]?\d)(?!\d)(?:st|nd|rd|th|er)?"
_GAP = r"[-_./,' ]{0,2}"
_MARK = r"[-_./ ]"
_WORD = r"(?<![^\W\d_])"
_PART = (
    rf"(?:{_WORD}(?:q|qtr|quarter|quartal|trimestre){_GAP}(?P<quarter>[1-4])(?!\d)"
    rf"|(?<![^\W_])(?P<nth>[1-4])(?:q|(?:st|nd|rd|th)?{_GAP}(?:qtr|quarter|quartal))(?![^\W\d_])"
    rf"|{_WORD}h(?P<half>[12])(?!\d)"
    rf"|{_WORD}(?:w|wk|week|kw|cw|semaine){_GAP}(?P<week>[0-5]?\d)(?!\d))"
)
_SHORT_DATE = rf"(?<![\d.])(?P<first>[0-3]\d)(?P<mark>[-./])(?P<second>[0-3]\d)(?P=mark){_SHORT_YEAR}(?![-./]\d)"
_DATED = re.compile(rf"(?<!\d){YEAR}|{_PART}|{_SHORT_DATE}")
_DIGIT = re.compile(r"\d")
_MAY_AS_VERB = re.compile(r"\w may [a-z]")
_WORDS = re.compile(r"[^\W\d_]+")
_FORMS = tuple(
    re.compile(form)
    for form in (  # the more telling first
        rf"{_YEAR}{_MARK}(?P<month>[01]?\d){_MARK}{_DAY}",
        r"(?<!\d)(?P<year>(?:19|20)\d\d)(?P<month>[01]\d)(?P<day>[0-3]\d)?(?:\d{4}|\d{6})?(?!\d)",
        rf"(?<!\d)(?P<first>[0-3]?\d)(?P<mark>[-_./])(?P<second>[0-3]?\d)[-_./]{_YEAR}",
        rf"(?<![^\s(]){_DAY}[-. ]{{0,2}}{_MONTH}{_GAP}{_YEAR}",  # not 03_March_2024, which is numbered to sort
        rf"{_MONTH}{_GAP}{_DAY}{_GAP}{_YEAR}",
        rf"(?<!\d)(?P<day>[0-3]?\d)-{_MONTH}-{_SHORT_YEAR}",
        rf"{_MONTH}(?:{_GAP}| de | of ){_YEAR}",
        rf"{_YEAR}{_GAP}{_MONTH}",
        rf"{_PART}{_GAP}(?:fy ?)?{_YEAR}",
        rf"{_YEAR}{_GAP}{_PART}",
        rf"{_YEAR}(?:[-_. ]|{_GAP}m|[/年])(?P<month>[01]\d|\d(?=月))(?!\d)月?",
        rf"(?<!\d)(?<!\d[-_./])(?P<month>[01]\d|\d(?=/)){_MARK}{_YEAR}",
        _SHORT_DATE,
        rf"{_MONTH}[-_']?{_SHORT_YEAR}",
        _MONTH,
        _PART,
        rf"(?:{_WORD}fy ?)?{_YEAR}",
    )
)


class Period(NamedTuple):
    """Zero stands for a part that is not given."""

    year: int = 0
    month: int = 0
    day: int = 0
    part: str = ""  # Q1, H2 or W07

    def __str__(self) -> str:
        if not self.year:
            return self.part or MONTH_NAMES[self.month]
        return "-".join(f"{piece:0>2}" for piece in self if piece)

    @property
    def start(self) -> int:
        """Roughly the first day, as a number that sorts."""
        if self.part:
            days = {"Q": 93, "H": 186, "W": 7}[self.part[0]] * (int(self.part[1:]) - 1)
        else:
            days = 31 * max(self.month - 1, 0) + self.day
        return self.year * 1000 + days

    @classmethod
    @lru_cache(maxsize=8192)
    def parse(cls, text: str) -> "Period | None":
        """The reverse of `str`."""
        if match := _WRITTEN.fullmatch(text):
            written = cls(int(match[1]), int(match[2] or 0), int(match[3] or 0), match[4] or "")
            with suppress(ValueError):  # the school year 2012-13 is no month
                return written if written.last_day else None
            return None
        period, rest = split_period(text)
        return None if rest.strip() else period

    @classmethod
    def around(cls, day: date, span: Span) -> "Period":
        """Weeks are those of ISO 8601."""
        if span == "week":
            return cls(day.isocalendar().year, part=f"W{day.isocalendar().week:02}")
        if span in ("quarter", "half"):
            return cls(day.year, part=f"{span[0].upper()}{(day.month - 1) // _MONTHS_IN[span] + 1}")
        return cls(day.year, day.month * (span != "year"), day.day * (span == "day"))

    @property
    def span(self) -> Span:
        if self.part:
            return _PART_SPANS[self.part[0]]
        return "day" if self.day else "month" if self.month else "year"

    @property
    def first_day(self) -> date | None:
        """None without a year."""
        if not self.year:
            return None
        if self.span == "week":
            return date.fromisocalendar(self.year, 1, 1) + timedelta(weeks=int(self.part[1:]) - 1)
        month = (int(self.part[1:]) - 1) * _MONTHS_IN[self.span] + 1 if self.part else self.month
        return date(self.year, month or 1, self.day or 1)

    @property
    def last_day(self) -> date | None:
        first = self.first_day
        if first is None or self.span == "day":
            return first
        if self.span == "week":
            return first + 6 * _ONE_DAY
        years, month = divmod(first.month - 1 + _MONTHS_IN[self.span], 12)
        return date(first.year + years, month + 1, 1) - _ONE_DAY

    def coarsened(self, span: Span) -> "Period | None":
        """The period of that span which this one lies in, if any. A week lies where its Thursday does."""
        first, last = self.first_day, self.last_day
        if first is None or last is None:
            return None
        if self.span == "week" and span != "day":
            first = last = first + 3 * _ONE_DAY
        return Period.around(first, span) if Period.around(first, span) == Period.around(last, span) else None


def periods_between(earlier: Period, later: Period) -> list[Period]:
    """Those of `earlier`'s span that lie wholly between the two."""
    between, last, end = [], earlier.last_day, later.first_day
    while last and end:
        following = Period.around(last + _ONE_DAY, earlier.span)
        last = following.last_day
        if last is None or last >= end:
            break
        between.append(following)
    return between


@lru_cache(maxsize=8192)
def split_period(text: str, day_first: bool | None = None) -> tuple[Period | None, str]:
    """The most telling period in a text, and the folded text without it."""
    has_verb, text = _MAY_AS_VERB.search(text), fold(text)
    months = {word.start() for word in calendar_words(text) if word[0] in MONTHS}
    if months or _is_dated(text):
        for form in _FORMS:
            is_named = "name" in form.groupindex
            for match in form.finditer(text) if months or not is_named else ():
                if (is_named and match.start("name") not in months) or (has_verb and match[0] == "may"):
                    continue
                if period := _period(match.groupdict().get, day_first):
                    return period, f"{text[: match.start()]} {text[match.end() :]}"
    return None, text


def names_a_period(text: str) -> bool:
    """A quick test, for where it does not matter which period."""
    text = fold(text)
    return _is_dated(text) or bool(calendar_words(text))


def _is_dated(text: str) -> bool:
    return bool(_DIGIT.search(text) and _DATED.search(text))


def _period(group: Callable[[str], str | None], day_first: bool | None) -> Period | None:
    year, month, day, first, second = (int(group(name) or 0) for name in ("year", "month", "day", "first", "second"))
    if short := group("short"):
        year = int(short) + (2000 if short < "70" else 1900)
    if first:
        if day_first is None and group("mark") == ".":
            day_first = True  # no country writes the month first with dots
        if day_first is None and first != second and max(first, second) <= 12:
            return None  # 03/04/2024 tells no more than its year for certain
        day, month = (first, second) if first > 12 or (day_first and second <= 12) else (second, first)
    if name := group("name"):
        month = MONTHS[name]
    if month or day or group("month"):
        try:
            date(year or 2000, month, day or 1)
        except ValueError:
            return None
    if quarter := group("quarter") or group("nth"):
        return Period(year, part=f"Q{quarter}")
    if half := group("half"):
        return Period(year, part=f"H{half}")
    if week := group("week"):
        return Period(year, part=f"W{week:0>2}") if 1 <= int(week) <= 53 else None
    return Period(year, month, day)


def combine(periods: Iterable[Period | None]) -> Period | None:
    """The first period finer than a year, with its year taken from another if it has none."""
    given = [period for period in periods if period]
    finer = next((period for period in given if period.month or period.part), None)
    if finer is None:
        return given[0] if given else None
    return finer._replace(year=finer.year or next((period.year for period in given if period.year), 0))


def timeless_words(text: str) -> list[str]:
    """The folded words of a text, without numbers, months and weekdays: what stays from one issue to the next."""
    text = fold(text)
    return _WORDS.findall(CALENDAR_WORD.sub(" ", text) if calendar_words(text) else text)
