"""Style, font and geometrical features (4.2.2, 4.2.3, 4.2.6). A category is coded as its place in a list here."""

import re
from array import array
from functools import lru_cache

import numpy as np

from xlindy_dagster.sheet import DEFAULT_COL_WIDTH, DEFAULT_ROW_HEIGHT, Style
from xlindy_dagster.stages.cell_features.grid import Columns, Grid
from xlindy_dagster.util.arrays import Floats, Ints

_HORIZONTAL = ("", "left", "right", "center", "centerContinuous", "justify", "distributed", "fill")
_VERTICAL = ("", "top", "center", "justify", "distributed")
_PATTERNS = ("", "solid", "gray125", "gray0625", "lightGray", "mediumGray", "darkGray")
_OFFSETS = ("", "superscript", "subscript")
_NAMED_STYLES = ("Normal", "Percent", "Currency", "Comma")
_BORDERS = (
    *("", "hair", "dotted", "dashDotDot", "dashDot", "dashed", "thin", "slantDashDot", "mediumDashDotDot"),
    *("mediumDashDot", "mediumDashed", "medium", "thick", "double"),
)
# General, text, percentage, currency, scientific, fraction, date or time; any other is a plain number.
_NUMBER_FORMATS = ("^General$", "^@$", "%", r"[€£¥]|\$(?!-)", "0E[+-]", r"\?/", "yy|dd|mm|h:")


def _code(value: str, known: tuple[str, ...]) -> int:
    return known.index(value) if value in known else len(known)


def _describe(style: Style) -> dict[str, float]:
    formats = (code for code, pattern in enumerate(_NUMBER_FORMATS) if re.search(pattern, style.number_format))
    return {
        "horizontal_alignment": _code(style.horizontal, _HORIZONTAL),
        "vertical_alignment": _code(style.vertical, _VERTICAL),
        "has_fill_color": style.fill_color not in ("", "FFFFFF"),
        "fill_pattern": _code(style.fill_pattern, _PATTERNS),
        "number_format": next(formats, len(_NUMBER_FORMATS)),
        "built_in_style": _code(style.named_style.partition(" ")[0], _NAMED_STYLES),
        "border_top": _code(style.border_top, _BORDERS),
        "border_bottom": _code(style.border_bottom, _BORDERS),
        "border_left": _code(style.border_left, _BORDERS),
        "border_right": _code(style.border_right, _BORDERS),
        "indent": style.indent,
        "is_wrapped": style.is_wrapped,
        "has_font_color": bool(style.font_color),
        "font_size": style.font_size,
        "is_bold": style.is_bold,
        "is_italic": style.is_italic,
        "is_underline": style.is_underlined,
        "offset_type": _code(style.font_offset, _OFFSETS),
    }


_NAMES = tuple(_describe(Style()))


@lru_cache(maxsize=5000)
def _profile(style: Style) -> bytes:
    return array("f", _describe(style).values()).tobytes()


def style_features(grid: Grid) -> Columns:
    counts = np.bincount(grid.style_ids)
    profiles = b"".join(_profile(grid.sheet.styles[index]) for index in counts.nonzero()[0].tolist())
    table = np.frombuffer(profiles, np.float32).reshape(-1, len(_NAMES))
    columns = dict(zip(_NAMES, table.T[:, ((counts > 0).cumsum() - 1)[grid.style_ids]], strict=True))
    sizes = columns["font_size"]
    return columns | {
        "font_size_over_median": sizes - np.sort(sizes)[len(sizes) // 2],
        "style_share": counts[grid.style_ids] / len(grid),
    }


def geometry_features(grid: Grid) -> Columns:
    sheet = grid.sheet
    rows, cols = sheet.rows[grid.scored], sheet.cols[grid.scored]
    last_rows, last_cols = (corner[grid.scored] for corner in sheet.far_corners)
    n_rows, n_cols = last_rows - rows + 1, last_cols - cols + 1
    return {
        "is_merged": n_rows + n_cols > 2,
        "cell_area": n_rows.astype(np.int64) * n_cols,
        "cell_n_rows": n_rows,
        "cell_n_cols": n_cols,
        "cell_is_vertical": n_rows > n_cols,
        "cell_is_horizontal": n_rows < n_cols,
        "cell_height": _extents(rows, last_rows, sheet.row_heights, DEFAULT_ROW_HEIGHT),
        "cell_width": _extents(cols, last_cols, sheet.col_widths, DEFAULT_COL_WIDTH),
    }


def _extents(firsts: Ints, lasts: Ints, sizes: dict[int, float], default: float) -> Floats:
    extents: Floats = (lasts - firsts + 1) * default
    if not sizes:
        return extents
    lines, given = np.fromiter(sizes, np.int64), np.fromiter(sizes.values(), float)
    order = lines.argsort()
    # A size of zero is one way to hide a line, and hiding must change nothing.
    excess = np.concatenate(([0], np.where(given > 0, given - default, 0)[order].cumsum()))
    return extents + excess[lines[order].searchsorted(lasts, "right")] - excess[lines[order].searchsorted(firsts)]
