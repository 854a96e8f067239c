"""Finding a table's top, its sides and its columns by the texts of its header."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from xlindy_dagster.corrections.grid import FAR, Grid
from xlindy_dagster.corrections.model import ColumnRef, HeaderAnchor, MisfitError
from xlindy_dagster.corrections.words import NUMBER, key_of, plain_text
from xlindy_dagster.geometry import Box
from xlindy_dagster.stage_results import Label
from xlindy_dagster.util.arrays import Ints


@dataclass(frozen=True)
class Tolerances:
    min_found: float = 0.6  # of the anchor's texts, in a row that may be its header
    min_known: float = 0.4  # of that row's texts, in the anchor
    max_candidate_rows: int = 2000
    max_header_rows: int = 12


TOLERANCES = Tolerances()


class Placement(NamedTuple):
    box: Box  # of the header, in the grid's coordinates
    row: int  # that holds the anchor's texts
    score: float


def describe_header(grid: Grid, box: Box, labels: Ints) -> HeaderAnchor:
    """An anchor that finds the header of this box on this grid. `labels` are in the grid's order."""
    header_rows = _header_rows(grid, box, labels)
    row = max(header_rows, key=lambda row: (len(np.unique(grid.keys[grid.row_in(box, row)])), -row))
    cells = grid.row_in(box, row)
    gaps = grid.cols[cells[1:]] - grid.last_cols[cells[:-1]] - 1
    blank_columns = int(gaps.max(initial=0))
    before, after = int(cells[0]) - 1, int(cells[-1]) + 1

    def neighbour(left: int, right: int, cell: int) -> str | None:
        if not 0 <= cell < len(grid.rows) or grid.rows[cell] != row:
            return None
        return grid.text(cell) if grid.cols[right] - grid.last_cols[left] - 1 <= blank_columns else None

    anchor = HeaderAnchor(
        texts=tuple(map(grid.text, cells.tolist())),
        rows_above=row - box.first_row,
        rows_below=header_rows[-1] - row,
        columns_left=int(grid.cols[cells[0]]) - box.first_col,
        columns_right=max(0, box.last_col - int(grid.last_cols[cells[-1]])),
        blank_columns=blank_columns,
        starts_after=neighbour(before, before + 1, before),
        stops_before=neighbour(after - 1, after, after),
    )
    # A header repeated after a page break is no rival.
    rivals = [place for place in placements(grid, anchor) if place.row == row or not place.box.overlaps(box)]
    own = [no for no, place in enumerate(rivals, 1) if place.row == row and place.box.first_col == box.first_col]
    if len(rivals) < 2 or not own:
        return anchor
    caption = _caption(grid, box)
    is_telling = [key_of(_caption(grid, place.box) or "") for place in rivals].count(key_of(caption or "")) == 1
    return replace(anchor, nth=own[0], of=len(rivals), caption=caption if is_telling else None)


def _header_rows(grid: Grid, box: Box, labels: Ints) -> list[int]:
    rows: list[int] = np.unique(grid.rows[grid.cells_in(box)])[: TOLERANCES.max_header_rows].tolist()
    if not rows:
        raise MisfitError(f"the box {grid.turned(box).a1} holds no cell")
    depth = 1
    for no, row in enumerate(rows, 1):
        found = labels[grid.row_in(box, row)]
        if np.mean(found == Label.HEADER) >= 0.5:
            depth = no
        elif np.isin(found, (Label.DATA, Label.DERIVED, Label.GROUP_HEADER)).any():
            break
    return rows[:depth]


def _caption(grid: Grid, box: Box) -> str | None:
    above = grid.cells_in(box._replace(first_row=box.first_row - 3, last_row=box.first_row - 1))
    return next(reversed(grid.words(above)), None)


def placements(grid: Grid, anchor: HeaderAnchor) -> list[Placement]:
    """The runs of cells that match the anchor best, in reading order."""
    keys = {key_of(text) for text in anchor.texts}
    wanted = [grid.key_ids[key] for key in keys if key in grid.key_ids]
    hits = np.flatnonzero(np.isin(grid.keys, wanted))
    pairs = np.unique((grid.rows[hits].astype(np.int64) << 32) + grid.keys[hits])
    rows, counts = np.unique(pairs >> 32, return_counts=True)
    found = []
    for row in rows[counts >= TOLERANCES.min_found * len(keys)][: TOLERANCES.max_candidate_rows].tolist():
        for run in _runs(grid, row, anchor):
            present = set(grid.keys[run].tolist())
            shared = len(present.intersection(wanted))
            if shared >= max(TOLERANCES.min_found * len(keys), TOLERANCES.min_known * len(present)):
                box = Box(
                    max(1, row - anchor.rows_above),
                    max(1, int(grid.cols[run[0]]) - anchor.columns_left),
                    row + anchor.rows_below,
                    int(grid.last_cols[run[-1]]) + anchor.columns_right,
                )
                found.append(Placement(box, row, shared / max(len(keys), len(present))))
    best = max((place.score for place in found), default=0)
    return [place for place in found if place.score == best]


def _runs(grid: Grid, row: int, anchor: HeaderAnchor) -> list[Ints]:
    cells = grid.cells_in(Box(row, 1, row, FAR))
    cuts = grid.cols[cells[1:]] - grid.last_cols[cells[:-1]] - 1 > anchor.blank_columns
    if anchor.starts_after is not None:
        cuts |= grid.keys[cells[:-1]] == grid.key_id(anchor.starts_after)
    if anchor.stops_before is not None:
        cuts |= grid.keys[cells[1:]] == grid.key_id(anchor.stops_before)
    return np.split(cells, np.flatnonzero(cuts) + 1)


def find_header(grid: Grid, anchor: HeaderAnchor) -> Placement:
    found = placements(grid, anchor)
    if not found:
        raise MisfitError(f"no row has the header {quoted(anchor.texts)}")
    if anchor.of == 1:
        return found[0]
    if anchor.caption:
        named = [place for place in found if key_of(_caption(grid, place.box) or "") == key_of(anchor.caption)]
        if len(named) == 1:
            return named[0]
    if len(found) != anchor.of or not 1 <= anchor.nth <= anchor.of:
        raise MisfitError(f"the header {quoted(anchor.texts)} is there {len(found)} times, not {anchor.of}")
    return found[anchor.nth - 1]


def quoted(texts: tuple[str, ...]) -> str:
    return "“" + " | ".join(texts[:6]) + (" | …”" if len(texts) > 6 else "”")


class Columns:
    """The columns of a box that hold a cell, each with the texts above it."""

    def __init__(self, grid: Grid, box: Box, last_header_row: int) -> None:
        paths: dict[int, list[str]] = {col: [] for col in np.unique(grid.cols[grid.cells_in(box)]).tolist()}
        for cell in grid.cells_in(box._replace(last_row=last_header_row)).tolist():
            for col in range(grid.cols[cell], min(box.last_col, grid.last_cols[cell]) + 1):
                paths.get(col, []).append(grid.text(cell))
        self.headers = {col: tuple(path) for col, path in paths.items()}

    def _having(self, header: tuple[str, ...], parent: Callable[[str], str], leaf: Callable[[str], str]) -> list[int]:
        def spelled(path: tuple[str, ...]) -> list[str]:
            return [*map(parent, path[:-1]), *map(leaf, path[-1:])]

        wanted = spelled(header)
        return [col for col, path in self.headers.items() if spelled(path) == wanted]

    def describe(self, col: int) -> ColumnRef:
        if col not in self.headers:
            raise MisfitError("a column that was edited holds no cell")
        twins = self._having(self.headers[col], plain_text, plain_text)
        return ColumnRef(header=self.headers[col], nth=twins.index(col) + 1, of=len(twins))

    def find(self, ref: ColumnRef, name: str | None = None) -> int:
        found = self._having(ref.header, plain_text, plain_text)
        # "Sales March" may have become "Sales April", but must not then be called sales_march.
        name_key = key_of((name or "").replace("_", " "))
        if not found and NUMBER not in name_key and "<" not in name_key:
            found = self._having(ref.header, key_of, plain_text) or self._having(ref.header, key_of, key_of)
        if len(found) == ref.of and 1 <= ref.nth <= ref.of:
            return found[ref.nth - 1]
        what = f"the header {quoted(ref.header)}" if ref.header else "no header"
        raise MisfitError(f"{len(found)} columns have {what}, not {ref.of}" if found else f"no column has {what}")
