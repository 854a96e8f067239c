"""The formatting properties that CSS and OpenDocument have in common."""

import re
from collections.abc import Mapping

from xlindy_dagster.sheet import Style
from xlindy_dagster.stages.cells.colors import text_color
from xlindy_dagster.stages.cells.safe_xml import to_float

_POINTS = {"pt": 1.0, "pc": 12.0, "in": 72.0, "cm": 72 / 2.54, "mm": 72 / 25.4, "px": 0.75, "em": 11.0}
_LENGTH = re.compile(rf"([0-9.]{{1,20}})({'|'.join(_POINTS)})")
_COLOR = re.compile(r"#([0-9A-Fa-f]{6}|[0-9A-Fa-f]{3})\b")
_POINTS_AN_INDENT = 10.0
_HORIZONTAL = {"start": "left", "end": "right", **{word: word for word in ("left", "center", "right", "justify")}}
_VERTICAL = {"top": "top", "middle": "center"}


def points(length: str | None) -> float | None:
    found = _LENGTH.search(length or "")
    return round(to_float(found[1]) * _POINTS[found[2]], 2) if found else None


def _color(text: str) -> str:
    found = _COLOR.search(text)
    return "".join(digit * (6 // len(found[1])) for digit in found[1]).upper() if found else ""


def _border(border: str) -> str:
    if border in ("", "0") or "none" in border:
        return ""
    width = points(border) or 0
    line = next((line for line in ("double", "dashed", "dotted") if line in border), None)
    return line or ("thin" if width < 1.4 else "medium" if width < 2.4 else "thick")


def css_style(properties: Mapping[str, str], default_font_size: float) -> Style:
    get = properties.get
    fill = _color(get("background-color") or get("background", ""))
    sides = ("top", "bottom", "left", "right")
    top, bottom, left, right = (_border(get(f"border-{side}") or get("border", "")) for side in sides)
    return Style(
        font_size=points(get("font-size")) or default_font_size,
        font_color=text_color(_color(get("color", ""))),
        is_bold=get("font-weight") in ("bold", "600", "700", "800", "900"),
        is_italic=get("font-style") in ("italic", "oblique"),
        fill_color=fill,
        fill_pattern="solid" if fill else "",
        horizontal=_HORIZONTAL.get(get("text-align", ""), ""),
        vertical=_VERTICAL.get(get("vertical-align", ""), ""),
        indent=round((points(get("margin-left")) or 0) / _POINTS_AN_INDENT),
        border_top=top,
        border_bottom=bottom,
        border_left=left,
        border_right=right,
    )
