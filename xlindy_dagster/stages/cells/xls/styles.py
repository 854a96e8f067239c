"""The styles that xlrd found in an xls, in the words of OOXML."""

from collections.abc import Sequence
from typing import Any

from xlindy_dagster.sheet import Style
from xlindy_dagster.stages.cells.colors import text_color
from xlindy_dagster.stages.cells.number_formats import BUILT_IN
from xlindy_dagster.stages.cells.values import valid_unicode

HORIZONTAL = "", "left", "center", "right", "fill", "justify", "centerContinuous", "distributed"
_VERTICAL = "top", "center", "", "justify", "distributed"
_OFFSETS = "", "superscript", "subscript"
_LINES = [
    "",
    "thin",
    "medium",
    "dashed",
    "dotted",
    "thick",
    "double",
    "hair",
    "mediumDashed",
    "dashDot",
    "mediumDashDot",
    "dashDotDot",
    "mediumDashDotDot",
    "slantDashDot",
]
PATTERNS = [
    "",
    "solid",
    "mediumGray",
    "darkGray",
    "lightGray",
    "darkHorizontal",
    "darkVertical",
    "darkDown",
    "darkUp",
    "darkGrid",
    "darkTrellis",
    "lightHorizontal",
    "lightVertical",
    "lightDown",
    "lightUp",
    "lightGrid",
    "lightTrellis",
    "gray125",
    "gray0625",
]
_CODE_PAGES = {
    **{128: "cp932", 129: "cp949", 134: "cp936", 136: "cp950", 161: "cp1253", 162: "cp1254", 163: "cp1258"},
    **{177: "cp1255", 178: "cp1256", 186: "cp1257", 204: "cp1251", 222: "cp874", 238: "cp1250"},
}


def _word(words: Sequence[str], index: int) -> str:
    return words[index] if 0 <= index < len(words) else ""


def _color(book: Any, index: int) -> str:
    return bytes(book.colour_map.get(index) or ()).hex().upper()


def _number_format(book: Any, key: int) -> str:
    written = book.format_map[key].format_str if key in book.format_map else None
    return valid_unicode(written or BUILT_IN.get(key, "General"))


def font_encoding(book: Any, xf_index: int) -> str | None:
    """Before Excel 97, a font for another script than the workbook's brings its own code page."""
    font_index = book.xf_list[xf_index].font_index if xf_index < len(book.xf_list) else -1
    return _CODE_PAGES.get(book.font_list[font_index].character_set) if 0 <= font_index < len(book.font_list) else None


def double_byte_encodings(book: Any) -> list[str]:
    return [_CODE_PAGES[font.character_set] for font in book.font_list if font.character_set in (128, 129, 134, 136)]


def xls_style(book: Any, xf_index: int) -> Style:
    if not 0 <= xf_index < len(book.xf_list):
        return Style()
    xf = book.xf_list[xf_index]
    names = (name for name, (_, index) in book.style_name_map.items() if index == xf.parent_style_index)
    pattern = _word(PATTERNS, xf.background.fill_pattern)
    style = Style(
        number_format=_number_format(book, xf.format_key),
        named_style=valid_unicode(next(names, "Normal")),
        fill_color=_color(book, xf.background.pattern_colour_index) if pattern else "",
        fill_pattern=pattern,
        horizontal=_word(HORIZONTAL, xf.alignment.hor_align),
        vertical=_word(_VERTICAL, xf.alignment.vert_align),
        indent=xf.alignment.indent_level,
        is_wrapped=bool(xf.alignment.text_wrapped),
        border_top=_word(_LINES, xf.border.top_line_style),
        border_bottom=_word(_LINES, xf.border.bottom_line_style),
        border_left=_word(_LINES, xf.border.left_line_style),
        border_right=_word(_LINES, xf.border.right_line_style),
    )
    if not 0 <= xf.font_index < len(book.font_list):
        return style
    font = book.font_list[xf.font_index]
    return style._replace(
        font_size=font.height / 20,
        font_color=text_color(_color(book, font.colour_index)),
        is_bold=bool(font.bold or font.weight >= 600),
        is_italic=bool(font.italic),
        is_underlined=bool(font.underline_type),
        is_struck_out=bool(font.struck_out),
        font_offset=_word(_OFFSETS, font.escapement),
    )
