"""The OLE2 container of xls, and of encrypted xlsx. Unlike xlrd's, this reading ends on any chain of sectors."""

import struct
from collections.abc import Sequence

from xlindy_dagster.errors import UnreadableFileError
from xlindy_dagster.stages.cells.refusals import TRUNCATED, damaged

_HEADER = struct.Struct("<30xH12xIi8xi4xiI109i")
_ENTRY = struct.Struct("<64sH2xiii36xiI4x")
_MINI_SECTOR = 64
_SMALLEST_OWN_STREAM = 4096  # shorter ones share the mini stream


def _integers(content: bytes) -> tuple[int, ...]:
    return struct.unpack_from(f"<{len(content) // 4}i", content)


def _chain(first: int, table: Sequence[int]) -> list[int]:
    sectors: list[int] = []
    while 0 <= first < len(table):
        if len(sectors) > len(table):
            raise damaged("its sectors form a loop")
        sectors.append(first)
        first = table[first]
    return sectors


class CompoundFile:
    def __init__(self, content: bytes) -> None:
        if len(content) <= _HEADER.size:
            raise UnreadableFileError(TRUNCATED)
        shift, table_count, directory, self._first_mini_table, more, _, *table_sectors = _HEADER.unpack_from(content)
        self._content = content
        self._size = 4096 if shift == 12 else 512
        sector_count = len(content) // self._size
        while more >= 0 and len(table_sectors) < min(table_count, sector_count):
            *listed, more = _integers(self._join([more]).ljust(self._size, b"\xff"))
            table_sectors += listed
        self._table = _integers(self._join([sector for sector in table_sectors[:table_count] if sector >= 0]))
        listing = self._join(_chain(directory, self._table))
        self._entries = list(_ENTRY.iter_unpack(listing[: len(listing) - len(listing) % _ENTRY.size]))
        if not self._entries:
            raise UnreadableFileError(TRUNCATED) if len(content) % self._size else damaged("its directory is missing")
        self.streams = self._top_level_streams()

    def _join(self, sectors: list[int]) -> bytes:
        if (max(sectors, default=-1) + 1) * self._size >= len(self._content):
            raise UnreadableFileError(TRUNCATED)
        return b"".join(self._content[(sector + 1) * self._size : (sector + 2) * self._size] for sector in sectors)

    def _top_level_streams(self) -> dict[str, tuple[int, int]]:
        """First sector and size by lower-case name. A workbook embedded in a Word document lies deeper."""
        streams, seen, waiting = {}, set(), [self._entries[0][4]]
        while waiting:
            if 0 < (index := waiting.pop()) < len(self._entries) and index not in seen:
                seen.add(index)
                name, length, left, right, _, first, size = self._entries[index]
                streams[name[:length].decode("utf-16-le", "replace").rstrip("\0").lower()] = first, size
                waiting += left, right
        return streams

    def read(self, name: str) -> bytes:
        first, size = self.streams[name]
        if size >= _SMALLEST_OWN_STREAM:
            return self._join(_chain(first, self._table)[: -(-size // self._size)])[:size]
        mini_stream = self._join(_chain(self._entries[0][5], self._table))
        mini_table = _integers(self._join(_chain(self._first_mini_table, self._table)))
        starts = (sector * _MINI_SECTOR for sector in _chain(first, mini_table))
        return b"".join(mini_stream[start : start + _MINI_SECTOR] for start in starts)[:size]
