"""Rectangles of cells and their A1 names. Rows and columns are 1-based and inclusive."""

import re
from functools import lru_cache
from typing import NamedTuple

_ADDRESS = re.compile(r"\$?([A-Za-z]{1,4})\$?([0-9]+)")


def column_letters(col_no: int) -> str:
    letters = ""
    while col_no > 0:
        col_no, remainder = divmod(col_no - 1, 26)
        letters = chr(65 + remainder) + letters
    return letters


def column_number(letters: str) -> int:
    number = 0
    for letter in letters.upper():
        number = number * 26 + ord(letter) - 64
    return number


def address(row_no: int, col_no: int) -> str:
    return f"{column_letters(col_no)}{row_no}"


def position(reference: str) -> tuple[int, int]:
    """The row and column of an address such as `B7`."""
    match = _ADDRESS.fullmatch(reference.strip())
    if not match:
        raise ValueError(f"{reference!r} is not a cell address such as B7")
    return int(match[2]), column_number(match[1])


class Box(NamedTuple):
    first_row: int
    first_col: int
    last_row: int
    last_col: int

    @classmethod
    @lru_cache(maxsize=1 << 14)  # the sheets of a report have much the same merges
    def from_a1(cls, reference: str) -> "Box":
        corners = reference.split(":", 1)
        (top, left), (bottom, right) = position(corners[0]), position(corners[-1])
        return cls(min(top, bottom), min(left, right), max(top, bottom), max(left, right))

    @property
    def a1(self) -> str:
        return f"{address(self.first_row, self.first_col)}:{address(self.last_row, self.last_col)}"

    @property
    def height(self) -> int:
        return self.last_row - self.first_row + 1

    @property
    def width(self) -> int:
        return self.last_col - self.first_col + 1

    @property
    def area(self) -> int:
        return self.height * self.width

    def holds(self, row_no: int, col_no: int) -> bool:
        return self.first_row <= row_no <= self.last_row and self.first_col <= col_no <= self.last_col

    def shared_area(self, other: "Box") -> int:
        height = min(self.last_row, other.last_row) - max(self.first_row, other.first_row) + 1
        width = min(self.last_col, other.last_col) - max(self.first_col, other.first_col) + 1
        return max(height, 0) * max(width, 0)

    def overlaps(self, other: "Box") -> bool:
        return self.shared_area(other) > 0

    def union(self, other: "Box") -> "Box":
        return Box(
            min(self.first_row, other.first_row),
            min(self.first_col, other.first_col),
            max(self.last_row, other.last_row),
            max(self.last_col, other.last_col),
        )

    def transposed(self) -> "Box":
        return Box(self.first_col, self.first_row, self.last_col, self.last_row)
