"""Rows of a worksheet read with NumPy from the bytes, where they are as plain as nearly all writers make them.

Every tag and every pair of neighbouring tags is checked first. Rows that hold anything else are left, untouched, to
the XML parser.
"""

import re
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from xlindy_dagster.sheet import Kind
from xlindy_dagster.stages.cells.arrow_text import distinct, slices, to_floats
from xlindy_dagster.stages.cells.draft import NAN, Cells
from xlindy_dagster.stages.cells.safe_xml import unescape_xml
from xlindy_dagster.stages.cells.values import EXACT_DIGITS, unescape_ooxml
from xlindy_dagster.stages.cells.xlsx.events import WorksheetEvents
from xlindy_dagster.util.arrays import Bools, Ints

_TAGS = {
    "row": (b'<row r="', "c /row row"),
    "/row": (b"</row>", "row"),
    "c": (b'<c r="', "c /c /row v v/ v_/ f f_ is"),
    "/c": (b"</c>", "c /row"),
    "v": (b"<v>", "/v"),
    "/v": (b"</v>", "/c"),
    "v/": (b"<v/>", "/c"),
    "v_/": (b"<v />", "/c"),
    "f": (b"<f>", "/f"),
    "f_": (b"<f ", "/f /c v v/ v_/"),
    "/f": (b"</f>", "/c v v/ v_/"),
    "is": (b"<is>", "t t_"),
    "/is": (b"</is>", "/c"),
    "t": (b"<t>", "/t"),
    "t_": (b"<t xml:s", "/t"),
    "/t": (b"</t>", "/is"),
}  # how each starts, and what may follow it
_ID = {name: number for number, name in enumerate(_TAGS)}
_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_OPENINGS = np.array([int.from_bytes(opening, "little") for opening, _ in _TAGS.values()], np.uint64)
_MASKS = _LOW_BYTES[[len(opening) for opening, _ in _TAGS.values()]]
_BY_SECOND_AND_THIRD_BYTE = np.zeros(1 << 16, np.uint8)
_BY_SECOND_AND_THIRD_BYTE[(_OPENINGS >> 8) & 0xFFFF] = range(len(_TAGS))
_MAY_FOLLOW = np.array([name in followers.split() for _, followers in _TAGS.values() for name in _TAGS])
_POWERS = np.array([[10 ** (count - 1 - at) if at < count else 0 for at in range(8)] for count in range(8)], np.int32)
_PRESERVING = b'<t xml:space="preserve">'

_ATTRIBUTE = re.compile(r'([\w:]+)="([^"&]*)"')
_REST_OF_TAG = re.compile(r'((?:\s+[\w:]+="[^"&]*")*)\s*/?>\s*')


class _Type(IntEnum):
    n = 0
    s = 1
    b = 2
    str = 3
    inlineStr = 4
    e = 5
    d = 6


_TEXT_TYPES = _Type.str, _Type.inlineStr
_KINDS = np.array([Kind.NUMBER, Kind.TEXT, Kind.BOOLEAN, *[Kind.TEXT] * 4], np.uint8)


class _UnusualXmlError(ValueError):
    pass


def _require(condition: object) -> None:
    if not condition:
        raise _UnusualXmlError


@lru_cache(maxsize=1 << 14)
def _attributes(rest_of_tag: str) -> dict[str, str]:
    found = _REST_OF_TAG.fullmatch(rest_of_tag)
    if not found:
        raise _UnusualXmlError
    return dict(_ATTRIBUTE.findall(found[1]))


@lru_cache(maxsize=1 << 14)
def _style_and_type(rest_of_tag: str) -> tuple[int, int]:
    attributes = _attributes(rest_of_tag)
    style, cell_type = attributes.get("s", "0"), attributes.get("t", "n")
    _require(style.isdecimal() and len(style) < 9 and cell_type in _Type.__members__)
    return int(style), _Type[cell_type]


class _Formula(NamedTuple):
    attributes: dict[str, str]
    text: str


def _formula(element: str) -> _Formula:
    tag, _, text = element.partition(">")
    return _Formula(_attributes(tag + ">"), "" if tag.endswith("/") else unescape_xml(text))


def scan_rows(events: WorksheetEvents, content: bytes) -> bool:
    """Adds whole rows to the sheet that `events` is reading. False, with nothing added, if the XML is unusual."""
    try:
        rows = _Rows(content, events.shared_count)
    except ValueError:  # from our own checks, from Arrow's casts, and from text that is not UTF-8
        return False
    rows.add_to(events)
    return True


class _Rows:
    def __init__(self, content: bytes, shared_count: int) -> None:
        self._content = content + bytes(32)  # room to look past the last tag
        self._bytes = np.frombuffer(self._content, np.uint8)
        self._words = np.ndarray(len(self._content) - 7, "<u8", self._content, strides=(1,))  # one at every byte
        self._find_tags()
        self._read_rows()
        self._read_cells()
        self._read_values(shared_count)
        at = np.flatnonzero((self._tags == _ID["f"]) | (self._tags == _ID["f_"]))
        self._formula_cells = self._cell_at.searchsorted(at) - 1
        elements, self._formula_of = self._rests(self._starts[at] + len(b"<f"), at)
        self._formulas = [_formula(element) for element in elements]

    def _rests(self, starts: Ints, at: Ints) -> tuple[list[str], Ints]:
        """The distinct texts from some places up to the next tag."""
        return distinct(slices(self._content, starts, self._starts[at + 1])) if len(at) else ([], at)

    def _find_tags(self) -> None:
        self._starts = np.flatnonzero(self._bytes == ord("<"))
        words = self._words[self._starts]
        self._tags = tags = _BY_SECOND_AND_THIRD_BYTE.take((words >> 8).astype(np.uint16))
        _require(tags[0] == _ID["row"] and (words & _MASKS.take(tags) == _OPENINGS.take(tags)).all())
        _require(_MAY_FOLLOW.take(tags[:-1] * len(_TAGS) + tags[1:]).all())

    def _read_rows(self) -> None:
        self._row_at = np.flatnonzero(self._tags == _ID["row"])
        starts = self._starts[self._row_at] + len(b'<row r="')
        self._row_words = self._words[starts]
        self._row_digits = (self._row_words.view(np.uint8).reshape(-1, 8) == ord('"')).argmax(axis=1)
        digits, powers = self._row_words.view(np.uint8).reshape(-1, 8) - ord("0"), _POWERS[self._row_digits]
        self._row_nos = (digits * powers).sum(axis=1, dtype=np.int32)
        _require((digits[powers > 0] < 10).all() and self._row_nos.all())
        rests, self._row_shape = self._rests(starts + self._row_digits + 1, self._row_at)
        self._row_attributes = [_attributes(rest) for rest in rests]

    def _read_cells(self) -> None:
        self._cell_at = at = np.flatnonzero(self._tags == _ID["c"])
        row = np.repeat(np.arange(len(self._row_at)), np.diff(at.searchsorted(self._row_at), append=len(at)))
        starts = self._starts[at] + len(b'<c r="')
        first, second, third = (self._bytes.take(starts + step).astype(np.int32) - ord("@") for step in range(3))
        _require(((first > 0) & (first <= 26) & (second <= 26) & (third <= 26)).all())
        has_two = second > 0
        has_three = has_two & (third > 0)
        cols = np.where(has_two, first * 26 + second, first)
        self._cols = np.where(has_three, cols * 26 + third, cols)
        self._rows = self._row_nos[row]
        # What follows the letters must be the digits and the closing quote of the row's own number.
        starts += 1 + has_two + has_three
        length = self._row_digits[row] + 1
        _require(not ((self._words[starts] ^ self._row_words[row]) & _LOW_BYTES.take(length)).any())
        rests, shape = self._rests(starts + length, at)
        shapes = np.array([_style_and_type(rest) for rest in rests], np.int32).reshape(-1, 2)
        self._styles, self._types = shapes[:, 0].take(shape), shapes[:, 1].take(shape)

    def _read_values(self, shared_count: int) -> None:
        at = np.flatnonzero((self._tags == _ID["/v"]) | (self._tags == _ID["/t"])) - 1
        is_preserving = self._tags[at] == _ID["t_"]
        starts, stops = self._starts[at] + np.where(is_preserving, len(_PRESERVING), len(b"<v>")), self._starts[at + 1]
        _require((starts <= stops).all() and (self._bytes.take(starts - 1) == ord(">")).all())
        cells = (self._tags == _ID["c"]).cumsum(dtype=np.int32).take(at) - 1
        types = self._types[cells]
        _require((types[self._tags[at] != _ID["v"]] == _Type.inlineStr).all())
        is_given = stops > starts
        self._has_value = np.zeros(len(self._cell_at), bool)
        self._has_value[cells] = is_given
        self._numbers = np.full(len(self._cell_at), NAN)
        numeric = np.flatnonzero(is_given & (types <= _Type.b))
        numbers = to_floats(slices(self._content, starts[numeric], stops[numeric]))
        indices = numbers[types[numeric] == _Type.s]
        _require(np.isfinite(numbers).all() and ((indices >= 0) & (indices < shared_count)).all())
        self._numbers[cells[numeric]] = numbers
        is_spelled = is_given & (types > _Type.b)
        is_spelled[numeric[np.abs(numbers) >= 10.0**EXACT_DIGITS]] = True
        self._spellings = []
        for cell_type in np.flatnonzero(np.bincount(types[is_spelled])).tolist():
            which = np.flatnonzero(is_spelled & (types == cell_type))
            texts, inverse = distinct(slices(self._content, starts[which], stops[which]))
            self._spellings.append((_Type(cell_type), cells[which], list(map(unescape_xml, texts)), inverse))

    def add_to(self, events: WorksheetEvents) -> None:
        self._describe_rows(events)
        kinds, numbers = _KINDS.take(self._types), self._numbers
        text_ids = np.full(len(kinds), -1, np.int32)
        shared = np.flatnonzero((self._types == _Type.s) & self._has_value)
        text_ids[shared], numbers[shared] = numbers[shared], NAN
        numbers[(kinds == Kind.BOOLEAN) & (numbers != 0)] = 1
        cells = Cells(self._rows, self._cols, kinds, numbers, text_ids, self._styles, self._add_formulas(events))
        self._add_spellings(events, cells)
        is_kept = self._has_value.copy()
        if len(lacking := self._formula_cells[~is_kept[self._formula_cells]]):
            # A text formula with an empty value has been calculated, and shows nothing.
            lacking = lacking[~np.isin(self._types[lacking], _TEXT_TYPES) | ~self._has_value_element(lacking)]
            kinds[lacking], numbers[lacking], is_kept[lacking] = Kind.UNCALCULATED, NAN, True
        if events.centred_styles:
            is_blank = ~is_kept & np.isin(self._styles, list(events.centred_styles))
            blanks = np.flatnonzero(is_blank & np.isin(self._rows, self._rows[is_kept]))
            events.draft.centred_blanks.update(
                zip(self._rows[blanks].tolist(), self._cols[blanks].tolist(), strict=True)
            )
        events.draft.add_cells(cells if is_kept.all() else cells.take(np.flatnonzero(is_kept)))

    def _has_value_element(self, cells: Ints) -> Bools:
        """For cells with a formula, which is one tag or two."""
        after = self._cell_at[cells] + 2
        after += self._tags[after] == _ID["/f"]
        has_element: Bools = self._tags[after] != _ID["/c"]
        return has_element

    def _describe_rows(self, events: WorksheetEvents) -> None:
        events.row_no = int(self._row_nos[-1])
        for shape, attributes in enumerate(self._row_attributes):
            if not attributes.keys().isdisjoint(("ht", "hidden", "outlineLevel")):
                events.describe_rows(self._row_nos[self._row_shape == shape].tolist(), attributes)

    def _add_formulas(self, events: WorksheetEvents) -> Ints:
        formula_ids = np.full(len(self._rows), -1, np.int32)
        cells = self._formula_cells
        places = zip(self._rows[cells].tolist(), self._cols[cells].tolist(), self._formula_of.tolist(), strict=True)
        formula_ids[cells] = [events.add_formula(row, col, *self._formulas[which]) for row, col, which in places]
        return formula_ids

    def _add_spellings(self, events: WorksheetEvents, cells: Cells) -> None:
        strings = events.draft.strings
        for cell_type, which, texts, inverse in self._spellings:
            if cell_type in _TEXT_TYPES:
                cells.text_ids[which] = strings.extend(map(unescape_ooxml, texts)) + inverse
            else:
                typed = np.array([events.typed(cell_type.name, text) for text in texts])[inverse]
                cells.kinds[which], cells.numbers[which], cells.text_ids[which] = typed.T
