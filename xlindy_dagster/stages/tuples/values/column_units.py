"""The unit and scale of each column: its own, or else its table's."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from xlindy_dagster.stages.tuples.grid import Grid
from xlindy_dagster.stages.tuples.results import Column, Table
from xlindy_dagster.stages.tuples.values.added_columns import ADDED, insert_column
from xlindy_dagster.stages.tuples.values.column_types import ColumnType, TypeFinder
from xlindy_dagster.text.readings import CURRENCY, UTC, Form
from xlindy_dagster.text.units import read_unit
from xlindy_dagster.text.words import NOT_ADDITIVE
from xlindy_dagster.util.arrays import Ints, any_in_column

FRACTION = "fraction"  # shown as 12%, held as 0.12
_PLAIN = "plain numbers"
_SIGNS = {
    "EUR": "€",
    "GBP": "£",
    "USD": "$",
    "US$": "$",
    "JPY": "¥",
    "INR": "₹",
    "kr.": "kr",
    "Fr.": "CHF",
    "SFr.": "CHF",
    "Rs.": "₹",
    "Rs": "₹",
}
# A title may speak of a percentage without every figure being one.
_ALL_IN_PERCENT = re.compile(r"(?:^|[(\[,:]|\b[ie]n)\s*(?:%|per ?cent\b|percentages?\W*$|prozent)", re.IGNORECASE)
_NO_AMOUNT = re.compile(r"\b(?:year|rank|rate|ratio|index|per|price|margin|share|count|headcount|id|code)\b")


def add_units(grid: Grid, finder: TypeFinder, columns: list[Column], cols: list[int], types: list[ColumnType]) -> None:
    """A column's own unit: from the innermost header that gives one, else from its values or their format."""
    has_units = any_in_column(np.array([bool(reading.unit) for reading in grid.readings])[grid.reading_ids]).tolist()
    finder.report_mixtures()
    clashes: list[tuple[int, int, list[str]]] = []
    for column, col in zip(columns, cols, strict=True):
        if types[col].form == Form.DATE and has_units[col]:
            column.unit = _zone(grid, finder.rows, col)
        if types[col].form != Form.NUMBER or not finder.samples:
            continue
        if column.is_row_label:
            column.unit = grid.units.get(col)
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
        named = [
            grid.units.get(col),
            *(unit.name for unit in units),
            written[0] if len(written) == 1 else shown.currency,
        ]
        column.unit = None if len(_currencies(written)) > 1 else next(filter(None, named), None)
        if column.unit != "%":
            # A format that divides by a thousand shows thousands, but stores the whole amount.
            column.scale = 1.0 if shown.thousands_scale else next((unit.scale for unit in units if unit.scale), None)
    if clashes:
        _report_clashes(grid, finder, clashes)


def _currencies(units: Iterable[str]) -> set[str]:
    return set(units) - {"%", _PLAIN, ""}


def _zone(grid: Grid, rows: Ints, col: int) -> str:
    rows = rows[grid.forms[rows, col] == Form.DATE]
    is_local = np.array([reading.unit != UTC for reading in grid.readings])[grid.reading_ids[rows, col]]
    message = "Times with a zone were turned to UTC, but {cells} name none and are as written."
    grid.report_cells("mixed_units", [(row, col) for row in rows[is_local].tolist()] * (not is_local.all()), message)
    return UTC


def add_currency_columns(table: Table, grid: Grid) -> None:
    """Beside each column of amounts in several currencies, the currency of each row."""
    if len(_currencies([*(reading.unit for reading in grid.readings), *grid.facts.format_units]) - {UTC}) < 2:
        return
    rows = grid.row_lines.searchsorted(table.record_lines)
    names = np.array([*(reading.unit for reading in grid.readings), *grid.facts.format_units], object)
    for position, column in reversed(list(enumerate(table.columns))):
        if not column.data_type.startswith(("BIGINT", "DECIMAL", "DOUBLE")) or column.is_row_label:
            continue
        col = int(grid.col_lines.searchsorted(column.line))
        reading_ids, style_ids = grid.reading_ids[rows, col], grid.sheet.style_ids[grid.cells[rows, col]]
        units = np.where(names[reading_ids] != "", names[reading_ids], names[len(grid.readings) + style_ids])
        units[(grid.forms[rows, col] != Form.NUMBER) | (units == "%")] = ""
        spellings: dict[str, str] = {}
        for unit in dict.fromkeys(units[~table.record_is_derived & (grid.numbers[rows, col] != 0)].tolist()):
            spellings.setdefault(_SIGNS.get(unit, unit), unit)
        if len(_currencies(spellings)) > 1:
            values = [spellings.get(_SIGNS.get(unit, unit), unit) or None for unit in units.tolist()]
            path = [*column.header_path, "currency"]
            insert_column(
                table, position + 1, f"{column.name.rstrip('_')}_currency", path, pa.array(values, pa.string())
            )


def _report_clashes(grid: Grid, finder: TypeFinder, clashes: list[tuple[int, int, list[str]]]) -> None:
    """A statement has rows of per cents among its amounts: that is worth knowing, and no fault."""
    cols = [col for _, col, _ in clashes]
    slots = np.ix_(finder.rows, np.array(cols))
    is_number = (grid.forms[slots] == Form.NUMBER) & (grid.numbers[slots] != 0)
    is_percent = np.array([reading.unit == "%" for reading in grid.readings])[grid.reading_ids[slots]]
    is_percent |= (np.array(grid.facts.format_units) == "%")[grid.sheet.style_ids[grid.cells[slots]]]
    percents, amounts = (is_number & is_percent).any(axis=1), (is_number & ~is_percent).any(axis=1)
    rarer = finder.rows[min(percents, amounts, key=np.count_nonzero)][:50].tolist()
    labels = (" ".join(grid.text(row, col) for col in range(finder.label_count)).lower() for row in rarer)
    is_by_row = (
        10 * (percents & amounts).sum() <= len(percents) if len(cols) > 1 else all(map(NOT_ADDITIVE.search, labels))
    )
    is_fine = is_by_row and all(len(_currencies(units)) < 2 for *_, units in clashes)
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
    added = [column for column in table.columns if column.line == ADDED]
    for column in table.columns if table.unit or table.scale else []:
        is_number = column.data_type.startswith(("BIGINT", "DECIMAL", "DOUBLE")) and not column.is_row_label
        is_alike = column.unit is None or (column.unit == table.unit or re.fullmatch(CURRENCY, column.unit))
        if (
            is_number
            and is_alike
            and (table.unit == "%" or not _NO_AMOUNT.search(" ".join(column.header_path).lower()))
        ):
            has_currencies = any(other.header_path == [*column.header_path, "currency"] for other in added)
            column.unit = column.unit or (None if has_currencies else table.unit)
            column.scale = column.scale or table.scale
