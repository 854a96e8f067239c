"""As much CSS as exported tables use: rules for a tag or a class, inline styles, and the old attributes."""

import re

from xlindy_dagster.sheet import Style
from xlindy_dagster.stages.cells.css import css_style
from xlindy_dagster.stages.cells.number_formats import NAMED

_RULE = re.compile(r"(?<![^{}])([^{}]*)\{([^{}]*)\}")
_DECLARATION = re.compile(r"""(?<![\w-])([\w-]+)\s*:\s*((?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^;])*)""")
_ESCAPE = re.compile(r"\\([0-9A-Fa-f]{4}|.)")
_BOLD_TAGS = frozenset(["th", "b", "strong", "h1", "h2", "h3", "h4", "h5", "h6"])
_OLD_ATTRIBUTES = {"bgcolor": "background", "align": "text-align", "valign": "vertical-align"}
_STYLING = "class", "style", "sdnum", "hidden", *_OLD_ATTRIBUTES


def _declarations(text: str) -> dict[str, str]:
    found = _DECLARATION.findall(text)
    return {name.lower().replace("background-color", "background"): value.strip() for name, value in found}


def _number_format(written: str) -> str:
    code = _ESCAPE.sub(
        lambda escape: chr(int(escape[1], 16)) if len(escape[1]) > 1 else escape[1], written.strip("\"'")
    )
    return NAMED.get(code, code.encode(errors="replace").decode() or "General")


class StyleSheet:
    def __init__(self) -> None:
        self._rules: dict[str, dict[str, str]] = {}
        self._styles: dict[tuple[object, ...], Style] = {}

    def learn(self, css: str) -> None:
        for selectors, body in _RULE.findall(re.sub(r"<!--|-->|/\*[^*]{0,1000}\*/", "", css)):
            for selector in selectors.split(","):
                self._rules.setdefault(selector.strip().lower(), {}).update(_declarations(body))

    def _properties(self, tag: str, attributes: dict[str, str]) -> dict[str, str]:
        properties = {name: attributes[old].lower() for old, name in _OLD_ATTRIBUTES.items() if old in attributes}
        properties |= self._rules.get(tag, {})
        for name in attributes.get("class", "").lower().split():
            properties |= self._rules.get(f".{name}", {}) | self._rules.get(f"{tag}.{name}", {})
        return properties | _declarations(attributes.get("style", ""))

    def is_hidden(self, tag: str, attributes: dict[str, str]) -> bool:
        return "hidden" in attributes or self._properties(tag, attributes).get("display") == "none"

    def style(self, tag: str, attributes: dict[str, str], row: dict[str, str], emphases: frozenset[str]) -> Style:
        key = (tag, emphases, *map(attributes.get, _STYLING), *map(row.get, _STYLING))
        if key not in self._styles:
            properties = self._properties("tr", row) | self._properties(tag, attributes)
            if code := attributes.get("sdnum", "").split(";", 2)[2:]:
                properties["mso-number-format"] = code[0].replace("\\", "\\\\")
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
        font_offset="superscript" if "sup" in tags else "",
    )
