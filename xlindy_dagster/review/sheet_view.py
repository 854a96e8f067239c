"""A sheet as the grid draws it: its sizes and styles once, and its cells a tile at a time."""

from typing import Any

import numpy as np

from xlindy_dagster.geometry import Box
from xlindy_dagster.review.number_formats import display
from xlindy_dagster.sheet import DEFAULT_COL_WIDTH, DEFAULT_ROW_HEIGHT, Kind, Sheet
from xlindy_dagster.util.arrays import Ints

Json = dict[str, Any]

_PIXELS_A_POINT = 4 / 3
_PIXELS_A_CHARACTER = 7
_CELL_PADDING = 7
_WIDEST_FITTED = 40  # characters
_SAMPLE_CELLS = 3000
_LONGEST_TEXT = 2000


def outline(sheet: Sheet) -> Json:
    last_rows, last_cols = sheet.far_corners
    return {
        "rowCount": int(last_rows.max(initial=0)),
        "colCount": int(last_cols.max(initial=0)),
        "rowHeight": round(DEFAULT_ROW_HEIGHT * _PIXELS_A_POINT),
        "colWidth": _pixels(DEFAULT_COL_WIDTH),
        "rowHeights": {row: round(points * _PIXELS_A_POINT) for row, points in sheet.row_heights.items()},
        "colWidths": {col: _pixels(width) for col, width in _widths(sheet).items()},
        "hiddenRows": sheet.hidden_rows.tolist(),
        "hiddenCols": sheet.hidden_cols.tolist(),
        "isRightToLeft": sheet.is_right_to_left,
        "styles": [style._asdict() for style in sheet.styles],
    }


def _pixels(characters: float) -> int:
    return round(characters * _PIXELS_A_CHARACTER + _CELL_PADDING)


def _widths(sheet: Sheet) -> dict[int, float]:
    """The file's widths, widened where a number would be cut off. A file that has none gets room for its text too."""
    widths = dict(sheet.col_widths)
    cells = np.arange(len(sheet))
    cells = np.unique(np.r_[cells[:_SAMPLE_CELLS], cells[-_SAMPLE_CELLS // 10 :]])
    cells = cells[sheet.far_corners[1][cells] == sheet.cols[cells]]
    is_hemmed_in = sheet.find(sheet.rows[cells], sheet.cols[cells] + 1) >= 0
    for cell in cells[(sheet.kinds[cells] != Kind.TEXT) | (is_hemmed_in & (not sheet.col_widths))].tolist():
        col, style = int(sheet.cols[cell]), sheet.styles[sheet.style_ids[cell]]
        text = _shown(sheet, cell)[:_WIDEST_FITTED]
        needed = (len(text) + sum(map(str.isupper, text)) / 4) * style.font_size / (9.6 if style.is_bold else 10.2)
        widths[col] = max(widths.get(col, DEFAULT_COL_WIDTH), needed)
    return widths


def _shown(sheet: Sheet, cell: int) -> str:
    if sheet.text_ids[cell] >= 0:
        return sheet.strings[int(sheet.text_ids[cell])][:_LONGEST_TEXT]
    number_format = sheet.styles[int(sheet.style_ids[cell])].number_format
    return display(Kind(int(sheet.kinds[cell])), float(sheet.numbers[cell]), number_format)


def tile(sheet: Sheet, box: Box) -> list[list[Any]]:
    """The cells that show in a box, with merges that reach into it from outside. static/tiles.js names the fields."""
    last_rows, last_cols = sheet.far_corners
    cells = sheet.cells_in(box)
    if sheet.merges:
        reaches_in = (sheet.rows <= box.last_row) & (last_rows >= box.first_row)
        cells = np.flatnonzero(reaches_in & (sheet.cols <= box.last_col) & (last_cols >= box.first_col))
    before, after = np.maximum(cells - 1, 0), np.minimum(cells + 1, len(sheet) - 1)

    def beside(others: Ints) -> Any:
        return (others != cells) & (sheet.rows[others] == sheet.rows[cells])

    numbers = np.column_stack(
        [
            cells,
            *(lines[cells] for lines in (sheet.rows, sheet.cols, last_rows, last_cols, sheet.style_ids, sheet.kinds)),
            np.where(beside(before), last_cols[before], 0),
            np.where(beside(after), sheet.cols[after], 0),
        ]
    )
    formula_ids = sheet.formula_ids[cells].tolist()
    return [
        [*fields, _shown(sheet, fields[0]), sheet.formulas[formula_id] if formula_id >= 0 else None]
        for fields, formula_id in zip(numbers.tolist(), formula_ids, strict=True)
    ]
