"""Numbering the distinct values of an array."""

import numpy as np

from xlindy_dagster.arrays import Ints


def ranks(values: Ints) -> tuple[Ints, Ints]:
    """The distinct values in order, and each value's place among them: `np.unique` without the sort."""
    if not len(values):
        return values, values
    low = values.min()
    is_used = np.zeros(values.max() - low + 1, bool)
    is_used[values - low] = True
    return np.flatnonzero(is_used) + low, (is_used.cumsum() - 1)[values - low]
