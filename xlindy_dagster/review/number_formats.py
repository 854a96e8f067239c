"""Values as a spreadsheet shows them under their number formats. For display only: no stored value comes from here."""

import re
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal

from xlindy_dagster.sheet import Kind, spell
from xlindy_dagster.stages.cells.number_formats import has_conditions, literal, section_for, sections
from xlindy_dagster.text.spelling import EPOCH

_DIGITS = re.compile(r"[0#?.,]*[0#?]")
_WIDE = Context(prec=400, rounding=ROUND_HALF_UP)


def display(kind: Kind, number: float, number_format: str) -> str:
    try:
        if kind == Kind.NUMBER:
            return _number(number, number_format)
        if kind in (Kind.DATE, Kind.TIME):
            moment = EPOCH + timedelta(seconds=round(number * 86_400))
            return _moment(moment, section_for(number_format, number)) or spell(kind, number)
    except (ArithmeticError, ValueError):
        return repr(number)
    return "" if kind == Kind.UNCALCULATED else spell(kind, number)


def _general(number: float) -> str:
    return f"{number:.0f}" if number == int(number) and abs(number) < 1e15 else f"{number:.10g}"


def _number(number: float, code: str) -> str:
    tokens = section_for(code, number)
    patterns = [token for token in tokens if _DIGITS.match(token) or token.lower() in ("general", "standard", "@")]
    # Fractions, conditions and formats that hide a value are shown plainly.
    if len(patterns) > 1 or has_conditions(code) or not (patterns or number == 0):
        return _general(number)
    size = abs(number) * 100 ** tokens.count("%")
    text = "".join(_digits(size, token) if token in patterns else literal(token) for token in tokens).strip()
    return "-" * (number < 0 and tokens is sections(code)[0]) + (text or "0")


def _digits(size: float, pattern: str) -> str:
    if not _DIGITS.match(pattern):
        return _general(size)
    pattern, _, exponent = pattern.upper().partition("E")
    digits = pattern.rstrip(",")
    whole, _, decimals = digits.partition(".")
    places = len(decimals.replace(",", ""))
    if exponent:
        return f"{size:.{places}E}"
    value = Decimal(repr(size)).scaleb(-3 * (len(pattern) - len(digits)))
    before, _, after = f"{value.quantize(Decimal(1).scaleb(-places), context=_WIDE):f}".partition(".")
    before = f"{int(before):,}" if "," in whole else before.zfill(whole.count("0"))
    after = after.rstrip("0").ljust(decimals.count("0"), "0")
    return ("" if before == "0" and "0" not in whole else before) + "." * bool(after) + after


def _moment(moment: datetime, tokens: list[str]) -> str:
    """Empty if the format has no part of a date or time."""
    codes = [token.lower() for token in tokens if token[0].lower() in "ymdhs"]
    if not codes or {"general", "standard"} & set(map(str.lower, tokens)):
        return ""
    hour = (moment.hour - 1) % 12 + 1 if "am/pm" in map(str.lower, tokens) else moment.hour
    shown = []
    for no, code in enumerate(codes):
        is_minute = code[0] == "m" and ((no and codes[no - 1][0] == "h") or "".join(codes[no + 1 : no + 2])[:1] == "s")
        if code[0] == "y":
            shown.append(f"{moment:%Y}" if len(code) > 2 else f"{moment:%y}")
        elif code[0] in "md" and len(code) > 2:
            name = f"{moment:%B}" if code[0] == "m" else f"{moment:%A}"
            shown.append(name if len(code) == 4 else name[:3])
        else:
            parts = {"m": moment.minute if is_minute else moment.month, "d": moment.day, "h": hour, "s": moment.second}
            shown.append(f"{parts[code[0]]:0{min(2, len(code))}}")
    pieces = iter(shown)
    half_day = "AM" if moment.hour < 12 else "PM"
    return "".join(
        next(pieces) if token[0].lower() in "ymdhs" else half_day if token.lower() == "am/pm" else literal(token)
        for token in tokens
    )
