"""The comments and hyperlinks of an xls worksheet."""

import struct
from collections.abc import Sequence

from xlindy_dagster.geometry import Box
from xlindy_dagster.stages.cells.binary_fields import Fields
from xlindy_dagster.stages.cells.draft import SheetDraft
from xlindy_dagster.stages.cells.xls.records import Record
from xlindy_dagster.stages.cells.xls.strings import ContinuedFields

NOTE_RECORDS = frozenset([Record.OBJECT, Record.OBJECT_TEXT, Record.NOTE, Record.HYPERLINK])
_MORE_OF_THE_LAST_NOTE = 0xFFFF
_HAS_TARGET, _HAS_PLACE, _HAS_LABEL, _HAS_FRAME, _TARGET_IS_TEXT = 0x01, 0x08, 0x10, 0x80, 0x100
_URL_CLASS = bytes.fromhex("e0c9ea79f9bace118c8200aa004ba90b")


class Notes:
    """`encoding` is that of the strings before Excel 97, and None from then on."""

    def __init__(self, draft: SheetDraft, encoding: str | None) -> None:
        self._draft = draft
        self._encoding = encoding
        self._object_id = -1
        self._texts: dict[int, str] = {}
        self._notes: list[tuple[int, int, int, str]] = []  # row, column, the id of its text, author

    def learn(self, record: int, pieces: Sequence[bytes]) -> None:
        fields = Fields(pieces[0])
        if record == Record.HYPERLINK:
            top, bottom, left, right = fields.unpack("<4H20x")
            self._draft.add_hyperlink(Box(top + 1, left + 1, bottom + 1, right + 1), *_link(fields))
        elif record == Record.NOTE and self._encoding:
            row, col = fields.unpack("<HH2x")
            if row != _MORE_OF_THE_LAST_NOTE:
                self._notes.append((row, col, len(self._notes), ""))
            last = len(self._notes) - 1
            self._texts[last] = self._texts.get(last, "") + fields.rest().decode(self._encoding, "replace")
        elif record == Record.NOTE:
            row, col, object_id, length = fields.unpack("<HH2xHH")
            self._notes.append((row, col, object_id, fields.text(length) if length else ""))
        elif record == Record.OBJECT and not self._encoding:
            (self._object_id,) = fields.unpack("<6xH")
        elif record == Record.OBJECT_TEXT and len(pieces) > 1:
            (length,), text = struct.unpack_from("<H", pieces[0], 10), ContinuedFields(pieces[1:])
            self._texts[self._object_id] = text.characters(length, *text.unpack("B")).decode("utf-16-le", "replace")

    def finish(self) -> None:
        for row, col, text_id, author in self._notes:
            self._draft.add_comment(row + 1, col + 1, self._texts.get(text_id, ""), author)


def _link(fields: Fields) -> tuple[str, str]:
    """The target, and the place in it."""

    def text() -> str:
        return fields.wide_text(fields.integer(4)).partition("\0")[0]

    flags, target = fields.integer(4), ""
    for flag in _HAS_LABEL, _HAS_FRAME:
        if flags & flag:
            text()
    if flags & _HAS_TARGET:
        target = text() if flags & _TARGET_IS_TEXT else _url_or_path(fields)
    return target, text() if flags & _HAS_PLACE else ""


def _url_or_path(fields: Fields) -> str:
    if fields.take(16) == _URL_CLASS:
        return fields.wide_text(fields.integer(4) // 2).partition("\0")[0]
    levels_up = fields.integer(2)
    path = fields.take(fields.integer(4)).decode("cp1252", "replace").rstrip("\0")
    fields.skip(24)
    if fields.integer(4):
        path = fields.wide_text(fields.unpack("<I2x")[0] // 2)
    return "..\\" * levels_up + path
