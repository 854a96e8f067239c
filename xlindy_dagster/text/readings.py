"""What one piece of text could stand for, before its column settles which."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import Final, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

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
    unit: str = ""  # a currency, "%", or "UTC" for an instant
    is_marked: bool = False  # a footnote mark was taken off
    lean: int = 0  # how strongly its sign or brackets go with a decimal point; negative for a decimal comma
    side: str = ""  # of an account, in capitals: DR, CR, or a letter that may also be a footnote's. Not yet a sign
    suffix: str = ""  # the k, M or E that multiplied it, though a name or a measure could end that way too


WORDS = Reading(Form.TEXT)
_PLACEHOLDER = Reading(Form.PLACEHOLDER)
LETTER = Reading(Form.PLACEHOLDER, is_marked=True)  # a flag among numbers, but a name or a grade among its like
SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹ᵃᵇᶜᵈᵉᶠᵖʳ"
UTC = "UTC"
_CODES = (
    "USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|CAD|AUD|NZD|SEK|NOK|DKK|ISK|PLN|CZK|HUF|RON|BGN|UAH|RUB|TRY|ILS|AED|SAR|QAR|KWD"
    "|BHD|OMR|JOD|TND|EGP|ZAR|NGN|KES|BRL|MXN|ARS|CLP|COP|HKD|SGD|TWD|KRW|THB|MYR|IDR|PHP|VND|PKR"
)
CURRENCY = rf"(?:[A-Z]{{1,2}})?\$|[£¥₠-₿฿]|{_CODES}|kr\.?|zł|Kč"
_MONEY = rf"{CURRENCY}|S?Fr\.|Rs\.?|Rp|RM|Ft|TL|lei"  # the later ones mean money only beside a number
_LEANS = {
    **dict.fromkeys(["$", "£", "¥", "₹", "₩", "₱", "₦", "₪", "฿", "Rs", "Rs.", "RM", "Fr.", "SFr."], 3),
    **dict.fromkeys(["R$", "kr", "kr.", "zł", "Kč", "Ft", "TL", "lei", "Rp", "₺", "₽", "₴", "₫"], -3),
    **dict.fromkeys(["USD", "GBP", "CHF", "JPY", "CNY", "INR", "AUD", "NZD", "HKD", "SGD"], 2),
    **dict.fromkeys(["SEK", "NOK", "DKK", "ISK", "PLN", "CZK", "HUF", "BRL", "ARS", "CLP", "COP", "IDR", "VND"], -1),
}
_POWERS = {"k": 3, "tsd": 3, "thousand": 3, "m": 6, "mm": 6, "mn": 6, "mln": 6, "mio": 6, "million": 6}
_POWERS |= {"b": 9, "bn": 9, "mrd": 9, "billion": 9, "t": 12, "tn": 12, "trillion": 12}
_SUFFIX = r"[kKmMBT]|(?<=\.\d)b|(?<=\.\d\d)b|(?i:" + "|".join(p for p in _POWERS if p[1:]) + r")\.?"
SIDES = {"DR": -1, "DB": -1, "DEBIT": -1, "SOLL": -1, "AF": -1, "CR": 1, "CREDIT": 1, "HABEN": 1, "BIJ": 1}
SIDE_LETTERS = {"D": -1, "C": 1, "S": -1, "H": 1}
_SIDED = re.compile(
    rf"(?P<amount>.*?[^A-Za-z(]|.*[A-Z]{{3}} ) ?\(?(?P<side>(?i:{'|'.join(SIDES)})|[{''.join(SIDE_LETTERS)}])\.?\)?"
    r"|(?P<first_side>(?i:dr|cr))\.? ?(?P<last_amount>.*\d)"
)
_NO_CENTS = re.compile(r"(?<=\d)([.,])[-—]{1,2}(?![\d-])")  # 12.– is twelve francs
_MARK = (
    rf"[*†‡§]+|⁽?[{SUPERSCRIPTS}]+[⁾)]?|[(\[](?:[A-Za-z]{{1,2}}|\d{{1,2}}|note \d+)[)\]]"
    r"| ?[a-fpru]| [A-FPR]|(?<=\d{3})E| \d[)/]"
)
_NUMBER = re.compile(
    rf"(?P<before>[*†‡]+ ?|[rpe] |\\\d+ |\([a-z]\) )?(?P<open>(?:[-+(] ?|(?:{_MONEY}) ?){{0,3}})"
    r"(?P<digits>\d+(?:[.,' ]\d+)*|[.,]\d+)(?P<exponent>[eE][-+]?\d{1,3})?"
    rf"(?: ?(?P<suffix>{_SUFFIX}))?"
    rf"(?P<close>(?: ?[-)%]| ?(?:{_MONEY})){{0,3}})(?P<after>(?: ?(?:{_MARK})){{0,3}})"
)
_UNIT = re.compile(rf"{_MONEY}|%")
_GROUPED = r"(\d*|[1-9]\d{{0,2}}(?:[{0}' ]\d{{3}})+|[1-9]\d?(?:{0}\d\d)+{0}\d{{3}})(?:{1}(\d+))?"
_WITH_POINT, _WITH_COMMA = re.compile(_GROUPED.format(",", r"\.")), re.compile(_GROUPED.format(r"\.", ","))
_CENTS = re.compile(r"\d[.,]\d\d(?!\d)|\d[.,]\d{3}[.,]\d")
_UNGROUP = str.maketrans("", "", ",.' ")
_LOOK_ALIKES = str.maketrans("−–‒‐‑－△▲’٫٬％，．（）", "--------'.,%,.()")
_CLOCK = r"(\d{1,5}):([0-5]\d)(?::([0-5]\d)(?:(\.\d{1,6})\d{0,3})?)?(?: ?([ap])\.?m\.?)?"
_TIME = re.compile(rf"(-?){_CLOCK}")
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "mez": 1, "mesz": 2, "eet": 2, "eest": 3, "jst": 9}
_ZONES |= {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}  # of RFC 5322
_ZONE = rf"(?: ?({'|'.join(_ZONES)}))?(?: ?([-+])(0?\d|1[0-4])(?::?(00|30|45))?)?"
_DATE = re.compile(
    r"(?:[^\W\d]{2,10}\.?,? (?=\w+\W+\w+\W+\d{4}))??"  # a weekday
    r"(\d{1,4}|[^\W\d]{3,10})(?:st|nd|rd|th|er)?([-/.年]|\.? (?:de |of )?)(\d{1,2}|[^\W\d]{3,10})(?:st|nd|rd|th)?"
    rf"([-/.月]|\.?,? (?:de )?)(\d{{1,4}})日?(?:(?:t|,? ){_CLOCK}{_ZONE})?"
)
_BOOLEANS = {"true": "TRUE", "false": "FALSE", "wahr": "TRUE", "falsch": "FALSE", "vrai": "TRUE", "faux": "FALSE"}
_SYMBOLS = re.compile(
    r"[\W_]+|[(\[]?[a-z][)\]]?|[(\[][a-z]{1,2}[)\]]|\(\\?\d{1,2}\\\)|\W+ ?[(\[]?\w[)\]]|\[low\]|< ?\d[\d.,]*%?"
)
_ERROR = re.compile(r"#(?:div/0!|value!|ref!|name\?|num!|null!)")
_LONG_PLACEHOLDERS = "|".join(sorted({re.escape(word.split()[0]) for word in PLACEHOLDERS if word[5:]}))
# Spares most words the full reading: short ones pass, as do those with a digit where a value would have its first.
_VALUE_HINT = (
    rf"\s*(?:(?:\W|{_MONEY}|[a-z]\b|(?i:[dc]r))*\d|[^\W\d]{{2,10}}[-/.,\s]+(?:\w{{3,10}}\W+)?\d\d?[a-z]*\W+\w"
    rf"|\D{{1,7}}$|\D{{1,5}}\s*$|[\W_]+$|#|(?i:{_LONG_PLACEHOLDERS}))"
)
MAY_BE_VALUE = re.compile(_VALUE_HINT).match
_MANY_TEXTS = 20_000  # from here on RE2 repays the time that it takes to compile the hint


@lru_cache(maxsize=1 << 16)
def read_text(text: str) -> Reading:
    text = " ".join(text.split())
    if len(text) > 60:
        return Reading(Form.CODE) if text.isdigit() else _PLACEHOLDER if _SYMBOLS.fullmatch(text) else WORDS
    if not text.isascii():
        text = "".join(str(unicodedata.decimal(letter, letter)) for letter in text.translate(_LOOK_ALIKES))
        text = text.strip("\u200b\u200e\u200f\ufeff ")
    lower = text.lower()
    return _sided(text) or _number(text) or _date(lower) or _time(lower) or _word(lower)


def read_any(text: str) -> Reading:
    """Like `read_text`, and quicker where most texts are words."""
    return read_text(text) if MAY_BE_VALUE(text) else WORDS


def read_all(texts: Sequence[str]) -> list[Reading]:
    if len(texts) < _MANY_TEXTS:
        return list(map(read_any, texts))
    readings = [WORDS] * len(texts)
    # RE2's classes know only ASCII.
    is_worth = pc.match_substring_regex(pa.array(texts, pa.large_string()), f"[^ -~]|^(?:{_VALUE_HINT})")
    for index in pc.indices_nonzero(is_worth).to_numpy():
        readings[index] = read_any(texts[index])
    return readings


def form_of(text: str) -> int:
    return form_alone(read_any(text))


def form_alone(reading: Reading) -> int:
    """With no column to tell otherwise, a single letter is a word."""
    return Form.TEXT if reading is LETTER else reading.form


def shown_decimal_mark(texts: Iterable[str]) -> str:
    """The mark on which the amounts among some texts agree, or nothing."""
    readings = (read_text(text) for text in texts if _CENTS.search(text))
    marks = Counter("." if r.first else "," for r in readings if r.form == Form.NUMBER and not (r.first and r.second))
    return next((mark for mark, count in marks.items() if count >= 0.9 * marks.total()), "")


def _word(text: str) -> Reading:
    if text in _BOOLEANS:
        return Reading(Form.BOOLEAN, _BOOLEANS[text], _BOOLEANS[text])
    if len(text) == 1 and "a" <= text <= "z" and text != "x":
        return LETTER
    if text.strip("()[].* ") in PLACEHOLDERS or _SYMBOLS.fullmatch(text):
        return _PLACEHOLDER
    return Reading(Form.ERROR) if _ERROR.fullmatch(text) else WORDS


def _sided(text: str) -> Reading | None:
    """120.00 DR. A single letter counts only after cents."""
    match = _SIDED.fullmatch(text) if text[-1:] > "9" or text[-1:] in ".)" or text[:1] in "DdCc" else None
    if not match:
        return None
    amount, side = (match["amount"] or match["last_amount"]).strip(), (match["side"] or match["first_side"]).upper()
    reading = _number(amount)
    is_code = match["first_side"] and amount.isdigit()  # CR 1001 numbers a credit note
    if not reading or reading.form != Form.NUMBER or is_code or (len(side) == 1 and not _CENTS.search(amount)):
        return None
    return reading._replace(side=side, is_marked=len(side) == 1)


def _number(text: str) -> Reading | None:
    whole_text = _NO_CENTS.sub(r"\g<1>00", text) if "-" in text or "—" in text else text
    match = _NUMBER.fullmatch(whole_text)
    if not match:
        return None
    before, opening, digits, exponent, suffix, closing, after = match.groups()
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
    shift = (
        int(exponent[1:] if exponent else 0) - 2 * (unit == "%") + _POWERS.get((suffix or "").lower().rstrip("."), 0)
    )
    first, second = _plain(_WITH_POINT, digits, sign, shift), _plain(_WITH_COMMA, digits, sign, shift)
    if (first is None and second is None) or abs(shift) > 200:
        return None
    if whole_text != text and digits[:-3].isdigit():
        first = second = first or second  # people write 12,- beside 8.50
    if suffix == "b" and not unit:
        return _number(f"{text[:-1]}*")  # a footnote's letter
    if exponent and exponent[1].isdigit() and digits.isdigit():
        suffix = "E"  # 12E3 may be a code
    lean = _lean(unit, opening) or 2 * ("(" in around and "," in digits)
    return Reading(Form.NUMBER, first, second, unit, bool(before or after), lean, suffix=suffix or "")


def _lean(unit: str, opening: str) -> int:
    """Ireland writes €1,250 and Austria € 1.250; most who put a sign last write a decimal comma."""
    if unit == "€":
        return -3 if unit not in opening else -1 if opening.endswith(" ") else 1
    if unit.endswith("$") and unit != "R$":
        return 3 if unit in opening else 0
    return _LEANS.get(unit, 0)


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
    one, separator, two, other_separator, three, *time, zone, sign, hours, minutes = match.groups()
    if sign == "-" and not (time[2] or zone or re.search(r"\dt\d", text)):
        return None  # 09:00-12:00 is a span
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
    offset = (
        timedelta(hours=int(hours), minutes=int(minutes or 0)) * int(f"{sign}1")
        if sign
        else timedelta(hours=_ZONES.get(zone, 0))
    )
    tail = f" {clock}" if offset or clock.strip("0:.") else ""
    first, second = (day and _in_utc(day + tail, offset) for day in (first, second))
    return Reading(Form.DATE, first, second, UTC if zone or sign else "")


def _in_utc(moment: str, offset: timedelta) -> str:
    is_shiftable = offset and moment < "9999-12-31"  # the last day stands for "never", and has none after it
    return (datetime.fromisoformat(moment) - offset).isoformat(" ") if is_shiftable else moment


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
