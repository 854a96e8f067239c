"""Small array operations that extraction needs in many places."""

import numpy as np

from xlindy_dagster.util.arrays import Bools, Ints


def any_in_row(mask: Bools) -> Bools:
    return np.asarray(mask.any(axis=1))


def any_in_column(mask: Bools) -> Bools:
    return np.asarray(mask.any(axis=0))


def ranks(values: Ints) -> tuple[Ints, Ints]:
    """The distinct values in order, and each value's place among them: `np.unique` without the sort."""
    if not len(values):
        return values, values
    low = values.min()
    offsets = np.subtract(values, low, dtype=np.int32)
    is_used = np.zeros(offsets.max() + 1, bool)
    is_used[offsets] = True
    return is_used.nonzero()[0] + low, (is_used.cumsum(dtype=np.int32) - 1)[offsets]
