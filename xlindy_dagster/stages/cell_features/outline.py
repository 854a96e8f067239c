"""Totals of totals. A row that adds up others takes their place, so the next level up finds only its own terms."""

from bisect import bisect_left

import numpy as np

from xlindy_dagster.util.arrays import Floats

_TOLERANCE = 0.002


def outline_terms(first: Floats, second: Floats) -> Floats:
    """For each row, the number of earlier rows that it adds up in both of two columns of sizes, or 0."""
    terms = np.zeros(len(first))
    # Running sums of the rows that no total has claimed yet.
    firsts, seconds = [0.0], [0.0]
    for row, (one, other) in enumerate(zip(first.tolist(), second.tolist(), strict=True)):
        slack = _TOLERANCE * one
        start = bisect_left(firsts, firsts[-1] - one - slack)
        if (
            start < len(firsts) - 2
            and abs(firsts[-1] - firsts[start] - one) <= slack
            and abs(seconds[-1] - seconds[start] - other) <= _TOLERANCE * other
        ):
            terms[row] = len(firsts) - 1 - start
            del firsts[start + 1 :], seconds[start + 1 :]
        firsts.append(firsts[-1] + one)
        seconds.append(seconds[-1] + other)
    return terms
