"""The NumPy array types that the stages exchange, and small operations that many need."""

from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.integer[Any]]
Floats: TypeAlias = NDArray[np.floating[Any]]
Bools: TypeAlias = NDArray[np.bool_]

MANY_CELLS = 1 << 20  # from here on, memory matters more than the cost of a call


def index_type(count: int) -> type[np.integer[Any]]:
    """NumPy indexes faster with 64 bits, but 32 take half the memory."""
    return np.int32 if count > MANY_CELLS else np.intp


def id_type(count: int) -> type[np.integer[Any]]:
    """For ids that only ever index so many things."""
    return np.int32 if count >> 15 else np.int16


def places_of(mask: Bools) -> Ints:
    return mask.nonzero()[0].astype(index_type(len(mask)), copy=False)


def any_in_row(mask: Bools) -> Bools:
    return cast(Bools, np.logical_or.reduce(mask, 1))


def any_in_column(mask: Bools) -> Bools:
    return cast(Bools, np.logical_or.reduce(mask))


def ranks(values: Ints) -> tuple[Ints, Ints]:
    """The distinct values in order, and each value's place among them: `np.unique` without the sort."""
    if not len(values):
        return values, values
    low = values.min()
    offsets = np.subtract(values, low, dtype=np.int32)
    is_used = np.zeros(offsets.max() + 1, bool)
    is_used[offsets] = True
    return is_used.nonzero()[0] + low, (is_used.cumsum(dtype=np.int32) - 1)[offsets]
