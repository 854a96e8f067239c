"""Formula and reference features (4.2.4)."""

import re
from collections import Counter
from enum import IntEnum
from functools import lru_cache

import numpy as np

from xlindy_dagster.geometry import Box, column_number
from xlindy_dagster.stages.cell_features.grid import Columns, Grid
from xlindy_dagster.text.formulas import references
from xlindy_dagster.util.arrays import Ints


class FormulaType(IntEnum):
    NONE = 0
    SIMPLE_NUMBERS = 1  # operators on constants
    DATE = 2
    LOGIC = 3
    TEXT = 4
    LOOKUP = 5
    MATH = 6
    OTHER = 7
    MIXED = 8
    SIMPLE_REFERENCES = 9  # operators on cells
    AGGREGATE = 10


_FUNCTIONS = {
    FormulaType.AGGREGATE: "SUM SUMIF SUMIFS SUMPRODUCT SUBTOTAL AGGREGATE AVERAGE AVERAGEA AVERAGEIF AVERAGEIFS "
    "PRODUCT COUNT COUNTA COUNTIF COUNTIFS MIN MAX MEDIAN STDEV VAR",
    FormulaType.DATE: "TODAY NOW DATE DATEVALUE TIME YEAR MONTH DAY HOUR MINUTE SECOND WEEKDAY EDATE EOMONTH WORKDAY",
    FormulaType.LOGIC: "IF IFS IFERROR IFNA AND OR NOT XOR TRUE FALSE SWITCH ISERROR ISNA ISBLANK ISNUMBER",
    FormulaType.TEXT: "CONCATENATE CONCAT TEXTJOIN LEFT RIGHT MID LEN TRIM UPPER LOWER PROPER TEXT SUBSTITUTE FIND",
    FormulaType.LOOKUP: "MATCH INDEX LOOKUP VLOOKUP HLOOKUP XLOOKUP OFFSET INDIRECT CHOOSE ROW COLUMN",
    FormulaType.MATH: "ABS SQRT ROUND ROUNDUP ROUNDDOWN INT TRUNC MOD POWER EXP LN LOG LOG10 CEILING FLOOR SIGN",
}
_TYPE_OF_FUNCTION = {name: kind for kind, names in _FUNCTIONS.items() for name in names.split()}
_CALL = re.compile(r"([A-Z][A-Z0-9]*)\(")
_BRACKET = re.compile(r"([A-Z][A-Z0-9]*)?\(|\)")
_STRING = re.compile(r'"[^"]*"')
_ADDRESS = re.compile(r"(?<![\w.])(\$?)([A-Z]{1,3})(\$?)([0-9]{1,7})(?![\w(])")
_MAX_LENGTH = 500  # of a formula that is read
_MAX_RANGES = 1000  # marked as referenced, a sheet
_NAMES = ("formula_type", "has_aggregate_function", "formula_rows_read", "formula_cols_read")


def formula_features(grid: Grid) -> Columns:
    sheet = grid.sheet
    table = np.zeros((len(_NAMES), len(grid)), np.float32)
    is_shared = np.zeros(len(grid), bool)
    referenced: dict[Box, int] = {}
    cells = np.flatnonzero(sheet.formula_ids[grid.scored] >= 0)
    if len(cells):
        originals = grid.scored[cells]
        places = np.column_stack((sheet.formula_ids[originals], sheet.rows[originals], sheet.cols[originals]))
        described, shapes = [], []
        for formula_id, row, col in places.tolist():
            formula = _STRING.sub('""', sheet.formulas[formula_id][:_MAX_LENGTH]).upper()
            reads = _typed_references(formula)
            for box, kind in reads:
                referenced[box] = max(kind, referenced.get(box, 0))
            described.append((*_formula_type(formula), *_reach([box for box, _ in reads], row, col)))
            shapes.append(_relative(formula, row, col))
        table[:, cells] = np.array(described).T
        uses = Counter(shapes)
        is_shared[cells] = [uses[shape] > 1 for shape in shapes]
    columns: Columns = dict(zip(_NAMES, table, strict=True))
    return columns | {"is_shared_formula": is_shared, "reference_type": _reference_types(grid, referenced)}


def _formula_type(formula: str) -> tuple[int, bool]:
    """The type, and whether any function aggregates."""
    kinds = {_TYPE_OF_FUNCTION.get(name, FormulaType.OTHER) for name in _CALL.findall(formula)}
    if not kinds:
        return FormulaType.SIMPLE_REFERENCES if _ADDRESS.search(formula) else FormulaType.SIMPLE_NUMBERS, False
    return min(kinds) if len(kinds) == 1 else FormulaType.MIXED, FormulaType.AGGREGATE in kinds


@lru_cache(maxsize=5000)
def _typed_references(formula: str) -> list[tuple[Box, int]]:
    """Each range read, with the type of the innermost function that reads it."""
    found: list[tuple[Box, int]] = []
    open_calls, start = [FormulaType.SIMPLE_REFERENCES], 0
    for bracket in _BRACKET.finditer(formula + ")"):
        if bracket.start() > start + 1:
            found += [(box, open_calls[-1]) for box in references(formula[start : bracket.start()])]
        start = bracket.end()
        if bracket[0] != ")":
            open_calls.append(_TYPE_OF_FUNCTION.get(bracket[1], FormulaType.OTHER) if bracket[1] else open_calls[-1])
        elif len(open_calls) > 1:
            open_calls.pop()
    return found


def _reach(boxes: list[Box], row: int, col: int) -> tuple[int, int]:
    """How many other cells of its own column, and of its own row, a formula reads."""
    down = sum(box.height for box in boxes if box.first_col <= col <= box.last_col)
    across = sum(box.width for box in boxes if box.first_row <= row <= box.last_row)
    return down, across


def _relative(formula: str, row: int, col: int) -> str:
    """The same text for a formula and each copy of it."""

    def offsets(address: re.Match[str]) -> str:
        col_part = address[2] if address[1] else column_number(address[2]) - col
        row_part = f"${address[4]}" if address[3] else int(address[4]) - row
        return f"[{row_part},{col_part}]"

    return _ADDRESS.sub(offsets, formula)


def _reference_types(grid: Grid, referenced: dict[Box, int]) -> Ints:
    if not referenced:
        return np.zeros(len(grid), np.uint8)
    types = np.zeros(len(grid.sheet) + 1, np.uint8)  # the last takes references to empty cells
    boxes, kinds = np.array(list(referenced)), np.array(list(referenced.values()), np.uint8)
    is_range = (boxes[:, :2] != boxes[:, 2:]).any(axis=1)
    np.maximum.at(types, grid.sheet.find(boxes[~is_range, 0], boxes[~is_range, 1]), kinds[~is_range])
    types = types[grid.scored]
    rows, cols = grid.sheet.rows[grid.scored], grid.sheet.cols[grid.scored]
    ranges = boxes[is_range][:_MAX_RANGES]
    spans = rows.searchsorted(ranges[:, 0]), rows.searchsorted(ranges[:, 2], "right")
    marks = np.column_stack((*spans, ranges[:, 1], ranges[:, 3], kinds[is_range][:_MAX_RANGES]))
    for start, stop, left, right, kind in marks.tolist():
        inside = (cols[start:stop] >= left) & (cols[start:stop] <= right) & (types[start:stop] < kind)
        types[start:stop][inside] = kind
    return types
