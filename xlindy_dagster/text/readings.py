"""What one piece of text could stand for, before its column settles which."""

import re
import unicodedata
from datetime import date
from functools import lru_cache
from typing import Final, NamedTuple

from xlindy_dagster.text.calendar import MONTHS
from xlindy_dagster.text.words import PLACEHOLDERS


class Form:
    """What a slot of a table holds. Plain integers, since NumPy compares with an enum ten times slower."""

    EMPTY: Final = 0
    TEXT: Final = 1
    CODE: Final = 2  # digits that are not a quantity: leading zeros, or too many of them
    PLACEHOLDER: Final = 3  # a mark for "no value"
    ERROR: Final = 4
    UNCALCULATED: Final = 5
    NUMBER: Final = 6  # this and all that follow are values
    DATE: Final = 7
    TIME: Final = 8
    DURATION: Final = 9
    BOOLEAN: Final = 10


class Reading(NamedTuple):
    """`first` is the value's plain spelling with a decimal point, or with the day first; `second` is its spelling
    with a decimal comma, or with the month first. Each is None where the text cannot be read that way."""

    form: int
    first: str | None = None
    second: str | None = None
    unit: str = ""  # a currency, or "%"
    is_marked: bool = False  # a footnote mark was taken off
    leans_to_point: bool = False  # written as English-language accounts are


WORDS = Reading(Form.TEXT)
_PLACEHOLDER = Reading(Form.PLACEHOLDER)
LETTER = Reading(Form.PLACEHOLDER, is_marked=True)  # a flag among numbers, but a name or a grade among its like
SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹ᵃᵇᶜᵈᵉᶠᵖʳ"
CURRENCY = r"(?:[A-Z]{1,2})?\$|[£¥₠-₿฿]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|CZK|kr\.?|zł|Kč"
_MARK = (
    rf"[*†‡§]+|⁽?[{SUPERSCRIPTS}]+[⁾)]?|[(\[](?:[A-Za-z]{{1,2}}|\d{{1,2}}|note \d+)[)\]]"
    r"| ?[a-fpru]| [A-FPR]|(?<=\d{3})E| \d[)/]"
)
_NUMBER = re.compile(
    rf"(?P<before>[*†‡]+ ?|[rpe] |\\\d+ |\([a-z]\) )?(?P<open>(?:[-+(] ?|(?:{CURRENCY}) ?){{0,3}})"
    r"(?P<digits>\d+(?:[.,' ]\d+)*|[.,]\d+)(?P<exponent>[eE][-+]\d{1,3})?"
    rf"(?P<close>(?: ?[-)%]| ?(?:{CURRENCY})){{0,3}})(?P<after>(?: ?(?:{_MARK})){{0,3}})"
)
_UNIT = re.compile(rf"{CURRENCY}|%")
_GROUPED = r"(\d*|[1-9]\d{{0,2}}(?:[{0}' ]\d{{3}})+|[1-9]\d?(?:{0}\d\d)+{0}\d{{3}})(?:{1}(\d+))?"
_WITH_POINT, _WITH_COMMA = re.compile(_GROUPED.format(",", r"\.")), re.compile(_GROUPED.format(r"\.", ","))
_UNGROUP = str.maketrans("", "", ",.' ")
_LOOK_ALIKES = str.maketrans("−–‒‐‑－△▲’٫٬％，．（）", "--------'.,%,.()")
_CLOCK = r"(\d{1,5}):([0-5]\d)(?::([0-5]\d)(\.\d{1,6})?)?(?: ?([ap])\.?m\.?)?"
_TIME = re.compile(rf"(-?){_CLOCK}")
_DATE = re.compile(
    r"(?:[^\W\d]{2,10}\.?,? (?=\w+\W+\w+\W+\d{4}))??"  # a weekday
    r"(\d{1,4}|[^\W\d]{3,10})(?:st|nd|rd|th|er)?([-/.年]|\.? (?:de |of )?)(\d{1,2}|[^\W\d]{3,10})(?:st|nd|rd|th)?"
    rf"([-/.月]|\.?,? (?:de )?)(\d{{1,4}})日?(?:(?:t|,? ){_CLOCK}z?)?"
)
_BOOLEANS = {"true": "TRUE", "false": "FALSE", "wahr": "TRUE", "falsch": "FALSE", "vrai": "TRUE", "faux": "FALSE"}
_SYMBOLS = re.compile(
    r"[\W_]+|[(\[]?[a-z][)\]]?|[(\[][a-z]{1,2}[)\]]|\(\\?\d{1,2}\\\)|\W+ ?[(\[]?\w[)\]]|\[low\]|< ?\d[\d.,]*%?"
)
_ERROR = re.compile(r"#(?:div/0!|value!|ref!|name\?|num!|null!)")
# Spares most words the full reading: short ones pass, as do those with a digit where a value would have its first.
MAY_BE_VALUE = re.compile(
    rf"\s*(?:(?:\W|{CURRENCY}|[a-z]\b)*\d|[^\W\d]{{2,10}}[-/.,\s]+(?:\w{{3,10}}\W+)?\d\d?[a-z]*\W+\w"
    r"|\D{1,7}$|\D{1,5}\s*$|[\W_]+$|#|(?i:no[t ]|missing|suppressed|unknown))"
).match


@lru_cache(maxsize=1 << 16)
def read_text(text: str) -> Reading:
    text = " ".join(text.split())
    if len(text) > 60:
        return Reading(Form.CODE) if text.isdigit() else WORDS
    if not text.isascii():
        text = "".join(str(unicodedata.decimal(letter, letter)) for letter in text.translate(_LOOK_ALIKES))
        text = text.strip("\u200b\u200e\u200f\ufeff ")
    lower = text.lower()
    return _number(text) or _date(lower) or _time(lower) or _word(lower)


def _word(text: str) -> Reading:
    if text in _BOOLEANS:
        return Reading(Form.BOOLEAN, _BOOLEANS[text], _BOOLEANS[text])
    if len(text) == 1 and "a" <= text <= "z" and text != "x":
        return LETTER
    if text.strip("()[].* ") in PLACEHOLDERS or _SYMBOLS.fullmatch(text):
        return _PLACEHOLDER
    return Reading(Form.ERROR) if _ERROR.fullmatch(text) else WORDS


def _number(text: str) -> Reading | None:
    match = _NUMBER.fullmatch(text)
    if not match:
        return None
    before, opening, digits, exponent, closing, after = match.groups()
    around = opening + closing
    is_code = digits.isdigit() and (len(digits) > 15 or (opening == "+" and len(digits) > 9))
    if is_code or (digits[0] == "0" and digits[1:2].isdigit() and digits.isdigit()):
        return Reading(Form.CODE)
    units = _UNIT.findall(around) if around else []
    if around.count("(") != around.count(")") or around.count("-") + around.count("(") > 1 or len(units) > 1:
        return None
    if "-" in closing and digits.isdigit() and (len(digits) < 3 or digits[:2] in ("19", "20")) and not units:
        return None  # "65-" and "2019-" are open ranges
    unit = units[0] if units else ""
    sign = "-" if "-" in around or "(" in around else ""
    shift = int(exponent[1:] if exponent else 0) - 2 * (unit == "%")
    first, second = _plain(_WITH_POINT, digits, sign, shift), _plain(_WITH_COMMA, digits, sign, shift)
    if (first is None and second is None) or abs(shift) > 200:
        return None
    return Reading(Form.NUMBER, first, second, unit, bool(before or after), unit in ("$", "£", "¥") or "(" in around)


def _plain(convention: re.Pattern[str], digits: str, sign: str, shift: int) -> str | None:
    match = convention.fullmatch(digits)
    if not match:
        return None
    whole, fraction = match[1].translate(_UNGROUP), match[2] or ""
    if shift:
        padded = "0" * -shift + whole + fraction.ljust(shift, "0")
        point = len(whole) + max(shift, 0)
        whole, fraction = padded[:point], padded[point:]
    return sign + (whole.lstrip("0") or "0") + ("." + fraction if fraction else "")


def _date(text: str) -> Reading | None:
    match = _DATE.fullmatch(text)
    if not match:
        return None
    one, separator, two, other_separator, three, *time = match.groups()
    clock = _clock(*time) if time[0] else ""
    if clock is None or clock >= "24" or len(time[0] or "") > 2:
        return None
    if not one.isdigit():
        first = second = _day(three, one, two)
    elif len(one) == 4:
        first = second = _day(one, two, three) if separator != " " else None
    elif not two.isdigit():
        first = second = _day(three, two, one)
    elif separator != other_separator or separator == " " or (separator != "/" and len(one + two + three) < 6):
        return None  # "1.2.10" numbers a section
    else:
        first, second = _day(three, two, one), _day(three, one, two)
        if "." in separator and first:
            second = first  # no country writes the month first with dots
    if not first and not second:
        return None
    tail = f" {clock}" if clock.strip("0:.") else ""
    return Reading(Form.DATE, first and first + tail, second and second + tail)


def _day(year: str, month: str, day: str) -> str | None:
    try:
        century = {2: 2000 if year < "30" else 1900, 4: 0}[len(year)]  # as Excel reads two digits
        found = date(century + int(year), MONTHS.get(month) or int(month), int(day))
    except (KeyError, ValueError):
        return None
    return found.isoformat() if found.year >= 1000 and len(day) <= 2 else None


def _clock(hours: str, minutes: str, seconds: str | None, fraction: str | None, half: str | None) -> str | None:
    hour = int(hours)
    if half:
        if not 1 <= hour <= 12:
            return None
        hour = hour % 12 + 12 * (half == "p")
    return f"{hour:02}:{minutes}:{seconds or '00'}{fraction or ''}"


def _time(text: str) -> Reading | None:
    match = _TIME.fullmatch(text)
    clock = match and _clock(*match.groups()[1:])
    if not match or not clock:
        return None
    form = Form.DURATION if match[1] or int(clock.partition(":")[0]) > 23 else Form.TIME
    return Reading(form, match[1] + clock, match[1] + clock)
