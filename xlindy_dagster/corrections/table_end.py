"""Finding a table's last row, however many rows it has this month."""

from dataclasses import dataclass, replace

import numpy as np

from xlindy_dagster.corrections.grid import Grid
from xlindy_dagster.corrections.header_anchor import Placement
from xlindy_dagster.corrections.model import MisfitError, TableEnd
from xlindy_dagster.corrections.words import YEAR, key_of
from xlindy_dagster.stage_results import Label
from xlindy_dagster.util.arrays import Bools, Ints


@dataclass(frozen=True)
class RecordSigns:
    min_fill: float = 0.6  # of the usual number of cells in the table's first rows
    sample_rows: int = 20
    max_captions: int = 2  # lone texts that may stand between a gap and more records


SIGNS = RecordSigns()


class Body:
    """The non-empty rows under a header, within its columns and down to `last_row`. Methods count these lines."""

    def __init__(self, grid: Grid, header: Placement, last_row: int) -> None:
        self.grid, self.header = grid, header
        self.box = header.box._replace(first_row=header.box.last_row + 1, last_row=last_row)
        self.cells = grid.cells_in(self.box)
        self.rows, line_ids, self.counts = np.unique(grid.rows[self.cells], return_inverse=True, return_counts=True)
        reach = np.zeros(len(self.rows), int)
        np.maximum.at(reach, line_ids, grid.last_rows[self.cells])
        # Blank rows between the header and the first record end nothing.
        self.gaps: Ints = np.r_[0, self.rows[1:] - np.maximum.accumulate(reach)[:-1] - 1][: len(self.rows)]
        words = np.bincount(line_ids, grid.is_word[self.cells])
        years = np.bincount(line_ids, grid.keys[self.cells] == grid.key_ids[YEAR])
        self.has_number: Bools = words + years < self.counts
        self.is_caption: Bools = (self.counts == 1) & (words == 1) & (header.box.width > 1)
        sample = np.flatnonzero(~self.is_caption)[: SIGNS.sample_rows]
        self.is_numeric = bool(self.has_number[sample].any())
        usual = np.median(self.counts[sample]) if len(sample) else 1
        is_full = self.counts >= max(min(2, header.box.width), SIGNS.min_fill * usual)
        self.is_record: Bools = is_full & (self.has_number | (not self.is_numeric))

    def __len__(self) -> int:
        return len(self.rows)

    def words(self, line: int) -> list[str]:
        return self.grid.words(self.grid.row_in(self.box, int(self.rows[line])))

    def lines_with(self, text: str) -> Ints:
        return self.rows.searchsorted(self.grid.rows_with(self.cells, (text,)))

    def lines_opening_like(self, text: str) -> Ints:
        """`Prepared by Ann` opens like `Prepared by Bo`."""
        opening = " ".join(key_of(text).split()[:2]) + " "
        if opening.count(" ") < 2:
            return self.lines_with(text)
        ids = [key_id for key, key_id in self.grid.key_ids.items() if (key + " ").startswith(opening)]
        lines: Ints = self.rows.searchsorted(self.grid.rows[self.cells[np.isin(self.grid.keys[self.cells], ids)]])
        return lines

    def repeats_header(self, line: int) -> bool:
        own, header = (self.grid.row_in(self.box, row) for row in (int(self.rows[line]), self.header.row))
        if len(own) != len(header) or not self.grid.is_word[own].any():
            return False
        return list(map(self.grid.text, own.tolist())) == list(map(self.grid.text, header.tolist()))

    def until_gap(self, blank_rows: int) -> int:
        return int(next(iter(np.flatnonzero(self.gaps >= max(1, blank_rows))), len(self)))

    def until_records_stop(self, blank_rows: int, drops_last_texts: bool = False) -> int:
        gaps = np.flatnonzero(self.gaps >= max(1, blank_rows)).tolist()
        length: int = next((line for line in gaps if not self._goes_on(line)), len(self))
        texts_start = int(np.flatnonzero(~self.is_caption[:length]).max(initial=-1)) + 1
        if drops_last_texts:
            return texts_start
        # A lone text right under the records may be a record with no figures. One that stands apart is a note.
        return next((line for line in range(texts_start, length) if self.gaps[line]), length)

    def _goes_on(self, line: int) -> bool:
        ahead = np.flatnonzero(~self.is_caption[line : line + SIGNS.max_captions + 1])
        return bool(len(ahead)) and (bool(self.is_record[line + ahead[0]]) or self.repeats_header(line))

    def until_follower(self, end: TableEnd) -> int | None:
        if end.before is not None:
            lines = self.lines_opening_like(end.before)
        elif end.before_shape is not None:
            lines = self.rows.searchsorted(self.grid.rows_shaped(self.box, end.before_shape))
        else:
            return None
        if end.blank_rows is not None:
            # It stood apart from the records. One of them that happens to read like it is not it.
            lines = lines[(self.gaps[lines] > 0) | self.is_caption[lines]]
        return int(lines[0]) if len(lines) else None


def describe_end(body: Body, last_row: int, labels: Ints) -> TableEnd:
    """Every sign that, taken alone, ends the table at this row. `labels` are in the grid's order."""
    length = int(body.rows.searchsorted(last_row, "right"))
    end = TableEnd()
    blank_rows = int(body.gaps[:length].max(initial=0)) + 1
    if body.until_records_stop(blank_rows) == length:
        end = TableEnd(blank_rows=blank_rows)
    elif body.until_records_stop(blank_rows, drops_last_texts=True) == length:
        end = TableEnd(blank_rows=blank_rows, drops_last_texts=True)
    elif body.until_gap(blank_rows) == length:
        end = TableEnd(blank_rows=blank_rows, is_strict=True)
    if length < len(body):
        followed = [replace(end, before=text) for text in body.words(length)[:3]]
        if end.blank_rows is None:
            followed.append(replace(end, before_shape=body.grid.shape(body.box, int(body.rows[length]))))
        end = next((sign for sign in followed if body.until_follower(sign) == length), end)
    is_total = length and (labels[body.grid.row_in(body.box, int(body.rows[length - 1]))] == Label.DERIVED).any()
    if is_total:
        closing = (text for text in body.words(length - 1) if body.lines_with(text)[0] == length - 1)
        end = replace(end, at=next(closing, None))
    return end


def find_length(body: Body, end: TableEnd) -> int:
    """How many of the body's lines belong to the table. Where signs disagree about records, it does not guess."""
    follower = body.until_follower(end)
    reach = [] if follower is None else [follower]
    if end.blank_rows is not None and not end.is_strict:
        stop = body.until_records_stop(end.blank_rows, end.drops_last_texts and follower is None)
        reach.append(stop if follower is None else min(stop, follower))
    closings = np.empty(0, int) if end.at is None else body.lines_with(end.at)
    if reach:
        closings = closings[closings < max(reach)][::-1]
    lengths = [*reach, *(closings[:1] + 1).tolist()]
    if not lengths and end.blank_rows is not None:
        lengths = [body.until_gap(end.blank_rows)]
        if lengths[0] < body.until_records_stop(end.blank_rows) and end.before is not None:
            raise MisfitError(f"rows like the table's follow it, and “{end.before}” no longer marks its end")
    if not lengths:
        mark = end.at or end.before
        raise MisfitError(f"the table's end, marked by “{mark}”, is not there" if mark else "nothing marks its end")
    length: int = min(lengths)
    if body.is_record[length : max(lengths)].any():
        one, other = (int(body.rows[max(0, found - 1)]) for found in (length, max(lengths)))
        raise MisfitError(f"the table could end at {'column' if body.grid.is_transposed else 'row'} {one} or {other}")
    # A total under a gap may be too sparse to pass for a record, yet it belongs to the table.
    return max(length, int(closings[0]) + 1) if len(closings) else length
