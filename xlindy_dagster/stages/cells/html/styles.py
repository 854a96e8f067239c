"""As much CSS as exported tables use: rules for a tag or a class, inline styles, and the old attributes."""

import re
from typing import TypeAlias

from xlindy_dagster.sheet import Style
from xlindy_dagster.stages.cells.css import css_style
from xlindy_dagster.stages.cells.number_formats import NAMED

Attributes: TypeAlias = dict[str, str]

_COMMENT = re.compile(r"<!--|-->|/\*[^*]{0,1000}\*/")
_FOR_SOME_MEDIA = re.compile(r"@media[^{}@]*+\{(?:[^{}]*+\{[^{}]*+\})*+\s*\}")
_RULE = re.compile(r"(?<![^{}])([^{}]*)\{([^{}]*)\}")
_DECLARATION = re.compile(r"""(?<![\w-])([\w-]+)\s*:\s*((?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^;])*)""")
_ESCAPE = re.compile(r"\\([0-9A-Fa-f]{4}|.)")
_BOLD_TAGS = frozenset(["th", "b", "strong", "h1", "h2", "h3", "h4", "h5", "h6"])
_OLD_ATTRIBUTES = {"bgcolor": "background", "align": "text-align", "valign": "vertical-align"}
_SAME_AS = {"background-color": "background", "text-decoration-line": "text-decoration"}
_STYLING = "class", "style", "sdnum", "hidden", *_OLD_ATTRIBUTES


def _declarations(text: str) -> dict[str, str]:
    found = _DECLARATION.findall(text)
    values = {name.lower(): value.replace("!important", "").strip() for name, value in found}
    return {
        _SAME_AS.get(name, name): value if name.startswith("mso") else value.lower() for name, value in values.items()
    }


def _number_format(written: str) -> str:
    code = _ESCAPE.sub(
        lambda escape: chr(int(escape[1], 16)) if len(escape[1]) > 1 else escape[1], written.strip("\"'")
    )
    return NAMED.get(code, code.encode(errors="replace").decode() or "General")


def _in_english(code: str) -> str:
    """A format as LibreOffice writes it, in its user's language. A word, such as `Standaard`, is General."""
    if code.replace("/", "", 1).isalpha() and (len(set(code.lower())) > 3 or not code.isascii()):
        return "General"
    has_decimal_comma = re.search(r"#[.\s]##0|0,0(?!00\.)", code)
    return code.translate(str.maketrans(",.\xa0", ".,,")) if has_decimal_comma else code


class StyleSheet:
    def __init__(self) -> None:
        self._rules: dict[str, dict[str, str]] = {}
        self._inline: dict[tuple[str | None, ...], dict[str, str]] = {}
        self._styles: dict[tuple[object, ...], Style] = {}

    def learn(self, css: str) -> None:
        for selectors, body in _RULE.findall(_FOR_SOME_MEDIA.sub("", _COMMENT.sub("", css))):
            for selector in selectors.split(","):
                self._rules.setdefault(selector.strip().lower(), {}).update(_declarations(body))

    def _properties(self, tag: str, attributes: Attributes) -> dict[str, str]:
        properties = {name: attributes[old].lower() for old, name in _OLD_ATTRIBUTES.items() if old in attributes}
        properties |= self._rules.get(tag, {})
        for name in attributes.get("class", "").lower().split():
            properties |= self._rules.get(f".{name}", {}) | self._rules.get(f"{tag}.{name}", {})
        return properties | _declarations(attributes.get("style", ""))

    def is_hidden(self, tag: str, attributes: Attributes) -> bool:
        properties = self._known_properties(tag, attributes)
        by_id = self._rules.get(f"#{attributes['id'].lower()}", {}) if "id" in attributes else {}
        display = by_id.get("display") or properties.get("display")
        return (
            "hidden" in attributes or display == "none" or (tag == "span" and properties.get("visibility") == "hidden")
        )

    def emphases(self, tag: str, attributes: Attributes) -> set[str]:
        """The tags that say what an element's CSS says."""
        style = self._known_properties(tag, attributes)
        says = {
            "s": "line-through" in style.get("text-decoration", ""),
            "b": style.get("font-weight") in ("bold", "700"),
        }
        return {name for name, is_said in says.items() if is_said}

    def _known_properties(self, tag: str, attributes: Attributes) -> dict[str, str]:
        key = tag, attributes.get("class"), attributes.get("style")
        if key not in self._inline:
            self._inline[key] = self._properties(tag, attributes)
        return self._inline[key]

    def style(self, tag: str, attributes: Attributes, row: Attributes, emphases: frozenset[str]) -> Style:
        key = (tag, emphases, *map(attributes.get, _STYLING), *map(row.get, _STYLING))
        if key not in self._styles:
            properties = self._properties("tr", row) | self._properties(tag, attributes)
            if code := attributes.get("sdnum", "").split(";", 2)[2:]:
                properties["mso-number-format"] = _in_english(code[0]).replace("\\", "\\\\")
            self._styles[key] = _style(properties, emphases | {tag})
        return self._styles[key]


def _style(properties: dict[str, str], tags: frozenset[str]) -> Style:
    defaults = {"text-align": "center" if "th" in tags else "", "margin-left": properties.get("padding-left", "")}
    style = css_style(defaults | properties, default_font_size=11.0)
    return style._replace(
        number_format=_number_format(properties.get("mso-number-format", "")),
        is_bold=style.is_bold or bool(tags & _BOLD_TAGS),
        is_italic=style.is_italic or bool(tags & {"i", "em"}),
        is_underlined="u" in tags or "underline" in properties.get("text-decoration", ""),
        is_struck_out=bool(tags & {"s", "strike", "del"}) or "line-through" in properties.get("text-decoration", ""),
        font_offset="superscript" if "sup" in tags else "",
    )
