"""Other ways of quoting, rewritten in the usual one: quotes around a field, and doubled inside it."""

import re
from collections import Counter
from itertools import islice

from xlindy_dagster.stages.cells.delimited.dialect import CANDIDATES, SAMPLE_CHARACTERS

_EDGE = re.escape(CANDIDATES) + r"\r\n"
_DOUBLED = r'"(?:[^"]++|"")*+"'
_BACKSLASHED = r'"(?:[^"\\]++|\\.)*+"'
_BACKSLASHED_FIELD = re.compile(rf"(?<![^{_EDGE} ]){_BACKSLASHED}", re.DOTALL)
_LINE_WITH_AN_ESCAPE = re.compile(r'(?<![^\r\n])[^\r\n]*?\\"[^\r\n]*+')
_WRAPPED_LINE = re.compile(rf"(?<![^\r\n])({_DOUBLED})[,;\t]*+(?![^\r\n])")
_MOST_LINES = 200


def with_usual_quoting(text: str) -> str:
    if '\\"' in text and _escapes_with_backslashes(text):
        text = _BACKSLASHED_FIELD.sub(lambda field: re.sub(r'\\(["\\])', _unescaped, field[0]), text)
    if _wraps_its_lines(text[:SAMPLE_CHARACTERS]):
        text = _WRAPPED_LINE.sub(lambda line: unquoted(line[1]), text)
    return text


def unquoted(field: str) -> str:
    return field[1:-1].replace('""', '"')


def _unescaped(escape: re.Match[str]) -> str:
    return '""' if escape[1] == '"' else escape[1]


def _escapes_with_backslashes(text: str) -> bool:
    """A path such as "C:\\data\\" also has a backslash before a quote, but is well formed as it stands."""
    lines = [line[0] for line in islice(_LINE_WITH_AN_ESCAPE.finditer(text), _MOST_LINES)]

    def well_formed(quoted: str) -> int:
        field = rf'(?: *{quoted} *|[^"{_EDGE}]*+)'
        return sum(bool(re.fullmatch(rf"{field}(?:[{_EDGE}]{field})*+", line)) for line in lines)

    return well_formed(_BACKSLASHED) > well_formed(_DOUBLED)


def _wraps_its_lines(sample: str) -> bool:
    """As a spreadsheet saves a file that it had opened as one column."""
    lines = [line for line in re.split("[\r\n]+", sample, maxsplit=_MOST_LINES)[:_MOST_LINES] if line]
    lines = lines[:-1] if len(sample) == SAMPLE_CHARACTERS else lines
    wrapped = [_WRAPPED_LINE.fullmatch(line) for line in lines]
    inner = [re.sub(_DOUBLED, "", unquoted(line[1])) for line in wrapped if line]
    if len(inner) < 2 or len(inner) < 0.6 * len(lines):
        return False
    for delimiter in CANDIDATES:
        ((count, alike),) = Counter(line.count(delimiter) for line in inner).most_common(1)
        # A column of names or amounts has its commas too, but not in its header, or else with a space after them.
        first = next(at for at, line in enumerate(lines) if delimiter in line or not count)
        is_header = wrapped[first] and re.search(rf"[^\W\d]{re.escape(delimiter)}(?! )|\"\"", lines[first])
        is_alone = not any(delimiter in line for line, whole in zip(lines, wrapped, strict=True) if not whole)
        if count and alike >= 0.8 * len(inner) and is_header and is_alone:
            return True
    return False
