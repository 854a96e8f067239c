"""A sheet as anchors see it: a key for each cell, and turned so that a table's headers are on top."""

import hashlib
from functools import cached_property

import numpy as np

from xlindy_dagster.corrections.words import DATE, NUMBER, YEAR, key_of, plain_text
from xlindy_dagster.geometry import Box
from xlindy_dagster.sheet import Kind, Sheet
from xlindy_dagster.text.calendar import are_years
from xlindy_dagster.util.arrays import Bools, Ints

FAR = 1 << 30  # beyond any row or column


def fingerprint(sheet: Sheet) -> str:
    """Changes when a cell's place or value does, and not with its looks."""
    digest = hashlib.sha256()
    digest.update(np.stack([sheet.rows, sheet.cols]).astype("<i4").tobytes())
    is_text = (sheet.text_ids >= 0) & (sheet.kinds != Kind.NUMBER)
    digest.update(np.where(is_text, 0, np.nan_to_num(sheet.numbers)).astype("<f8").tobytes())
    spelled = np.array(sheet.strings, object)[sheet.text_ids[sheet.text_ids >= 0]]
    digest.update("\0".join(spelled).encode(errors="replace"))
    return digest.hexdigest()[:16]


def tight_box(sheet: Sheet, box: Box) -> Box | None:
    """The smallest box around the cells in this one, or None if it holds none. It never grows."""
    cells = sheet.cells_in(box)
    if not len(cells):
        return None
    last_rows, last_cols = sheet.far_corners
    return Box(
        int(sheet.rows[cells[0]]),
        int(sheet.cols[cells].min()),
        min(box.last_row, int(last_rows[cells].max())),
        min(box.last_col, int(last_cols[cells].max())),
    )


class Grid:
    """Arrays are in the reading order of the turned sheet, and `order` leads back to the sheet's own."""

    def __init__(self, sheet: Sheet, is_transposed: bool = False) -> None:
        self.sheet, self.is_transposed = sheet, is_transposed
        self.order = np.lexsort((sheet.rows, sheet.cols)) if is_transposed else np.arange(len(sheet))
        step = -1 if is_transposed else 1
        self.rows, self.cols = (lines[self.order] for lines in (sheet.rows, sheet.cols)[::step])
        self.last_rows, self.last_cols = (lines[self.order] for lines in sheet.far_corners[::step])
        self.key_ids = {NUMBER: 0, YEAR: 1, DATE: 2}
        string_keys = [self.key_ids.setdefault(key_of(text), len(self.key_ids)) for text in sheet.strings]
        keys = np.select([sheet.kinds == Kind.DATE, are_years(sheet.numbers)], [2, 1], 0)
        is_text = np.isin(sheet.kinds, (Kind.TEXT, Kind.ERROR))
        keys[is_text] = np.array(string_keys, int)[sheet.text_ids[is_text]]
        self.keys: Ints = keys[self.order]
        # A number or a date stored as text is no word to hold on to.
        self.is_word: Bools = (self.keys > 2) & (sheet.kinds[self.order] == Kind.TEXT)

    def turned(self, box: Box) -> Box:
        """From the sheet's coordinates to the grid's, and back."""
        return box.transposed() if self.is_transposed else box

    def cells_in(self, box: Box) -> Ints:
        start, stop = self.rows.searchsorted([box.first_row, box.last_row + 1])
        cols = self.cols[start:stop]
        inside: Ints = start + np.flatnonzero((cols >= box.first_col) & (cols <= box.last_col))
        return inside

    def row_in(self, box: Box, row: int) -> Ints:
        return self.cells_in(box._replace(first_row=row, last_row=row))

    def text(self, cell: int) -> str:
        return " ".join(self.sheet.text_at(int(self.order[cell])).split())

    def words(self, cells: Ints) -> list[str]:
        return [self.text(cell) for cell in cells[self.is_word[cells]].tolist()]

    def key_id(self, text: str) -> int:
        return self.key_ids.get(key_of(text), -1)

    @cached_property
    def _plain_strings(self) -> dict[str, list[int]]:
        ids: dict[str, list[int]] = {}
        for text_id, text in enumerate(self.sheet.strings):
            ids.setdefault(plain_text(text), []).append(text_id)
        return ids

    def rows_with(self, cells: Ints, texts: tuple[str, ...], is_exact: bool = False) -> Ints:
        """The rows in which one of these cells has one of the texts."""
        if is_exact:
            ids = [text_id for text in texts for text_id in self._plain_strings.get(plain_text(text), [])]
            matches = np.isin(self.sheet.text_ids[self.order[cells]], ids)
        else:
            matches = np.isin(self.keys[cells], [self.key_id(text) for text in texts])
        return np.unique(self.rows[cells[matches]])

    def shape(self, box: Box, row: int) -> str:
        letters = ["-"] * box.width
        for cell in self.row_in(box, row).tolist():
            letters[self.cols[cell] - box.first_col] = "t" if self.is_word[cell] else "n"
        return "".join(letters)

    def rows_shaped(self, box: Box, shape: str) -> Ints:
        cells = self.cells_in(box)
        if len(shape) != box.width or not len(cells):
            return np.empty(0, int)
        fits = np.array(list(shape))[self.cols[cells] - box.first_col] == np.where(self.is_word[cells], "t", "n")
        rows, starts, counts = np.unique(self.rows[cells], return_index=True, return_counts=True)
        shaped: Ints = rows[np.logical_and.reduceat(fits, starts) & (counts == len(shape) - shape.count("-"))]
        return shaped


class Grids(dict[bool, Grid]):
    """A sheet's two grids, by `is_transposed`, each made when first asked for."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet

    def __missing__(self, is_transposed: bool) -> Grid:
        return self.setdefault(is_transposed, Grid(self.sheet, is_transposed))
