"""Lines of keys and values are no part of a box: those that open a report's blocks, and a pivot table's filters."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from xlindy_dagster.geometry import Box
from xlindy_dagster.sheet import Kind, Sheet
from xlindy_dagster.stage_results import CellLabels, DetectedTable, Label
from xlindy_dagster.stages.cell_features.grid import changes
from xlindy_dagster.stages.extracted_tables.sections import typed_sections
from xlindy_dagster.text.pivots import FILTER_CHOICE, PIVOT_HEADER
from xlindy_dagster.text.readings import Form, read_text
from xlindy_dagster.text.words import CAPTION, NOTE, TOTAL
from xlindy_dagster.util.arrays import Ints

_PAIR = re.compile(r"([^\W\d][^:：]{0,39}?)\s*[:：]\s*(\S.*)")
_NO_KEY = re.compile(r"page|seite|p[aá]gina|printed|run (?:date|time)|units?$", re.IGNORECASE)
_MOST_KEY_LINES = 6
_MOST_FILTERS = 10
_MOST_HEADERS = 20  # different ones that are looked for again
_NOISE = np.random.default_rng(0).random(4093) + 1


@dataclass(frozen=True)
class Block:
    """One of several lists under the same header, each below lines such as `Order: W-501`."""

    first_row: int  # of its key lines
    header: Box
    keys: dict[str, str]


def keyed_blocks(sheet: Sheet, labels: CellLabels) -> list[Block]:
    if not len(sheet):
        return []
    starts = np.flatnonzero(changes(sheet.rows))
    lines = _Lines(sheet, labels, np.append(starts, len(sheet)))
    counts = np.diff(lines.bounds)
    numbers = np.where(np.isfinite(sheet.numbers), sheet.numbers, 0)
    contents = np.where(sheet.text_ids >= 0, sheet.text_ids + 0.5**0.5, numbers % 1e9)
    prints = np.add.reduceat(contents * _NOISE[sheet.cols % len(_NOISE)], starts)
    is_header = (2 * np.add.reduceat(labels.labels == int(Label.HEADER), starts, dtype=int) > counts) & (counts > 1)
    # The labeller may know none of the copies of a header that is mostly numbers.
    is_header[:_MOST_KEY_LINES] |= counts[:_MOST_KEY_LINES] > 2
    blocks: list[Block] = []
    for wanted in list(dict.fromkeys(prints[is_header].tolist()))[:_MOST_HEADERS]:
        blocks += lines.blocks_under(np.flatnonzero(prints == wanted).tolist())
    return sorted(blocks, key=lambda block: block.first_row)


@dataclass(eq=False)
class _Lines:
    """The rows of a sheet that have cells."""

    sheet: Sheet
    labels: CellLabels
    bounds: Ints

    def blocks_under(self, headers: list[int]) -> list[Block]:
        """None unless every copy of the header has the same keys above it, with values that tell the blocks apart."""
        if len(headers) < 2 or min(np.diff(headers)) < 3:
            return []
        keys: list[dict[str, str]] = [{} for _ in headers]
        depth = 0
        while depth < min(_MOST_KEY_LINES, headers[0]) and (first := self._pairs(headers[0] - depth - 1)):
            pairs = [self._pairs(header - depth - 1) for header in headers]
            if any(other.keys() != first.keys() for other in pairs):
                break
            keys, depth = [above | below for above, below in zip(pairs, keys, strict=True)], depth + 1
        keys = [{key: value for key, value in own.items() if not _NO_KEY.match(key)} for own in keys]
        if all(own == keys[0] for own in keys):
            return []
        return [
            Block(self._box(at - depth).first_row, self._box(at), own) for at, own in zip(headers, keys, strict=True)
        ]

    def _box(self, line: int) -> Box:
        first, last = self.bounds[line], self.bounds[line + 1] - 1
        return Box(
            *map(int, (self.sheet.rows[first], self.sheet.cols[first], self.sheet.rows[last], self.sheet.cols[last]))
        )

    def _pairs(self, line: int) -> dict[str, str]:
        cells = range(self.bounds[line], self.bounds[line + 1])
        is_told = self.labels.is_corrected[cells] & (self.labels.labels[cells] < Label.GROUP_HEADER)
        if len(cells) > 12 or is_told.any():
            return {}
        texts = [" ".join(self.sheet.text_at(cell).split()) for cell in cells]
        matches = [match for text in texts if (match := _PAIR.fullmatch(text))]
        if len(matches) == len(texts):
            pairs = {match[1]: match[2] for match in matches}
        elif len(texts) % 2 or self._is_over_columns(cells):
            return {}
        else:
            pairs = {key.rstrip(":： "): value for key, value in zip(texts[::2], texts[1::2], strict=True)}
        return pairs if all(map(_is_key, pairs)) else {}

    def _is_over_columns(self, cells: range) -> bool:
        """As the upper row of a header is."""
        far_rows, far_cols = self.sheet.far_corners
        is_merged = (far_rows[cells] > self.sheet.rows[cells]).any() or (far_cols[cells] > self.sheet.cols[cells]).any()
        return bool(is_merged or (np.diff(self.sheet.cols[cells])[::2] > 1).any())


def _is_key(text: str) -> bool:
    is_other = CAPTION.match(text) or NOTE.match(f"{text}:") or TOTAL.search(text.lower())
    return len(text.split()) <= 4 and read_text(text).form == Form.TEXT and not is_other


def without_key_lines(sheet: Sheet, labels: CellLabels, tables: Sequence[DetectedTable]) -> list[DetectedTable]:
    """The tables, cut at the key lines of their blocks, and less those that are only a pivot table's filters.

    In a file whose every line says which list it belongs to, those lists are the tables.
    """
    if not (labels.is_corrected & (labels.labels <= Label.HEADER)).any() and (sections := typed_sections(sheet)):
        return [DetectedTable(box, 1.0) for box in sections]
    blocks = keyed_blocks(sheet, labels) if tables else []
    tables = [table for table in tables if not _is_filters(sheet, labels, table.box)]
    return sorted((part for table in tables for part in _parts(sheet, table, blocks)), key=lambda table: table.box)


def _parts(sheet: Sheet, table: DetectedTable, blocks: Sequence[Block]) -> Iterator[DetectedTable]:
    box = table.box
    cuts = [
        b for b in blocks if box.overlaps(b.header._replace(first_row=b.first_row, last_row=b.header.first_row - 1))
    ]
    if not cuts:
        yield table
        return
    tops, stops = [box.first_row, *(b.header.first_row for b in cuts)], [*(b.first_row for b in cuts), box.last_row + 1]
    for top, stop in zip(tops, stops, strict=True):
        cells = sheet.cells_in(box._replace(first_row=top, last_row=stop - 1))
        rows, counts = np.unique(sheet.rows[cells], return_counts=True)
        # What stands alone above the key lines is a title.
        if (counts > 1).any():
            is_apart = (rows > rows[counts > 1][-1]) & (np.diff(rows, prepend=rows[0]) > 1)
            last_row = int(rows[~np.logical_or.accumulate(is_apart)][-1])
            yield replace(table, box=box._replace(first_row=top, last_row=last_row), is_transposed=False)


def _is_filters(sheet: Sheet, labels: CellLabels, box: Box) -> bool:
    if box.width != 2 or box.height > _MOST_FILTERS:
        return False
    cells, below = (
        sheet.cells_in(box),
        sheet.cells_in(box._replace(first_row=box.last_row + 1, last_row=box.last_row + 2)),
    )
    texts = [sheet.text_at(cell).strip() for cell in cells.tolist()]
    if labels.is_corrected[cells].any() or any(map(PIVOT_HEADER.match, texts)):
        return False
    is_over_pivot = any(PIVOT_HEADER.match(sheet.text_at(cell)) for cell in below.tolist())
    has_amounts = (sheet.kinds[cells] == Kind.NUMBER).sum() > 1
    return bool(len(below)) and (any(map(FILTER_CHOICE.fullmatch, texts)) or (is_over_pivot and not has_amounts))
