"""The scored cells of a sheet, closed up as if the rows and columns that inherit their labels were not there."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stages.cell_features.survey import Survey
from xlindy_dagster.util.arrays import Bools, Floats, Ints, index_type

Columns: TypeAlias = dict[str, NDArray[Any]]  # by feature name, a value for each scored cell

MIXER = 0x2545F4914F6CDD1D  # odd, with well-spread bits, for multiplicative hashing
_MAX_MERGE_AREA = 400  # a larger merge is found as a neighbour only at its anchor


class Runs:
    """Consecutive cells that belong together, such as those of a row."""

    def __init__(self, is_start: Bools) -> None:
        self.starts: Ints = is_start.nonzero()[0]
        self.stops: Ints = np.empty_like(self.starts)
        self.stops[:-1], self.stops[-1:] = self.starts[1:], len(is_start)
        self.sizes = self.stops - self.starts
        self.ids: Ints = np.arange(len(self.starts), dtype=index_type(len(is_start))).repeat(self.sizes)

    @classmethod
    def of(cls, keys: NDArray[Any]) -> "Runs":
        return cls(changes(keys))

    def __len__(self) -> int:
        return len(self.starts)

    def sums(self, values: NDArray[Any]) -> Floats:
        """Along the last axis."""
        sums: Floats = np.add.reduceat(values, self.starts, axis=-1, dtype=np.float32)
        return sums

    def means(self, values: NDArray[Any]) -> Floats:
        return self.sums(values) / self.sizes

    def before(self) -> Ints:
        """How many cells of its run precede each cell."""
        return np.arange(len(self.ids)) - self.starts[self.ids]

    def after(self) -> Ints:
        return self.stops[self.ids] - np.arange(1, len(self.ids) + 1)


def changes(keys: NDArray[Any]) -> Bools:
    """Where a key differs from the one before. The first does."""
    differs = np.empty(len(keys), bool)
    differs[:1] = True
    np.not_equal(keys[1:], keys[:-1], out=differs[1:])
    return differs


def shifted(values: NDArray[Any], by: int, fill: float = -1) -> NDArray[Any]:
    """Along the last axis, the value `by` places earlier; later if `by` is negative."""
    result = np.empty_like(values)
    if by > 0:
        result[..., :by], result[..., by:] = fill, values[..., :-by]
    else:
        result[..., by:], result[..., :by] = fill, values[..., -by:]
    return result


def since(flags: Bools, far: int) -> Ints:
    """How many places back, along the last axis, the last flag before each place lies. At most `far`."""
    places = np.arange(flags.shape[-1])
    latest = shifted(np.maximum.accumulate(np.where(flags, places, -far), axis=-1), 1, -far)
    distances: Ints = np.minimum(places - latest, far)
    return distances


def row_wordings(text_ids: Ints, is_text: Bools, cols: Ints, by_row: Runs) -> Ints:
    """A hash of each row's texts and their columns, or 0 if it has none."""
    mixed = ((text_ids.astype(np.int64) << 24) + cols) * MIXER
    mixed ^= mixed >> 29
    mixed *= is_text
    hashes: Ints = np.add.reduceat(mixed, by_row.starts)
    return hashes


def stable_order(lines: Ints) -> Ints:
    # NumPy sorts 16-bit keys by radix, several times faster.
    order = (lines.astype(np.uint16) if lines.max() < 1 << 16 else lines).argsort(kind="stable")
    return order.astype(index_type(len(order)), copy=False)


@dataclass(eq=False)
class Grid:
    sheet: Sheet  # the whole sheet, at its true positions
    scored: Ints
    survey: Survey
    sums: Floats  # see `sum_evidence`
    rows: Ints
    cols: Ints
    last_rows: Ints
    last_cols: Ints

    def __len__(self) -> int:
        return len(self.scored)

    @cached_property
    def style_ids(self) -> Ints:
        return self.sheet.style_ids[self.scored]

    @cached_property
    def by_row(self) -> Runs:
        return Runs.of(self.rows)

    @cached_property
    def column_order(self) -> Ints:
        return stable_order(self.cols)

    @cached_property
    def column_places(self) -> Ints:
        """The inverse of `column_order`."""
        places = np.empty(len(self), np.intp)
        places[self.column_order] = np.arange(len(self))
        return places

    @cached_property
    def by_column(self) -> Runs:
        """Over the cells in `column_order`."""
        return Runs.of(self.cols[self.column_order])

    def covering(self, rows: Ints, cols: Ints) -> Ints:
        """The cell that covers each position, or -1."""
        heights, widths = self.last_rows - self.rows + 1, self.last_cols - self.cols + 1
        areas = heights * widths
        areas[areas > _MAX_MERGE_AREA] = 1
        owners = np.arange(len(self))
        keys = (self.rows << 32) + self.cols
        if areas.max() > 1:
            owners = owners.repeat(areas)
            down, across = np.divmod(Runs.of(owners).before(), widths[owners])
            keys = keys[owners] + (down << 32) + across
            order = keys.argsort(kind="stable")
            keys, owners = keys[order], owners[order]
        wanted = (rows << 32) + cols
        found = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
        return np.where(keys[found] == wanted, owners[found], -1)
