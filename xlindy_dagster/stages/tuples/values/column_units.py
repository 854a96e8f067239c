"""The unit and scale of each column: its own, or else its table's."""

import re
from collections.abc import Iterable

import numpy as np

from xlindy_dagster.stages.tuples.array_tools import any_in_column
from xlindy_dagster.stages.tuples.grid import Grid
from xlindy_dagster.stages.tuples.results import Column, Table
from xlindy_dagster.stages.tuples.values.column_types import ColumnType, TypeFinder
from xlindy_dagster.text.readings import CURRENCY, Form
from xlindy_dagster.text.units import read_unit
from xlindy_dagster.util.arrays import Ints

FRACTION = "fraction"  # shown as 12%, held as 0.12
_SIGNS = {"EUR": "€", "GBP": "£", "USD": "$", "US$": "$", "JPY": "¥", "INR": "₹", "kr.": "kr"}
# A title may speak of a percentage without every figure being one.
_ALL_IN_PERCENT = re.compile(r"(?:^|[(\[,:]|\b[ie]n)\s*(?:%|per ?cent\b|percentages?\W*$|prozent)", re.IGNORECASE)
_NO_AMOUNT = re.compile(r"\b(?:year|rank|rate|ratio|index|per|price|margin|share|count|headcount|id|code)\b")


def add_units(grid: Grid, finder: TypeFinder, columns: list[Column], cols: list[int], types: list[ColumnType]) -> None:
    """A column's own unit: from the innermost header that gives one, else from its values or their format."""
    has_units = any_in_column(np.array([bool(reading.unit) for reading in grid.readings])[grid.reading_ids]).tolist()
    for column, col in zip(columns, cols, strict=True):
        if types[col].form != Form.NUMBER or column.is_row_label or not finder.samples:
            continue
        units = [read_unit(text) for text in column.header_path[::-1]]
        shown = grid.facts.formats[grid.sheet.style_ids[finder.samples[col]]]
        written = _units_in_use(grid, finder.rows, col) if has_units[col] or grid.facts.may_mix_units else []
        if shown.is_percent or written == ["%"]:
            column.unit = FRACTION
            continue
        column.unit = next((unit.name for unit in units if unit.name), None) or (
            written[0] if len(written) == 1 else shown.currency or None
        )
        if column.unit != "%":
            # A format that divides by a thousand shows thousands, but stores the whole amount.
            column.scale = 1.0 if shown.thousands_scale else next((unit.scale for unit in units if unit.scale), None)


def _units_in_use(grid: Grid, rows: Ints, col: int) -> list[str]:
    """Those that a column's numbers are written or formatted with."""
    rows = rows[(grid.forms[rows, col] == Form.NUMBER) & (grid.numbers[rows, col] != 0)]
    reading_ids = grid.reading_ids[rows, col]
    keys = np.where(reading_ids > 0, reading_ids, -grid.sheet.style_ids[grid.cells[rows, col]])
    distinct, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
    names = [grid.readings[key].unit if key > 0 else grid.facts.format_units[-key] for key in distinct.tolist()]
    found = [(first, _SIGNS.get(name, name)) for first, name in zip(firsts.tolist(), names, strict=True) if name]
    if {name for _, name in found} == {"%"}:
        # 0.3 among percentages has only lost its format, but 30 is a hundred times its neighbours.
        is_plain = np.array([not name for name in names])[inverse] & (np.abs(grid.numbers[rows, col]) > 1)
        found += [(int(is_plain.argmax()), "plain numbers")] if is_plain.any() else []
    units: dict[str, int] = {}
    for first, name in sorted(found):
        units.setdefault(name, int(rows[first]))
    if len(units) > 1:
        row = list(units.values())[1]
        message = (
            f"The column of {grid.address(row, col)} mixes {' and '.join(sorted(units))}, so its sum means nothing."
        )
        grid.report("mixed_units", row, col, message)
    return sorted(units)


def inherit_unit(table: Table, texts: Iterable[str]) -> None:
    """Give a table the first unit and scale that these texts name, and pass them to its columns of amounts."""
    units = [unit for text in texts if (unit := read_unit(text)).name != "%" or _ALL_IN_PERCENT.search(text)]
    table.unit = next((unit.name for unit in units if unit.name), None)
    table.scale = next((unit.scale for unit in units if unit.scale and table.unit != "%"), None)
    for column in table.columns if table.unit or table.scale else []:
        is_number = column.data_type.startswith(("BIGINT", "DECIMAL", "DOUBLE")) and not column.is_row_label
        is_alike = column.unit is None or (column.unit == table.unit or re.fullmatch(CURRENCY, column.unit))
        if (
            is_number
            and is_alike
            and (table.unit == "%" or not _NO_AMOUNT.search(" ".join(column.header_path).lower()))
        ):
            column.unit, column.scale = column.unit or table.unit, column.scale or table.scale
