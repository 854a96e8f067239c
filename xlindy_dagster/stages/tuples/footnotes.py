"""Footnotes, and the cells that carry their marks."""

import re
import unicodedata
from collections.abc import Collection

import numpy as np

from xlindy_dagster.sheet import Kind, Sheet
from xlindy_dagster.text.readings import SUPERSCRIPTS
from xlindy_dagster.util.arrays import Ints, ranks

_SYMBOL = rf"\*{{1,4}}|[†‡§]{{1,2}}|[{SUPERSCRIPTS}]{{1,2}}"
_BRACKETED = r"[(\[](?:[Nn]ote )?(\d{1,2}|[A-Za-z]{1,2}|\*{1,3})[)\]]"
_OPENING = re.compile(
    rf"(?:⁽?({_SYMBOL})[⁾)]?\s*|{_BRACKETED}\s*|\\(\d{{1,2}})\s+|(\d{{1,2}}|[a-z])[)/]\s*|(\d{{1,2}}|[a-z])[.:]?\s+(?=[^\d\s])"
    r"|(\d{1,2})(?=[A-Z][a-z]))[:=\-–]?\s*(\S.{2,})"
)
_ANYWHERE = re.compile(rf"({_SYMBOL})|{_BRACKETED}|\\(\d{{1,2}})\b|(?<![(\d/])(\d{{1,2}})[)/](?!\w)")
_TRAILING = re.compile(
    rf"(?:(?<!\bm)(?<!\bkm)({_SYMBOL})|{_BRACKETED}|\\(\d{{1,2}})|(?<=[^\W\d]) ?(\d)[)/]|(?<=[a-z]{{3}})(\d))[\s,]*$"
)
_RAISED = re.compile(r"\W*(?:(?:\d{1,2}|[a-zA-Z])\b\W*)*")
# A figure stuck to a word, or a letter to a figure: a superscript that lost its formatting.
_STUCK = re.compile(r"(?:[a-z]{3}|\))(\d)(?:,(\d))?\s*$|\d ?([a-z])\s*$")


def split_mark(text: str) -> tuple[str, str] | None:
    """The mark that opens a footnote, and the note."""
    match = _OPENING.fullmatch(text)
    if not match:
        return None
    *marks, note = match.groups()
    return _plain(next(mark for mark in marks if mark)), note


def _plain(mark: str) -> str:
    return unicodedata.normalize("NFKC", mark)


def marks_in(sheet: Sheet, text_id: int) -> list[str]:
    text = sheet.strings[text_id]
    if tail := sheet.superscript_tails.get(text_id):
        return [_plain(mark) for mark in re.findall(r"\w+|[*†‡§]+", text[-tail:])]
    found = [mark for groups in _ANYWHERE.findall(text) for mark in groups if mark]
    if not found and (stuck := _STUCK.search(text[-12:])):
        found = [mark for mark in stuck.groups() if mark]
    return list(dict.fromkeys(map(_plain, found)))


def without_mark(sheet: Sheet, text_id: int, known: Collection[str]) -> str:
    """A label without the mark at its end. Unless it is raised, only a mark that has a footnote goes."""
    text = sheet.strings[text_id]
    if tail := sheet.superscript_tails.get(text_id):
        is_mark = _RAISED.fullmatch(text[-tail:])
        is_power = text[-tail:].strip() in ("2", "3") and re.search(r"\b[kc]?m$", text[:-tail])
        return text[:-tail] if is_mark and not is_power and text[:-tail].strip() else text
    while known and (match := _TRAILING.search(text, max(len(text) - 24, 1))):
        if _plain(match[match.lastindex or 0]) not in known:
            break
        stem = text[: match.start()]
        numbered = (other for other in sheet.strings[:2000] if other.startswith(stem) and other[len(stem) :].isdigit())
        if match[0].strip().isdigit() and any(other != text for other in numbered):
            break  # Site1 beside Site2
        text = stem
    return text


def marked_cells(sheet: Sheet, cells: Ints, known: Collection[str]) -> list[tuple[int, str]]:
    """Each of these cells that carries a known mark, with the mark."""
    cells = cells[sheet.kinds[cells] == int(Kind.TEXT)]
    distinct, which = ranks(sheet.text_ids[cells])
    marks = [[mark for mark in marks_in(sheet, text_id) if mark in known] for text_id in distinct.tolist()]
    has_mark = np.array(list(map(bool, marks)), bool)[which]
    pairs = zip(cells[has_mark].tolist(), which[has_mark].tolist(), strict=True)
    return [(cell, mark) for cell, index in pairs for mark in marks[index]]
