"""The fields of a record in the binary formats, xls and xlsb."""

import struct
from typing import Any


def packed_number(packed: int) -> float:
    """An RK number: 30 bits of an integer or of a double, perhaps in hundredths."""
    number: float = packed >> 2 if packed & 2 else struct.unpack("<d", struct.pack("<4xi", packed & ~3))[0]
    return number / 100 if packed & 1 else number


class Fields:
    """Reads on from the start of a record. Raises `struct.error` past its end."""

    def __init__(self, content: bytes, encoding: str | None = None) -> None:
        self._content = content
        self._encoding = encoding  # of strings before Excel 97
        self._at = 0

    def __bool__(self) -> bool:
        return self._at < len(self._content)

    def unpack(self, layout: str) -> tuple[Any, ...]:
        values = struct.unpack_from(layout, self._content, self._at)
        self._at += struct.calcsize(layout)
        return values

    def take(self, size: int) -> bytes:
        self.skip(size)
        return self._content[self._at - size : self._at]

    def skip(self, size: int) -> None:
        self._at += size
        if self._at > len(self._content):
            raise struct.error("a record is cut short")

    def rest(self) -> bytes:
        return self.take(len(self._content) - self._at)

    def integer(self, size: int) -> int:
        return int.from_bytes(self.take(size), "little")

    def wide_text(self, length: int) -> str:
        return self.take(2 * length).decode("utf-16-le", "replace")

    def text(self, length: int) -> str:
        if self._encoding:
            return self.take(length).decode(self._encoding, "replace")
        return self.wide_text(length) if self.integer(1) & 1 else self.take(length).decode("latin-1")
