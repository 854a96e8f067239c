"""OpenFormula, as in `of:=SUM([.A1:.A3];[$Other.B2])`, in Excel's notation."""

import re

from xlindy_dagster.stages.cells.a1_formulas import sheet_prefix

_TOKEN = re.compile(r""""[^"]*"|\[(?:'[^']*'|[^\]'])*\]|\{(?:"[^"]*"|[^}"])*\}|[;~!]|COM\.MICROSOFT\.""")
_CORNER = r"\$?('(?:[^']|'')*'|[^.':]*)\.([$A-Z0-9]+)"
_REFERENCE = re.compile(rf"{_CORNER}(?::{_CORNER})?")
_OPERATORS = {";": ",", "~": ",", "!": " ", "COM.MICROSOFT.": ""}


def split_range(reference: str) -> tuple[list[str], str] | None:
    """The sheets that a range names, and the range in A1 notation."""
    found = _REFERENCE.fullmatch(reference)
    if not found:
        return None
    names = [name[1:-1].replace("''", "'") if name[0] == "'" else name for name in (found[1], found[3]) if name]
    return list(dict.fromkeys(names)), f"{found[2]}:{found[4]}" if found[4] else found[2]


def _translate(token: re.Match[str]) -> str:
    text = token[0]
    if text[0] == "{":
        return re.sub(r'"[^"]*"|[;|]', lambda part: {";": ",", "|": ";"}.get(part[0], part[0]), text)
    if text[0] == "[" and "#REF!" in text:
        return "#REF!"
    if text[0] == "[" and (parts := split_range(text[1:-1])):
        return (sheet_prefix(*parts[0]) if parts[0] else "") + parts[1]
    if text == "!" and re.search("#[A-Z/0]+$", token.string[max(token.start() - 8, 0) : token.start()]):
        return text
    return _OPERATORS.get(text, text)


def to_a1(formula: str) -> str:
    dialect, _, body = formula.partition("=") if re.match(r"(\w+:)?=", formula) else ("", "", formula)
    return "=" + (body if dialect == "msoxl:" else _TOKEN.sub(_translate, body))
