"""Titles, notes, units and key-value pairs, each tied to the tables that it describes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal

import numpy as np

from xlindy_dagster.geometry import Box
from xlindy_dagster.sheet import Kind
from xlindy_dagster.stage_results import Label
from xlindy_dagster.stages.tuples.footnotes import split_mark
from xlindy_dagster.stages.tuples.grid import SheetFacts
from xlindy_dagster.stages.tuples.results import ContextItem
from xlindy_dagster.stages.tuples.rules import RULES
from xlindy_dagster.text.units import is_unit_line, read_unit
from xlindy_dagster.text.words import CAPTION, NOTE
from xlindy_dagster.util.arrays import Ints

_PAIR = re.compile(r"([^\W\d][^:：]{0,39}?)\s*(?::\s+|：\s*|:(?=[^\W\d]|\d{4}))(\S.*)")
_TITLE_REACH = 8  # rows between a title and its table


@dataclass(eq=False)
class Passage:
    """A cell outside the tables, or a key or footnote mark together with the cell after it."""

    box: Box
    text: str
    label: int
    is_corrected: bool
    is_bold: bool
    key: str | None = None
    value: str | None = None
    kind: Literal["title", "note", "footnote", "unit", "key_value"] = "note"
    home: int | None = None  # the table whose box took it in
    tables: list[int] = field(default_factory=list)


def read_passages(facts: SheetFacts, outside: Ints, boxes: Sequence[Box]) -> list[Passage]:
    if len(outside) > RULES.max_context_cells:
        half = RULES.max_context_cells // 2
        outside = np.concatenate([outside[:half], outside[-half:]])
    corners = np.array(boxes, np.int64).reshape(-1, 4)
    rows = groupby(outside.tolist(), key=facts.sheet.rows.__getitem__)
    passages = [passage for _, row in rows for passage in _row_to_passages(facts, list(row), False)]
    for passage in passages:
        _place(passage, corners)
    return passages


def read_asides(facts: SheetFacts, cells: Sequence[int], table: int) -> list[Passage]:
    """The passages that lie in a table's box but are no part of its relation."""
    rows = groupby(sorted(set(cells)), key=facts.sheet.rows.__getitem__)
    passages = [passage for _, row in rows for passage in _row_to_passages(facts, list(row), True)]
    for passage in passages:
        passage.home, passage.tables = table, [table]
    return passages


def _row_to_passages(facts: SheetFacts, cells: list[int], is_inside: bool) -> Iterator[Passage]:
    sheet = facts.sheet
    far_rows, far_cols = sheet.far_corners
    texts = [facts.text(cell) for cell in cells]
    is_text = (sheet.kinds[cells] == int(Kind.TEXT)).tolist()
    cols, last_cols = sheet.cols[cells].tolist(), far_cols[cells].tolist()
    gaps = [99, *(col - last - 1 for col, last in zip(cols[1:], last_cols, strict=False)), 99]
    place = 0
    while place < len(cells):
        cell, text = cells[place], texts[place]
        box = Box(int(sheet.rows[cell]), cols[place], int(far_rows[cell]), last_cols[place])
        is_bold = sheet.styles[sheet.style_ids[cell]].is_bold
        passage = Passage(box, text, int(facts.labels.labels[cell]), facts.labels.is_corrected[cell], is_bold)
        after = texts[place + 1] if gaps[place + 1] <= 4 else ""
        is_couple = bool(after) and gaps[place] > 0 and gaps[place + 1] <= (len(cells) == 2) and gaps[place + 2] > 0
        is_form = (
            bool(after) and len(cells) == 4 and place % 2 == 0 and is_text[place] and not all(is_text) and is_text[2]
        )
        if after and not after.endswith(":") and _join(passage, after, is_text[place], is_couple or is_form):
            place += 1
            yield passage
        elif text and (is_text[place] or is_inside or passage.label == Label.TITLE):
            _read_alone(passage)
            yield passage
        place += 1


def _join(passage: Passage, after: str, is_text: bool, is_couple: bool) -> bool:
    """Make one passage of a cell and the next, if the first is a mark or a key."""
    text = passage.text
    mark = split_mark(f"{text} {after}") if len(text) <= 8 and is_couple and len(after) > 5 else None
    if mark and mark[1] == after:
        passage.kind, (passage.key, passage.value) = "footnote", mark
    elif not is_text or CAPTION.match(text) or len(text) > 60:
        return False
    elif text.endswith((":", "：")) or (
        is_couple and len(text.split()) <= 6 and ": " not in text and not is_unit_line(after)
    ):
        passage.kind = "note" if NOTE.match(text + ":") else "key_value"
        passage.key, passage.value = text.rstrip(":： "), after
    else:
        return False
    passage.text = f"{text} {after}"
    return True


def _read_alone(passage: Passage) -> None:
    text = passage.text
    pair = _PAIR.fullmatch(text)
    if pair and len(pair[1].split()) <= 5 and not CAPTION.match(text):
        passage.key, passage.value = pair[1], pair[2]
    if passage.is_corrected and passage.label == Label.TITLE and not passage.key and not is_unit_line(text):
        passage.kind = "title"
    elif NOTE.match(text):
        passage.kind = "note"
    elif passage.label != Label.TITLE and (mark := split_mark(text)):
        passage.kind, (passage.key, passage.value) = "footnote", mark
    elif passage.key:
        passage.kind = "key_value"
    elif is_unit_line(text):
        passage.kind = "unit"
    elif passage.label == Label.TITLE or CAPTION.match(text):
        passage.kind = "title"


def _place(passage: Passage, corners: Ints) -> None:
    """Tie a passage to its tables: what introduces goes with those below it, and what remarks with those above."""
    if len(corners) < 2:
        passage.tables = list(range(len(corners)))
        return
    box = passage.box
    tops, lefts, bottoms, rights = corners.T
    sideways = np.maximum(np.maximum(lefts - box.last_col, box.first_col - rights), 0)
    down, up = tops - box.last_row, box.first_row - bottoms

    def nearest(distances: Ints) -> Ints:
        side = np.flatnonzero(distances > 0)
        if not len(side):
            return side
        aligned = side[sideways[side] == sideways[side].min()]
        closest: Ints = aligned[distances[aligned] <= distances[aligned].min() + 1]
        return closest

    below, above = nearest(down), nearest(up)
    introduces = passage.kind in ("title", "unit") or (
        passage.kind != "footnote"
        and not NOTE.match(passage.text)
        and len(below)
        and len(above)
        and down[below[0]] < up[above[0]]
    )
    chosen = below if len(below) and (introduces or not len(above)) else above
    beside = np.flatnonzero((down <= 0) & (up <= 0))
    if len(beside) and (not len(chosen) or sideways[chosen[0]] > 0):
        chosen = beside[[sideways[beside].argmin()]]
    passage.tables = chosen.tolist()


def promote_captions(passages: list[Passage], boxes: Sequence[Box]) -> None:
    """A table with no title takes the short line of text that opens the lines above it."""
    titled = {table for passage in passages if passage.kind == "title" for table in passage.tables}
    for passage in passages:
        is_plain = passage.kind == "note" and not passage.is_corrected and not NOTE.match(passage.text)
        # "Sales report: March" is a title as well as a pair.
        is_long_pair = passage.kind == "key_value" and passage.label == Label.TITLE and " " in (passage.key or "")
        for table in passage.tables if (is_plain or is_long_pair) and len(passage.text) <= 250 else []:
            if table not in titled and 0 < boxes[table].first_row - passage.box.last_row <= _TITLE_REACH:
                passage.kind = "title"
                titled.add(table)


def widen_sheet_context(passages: Sequence[Passage], boxes: Sequence[Box]) -> None:
    """What stands above every table, and is not the caption of the first, describes them all; so do closing notes."""
    if not 1 < len(boxes) <= RULES.max_tables_a_passage:
        return
    top, bottom = min(box.first_row for box in boxes), max(box.last_row for box in boxes)
    opening = [p for p in passages if p.box.last_row < top and p.home is None]
    has_captions = (
        any(p.kind == "title" and p not in opening for p in passages)
        or len({tuple(p.tables) for p in opening if p.kind == "title"}) > 1
    )
    caption_row = max((p.box.first_row for p in opening if p.kind == "title"), default=top) if has_captions else top
    has_own_notes = any(p.kind == "note" and top <= p.box.first_row <= bottom for p in passages)
    closing = [p for p in passages if p.box.first_row > bottom and p.kind != "title"]
    is_shared = not has_own_notes and len({tuple(p.tables) for p in closing}) == 1
    for passage in [*(p for p in opening if p.box.first_row < caption_row), *(closing if is_shared else [])]:
        passage.tables = list(range(len(boxes)))


def title_of(passages: Sequence[Passage], box: Box) -> str | None:
    """The run of title lines nearest above a table, given its own passages."""
    titles = [p for p in passages if p.kind == "title" and (p.box.first_row <= box.first_row or p.home is not None)]
    titles = [p for p in titles if len(p.tables) == 1] or titles  # its own, before those of the whole sheet
    run = titles[-1:]
    for earlier in titles[-2::-1]:
        if run[0].box.first_row - earlier.box.last_row > 1 or CAPTION.match(run[0].text):
            break
        run.insert(0, earlier)
    # Plain lines under a bold one are subtitles, unless the bold one is only the table's number.
    while len(run) > 1 and not run[-1].is_bold and any(p.is_bold and not _is_number_only(p.text) for p in run):
        run.pop()
    numbered = [p for p in titles if CAPTION.match(p.text) and p not in run]
    return " ".join(p.text for p in numbered[-1:] + run) or None


def _is_number_only(text: str) -> bool:
    return bool(CAPTION.match(text)) and len(text.split()) <= 3


def passages_to_items(passages: Sequence[Passage]) -> list[ContextItem]:
    items = []
    for passage in passages:
        row_no, col_no = passage.box[:2]
        tables: Sequence[int | None] = passage.tables
        for table in tables or [None]:
            items.append(ContextItem(passage.kind, row_no, col_no, passage.text, table, passage.key, passage.value))
            if passage.kind == "title" and passage.key:
                items.append(ContextItem("key_value", row_no, col_no, passage.text, table, passage.key, passage.value))
    return items


def unit_passages(passages: Sequence[Passage], box: Box) -> Iterator[str]:
    """The texts that may give a table's unit, the most specific first."""
    yield from (p.text for p in passages[::-1] if p.kind == "unit")
    for passage in passages[::-1]:
        is_above = passage.box.first_row <= box.first_row
        if passage.kind == "title" and is_above:
            yield passage.text
        elif passage.kind != "footnote" and any(read_unit(passage.text)):
            is_about_units = re.match(r"(?i)units?|currency|scale|amounts|figures|values", passage.key or "")
            if is_about_units or is_unit_line(passage.value or passage.text):
                yield passage.text
