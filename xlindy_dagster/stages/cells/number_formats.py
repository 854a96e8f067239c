"""What a number format code says about the numbers under it."""

import operator
import re
from functools import lru_cache
from typing import NamedTuple

from xlindy_dagster.sheet import Kind

BUILT_IN = {
    0: "General",
    1: "0",
    2: "0.00",
    3: "#,##0",
    4: "#,##0.00",
    5: '"$"#,##0_);("$"#,##0)',
    6: '"$"#,##0_);[Red]("$"#,##0)',
    7: '"$"#,##0.00_);("$"#,##0.00)',
    8: '"$"#,##0.00_);[Red]("$"#,##0.00)',
    9: "0%",
    10: "0.00%",
    11: "0.00E+00",
    12: "# ?/?",
    13: "# ??/??",
    14: "mm-dd-yy",
    15: "d-mmm-yy",
    16: "d-mmm",
    17: "mmm-yy",
    18: "h:mm AM/PM",
    19: "h:mm:ss AM/PM",
    20: "h:mm",
    21: "h:mm:ss",
    22: "m/d/yy h:mm",
    37: "#,##0_);(#,##0)",
    38: "#,##0_);[Red](#,##0)",
    39: "#,##0.00_);(#,##0.00)",
    40: "#,##0.00_);[Red](#,##0.00)",
    41: r'_(* #,##0_);_(* \(#,##0\);_(* "-"_);_(@_)',
    42: r'_("$"* #,##0_);_("$"* \(#,##0\);_("$"* "-"_);_(@_)',
    43: r'_(* #,##0.00_);_(* \(#,##0.00\);_(* "-"??_);_(@_)',
    44: r'_("$"* #,##0.00_);_("$"* \(#,##0.00\);_("$"* "-"??_);_(@_)',
    45: "mm:ss",
    46: "[h]:mm:ss",
    47: "mm:ss.0",
    48: "##0.0E+0",
    49: "@",
    # East Asian and Thai ids, whose spelling depends on the locale: these keep their meaning.
    **dict.fromkeys([*range(27, 32), 36, *range(50, 55), 57, 58, *range(71, 75), 81], "yyyy-mm-dd"),
    **dict.fromkeys([*range(32, 36), 55, 56, 75, 76, 78, 80], "h:mm:ss"),
    **{59: "0", 60: "0.00", 61: "#,##0", 62: "#,##0.00", 67: "0%", 68: "0.00%", 77: "m/d/yy h:mm", 79: "[h]:mm:ss"},
}
# The names that stand for codes in Excel 2003 XML and in web pages saved by Excel.
NAMED = {
    "General Number": "General",
    "General Date": "m/d/yy h:mm",
    "Long Date": "dddd, mmmm dd, yyyy",
    "Medium Date": "d-mmm-yy",
    "Short Date": "mm-dd-yy",
    "Long Time": "h:mm:ss AM/PM",
    "Medium Time": "h:mm AM/PM",
    "Short Time": "h:mm",
    "Currency": "#,##0.00",  # in the currency of whoever opens the file
    "Euro Currency": "[$€-2] #,##0.00",
    "Fixed": "0.00",
    "Standard": "#,##0.00",
    "Percent": "0.00%",
    "Scientific": "0.00E+00",
    **dict.fromkeys(["Yes/No", "True/False", "On/Off"], "General"),
}

_TOKEN = re.compile(
    r'"[^"]*"?|[\\_*].|\[[^\]]*\]|general|standard|am/pm|[0#?.,]*[0#?][0#?.,]*(?:e[+-]0+)?|y+|m+|d+|h+|s+|.',
    re.IGNORECASE | re.DOTALL,
)
_NO_SYMBOL = re.compile(r'["\\_*[].|general|standard', re.IGNORECASE | re.DOTALL)
_ELAPSED = re.compile(r"\[(h+|m+|s+)\]", re.IGNORECASE)
_CONDITION = re.compile(r"\[\s*(<=|>=|<>|<|>|=)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*\]", re.IGNORECASE)
_COMPARISONS = {
    **{"<": operator.lt, "<=": operator.le, "=": operator.eq},
    **{">": operator.gt, ">=": operator.ge, "<>": operator.ne},
}
_IMPLIED_CONDITIONS: list[list[tuple[str, float] | None]] = [[None], [(">=", 0), None], [(">", 0), ("<", 0), None]]
_SHOWS_VALUE = re.compile(r"[0#?.,]*[0#?]|[ymdh@]|s|general|\[(?:h+|m+|s+)\]", re.IGNORECASE)
_ORDINARY_NUMBERS = 45_000, 1e9, 50, 0.5, -45_000  # the first is as good a date as an amount
_CURRENCY = re.compile(r"[A-Z]{0,2}[$£¤¥₠-⃀฿]|\b(?:USD|EUR|GBP|CHF|JPY|CAD|AUD|SEK|NOK|DKK|PLN|DM|kr|zł|Kč|Ft)\b")


class NumberFormat(NamedTuple):
    """Read from one section of a code."""

    kind: Kind = Kind.NUMBER  # or DATE, TIME, DURATION
    has_day: bool = False  # of a DATE: false for "mmm-yy"
    has_time: bool = False
    is_percent: bool = False
    currency: str = ""  # as shown: "$", "€", "CHF"
    decimals: int | None = None  # the most that are shown; None where the code does not fix them
    zero_padding: int = 0  # 7 for "0000000"; 0 unless it pads to two digits or more
    has_thousands: bool = False
    thousands_scale: int = 0  # trailing commas: the number is shown divided by 1000 to this power
    is_text: bool = False


@lru_cache(maxsize=4096)
def sections(code: str) -> list[list[str]]:
    """The tokens between the semicolons."""
    found: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            found.append([])
        else:
            found[-1].append(token)
    return found


@lru_cache(maxsize=4096)
def _conditions(code: str) -> list[tuple[str, float] | None]:
    """For each section that takes numbers, which of those that are left it takes; None for all."""
    numeric = [tokens for no, tokens in enumerate(sections(code)[:3]) if not no or "@" not in tokens]
    implied = _IMPLIED_CONDITIONS[len(numeric) - 1]
    stated = (next(filter(None, map(_CONDITION.fullmatch, tokens)), None) for tokens in numeric)
    return [(own[1], float(own[2])) if own else other for own, other in zip(stated, implied, strict=True)]


def has_conditions(code: str) -> bool:
    return any(_CONDITION.fullmatch(token) for tokens in sections(code) for token in tokens)


def section_for(code: str, number: float) -> list[str]:
    """The tokens that show this number."""
    for tokens, condition in zip(sections(code), _conditions(code), strict=False):
        if condition is None or _COMPARISONS[condition[0]](number, condition[1]):
            return tokens
    return ["General"]


def shows_value(tokens: list[str]) -> bool:
    """False for a section of mere literals, such as the dash that stands for zero."""
    return any(map(_SHOWS_VALUE.match, tokens))


def literal(token: str) -> str:
    """What a token that is no placeholder shows."""
    if token[0] == "[":
        return token[2:-1].partition("-")[0] if token.startswith("[$") else ""
    if len(token) > 1 and token[0] in '"\\_*':
        return {'"': token[1:].removesuffix('"'), "\\": token[1], "_": "", "*": " "}[token[0]]
    return token


@lru_cache(maxsize=4096)
def analyse_format(code: str) -> NumberFormat:
    """Of the section that ordinary positive numbers take: the first, unless conditions say otherwise."""
    taken = (section_for(code, number) for number in _ORDINARY_NUMBERS) if has_conditions(code) else ()
    tokens = next((tokens for tokens in taken if shows_value(tokens)), sections(code)[0])
    return analyse_section(tuple(tokens))


@lru_cache(maxsize=4096)
def analyse_section(pieces: tuple[str, ...]) -> NumberFormat:
    symbols = "".join(piece for piece in pieces if not _NO_SYMBOL.match(piece)).lower()
    if any(_ELAPSED.fullmatch(piece) for piece in pieces):
        return NumberFormat(Kind.DURATION, has_time=True)
    return _calendar_format(symbols) or _numeric_format(symbols, _currency(pieces))


def _calendar_format(symbols: str) -> NumberFormat | None:
    # Only fractions of a second put digits in a date: "0.0 m" is a number with an unquoted unit.
    if re.search("[0#?]", re.sub(r"s[.,]0+", "s", symbols)):
        return None
    letters = re.sub("am/pm|a/p", "h", symbols)
    letters = re.sub("g+e+|^e+(?=[^a-z]|$)", "y", letters)  # a year of a Japanese or Taiwanese era
    has_time = "h" in letters or "s" in letters
    if "y" in letters or "d" in letters or "mmm" in letters or ("m" in letters and not has_time):
        return NumberFormat(Kind.DATE, has_day="d" in letters, has_time=has_time)
    return NumberFormat(Kind.TIME, has_time=True) if has_time else None


def _numeric_format(symbols: str, currency: str) -> NumberFormat:
    whole, _, fraction = symbols.partition(".")
    is_fixed = bool(re.search("[0#?]", symbols)) and not re.search(r"e[+-]|[0#?]/", symbols)
    zeros = whole.count("0") if is_fixed and not re.search("[#,]", whole) else 0
    scale = re.search(r"[0#?](,+)[^0#?]*$", symbols)
    return NumberFormat(
        is_percent="%" in symbols,
        currency=currency,
        decimals=len(re.findall("[0#?]", fraction)) if is_fixed else None,
        zero_padding=zeros if zeros > 1 else 0,
        has_thousands=bool(re.search("[0#?],[0#?]", whole)),
        thousands_scale=len(scale[1]) if scale else 0,
        is_text=symbols.strip() == "@",
    )


def _currency(pieces: tuple[str, ...]) -> str:
    for piece in pieces:
        if piece.startswith("[$") and (symbol := piece[2:-1].partition("-")[0].strip()):
            return symbol
    shown = "".join(piece.strip('"\\') for piece in pieces if piece[0] not in "[_*0#?")
    found = _CURRENCY.search(shown)
    return found[0] if found else ""
