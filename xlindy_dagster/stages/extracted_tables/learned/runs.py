"""Numbers that belong together down a column: they end in their sum, or count on. No border should cross them."""

from typing import NamedTuple

import numpy as np

from xlindy_dagster.sheet import Kind, Sheet
from xlindy_dagster.util.arrays import Bools, Ints

_MAX_CELLS = 20_000  # a larger sheet's tables are plain to see
_MAX_STEP = 3  # from one number of a run to the next, in rows
_LEAST_SUM_OF_TWO = 25  # smaller ones agree by chance


class Runs(NamedTuple):
    sums: Ints  # a row a run: its first cell, and the cell with its sum
    counts_on: Bools  # by cell: it is one more than the number above


def find_runs(sheet: Sheet) -> Runs:
    """By arithmetic, so that a file without formulas has them too."""
    counts_on = np.zeros(len(sheet), bool)
    if len(sheet) > _MAX_CELLS:
        return Runs(np.zeros((0, 2), np.int64), counts_on)
    order = sheet.cols.argsort(kind="stable")
    rows, cols, numbers = sheet.rows[order], sheet.cols[order], sheet.numbers[order]
    is_number = (sheet.kinds[order] == int(Kind.NUMBER)) & (np.abs(numbers) < 1e13)
    numbers = np.where(is_number, numbers, 0)
    goes_on = np.zeros(len(order), bool)
    goes_on[1:] = is_number[:-1] & (cols[1:] == cols[:-1]) & (rows[1:] - rows[:-1] <= _MAX_STEP)
    counts_on[order[1:]] = goes_on[1:] & (numbers[1:] - numbers[:-1] == 1)
    starts = np.maximum.accumulate(np.arange(len(order)) * ~goes_on)
    sizes = np.abs(numbers)
    sums, parts = numbers.cumsum() - numbers, (sizes > 0).cumsum()
    above, parts = sums - sums[starts] - numbers, parts - parts[starts] + (sizes[starts] > 0) - 1
    # The first number may be a header, such as a year.
    skips_first = np.abs(above - numbers[starts]) < 1e-6 * sizes
    is_sum = (skips_first | (np.abs(above) < 1e-6 * sizes)) & (parts - skips_first + (sizes >= _LEAST_SUM_OF_TWO) > 2)
    ends = is_sum.nonzero()[0]
    return Runs(order[np.array([starts[ends] + skips_first[ends], ends]).T], counts_on)
