"""The styles part of an xlsx, resolved only for the styles that cells use."""

import re
from functools import cache, cached_property
from xml.etree.ElementTree import Element

from xlindy_dagster.sheet import Style
from xlindy_dagster.stages.cells.colors import PALETTE, hex_color, text_color, tinted
from xlindy_dagster.stages.cells.number_formats import BUILT_IN
from xlindy_dagster.stages.cells.safe_xml import is_true, to_float

_NOTHING = Element("nothing")
_THEME_SLOTS = "lt1", "dk1", "lt2", "dk2", *(f"accent{n}" for n in range(1, 7)), "hlink", "folHlink"


def _child(parent: Element, *tags: str) -> Element:
    for tag in tags:
        if (child := parent.find(tag)) is not None:
            return child
    return _NOTHING


def _is_on(font: Element, tag: str) -> bool:
    flag = font.find(tag)
    return flag is not None and flag.get("val") not in ("0", "false", "none")


def _unless(value: str | None, default: str) -> str:
    return value if value and value != default else ""


class XlsxStyles:
    def __init__(self, root: Element | None, theme: bytes) -> None:
        self._root = _NOTHING if root is None else root
        self._theme = theme
        self._resolved: dict[int, Style] = {}
        # Many styles share a few fills and colours.
        self._fill, self._color = cache(self._read_fill), cache(self._read_color)
        formats = self._root.iterfind("numFmts/numFmt")
        self._formats = BUILT_IN | {int(to_float(f.get("numFmtId"), -1)): f.get("formatCode", "") for f in formats}

    def __call__(self, style_id: int) -> Style:
        if style_id not in self._resolved:
            self._resolved[style_id] = self._resolve(self._entry("cellXfs", str(style_id)))
        return self._resolved[style_id]

    def _entry(self, collection: str, index: str | None) -> Element:
        entries, at = _child(self._root, collection), int(to_float(index))
        entry = entries[at] if 0 <= at < len(entries) else _NOTHING
        return entry[-1][0] if entry.tag == "AlternateContent" and len(entry) and len(entry[-1]) else entry

    def _resolve(self, xf: Element) -> Style:
        font = self._entry("fonts", xf.get("fontId"))
        border = self._entry("borders", xf.get("borderId"))
        alignment = _child(xf, "alignment")
        fill_pattern, fill_color = self._fill(self._entry("fills", xf.get("fillId")))
        return Style(
            number_format=self._formats.get(int(to_float(xf.get("numFmtId")))) or "General",
            named_style=self._names.get(xf.get("xfId", "0"), "Normal"),
            font_size=to_float(_child(font, "sz").get("val"), 11.0),
            font_color=text_color(self._color(_child(font, "color"))),
            is_bold=_is_on(font, "b"),
            is_italic=_is_on(font, "i"),
            is_underlined=_is_on(font, "u"),
            is_struck_out=_is_on(font, "strike"),
            font_offset=_unless(_child(font, "vertAlign").get("val"), "baseline"),
            fill_color=fill_color,
            fill_pattern=fill_pattern,
            horizontal=_unless(alignment.get("horizontal"), "general"),
            vertical=_unless(alignment.get("vertical"), "bottom"),
            indent=int(to_float(alignment.get("indent"))),
            is_wrapped=is_true(alignment.get("wrapText")),
            border_top=_unless(_child(border, "top").get("style"), "none"),
            border_bottom=_unless(_child(border, "bottom").get("style"), "none"),
            border_left=_unless(_child(border, "left", "start").get("style"), "none"),
            border_right=_unless(_child(border, "right", "end").get("style"), "none"),
        )

    def _read_fill(self, fill: Element) -> tuple[str, str]:
        if (first_stop := fill.find("gradientFill/stop/color")) is not None:
            return "solid", self._color(first_stop)
        pattern = _child(fill, "patternFill")
        name = _unless(pattern.get("patternType"), "none")
        return name, self._color(_child(pattern, "fgColor")) if name else ""

    def _read_color(self, color: Element) -> str:
        if "theme" in color.attrib:
            base = self._theme_colors.get(int(to_float(color.get("theme"))), "")
        elif "indexed" in color.attrib:
            base = self._palette.get(int(to_float(color.get("indexed"))), "")
        else:
            base = hex_color(color.get("rgb"))
        return tinted(base, to_float(color.get("tint")))

    @cached_property
    def centred_across(self) -> frozenset[int]:
        alignments = (_child(xf, "alignment").get("horizontal") for xf in _child(self._root, "cellXfs"))
        return frozenset(index for index, alignment in enumerate(alignments) if alignment == "centerContinuous")

    @cached_property
    def _names(self) -> dict[str, str]:
        return {style.get("xfId", ""): style.get("name", "Normal") for style in _child(self._root, "cellStyles")}

    @cached_property
    def _palette(self) -> dict[int, str]:
        own = [hex_color(color.get("rgb")) for color in self._root.iterfind("colors/indexedColors/rgbColor")]
        return dict(enumerate(own[:64] or PALETTE))

    @cached_property
    def _theme_colors(self) -> dict[int, str]:
        colors = {0: "FFFFFF", 1: "000000"}
        theme = self._theme[:8192].decode(errors="replace")
        for index, slot in enumerate(_THEME_SLOTS):
            if found := re.search(rf'[:<]{slot}>\s*<[^>]*?(?:val|lastClr)="([0-9A-Fa-f]{{6}})"', theme):
                colors[index] = found[1].upper()
        return colors
