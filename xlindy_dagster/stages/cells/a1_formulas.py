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
_R1C1_TOKEN = re.compile(
    r""""[^"]*"|'[^']*'|\[[^\]]*\]|(?<![\w.])(?=[RC])"""
    r"(R(?:\[-?[0-9]{1,7}\]|[0-9]{1,7})?)?(C(?:\[-?[0-9]{1,7}\]|[0-9]{1,7})?)?(?![\w.(!\[])"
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


def r1c1_to_a1(formula: str, row_no: int, col_no: int) -> str:
    def line(part: str, own: int, count: int) -> tuple[str, int]:
        if part[1:].isdigit():
            return "$", int(part[1:])
        return "", (own + int(part[2:-1] or 0) - 1) % count + 1

    def translate(token: re.Match[str]) -> str:
        if not token[1] and not token[2]:
            return token[0]
        digits = letters = ""
        if token[1]:
            digits = "{}{}".format(*line(token[1], row_no, MAX_ROWS))
        if token[2]:
            anchor, col = line(token[2], col_no, MAX_COLS)
            letters = anchor + letters_of(col)
        is_in_range = ":" in (formula[token.start() - 1 : token.start()], formula[token.end() : token.end() + 1])
        return letters + digits if (letters and digits) or is_in_range else f"{letters}{digits}:{letters}{digits}"

    return _R1C1_TOKEN.sub(translate, formula)


def sheet_prefix(*names: str) -> str:
    """What stands before a reference to another sheet, or to a run of sheets."""
    is_plain = all(re.fullmatch(r"(?![A-Za-z]{1,3}[0-9]+$)[^\W\d][\w.]*", name) for name in names)
    joined = ":".join(names)
    return f"{joined}!" if is_plain else "'" + joined.replace("'", "''") + "'!"
