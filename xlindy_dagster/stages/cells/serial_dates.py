"""Excel keeps dates, times and durations as numbers, which only their format sets apart."""

import numpy as np

from xlindy_dagster.sheet import Kind, Sheet
from xlindy_dagster.stages.cells.number_formats import analyse_format

DAYS_1900_TO_1904 = 1462
_DAYS_TO_YEAR_10000 = 2_958_466
_PHANTOM_LEAP_DAY = 60  # Excel counts a 29 February 1900
_LONGEST_CLOCK_DURATION = 366


def type_dates(sheet: Sheet, date_offset: int) -> None:
    """Turns numbers under a date or time format into what Excel shows; those that are no real date stay numbers."""
    style_kinds = [analyse_format(style.number_format).kind for style in sheet.styles]
    if all(kind == Kind.NUMBER for kind in style_kinds):
        return
    shown = np.array(style_kinds, np.uint8)[sheet.style_ids]
    which = np.flatnonzero((sheet.kinds == Kind.NUMBER) & (shown != Kind.NUMBER) & (sheet.text_ids < 0))
    kinds, days = shown[which], sheet.numbers[which]
    # A clock format hides whole days: a few are a duration, many are the date of a timestamp.
    kinds[(kinds == Kind.TIME) & (days > _LONGEST_CLOCK_DURATION)] = Kind.DATE
    kinds[(kinds == Kind.TIME) & ((days < 0) | (days >= 1))] = Kind.DURATION
    is_unreal = days < 0 if date_offset else (days < 1) | (np.floor(days) == _PHANTOM_LEAP_DAY)
    has_no_date = (kinds == Kind.DATE) & is_unreal
    kinds[has_no_date | (np.abs(days) + date_offset >= _DAYS_TO_YEAR_10000)] = Kind.NUMBER
    kinds[has_no_date & (days > 0) & (days < 1)] = Kind.TIME
    days += (kinds == Kind.DATE) * (date_offset or days < _PHANTOM_LEAP_DAY)
    sheet.kinds[which], sheet.numbers[which] = kinds, days
