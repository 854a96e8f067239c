"""Finding a feed's tables on a sheet. Its headers are the evidence, and the detector's boxes a first guess."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from xlindy_dagster.feeds.anchors import anchor_cells
from xlindy_dagster.feeds.delivery import SourceSheet
from xlindy_dagster.feeds.extent import SAMPLE_ROWS, VALUE, WORDS, Extent, Rows, cell_forms, find_extent, value_columns
from xlindy_dagster.feeds.headers import HeaderMatcher, Mapping
from xlindy_dagster.geometry import Box
from xlindy_dagster.settings import Settings
from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stage_results import CellLabels, DetectedTable, Label
from xlindy_dagster.stages.tuples import extract
from xlindy_dagster.stages.tuples.results import Table
from xlindy_dagster.util.arrays import Ints

_HEADER_REACH = 4  # rows between the cells of one header
_HEADER_ROWS = 12
_MAX_FALSE_STARTS = 60
_MAX_NOTES = 200
_NO_RECORD = [int(label) for label in (Label.HEADER, Label.TITLE, Label.NOTE, Label.OTHER)]


@dataclass(eq=False)
class Glimpse:
    """The top of a table, extracted to see its header paths."""

    table: Table
    mapping: Mapping
    marks: Sequence[tuple[Box, Label]]  # the labels that the feed's headers imply
    detected: Box | None


@dataclass(eq=False)
class Found:
    """Positions are those of the sheet as it was searched: turned, for a table whose headers run down."""

    glimpse: Glimpse
    head: Box
    extent: Extent

    @property
    def box(self) -> Box:
        return self.head._replace(last_row=self.extent.last_row)


class Locator:
    def __init__(self, source: SourceSheet, matcher: HeaderMatcher, settings: Settings, is_turned: bool = False):
        self.source, self.matcher, self.settings, self.is_turned = source, matcher, settings, is_turned
        self.sheet, self.labels = source.settled
        self._order: Ints | None = None
        if is_turned:
            self._order = np.lexsort((self.sheet.rows, self.sheet.cols))
            self.sheet, self.labels = _turned(self.sheet.take(self._order)), self.labels.take(self._order)
        self.boxes = [self.unturned(table.box) for table in source.tables if table.is_transposed == is_turned]
        self.anchors = anchor_cells(self.sheet, matcher.patterns)
        self._needed = [
            name
            for name, patterns in matcher.patterns.items()
            if matcher.feed.columns[name].required and all(pattern.anchor for pattern in patterns)
        ]

    def unturned(self, box: Box) -> Box:
        return box.transposed() if self.is_turned else box

    def position(self, row: int, col: int) -> tuple[int, int]:
        return (int(col), int(row)) if self.is_turned else (int(row), int(col))

    def tables(self) -> list[Found]:
        found: list[Found] = []
        false_starts = 0
        cells = np.concatenate(list(self.anchors.values()))
        spots = list(map(self._spot, cells[:_MAX_FALSE_STARTS].tolist()))
        tops = [box._replace(last_row=box.first_row) for box in self.boxes if any(map(box.overlaps, spots))]
        for start in [*self._starts, *tops]:
            if any(table.box.overlaps(start) for table in found):
                continue
            if glimpse := self._best_glimpse(start, [table.box for table in found]):
                whole = self._whole(glimpse, start)
                found += [whole] * (not any(whole.box.overlaps(table.box) for table in found))
            elif (false_starts := false_starts + 1) > _MAX_FALSE_STARTS:
                break
        return found

    def near_misses(self, taken: Sequence[Box], is_thorough: bool) -> Iterator[Glimpse]:
        """The tables that have some of the feed's headers; with `is_thorough`, also those that have none."""
        cells = np.sort(np.concatenate(list(self.anchors.values())))[:_MAX_FALSE_STARTS].tolist()
        spots = [spot for spot in map(self._spot, cells) if not any(box.overlaps(spot) for box in taken)]
        for box in self.boxes[:_MAX_FALSE_STARTS]:
            top = box._replace(last_row=box.first_row + _HEADER_REACH)
            if not any(map(box.overlaps, taken)) and (is_thorough or any(map(top.overlaps, spots))):
                yield self._glimpse(box, (), box)
        for spot in spots[:8] if is_thorough else ():
            head = self._widened(spot, taken)
            yield self._glimpse(head._replace(last_row=head.last_row + SAMPLE_ROWS), [(head, Label.HEADER)], None)

    def labels_for(self, found: Sequence[Found]) -> CellLabels:
        """The sheet's labels, in its own order, as these tables show them to be."""
        labels = self._marked([mark for table in found for mark in table.glimpse.marks])
        for table in found:
            records = table.extent.records
            if (detected := table.glimpse.detected) and not table.glimpse.marks:
                records = records[self.sheet.rows[records] > detected.last_row]
            is_mistaken = np.isin(labels.labels[records], _NO_RECORD) & ~labels.is_corrected[records]
            labels.labels[records[is_mistaken]] = Label.DATA
            asides = table.extent.asides[~labels.is_corrected[table.extent.asides]]
            labels.labels[asides], labels.is_corrected[asides] = Label.NOTE, True
        return labels if self._order is None else labels.take(np.argsort(self._order))

    def _marked(self, marks: Sequence[tuple[Box, Label]]) -> CellLabels:
        labels, is_users = self.labels.corrected(self.sheet, marks), self.labels.is_corrected
        labels.labels[is_users] = self.labels.labels[is_users]
        return labels

    def _spot(self, cell: int) -> Box:
        last_rows, last_cols = self.sheet.far_corners
        return Box(int(self.sheet.rows[cell]), int(self.sheet.cols[cell]), int(last_rows[cell]), int(last_cols[cell]))

    @cached_property
    def _starts(self) -> list[Box]:
        """Around each set of neighbouring cells that says all the required headers."""
        if not self._needed:
            return [box._replace(last_row=box.first_row) for box in self.boxes]
        rarest, *others = sorted((self.anchors[name] for name in self._needed), key=len)
        rows, cols, starts = self.sheet.rows, self.sheet.cols, []
        other_rows = [rows[cells] for cells in others]
        for cell in rarest.tolist():
            start, row, col, used = self._spot(cell), int(rows[cell]), int(cols[cell]), {cell}
            home = next((box for box in self.boxes if box.holds(row, col)), start)
            for cells, lines in zip(others, other_rows, strict=True):
                near = cells[lines.searchsorted(row - _HEADER_REACH) : lines.searchsorted(row + _HEADER_REACH, "right")]
                if not len(near):
                    break
                is_away = (cols[near] < home.first_col) | (cols[near] > home.last_col)
                order = np.abs(cols[near] - col), is_away, np.abs(rows[near] - row), np.isin(near, list(used))
                used.add(nearest := int(near[np.lexsort(order)[0]]))
                start = start.union(self._spot(nearest))
            else:
                starts.append(start)
        return starts

    def _best_glimpse(self, start: Box, taken: Sequence[Box]) -> Glimpse | None:
        """The reading of the header that finds most columns. The detector's stands unless another finds more."""
        best = None
        for glimpse in self._glimpses(start, taken):
            if not glimpse.mapping.missing and (best is None or len(glimpse.mapping.lines) > len(best.mapping.lines)):
                best = glimpse
            near = glimpse.table.box._replace(first_row=start.first_row - 2, last_row=start.last_row + 2)
            if best and not any(len(self._within(name, near)) for name in self.anchors.keys() - best.mapping.lines):
                break
        return best

    def _within(self, name: str, box: Box) -> Ints:
        cells = self.anchors[name]
        rows, cols = self.sheet.rows[cells], self.sheet.cols[cells]
        is_inside = (rows >= box.first_row) & (rows <= box.last_row) & (cols >= box.first_col) & (cols <= box.last_col)
        return cells[is_inside]

    def _glimpses(self, start: Box, taken: Sequence[Box]) -> Iterator[Glimpse]:
        under = [box for box in self.boxes if box.overlaps(start._replace(last_row=start.last_row + 2))]
        head = start
        for box in under:
            head = head.union(box._replace(first_row=start.first_row, last_row=start.last_row))
        detected = min(under, key=lambda box: box.last_row) if under else None
        if self._is_drawn(detected) and detected and detected.overlaps(start):
            yield self._glimpse(detected, (), detected)
            return
        head = self._widened(head, taken)
        sample_end = head.last_row + SAMPLE_ROWS
        if detected and 0 <= start.first_row - detected.first_row < _HEADER_ROWS:
            box = head._replace(first_row=detected.first_row, last_row=max(detected.last_row, head.last_row))
            if not any(map(box.overlaps, taken)):
                yield self._glimpse(box, (), detected)
        if not self._needed or start not in self._starts:
            return
        patterns = [pattern for own in self.matcher.patterns.values() for pattern in own]
        floor = max((box.last_row for box in taken if box.overlaps(head._replace(first_row=1))), default=0)
        for rise in range(min(max(pattern.depth for pattern in patterns), head.first_row - floor)):
            for drop in range(1 + (not all(p.ends_in_anchor for p in patterns if p.anchor))):
                band = head._replace(first_row=head.first_row - rise, last_row=head.last_row + drop)
                below = band._replace(first_row=band.last_row + 1, last_row=sample_end)
                marks = [(band, Label.HEADER)]
                cells = self.sheet.cells_in(below)
                first = cells[self.sheet.rows[cells] == self.sheet.rows[cells[0]]] if len(cells) else cells
                glimpse = self._glimpse(band.union(below), marks, detected)
                if glimpse.mapping.missing and (cell_forms(self.sheet, first) == VALUE).any():
                    row = int(self.sheet.rows[first[0]])
                    marks.append((below._replace(first_row=row, last_row=row), Label.DATA))
                    glimpse = self._glimpse(band.union(below), marks, detected)
                if self._has_its_values(glimpse, below):
                    yield glimpse

    def _is_drawn(self, box: Box | None) -> bool:
        sure = [self.unturned(table.box) for table in self.source.tables if table.confidence >= 1]
        return self.source.is_corrected and box in sure

    def _typed_lines(self, mapping: Mapping) -> dict[int, bool]:
        """The feed's columns that hold values, and whether those are numbers."""
        columns = [(self.matcher.feed.columns[name], lines) for name, lines in mapping.lines.items()]
        typed = [(column, lines) for column, lines in columns if column.type not in ("VARCHAR", "BOOLEAN")]
        return {line: column.is_number for column, lines in typed for line in lines.values()}

    def _has_its_values(self, glimpse: Glimpse, below: Box) -> bool:
        """Words that merely stand side by side, in a title or a list of contents, head no values."""
        cells = self.sheet.cells_in(below)
        cells = cells[np.isin(self.sheet.cols[cells], list(self._typed_lines(glimpse.mapping)))][:20]
        forms = cell_forms(self.sheet, cells)
        return bool(2 * np.count_nonzero(forms == WORDS) <= len(forms))

    def _widened(self, head: Box, taken: Sequence[Box]) -> Box:
        """With the columns on both sides that the same header goes on over."""
        sheet = self.sheet
        if not len(sheet):
            return head
        band = Box(max(head.first_row - 1, 1), 1, head.last_row + 1, int(sheet.cols.max()))
        body = band._replace(first_row=head.last_row + 1, last_row=head.last_row + 20)
        named = set(sheet.cols[sheet.cells_in(band._replace(last_row=head.last_row))].tolist())
        counts = np.bincount(sheet.cols[sheet.cells_in(body)], minlength=max(band.last_col, head.last_col) + 1)
        dense = set(np.flatnonzero(2 * counts > counts[head.first_col : head.last_col + 1].max()).tolist())
        valued = value_columns(sheet, body)
        own = [name for name in self.anchors if not len(self._within(name, band.union(head)._replace(**_cols(head))))]
        wanted = {col for name in own for col in sheet.cols[self._within(name, band)].tolist()}
        others = [box for box in (*self.boxes, *taken) if box.overlaps(band) and not box.overlaps(head)]
        # Columns that no words announce, such as months, may be anywhere; others are next door's.
        is_open = not all(
            pattern.ends_in_anchor for own in self.matcher.patterns.values() for pattern in own if pattern.text
        )
        boxed = {col: box for box in others for col in range(box.first_col, box.last_col + 1)}
        first, last = head.first_col, head.last_col
        for col in sorted(col for col in named if col > last):
            is_apart = col > last + 1 or (col in boxed and boxed[col].first_col == col)
            goes_on = col in wanted or (col in valued and (is_open or col not in boxed))
            if col > last + 3 or (is_apart and not goes_on):
                break
            last = col
        for col in sorted((col for col in named | dense if col < first), reverse=True):
            is_apart = col < first - 1 or (col in boxed and boxed[col].last_col == col)
            are_labels = not any(boxed.get(other) is boxed.get(col, head) for other in valued) and col not in valued
            if col < first - 3 or (is_apart and col not in wanted and not (first in valued and are_labels)):
                break
            first = col
        wide = head._replace(first_col=first, last_col=last)
        return head if any(map(wide.overlaps, taken)) else wide

    def _glimpse(self, box: Box, marks: Sequence[tuple[Box, Label]], detected: Box | None) -> Glimpse:
        sheet = self.sheet
        lines = np.unique(sheet.rows[sheet.cells_in(box._replace(last_row=min(box.last_row, box.first_row + 1000)))])
        box = box._replace(last_row=int(lines[: SAMPLE_ROWS + _HEADER_ROWS][-1]) if len(lines) else box.first_row)
        notes = np.flatnonzero(self.labels.labels == int(Label.NOTE))[-_MAX_NOTES:]  # they explain a header's marks
        cells = np.union1d(sheet.cells_in(box), notes)
        part = sheet.take(cells)
        labels = self.labels.take(cells).corrected(part, marks)
        [table] = extract(part, labels, [DetectedTable(box, 1.0)], self.settings).tables
        return Glimpse(table, self.matcher.map(table.columns), marks, detected)

    def _whole(self, glimpse: Glimpse, start: Box) -> Found:
        box, sheet = glimpse.table.box, self.sheet
        head = box._replace(last_row=self._header_end(glimpse, start))
        cells = sheet.cells_in(head)
        cells = cells[np.isin(sheet.cols[cells], list(glimpse.mapping.taken))]
        leaves = np.array(list(dict(zip(sheet.cols[cells].tolist(), cells.tolist(), strict=True)).values()), np.int64)
        end = glimpse.detected.last_row if glimpse.detected else 0
        rows = Rows(sheet, self.labels, head, leaves, self._typed_lines(glimpse.mapping), end)
        if glimpse.detected and self._is_drawn(glimpse.detected):
            repeats = rows.lines[rows.is_repeat & (rows.lines <= end)].tolist() if len(rows.cells) else []
            return Found(glimpse, head, Extent(end, repeats))
        columns = Box(head.last_row + 1, head.first_col, int(sheet.rows[-1]), head.last_col)
        tops = [other.first_row for other in self.boxes if other.overlaps(columns)]
        own_headers = [
            s.first_row for s in islice(self._starts, 10_000) if len(self._needed) > 1 and s.overlaps(columns)
        ]
        return Found(glimpse, head, find_extent(rows, tops, own_headers))

    def _header_end(self, glimpse: Glimpse, start: Box) -> int:
        """The last row above the first record that has a cell in a column of values."""
        box, records = glimpse.table.box, glimpse.table.record_lines
        top = box._replace(last_row=int(records[0]) - 1) if len(records) else box
        cells = self.sheet.cells_in(top) if top.height > 0 else np.empty(0, np.int64)
        cells = cells[self.sheet.cols[cells] > box.first_col]
        last = int(self.sheet.rows[cells].max(initial=start.last_row))
        return last if len(records) else min(last, start.last_row + 1)


def _cols(box: Box) -> dict[str, int]:
    return {"first_col": box.first_col, "last_col": box.last_col}


def _turned(sheet: Sheet) -> Sheet:
    return replace(
        sheet,
        rows=sheet.cols,
        cols=sheet.rows,
        merges=[merge.transposed() for merge in sheet.merges],
        hidden_rows=sheet.hidden_cols,
        hidden_cols=sheet.hidden_rows,
        row_outline_levels={},
        table_objects=[],
        formula_ids=np.full(len(sheet), -1, np.int32),
    )
