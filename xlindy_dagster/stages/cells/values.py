"""Values that the XML formats spell as text."""

import math
import re
from datetime import datetime, timedelta

from xlindy_dagster.sheet import Kind

EXACT_DIGITS = 15  # a double holds every decimal of this many digits
POINTS_A_CHARACTER = 5.25  # column widths are counted in characters
_EPOCH = datetime(1899, 12, 30)
_DAY = timedelta(1)
_DURATION = re.compile(r"(-?)P(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d*)?)S)?)?")
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")


def parse_number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) and "_" not in text else None


def is_long_integer(text: str) -> bool:
    """Whether the spelling of a number may hold digits that its double does not."""
    return len(text) > EXACT_DIGITS and text.removeprefix("-").isdigit()


def parse_iso(text: str) -> tuple[Kind, float] | None:
    """An ISO 8601 date, time or duration, in days."""
    try:
        if duration := _DURATION.fullmatch(text):
            days, hours, minutes, seconds = (float(part or 0) for part in duration.groups()[1:])
            length = timedelta(days, seconds, minutes=minutes, hours=hours) / _DAY
            return Kind.DURATION, -length if duration[1] else length
        is_time = ":" in text[:4]
        moment = datetime.fromisoformat(f"{_EPOCH.date()}T{text.removeprefix('T')}" if is_time else text)
    except (OverflowError, ValueError):
        return None
    return Kind.TIME if is_time else Kind.DATE, (moment.replace(tzinfo=None) - _EPOCH) / _DAY


def unescape_ooxml(text: str) -> str:
    """Excel writes the characters that XML cannot hold as `_x000D_`."""
    if "_x" not in text:
        return text
    return valid_unicode(_ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text))


def valid_unicode(text: str) -> str:
    """Joins surrogate pairs and replaces lone ones, which UTF-8 cannot store."""
    return text if text.isascii() else text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
