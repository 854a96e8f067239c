"""Excel keeps dates, times and durations as numbers, which only their format sets apart."""

import numpy as np

from xlindy_dagster.sheet import Kind, Sheet
from xlindy_dagster.stages.cells.number_formats import (
    analyse_format,
    analyse_section,
    has_conditions,
    section_for,
    sections,
    shows_value,
)
from xlindy_dagster.util.arrays import Bools, Ints

DAYS_1900_TO_1904 = 1462
_DAYS_TO_YEAR_10000 = 2_958_466
_PHANTOM_LEAP_DAY = 60  # Excel counts a 29 February 1900
LONGEST_CLOCK_DURATION = 366  # days


def type_dates(sheet: Sheet, date_offset: int, among: Bools | bool = True) -> None:
    """Turns numbers under a date or time format into what Excel shows; those that are no real date stay numbers."""
    shown = _shown_kinds(sheet)
    if shown is None:
        return
    _type_clock_moments(
        sheet, np.flatnonzero(among & (sheet.kinds == Kind.DATE) & (shown >= Kind.TIME)), shown, date_offset
    )
    which = np.flatnonzero(among & (sheet.kinds == Kind.NUMBER) & (shown != Kind.NUMBER) & (sheet.text_ids < 0))
    kinds, days = shown[which], sheet.numbers[which]
    # A clock format hides whole days: a few are a duration, many are the date of a timestamp.
    kinds[(kinds == Kind.TIME) & (days > LONGEST_CLOCK_DURATION)] = Kind.DATE
    kinds[(kinds == Kind.TIME) & ((days < 0) | (days >= 1))] = Kind.DURATION
    is_unreal = days < 0 if date_offset else (days < 1) | (np.floor(days) == _PHANTOM_LEAP_DAY)
    has_no_date = (kinds == Kind.DATE) & is_unreal
    kinds[has_no_date | (np.abs(days) + date_offset >= _DAYS_TO_YEAR_10000)] = Kind.NUMBER
    kinds[has_no_date & (days > 0) & (days < 1)] = Kind.TIME
    days += (kinds == Kind.DATE) * (date_offset or days < _PHANTOM_LEAP_DAY)
    sheet.kinds[which], sheet.numbers[which] = kinds, days


def _shown_kinds(sheet: Sheet) -> Ints | None:
    """What each cell's format makes of its number; None if all are plain numbers."""
    codes = [style.number_format for style in sheet.styles]
    style_kinds = [analyse_format(code).kind for code in codes]
    varying = [at for at, code in enumerate(codes) if _depends_on_the_number(code)]
    if not varying and all(kind == Kind.NUMBER for kind in style_kinds):
        return None
    shown: Ints = np.array(style_kinds, np.uint8)[sheet.style_ids]
    cells = np.flatnonzero(np.isin(sheet.style_ids, varying) & (sheet.kinds == Kind.NUMBER))
    for cell, at, number in zip(cells, sheet.style_ids[cells].tolist(), sheet.numbers[cells].tolist(), strict=True):
        tokens = section_for(codes[at], number)
        if shows_value(tokens):
            shown[cell] = analyse_section(tuple(tokens)).kind
        elif not number and shown[cell] == Kind.DATE:
            shown[cell] = Kind.NUMBER
    return shown


def _depends_on_the_number(code: str) -> bool:
    kinds = {analyse_section(tuple(tokens)).kind for tokens in sections(code) if "@" not in tokens}
    return len(kinds) > 1 and (has_conditions(code) or analyse_format(code).kind == Kind.DATE)


def _type_clock_moments(sheet: Sheet, which: Ints, shown: Ints, date_offset: int) -> None:
    """A file that writes dates in ISO 8601 writes a time or a duration as a moment near the start of its calendar."""
    days = sheet.numbers[which]
    days = np.where(days >= date_offset, days - date_offset, days)
    is_time = (shown[which] == Kind.TIME) & (days >= 0) & (days < 2)  # writers start on 30 or on 31 December
    is_length = ~is_time & (np.abs(days) <= LONGEST_CLOCK_DURATION)
    sheet.kinds[which[is_time]], sheet.numbers[which[is_time]] = Kind.TIME, days[is_time] % 1
    sheet.kinds[which[is_length]], sheet.numbers[which[is_length]] = Kind.DURATION, days[is_length]
