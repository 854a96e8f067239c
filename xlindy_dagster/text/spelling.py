"""The one spelling of a number, a date and a time as text."""

from datetime import datetime, timedelta

import numpy as np

EPOCH = datetime(1899, 12, 30)
_MILLISECONDS_A_DAY = 86_400_000


def plain_digits(number: float, width: int) -> str:
    if not 1e-30 < abs(number) < 1e30 and number:
        return repr(number)
    digits = np.format_float_positional(number, trim="-")
    return digits.zfill(width) if digits.isdigit() else digits


def iso_date(days: float) -> str:
    whole_days, rest = divmod(round(days * _MILLISECONDS_A_DAY), _MILLISECONDS_A_DAY)
    day = (EPOCH + timedelta(whole_days)).date().isoformat()
    return f"{day} {clock(rest / _MILLISECONDS_A_DAY)}" if rest else day


def clock(days: float) -> str:
    milliseconds = round(days * _MILLISECONDS_A_DAY)
    seconds, fraction = divmod(abs(milliseconds), 1000)
    whole = f"{'-' * (milliseconds < 0)}{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{whole}.{fraction:03}" if fraction else whole
