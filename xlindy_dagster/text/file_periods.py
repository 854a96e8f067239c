"""The period that a file reports on, as against the day on which it was made, sent or corrected."""

import re
from collections.abc import Sequence
from datetime import date, timedelta
from functools import lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple

from xlindy_dagster.text.periods import Period, combine, split_period
from xlindy_dagster.text.slugs import fold

# Folded. What people add to the name of a file that replaces another.
REVISION_WORDS = (
    r"corrected|corrections?|corr|restated|restatement|revised|revisions?|rev|amended|amendment|fixed|fix|resent|resend"
    r"|re[-_ ](?:sent|send|issued?|run|stated)|reissued?|rerun|resubmitted|resubmission|replacement|adjusted|erratum"
    r"|korrigiert|korrektur|korr|berichtigt|corrigee?|rectifiee?|corregido|corretto|corrigido|gecorrigeerd|herzien"
)
_SENDING_WORDS = (
    r"sent|received|printed|print|generated|created|exported|extracted|downloaded|run|prepared|produced|published"
    r"|issued|released?|saved|updated?|modified|refreshed|erstellt|gedruckt|imprime|edite|generado|impreso"
)
# Ends with the day and month of a date such as 03/04/2025, of which only the year is certain.
_LINK = r"(?:[\W_]+(?:on|at|date|am|vom|le|el|op|v?\d))*[\W_]*(?P<unclear>\d\d?[-/_]\d\d?[-/_])?"
_EVENT = re.compile(rf"(?<![^\W\d_])(?:(?P<revision>{REVISION_WORDS})|{_SENDING_WORDS}){_LINK}$")
_OPEN_ENDED = re.compile(r"\b(?:since|from|after|base|seit|ab|depuis|desde)\b")
_TEXT_READ = 200
_DATES_READ = 3
_SENT_WITHIN = timedelta(45)  # of the end of the period


class _Dates(NamedTuple):
    """What one text says."""

    period: Period | None = None
    sent: Period | None = None
    revised: Period | None = None


def period_of_file(
    path: str, sheet: str = "", titles: Sequence[str] = (), day_first: bool | None = None, own_title: str = ""
) -> Period | None:
    """The first period finer than a year in the sheet's name, the file's name, the titles or the folder.

    `own_title` is that of a table which shares its sheet, and so may have a period of its own: it comes first.
    """
    file = PurePosixPath(path)
    own, tab, name, folder = (_read(text, day_first) for text in (own_title, sheet, file.stem, str(file.parent)))
    above = [_read(title, day_first) for title in titles]
    stated = [found.period for title, found in zip(titles, above, strict=True) if not _OPEN_ENDED.search(fold(title))]
    if name.period and any(_was_sent_after(name.period, period) for period in stated):
        name = _Dates(sent=name.period)
    if name.period in stated and _contradicts(tab.period, name.period) and not _is_among(tab.period, stated):
        tab = _Dates()  # last month's workbook was copied, and its tab never renamed
    places = [own, tab, name, *above, folder]
    period = combine(place.period for place in places)
    if period and (not period.year or period not in [place.period for place in places]):
        days = (day for place in places for day in place if day and day.year and (day.day or not period.year))
        if (day := next(days, None)) and period.year in (0, day.year):
            return _latest_before(period, day)  # December, sent in January
    return period or next((place.sent for place in places if place.sent), None)


@lru_cache(maxsize=8192)
def _read(text: str, day_first: bool | None) -> _Dates:
    periods, sent, revised = [], None, None
    text = text[:_TEXT_READ]
    for _ in range(_DATES_READ):
        period, rest = split_period(text, day_first)
        if period is None:
            break
        folded = fold(text)
        start = next((at for at, (a, b) in enumerate(zip(folded, rest, strict=False)) if a != b), len(rest) - 1)
        if (event := _EVENT.search(folded[:start])) and (period.day or event["unclear"]):
            sent, revised = (sent, period) if event["revision"] else (period, revised)
        else:
            periods.append(period)
        text = rest
    if len(periods) > 1 and _was_sent_after(periods[0], periods[1], timedelta.max):
        sent = periods.pop(0)
    return _Dates(periods[0] if periods else None, sent, revised)


def _was_sent_after(day: Period, period: Period | None, within: timedelta = _SENT_WITHIN) -> bool:
    if day.span != "day" or period is None or period.span in ("day", "year"):
        return False
    sent, end = day.first_day, (period if period.year else _latest_before(period, day)).last_day
    return sent is not None and end is not None and timedelta(0) < sent - end <= within


def _latest_before(period: Period, stamp: Period) -> Period:
    this_year = period._replace(year=stamp.year)
    is_ahead = (this_year.first_day or date.min) > (stamp.last_day or date.max) + _SENT_WITHIN
    return this_year._replace(year=stamp.year - is_ahead)


def _contradicts(one: Period | None, other: Period | None) -> bool:
    return one is not None and other is not None and one.span == other.span and not _is_among(one, [other])


def _is_among(period: Period | None, others: Sequence[Period | None]) -> bool:
    return any(other and period in (other, other._replace(year=0)) for other in others)
