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
from xlindy_dagster.text.words import NOT_ADDITIVE
from xlindy_dagster.util.arrays import Ints

FRACTION = "fraction"  # shown as 12%, held as 0.12
_PLAIN = "plain numbers"
_SIGNS = {"EUR": "€", "GBP": "£", "USD": "$", "US$": "$", "JPY": "¥", "INR": "₹", "kr.": "kr"}
# A title may speak of a percentage without every figure being one.
_ALL_IN_PERCENT = re.compile(r"(?:^|[(\[,:]|\b[ie]n)\s*(?:%|per ?cent\b|percentages?\W*$|prozent)", re.IGNORECASE)
_NO_AMOUNT = re.compile(r"\b(?:year|rank|rate|ratio|index|per|price|margin|share|count|headcount|id|code)\b")


def add_units(grid: Grid, finder: TypeFinder, columns: list[Column], cols: list[int], types: list[ColumnType]) -> None:
    """A column's own unit: from the innermost header that gives one, else from its values or their format."""
    has_units = any_in_column(np.array([bool(reading.unit) for reading in grid.readings])[grid.reading_ids]).tolist()
    finder.report_mixtures()
    clashes: list[tuple[int, int, list[str]]] = []
    for column, col in zip(columns, cols, strict=True):
        if types[col].form != Form.NUMBER or column.is_row_label or not finder.samples:
            continue
        units = [read_unit(text) for text in column.header_path[::-1]]
        shown = grid.facts.formats[grid.sheet.style_ids[finder.samples[col]]]
        firsts = _units_in_use(grid, finder.rows, col) if has_units[col] or grid.facts.may_mix_units else {}
        written = sorted(firsts)
        if len(written) > 1:
            clashes.append((list(firsts.values())[1], col, written))
        if shown.is_percent or written == ["%"]:
            column.unit = FRACTION
            continue
        column.unit = next((unit.name for unit in units if unit.name), None) or (
            written[0] if len(written) == 1 else shown.currency or None
        )
        if column.unit != "%":
            # A format that divides by a thousand shows thousands, but stores the whole amount.
            column.scale = 1.0 if shown.thousands_scale else next((unit.scale for unit in units if unit.scale), None)
    if clashes:
        _report_clashes(grid, finder, clashes)


def _report_clashes(grid: Grid, finder: TypeFinder, clashes: list[tuple[int, int, list[str]]]) -> None:
    """A statement has rows of per cents among its amounts: that is worth knowing, and no fault."""
    cols = [col for _, col, _ in clashes]
    slots = np.ix_(finder.rows, cols)
    is_number = (grid.forms[slots] == Form.NUMBER) & (grid.numbers[slots] != 0)
    is_percent = np.array([reading.unit == "%" for reading in grid.readings])[grid.reading_ids[slots]]
    is_percent |= (np.array(grid.facts.format_units) == "%")[grid.sheet.style_ids[grid.cells[slots]]]
    percents, amounts = (is_number & is_percent).any(axis=1), (is_number & ~is_percent).any(axis=1)
    rarer = finder.rows[min(percents, amounts, key=np.count_nonzero)][:50].tolist()
    labels = (" ".join(grid.text(row, col) for col in range(finder.label_count)).lower() for row in rarer)
    is_by_row = (
        10 * (percents & amounts).sum() <= len(percents) if len(cols) > 1 else all(map(NOT_ADDITIVE.search, labels))
    )
    is_fine = is_by_row and all(len(set(units) - {"%", _PLAIN}) < 2 for *_, units in clashes)
    names = " and ".join(sorted({unit for *_, units in clashes for unit in units}))
    message = f"Columns mix {names}, from {{cells}} on. Filter their rows before you sum them."
    grid.report_cells("mixed_units", [clash[:2] for clash in clashes], message, "info" if is_fine else "warning")


def _units_in_use(grid: Grid, rows: Ints, col: int) -> dict[str, int]:
    """Those that a column's numbers are written or formatted with, each with its first row."""
    rows = rows[(grid.forms[rows, col] == Form.NUMBER) & (grid.numbers[rows, col] != 0)]
    reading_ids = grid.reading_ids[rows, col]
    keys = np.where(reading_ids > 0, reading_ids, -grid.sheet.style_ids[grid.cells[rows, col]])
    distinct, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
    names = [grid.readings[key].unit if key > 0 else grid.facts.format_units[-key] for key in distinct.tolist()]
    found = [(first, _SIGNS.get(name, name)) for first, name in zip(firsts.tolist(), names, strict=True) if name]
    if {name for _, name in found} == {"%"}:
        # 0.3 among percentages has only lost its format, but 30 is a hundred times its neighbours.
        is_plain = np.array([not name for name in names])[inverse] & (np.abs(grid.numbers[rows, col]) > 1)
        found += [(int(is_plain.argmax()), _PLAIN)] if is_plain.any() else []
    units: dict[str, int] = {}
    for first, name in sorted(found):
        units.setdefault(name, int(rows[first]))
    return units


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
