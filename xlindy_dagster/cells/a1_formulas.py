"""Writing formulas in A1 notation: shared formulas moved to each of their cells, and sheet names."""

import re
from functools import lru_cache

from xlindy_dagster.geometry import column_letters, column_number

MAX_ROWS = 1 << 20
MAX_COLS = 1 << 14

# Strings, quoted sheet names and structured references are matched only to step over them.
_TOKEN = re.compile(
    r""""[^"]*"|'[^']*'|\[[^\]]*\]|(?<![\w.$])(?:"""
    r"(\$?[A-Z]{1,3})(\$?[0-9]{1,7})|(\$?[A-Z]{1,3}):(\$?[A-Z]{1,3})|(\$?[0-9]{1,7}):(\$?[0-9]{1,7})"
    r")(?![\w.(!\[])"
)
letters_of = lru_cache(maxsize=MAX_COLS)(column_letters)


class SharedFormula:
    """A formula written for one cell, whose relative references follow it to other cells."""

    def __init__(self, formula: str, row_no: int, col_no: int) -> None:
        self._moves: list[tuple[bool, int]] = []  # is it a row, and its distance from the cell
        pieces, done = [], 0
        for token in _TOKEN.finditer(formula):
            if token[1] and column_number(token[1].lstrip("$")) > MAX_COLS:
                continue  # a name such as ZZZ1
            for group, part in enumerate(token.groups(), 1):
                if part and part[0] != "$":
                    pieces.append(formula[done : token.start(group)])
                    done = token.end(group)
                    is_row = part.isdigit()
                    self._moves.append((is_row, int(part) - row_no if is_row else column_number(part) - col_no))
        self._template = "%s".join(piece.replace("%", "%%") for piece in [*pieces, formula[done:]])

    def at(self, row_no: int, col_no: int) -> str:
        # References wrap round the edges of the sheet, as in Excel.
        return self._template % tuple(
            [
                (row_no + step - 1) % MAX_ROWS + 1 if is_row else letters_of((col_no + step - 1) % MAX_COLS + 1)
                for is_row, step in self._moves
            ]
        )


def sheet_prefix(*names: str) -> str:
    """What stands before a reference to another sheet, or to a run of sheets."""
    is_plain = all(re.fullmatch(r"(?![A-Za-z]{1,3}[0-9]+$)[^\W\d][\w.]*", name) for name in names)
    joined = ":".join(names)
    return f"{joined}!" if is_plain else "'" + joined.replace("'", "''") + "'!"
