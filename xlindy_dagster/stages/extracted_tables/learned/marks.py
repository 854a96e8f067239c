"""Yes-or-no facts about cells, packed as the bits of one integer a cell."""

import re
from enum import IntEnum, auto
from functools import cache, lru_cache

import numpy as np

from xlindy_dagster.sheet import Kind, Sheet, Style
from xlindy_dagster.stage_results import CellLabels, Label
from xlindy_dagster.text.calendar import YEAR_LED, are_years
from xlindy_dagster.text.readings import Form, form_of
from xlindy_dagster.text.words import TOTAL_SIGNS, TOTAL_WORDS
from xlindy_dagster.util.arrays import Ints


class Mark(IntEnum):
    """Bit positions. The first eight describe a line well enough from afar."""

    FILLED = 0  # by a cell or by a merge
    ANCHOR = auto()
    WORDS = auto()
    NUMBER = auto()
    DATA = auto()
    HEADER = auto()
    TITLE = auto()
    NOTE = auto()
    DERIVED = auto()
    GROUP_HEADER = auto()
    OTHER = auto()
    UNSURE = auto()
    PERIOD = auto()  # a date or a year
    ONE_WORD = auto()
    PHRASE = auto()
    LONG = auto()
    FIELD_WORD = auto()  # what a form asks for
    COLON = auto()
    NOTE_WORD = auto()
    TITLE_WORD = auto()
    TOTAL_WORD = auto()
    PAGE_WORD = auto()
    BOLD = auto()
    SHADED = auto()
    BORDER_TOP = auto()
    BORDER_BOTTOM = auto()
    BORDER_SIDE = auto()
    MERGED_ACROSS = auto()
    UNDER_NUMBER = auto()  # and not a number itself
    OVER_NUMBER = auto()
    AFTER_NUMBER = auto()
    BEFORE_NUMBER = auto()
    KIND_AS_ABOVE = auto()
    STYLE_AS_ABOVE = auto()
    TEXT_SEEN_ABOVE = auto()
    TOUCHES_ABOVE = auto()
    KIND_AS_LEFT = auto()
    STYLE_AS_LEFT = auto()
    TEXT_SEEN_LEFT = auto()
    TOUCHES_LEFT = auto()
    # From here on, only a line's own marks are used, not those of its neighbours.
    PLACEHOLDER = auto()
    VERY_LONG = auto()
    UNIT = auto()
    FRACTION = auto()
    ITALIC = auto()
    CENTRED = auto()
    LARGE = auto()
    SMALL = auto()
    MERGED_DOWN = auto()
    FORMULA = auto()
    SUMMED_DOWN = auto()  # in a range that a formula of the same column reads
    SUMMED_ACROSS = auto()
    DECLARED = auto()  # in an Excel table or an autofilter
    NOTHING_ABOVE = auto()
    NOTHING_BELOW = auto()
    NOTHING_LEFT = auto()
    NOTHING_RIGHT = auto()
    CORRECTED = auto()  # its label is a user's
    OPENS_SUM = auto()
    IN_SUM = auto()  # the sum is further down
    CLOSES_SUM = auto()
    COUNTS_ON = auto()  # one more than the number above


@cache
def bits(*marks: Mark) -> int:
    return sum(1 << mark for mark in marks)


KIND_BITS = bits(Mark.WORDS, Mark.NUMBER, Mark.PERIOD)
_BY_LABEL = np.array([bits(Mark[label.name], Mark.FILLED, Mark.ANCHOR) for label in Label], np.int64)
_KIND_MARKS = {Kind.NUMBER: Mark.NUMBER, Kind.DATE: Mark.PERIOD, Kind.BOOLEAN: Mark.WORDS}
_BY_KIND = np.array([0 if kind == Kind.TEXT else 1 << _KIND_MARKS.get(kind, Mark.NUMBER) for kind in Kind], np.int64)

_OPENING = re.compile(
    r"(?P<PAGE_WORD>\W*(?:page|seite|p[aá]gina)\b|.{0,60}\bcont(?:inued|'?d|\.)\W*$)"
    r"|(?P<NOTE_WORD>(?:sources?|notes?|footnotes?|notas?|fuentes?|fonte|quelle|champ|lecture|see|n\.?b)\b"
    r"|[*†©※注]|資料|出典|المصدر|\(?\d\d?[)/]\s*[^\W\d]|\(?[a-z]\)\s|\[\w\]|[¹²³])"
    r"|(?P<TITLE_WORD>(?:tab(?:le|leau|la|elle|ela)?|cuadro|figure|chart|exhibit|schedule|annex|appendix)\b"
    r"|第.{1,6}表|表|جدول)"
    rf"|(?P<TOTAL_WORD>(?:{TOTAL_WORDS})(?![^\W\d])|{TOTAL_SIGNS}|average|net\b)"
    r"|(?P<UNIT>[(\[（].*[)\]）]$|unit[ésy]?\b|単位|(?:in|en) (?:thousand|milli|%|per))"
)
_FIELD_WORDS = frozenset(
    re.findall(
        r"\S+",
        """name surname address street city postcode zip country phone telephone tel mobile fax email e-mail contact
        department manager supervisor employee applicant customer client company organisation organization author
        owner date signature signed by id no number reference title subject purpose reason status version project
        description comments amount period position nom adresse téléphone datum unterschrift nombre fecha firma""",
    )
)


@lru_cache(maxsize=1 << 15)
def _text_marks(text: str) -> int:
    form, text = form_of(text), text.strip().lower()
    if form == Form.DATE or YEAR_LED.fullmatch(text):
        return 1 << Mark.PERIOD
    if form not in (Form.TEXT, Form.BOOLEAN) or text.rstrip(".)").isdigit():
        return 1 << (Mark.PLACEHOLDER if form in (Form.PLACEHOLDER, Form.ERROR) else Mark.NUMBER)
    marks = 1 << Mark.WORDS | (len(text) > 35) << Mark.LONG | (len(text) > 80) << Mark.VERY_LONG
    marks |= (" " not in text) << Mark.ONE_WORD | (text.count(" ") > 1) << Mark.PHRASE
    marks |= (len(text) <= 35 and not _FIELD_WORDS.isdisjoint(text.rstrip(":.").split())) << Mark.FIELD_WORD
    if opening := _OPENING.match(text):
        marks |= 1 << Mark[str(opening.lastgroup)]
    return marks | (text.endswith((":", "：")) or ": " in text[:24]) << Mark.COLON


@lru_cache(maxsize=1 << 12)
def _style_marks(style: Style) -> int:
    return (
        style.is_bold << Mark.BOLD
        | style.is_italic << Mark.ITALIC
        | (style.fill_color not in ("", "FFFFFF")) << Mark.SHADED
        | style.horizontal.startswith("center") << Mark.CENTRED
        | bool(style.border_top) << Mark.BORDER_TOP
        | bool(style.border_bottom) << Mark.BORDER_BOTTOM
        | bool(style.border_left or style.border_right) << Mark.BORDER_SIDE
    )


def _distinct(ids: Ints, count: int) -> list[int]:
    """The ids in use, without -1."""
    used = np.zeros(count + 1, bool)
    used[ids] = True
    distinct: list[int] = used[:-1].nonzero()[0].tolist()
    return distinct


def cell_marks(sheet: Sheet, labels: CellLabels, cells: Ints) -> Ints:
    """The marks of these cells that do not depend on their neighbours."""
    kinds, numbers, style_ids = sheet.kinds[cells], sheet.numbers[cells], sheet.style_ids[cells]
    text_ids = np.where(kinds == Kind.TEXT, sheet.text_ids[cells], -1)
    by_text, used = np.zeros(len(sheet.strings) + 1, np.int64), _distinct(text_ids, len(sheet.strings))
    by_text[used] = [_text_marks(sheet.strings[index][:200]) for index in used]
    by_style, used = np.zeros(len(sheet.styles), np.int64), _distinct(style_ids, len(sheet.styles))
    by_style[used] = [_style_marks(sheet.styles[index]) for index in used]
    sizes = np.zeros(len(sheet.styles))
    sizes[used] = [sheet.styles[index].font_size for index in used]
    sizes = sizes[style_ids]
    usual_size = np.partition(sizes, len(sizes) // 2)[len(sizes) // 2]
    is_number, is_whole = kinds == Kind.NUMBER, numbers == np.floor(numbers)
    marks: Ints = _BY_LABEL[labels.labels[cells]] | _BY_KIND[kinds] | by_text[text_ids] | by_style[style_ids]
    marks[is_number & are_years(numbers)] ^= bits(Mark.NUMBER, Mark.PERIOD)
    marks[is_number & ~is_whole] |= 1 << Mark.FRACTION
    marks[sizes > usual_size] |= 1 << Mark.LARGE
    marks[sizes < usual_size] |= 1 << Mark.SMALL
    marks[sheet.formula_ids[cells] >= 0] |= 1 << Mark.FORMULA
    marks[labels.confidences[cells] < 0.8] |= 1 << Mark.UNSURE
    marks[labels.is_corrected[cells]] |= 1 << Mark.CORRECTED
    return marks


def colour_ids(sheet: Sheet, cells: Ints) -> Ints:
    """A number for each cell's pair of fill and font colour."""
    style_ids, ids = sheet.style_ids[cells], np.zeros(len(sheet.styles), np.int64)
    known: dict[tuple[str, str], int] = {}
    for index in _distinct(style_ids, len(sheet.styles)):
        style = sheet.styles[index]
        ids[index] = known.setdefault((style.fill_color, style.font_color), len(known))
    return ids[style_ids]
