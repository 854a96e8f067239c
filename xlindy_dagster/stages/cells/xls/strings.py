"""The strings of Excel 97, which run on from one record into the next and may change their width there."""

import struct
from collections.abc import Container, Sequence
from itertools import pairwise

from xlindy_dagster.stages.cells.draft import Strings, superscript_tail

_IS_WIDE, _HAS_PHONETICS, _HAS_RUNS = 1, 4, 8


class ContinuedFields:
    """Reads on through a record and its continuations. Raises `struct.error` past their end."""

    def __init__(self, pieces: Sequence[bytes]) -> None:
        self._content = b"".join(pieces)
        self._ends: list[int] = []  # the next one last
        end = len(self._content)
        for piece in reversed(pieces):
            self._ends.append(end)
            end -= len(piece)
        self._at = 0

    def __bool__(self) -> bool:
        return self._at < len(self._content)

    def unpack(self, layout: str) -> tuple[int, ...]:
        values = struct.unpack_from(layout, self._content, self._at)
        self._at += struct.calcsize(layout)
        return values

    def characters(self, count: int, flags: int) -> bytes:
        """As UTF-16, undecoded because a record may end between the halves of an emoji."""
        units = b""
        while count:
            while self._ends[-1] < self._at:
                self._ends.pop()
            width = 1 + (flags & _IS_WIDE)
            taken = min(count, (self._ends[-1] - self._at) // width)
            piece = self._content[self._at : self._at + taken * width]
            units += piece if width == 2 else piece.decode("latin-1").encode("utf-16-le")
            self._at += taken * width
            if count := count - taken:
                self._at = self._ends[-1]
                (flags,) = self.unpack("B")
        return units

    def rich_text(self, raised_fonts: Container[int] = ()) -> tuple[str, int]:
        """A string after its length, and how many of its last characters are superscript."""
        count, flags = self.unpack("<HB")
        (run_count,) = self.unpack("<H") if flags & _HAS_RUNS else (0,)
        (phonetics_size,) = self.unpack("<I") if flags & _HAS_PHONETICS else (0,)
        units = self.characters(count, flags)
        runs = self.unpack(f"<{2 * run_count}H") if run_count else ()
        self._at += phonetics_size
        return units.decode("utf-16-le", "replace"), raised_tail(units, "utf-16-le", runs, raised_fonts)


def raised_tail(content: bytes, encoding: str, runs: Sequence[int], raised_fonts: Container[int]) -> int:
    """`runs` holds, in turn, where a font starts and which it is."""
    if not runs:
        return 0
    starts = [0, *(start * (2 if encoding == "utf-16-le" else 1) for start in runs[::2]), len(content)]
    are_raised = [False, *(font in raised_fonts for font in runs[1::2])]
    texts = (content[start:stop].decode(encoding, "replace") for start, stop in pairwise(starts))
    return superscript_tail(list(zip(texts, are_raised, strict=True)))


def shared_strings(pieces: Sequence[bytes], raised_fonts: Container[int]) -> Strings:
    """As many as are there: some writers state too many. A cell that points past them is refused."""
    strings, fields = Strings(), ContinuedFields(pieces)
    try:
        fields.unpack("8x")
        while fields:
            strings.append(*fields.rich_text(raised_fonts))
    except struct.error:
        return strings
    return strings
