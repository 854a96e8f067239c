"""Numbers that their format turns into something else: a postcode under `00000-0000`, or a date that is not there."""

import re
from functools import lru_cache

import numpy as np

from xlindy_dagster.sheet import Kind, Sheet
from xlindy_dagster.stages.cells.draft import with_values
from xlindy_dagster.stages.cells.number_formats import (
    analyse_format,
    analyse_section,
    literal,
    section_for,
    sections,
    shows_value,
)
from xlindy_dagster.stages.cells.values import EXACT_DIGITS

_PLACEHOLDERS = re.compile("[0#?]+")
# Many countries' thousands are typed into a format as literals: # ##0, #'##0 or ##\\,##\\,##0.
_THOUSANDS = re.compile(r"(?!000)[0#?]+(?:[\s'’.,][0#?]{2,3})*[\s'’.,][0#?]{3}")


def as_shown(sheet: Sheet) -> Sheet:
    """The sheet with such numbers as the text that a spreadsheet program shows."""
    codes = [style.number_format for style in sheet.styles]
    styles = [at for at, code in enumerate(codes) if shows_as_text(code)]
    if not styles:
        return sheet
    is_whole = (sheet.numbers >= 0) & (sheet.numbers < 10.0**EXACT_DIGITS) & (sheet.numbers == np.rint(sheet.numbers))
    is_number = (sheet.kinds == Kind.NUMBER) | ((sheet.kinds == Kind.DATE) & (sheet.numbers == 0))
    cells = np.flatnonzero(np.isin(sheet.style_ids, styles) & is_number & is_whole)
    numbers = zip(cells.tolist(), sheet.style_ids[cells].tolist(), sheet.numbers[cells].tolist(), strict=True)
    shown = {cell: text for cell, at, number in numbers if (text := _text(codes[at], int(number))) is not None}
    return with_values(sheet, {cell: (Kind.TEXT, text) for cell, text in shown.items()})


@lru_cache(maxsize=4096)
def shows_as_text(code: str) -> bool:
    # A format of zeros alone is spelled out by `Sheet.texts`.
    return bool(code.strip("0")) and (_hides_day_zero(code) or any(_is_mask(tuple(part)) for part in sections(code)))


def _hides_day_zero(code: str) -> bool:
    """A formula that fetches a missing date gives 0, which such a format blanks out."""
    return analyse_format(code).kind == Kind.DATE and not shows_value(section_for(code, 0))


def _text(code: str, number: int) -> str | None:
    tokens = section_for(code, number)
    if _is_mask(tuple(tokens)):
        return _filled(tokens, str(number))
    return "".join(map(literal, tokens)) if not number and _hides_day_zero(code) else None


@lru_cache(maxsize=4096)
def _is_mask(tokens: tuple[str, ...]) -> bool:
    """Whether a section spells an identifier, and not an amount with a unit or with separators of thousands."""
    shown = analyse_section(tokens)
    places = [at for at, token in enumerate(tokens) if _PLACEHOLDERS.fullmatch(token)]
    has_other_digits = any(token[0] in "0#?.," and shows_value([token]) for token in tokens if token.strip("0#?"))
    if not places or has_other_digits or shown.kind != Kind.NUMBER or shown.is_percent or shown.currency:
        return False
    first, stop = places[0], places[-1] + 1
    is_fraction = tokens.count("/") == 1 and not tokens[first].startswith("00")
    if is_fraction or "?" in tokens[stop - 1]:
        return False
    before, body, after = (
        "".join(map(literal, part)).strip() for part in (tokens[:first], tokens[first:stop], tokens[stop:])
    )
    if any(map(str.isalpha, after)):  # a unit
        return False
    if not _PLACEHOLDERS.fullmatch(body):
        return not _THOUSANDS.fullmatch(body)
    return any(map(str.isdigit, before)) or (body.startswith("000") and before not in ("+", "-", "("))


def _filled(tokens: list[str], digits: str) -> str:
    """Digits fill the placeholders from the right, and the first takes all that are left."""
    first = next(at for at, token in enumerate(tokens) if _PLACEHOLDERS.fullmatch(token))
    pieces = []
    for at in reversed(range(len(tokens))):
        token = tokens[at]
        if _PLACEHOLDERS.fullmatch(token):
            cut = 0 if at == first else max(len(digits) - len(token), 0)
            digits, own = digits[:cut], digits[cut:]
            pieces.append(own.zfill(len(token.lstrip("#?"))))
        else:
            pieces.append(literal(token))
    return "".join(reversed(pieces)).strip()
