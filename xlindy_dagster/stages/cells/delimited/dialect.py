"""Which character separates the fields of a text file, in spite of titles, ragged rows and decimal commas."""

import re
from collections import Counter
from typing import NamedTuple

SAMPLE_CHARACTERS = 1 << 16
NO_DELIMITER = "\x1f"
CANDIDATES = "\t;,|"  # the earlier wins a tie: a tab or semicolon is seldom there by chance
_DECLARED = re.compile(r'"?sep=([^"\r\n])"?[ \t;,]*(?:\r\n?|\n)', re.IGNORECASE)
_NUMBER_WITH_COMMAS = re.compile(
    r"\W{0,3}(?:\d{1,3}(?:[. \xa0\u202f']\d{3})*,\d+|\d+,\d+|\d{1,3}(?:,\d{3})+(?:\.\d+)?)[^\d,;|\t]{0,5}"
)
_SIGN_OF_ANOTHER_DELIMITER = re.compile(r'[\t;|]|,(?! )|^"|"$')
_COMMENT = re.compile(r"(?<![^\r\n])#(?:[ #=*-][^\r\n]*+|[^\r\n\t;,|]*+)(?:\r\n?|\n)")
_MOST_LINES = 300
_SUSPECT_FIELD_WORTH = 0.25
_MISSED_LINE_WORTH = 0.7


class Dialect(NamedTuple):
    delimiter: str
    width: int = 1  # the usual number of fields
    has_space_after_delimiters: bool = False
    is_one_column_of_numbers: bool = False


def declared_delimiter(text: str) -> tuple[str | None, str]:
    """That of a `sep=` line, and the text without the line."""
    declared = _DECLARED.match(text)
    return (declared[1], text[declared.end() :]) if declared else (None, text)


def choose_dialect(text: str, declared: str | None = None) -> Dialect:
    start = 0
    while comment := _COMMENT.match(text, start):
        start = comment.end()
    sample = _COMMENT.sub("", text[start : start + SAMPLE_CHARACTERS]) or text[:SAMPLE_CHARACTERS]
    if declared:
        return _dialect(_lines(sample, declared), declared)
    lines = {delimiter: _lines(sample, delimiter) for delimiter in CANDIDATES if delimiter in sample}
    scores = {delimiter: _score(its_lines, delimiter) for delimiter, its_lines in lines.items()}
    best = max(scores, key=scores.__getitem__, default=",")
    if not scores.get(best):
        return Dialect(next((delimiter for delimiter in ",;" if delimiter not in sample), ","))
    if best == "," and _is_one_column_of_numbers(lines[best]):
        return Dialect(NO_DELIMITER, is_one_column_of_numbers=True)
    return _dialect(lines[best], best)


def _dialect(lines: list[str], delimiter: str) -> Dialect:
    widths = Counter(line.count(delimiter) + 1 for line in lines if delimiter in line)
    has_space = any(f"{delimiter} \0" in line for line in lines) or (
        bool(widths) and not any(re.search(rf"{re.escape(delimiter)}[^ \0]", line) for line in lines)
    )
    return Dialect(delimiter, max(widths, key=widths.__getitem__, default=1), has_space)


def _lines(sample: str, delimiter: str) -> list[str]:
    """The records that are not blank, with a NUL in the place of each field that is properly quoted."""
    edge = rf"[^{re.escape(delimiter)}\r\n]"
    masked = re.sub(rf'(?<!{edge})( *)"(?:[^"]|"")*+" *(?!{edge})', lambda quoted: " \0" if quoted[1] else "\0", sample)
    lines = [line for line in re.split("[\r\n]+", masked) if line.strip(" ")]
    return lines if len(lines) <= _MOST_LINES else lines[: _MOST_LINES // 2] + lines[-_MOST_LINES // 2 : -1]


def _score(lines: list[str], delimiter: str) -> float:
    """Most for a delimiter that splits many lines, into the same number of fields, which hold no other delimiter."""
    records = [line.split(delimiter) for line in lines if delimiter in line]
    if not records:
        return 0
    ((usual_width, _),) = Counter(map(len, records)).most_common(1)
    score = 0.0
    for fields in records:
        suspect = sum(map(_is_suspect, filter(None, fields[:20]))) / len(fields[:20])
        score += (1.5 if len(fields) == usual_width else 1) * (1 - suspect * (1 - _SUSPECT_FIELD_WORTH))
    # A line that only another delimiter splits may well be the header.
    last = max(at for at, line in enumerate(lines) if delimiter in line)
    misses_a_line = any(delimiter not in line and _is_suspect(line) for line in lines[:last])
    return score * _MISSED_LINE_WORTH if misses_a_line else score


def _is_suspect(field: str) -> bool:
    return bool(_SIGN_OF_ANOTHER_DELIMITER.search(field)) and not _NUMBER_WITH_COMMAS.fullmatch(field)


def _is_one_column_of_numbers(lines: list[str]) -> bool:
    """Such as `Price`, `1,5`, `2,25`: two columns would have two headers."""
    return "," not in lines[0] and all(_NUMBER_WITH_COMMAS.fullmatch(line) for line in lines if "," in line)
