"""OpenDocument styles, in the words and format codes of OOXML."""

import math
import re
from xml.etree.ElementTree import Element

from xlindy_dagster.sheet import Style
from xlindy_dagster.stages.cells.css import css_style
from xlindy_dagster.stages.cells.safe_xml import is_true, local_attributes, to_float
from xlindy_dagster.stages.cells.values import parse_number

_CALENDAR = {"year": "yy", "month": "m", "day": "d", "hours": "h", "minutes": "m", "seconds": "s"}
_FIXED_CODES = {"am-pm": "AM/PM", "text-content": "@", "fraction": "# ?/?", "scientific-number": "0.00E+00"}

_IMPLIED_CONDITIONS: tuple[list[str], ...] = [], [">=0"], [">0", "<0"], ["<=1.7976931348623157E+308"]


class OdsStyles:
    """Styles by family and name, each with what it inherits."""

    def __init__(self) -> None:
        self._styles: dict[tuple[str, str], dict[str, str]] = {}
        self._formats: dict[str, Element] = {}
        self._resolved: dict[tuple[str, str], dict[str, str]] = {}
        self._cell_style_ids: dict[str, int] = {}
        self._cell_styles: list[Style] = []

    def learn(self, styles: Element) -> None:
        """From an element that holds styles, with local names for tags."""
        for style in styles:
            attributes = local_attributes(style.attrib)
            name = attributes.get("name", "")
            if style.tag in ("style", "default-style"):
                for properties in style:
                    if properties.tag.endswith("properties"):
                        attributes |= local_attributes(properties.attrib)
                self._styles[attributes.get("family", ""), name] = attributes
            else:
                self._formats[name] = style

    def properties(self, family: str, name: str) -> dict[str, str]:
        if (family, name) not in self._resolved:
            self._resolved[family, name] = {}  # ends a cycle of parents
            own = self._styles.get((family, name), {})
            inherited = self.properties(family, own.get("parent-style-name", "")) if name else {}
            self._resolved[family, name] = inherited | own
        return self._resolved[family, name]

    def is_superscript(self, name: str) -> bool:
        return _offset(self.properties("text", name)) == "superscript"

    def style_id(self, name: str) -> int:
        if name not in self._cell_style_ids:
            self._cell_style_ids[name] = len(self._cell_styles)
            self._cell_styles.append(self._cell_style(self.properties("table-cell", name)))
        return self._cell_style_ids[name]

    def __call__(self, style_id: int) -> Style:
        return self._cell_styles[style_id]

    def _cell_style(self, properties: dict[str, str]) -> Style:
        get = properties.get
        named = get("parent-style-name", "Default").replace("_20_", " ")
        style = css_style(properties, default_font_size=10.0)
        return style._replace(
            number_format=self._format_code(get("data-style-name", "")),
            named_style="Normal" if named == "Default" else named,
            is_underlined=get("text-underline-style", "none") != "none",
            is_struck_out=get("text-line-through-style", "none") != "none",
            font_offset=_offset(properties),
            horizontal="" if get("text-align-source") == "value-type" else style.horizontal,
            is_wrapped=get("wrap-option") == "wrap",
        )

    def _format_code(self, name: str) -> str:
        style = self._formats.get(name)
        if style is None:
            return "General"
        # The sections for positive and negative numbers are styles of their own, which this one points to.
        maps = [local_attributes(part.attrib) for part in style.iterfind("map")]
        maps = [each for each in maps if each.get("apply-style-name") in self._formats]
        conditions = [re.sub(r"value\(\)|\s", "", each.get("condition", "")).replace("!=", "<>") for each in maps]
        codes = [_section_code(self._formats[each["apply-style-name"]]) for each in maps]
        # In a style for text, the last condition only takes what the others leave.
        stated = conditions[:-1] if style.tag == "text-style" and conditions[-1:] in (["<0"], ["=0"]) else conditions
        if stated not in _IMPLIED_CONDITIONS:
            codes[:2] = [f"[{condition}]{code}" for condition, code in zip(stated[:2], codes, strict=False)]
        return ";".join([*codes, _section_code(style)]) or "General"


def _offset(properties: dict[str, str]) -> str:
    position = properties.get("text-position", "").partition(" ")[0]
    height = {"super": 1.0, "sub": -1.0}.get(position) or to_float(position.rstrip("%"))
    return "superscript" if height > 0 else "subscript" if height < 0 else ""


def _section_code(style: Element) -> str:
    code = "".join(_part_code(part, style.tag == "percentage-style") for part in style)
    if local_attributes(style.attrib).get("truncate-on-overflow") == "false":
        return re.sub("h+|m+|s+", r"[\g<0>]", code, count=1)
    return code


def _part_code(part: Element, is_percentage: bool) -> str:
    attributes, text = local_attributes(part.attrib), (part.text or "").replace('"', "")
    is_long = attributes.get("style") == "long"
    if part.tag == "number":
        return _number_code(attributes, part)
    if part.tag == "month" and is_true(attributes.get("textual")):
        return "mmmm" if is_long else "mmm"
    if part.tag == "day-of-week":
        return "dddd" if is_long else "ddd"
    if part.tag in _CALENDAR:
        decimals = min(int(to_float(attributes.get("decimal-places"))), 9)
        return _CALENDAR[part.tag] * (1 + is_long) + ("." + "0" * decimals) * bool(decimals)
    if part.tag == "currency-symbol":
        return f"[${text}]"
    if part.tag == "text":
        return f'"{text}"' if text.strip(" -/:()%" if is_percentage else " -/:()") else text
    return _FIXED_CODES.get(part.tag, "")


def _number_code(attributes: dict[str, str], number: Element) -> str:
    digits, decimals = (min(int(to_float(attributes.get(key))), 30) for key in ("min-integer-digits", "decimal-places"))
    is_grouped = is_true(attributes.get("grouping"))
    scale = "," * round(math.log(max(parse_number(attributes.get("display-factor", "")) or 1, 1), 1000))
    if "decimal-places" not in attributes and digits <= 1 and not (is_grouped or scale or len(number)):
        return "General"
    whole = "#,##0" if is_grouped else _with_embedded_texts("0" * digits or "#", number)
    return (f"{whole}.{'0' * decimals}" if decimals else whole) + scale


def _with_embedded_texts(digits: str, number: Element) -> str:
    """Each text has its `position`: how many digits of the whole number stand to its right."""
    texts = {int(to_float(local_attributes(part.attrib).get("position"))): part.text or "" for part in number}
    places = sorted(place for place in texts if 0 <= place <= 30)
    pieces = list(digits.rjust(max(places, default=0) + 1, "#"))
    width = len(pieces)
    for place in places:
        pieces.insert(width - place, '"' + texts[place].replace('"', "") + '"')
    return "".join(pieces)
