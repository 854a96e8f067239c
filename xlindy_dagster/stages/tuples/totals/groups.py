"""Subtotals that nothing marks, as in a pivot table or a year of quarters saved as CSV.

One row that equals the sum of its neighbours may be chance. A table that falls wholly into such groups is not.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np

from xlindy_dagster.stages.tuples.rules import RULES
from xlindy_dagster.stages.tuples.totals.sums import Precision
from xlindy_dagster.util.arrays import Floats, Ints

Groups = dict[int, Ints]  # each total, with the rows that it adds up
_LONGEST_FIRST_GROUP = 400
_LARGEST = 1e15  # in units of the last digit; sums beyond it are not exact


def find_groups(addends: Floats, rows: Ints, precision: Precision) -> Groups:
    """`rows` are those with amounts, in order. Empty unless the evidence is conclusive."""
    if not 6 <= len(rows) <= RULES.max_scanned_rows or not addends.shape[1]:
        return {}
    steps = np.rint(addends[rows] / precision.units)
    sizes = np.abs(steps).sum(axis=0)
    steps = steps[:, (sizes > 0) & (sizes < _LARGEST)].astype(np.int64)
    steps //= np.gcd.reduce(steps, axis=0)  # 100 + 200 = 300 proves no more than 1 + 2 = 3
    for col in np.argsort(-np.abs(steps).sum(axis=0))[:2].tolist():
        for groups in _partitions(steps[:, col]):
            if _is_conclusive(steps, groups):
                return {int(rows[total]): rows[members] for total, members in groups.items()}
    return {}


def _partitions(values: Ints) -> Iterator[Groups]:
    """With totals after their parts or before them, and with a grand total at either end or none."""
    places = np.arange(len(values))
    for (grand, inner), step in product(((places[-1], places[:-1]), (0, places[1:]), (None, places)), (1, -1)):
        order = inner[::step]
        start = values[order[:_LONGEST_FIRST_GROUP]]
        if not (start[1:] == start.cumsum()[:-1]).any() or (grand is not None and not values[grand]):
            continue
        for fewest in 2, 1:
            groups, rest = _runs(values, order, fewest)
            sizes = [len(members) for members in groups.values()]
            # The year's last quarter may be under way.
            if sum(size > 1 for size in sizes) < 2 or len(rest) > (max(sizes) - 1 if step == 1 else 0):
                continue
            if grand is None:
                if step == 1 or max(sizes) > 2:  # revenue is cost plus profit, and still no total of them
                    yield groups
            elif values[parts := np.append(list(groups), rest)].sum() == values[grand]:
                yield groups | {int(grand): parts}


def _runs(values: Ints, order: Ints, fewest: int) -> tuple[Groups, Ints]:
    """Each run of at least `fewest` rows that the next row adds up, and the rows after the last such run."""
    groups: Groups = {}
    start = running = 0
    for place, value in enumerate(values[order].tolist()):
        if value and value == running and place - start >= fewest:
            groups[int(order[place])] = order[start:place]
            start, running = place + 1, 0
        else:
            running += value
    return groups, order[start:]


def _is_conclusive(steps: Ints, groups: Groups) -> bool:
    """By the digits that agree, in the columns in which every group adds up."""
    stated = steps[list(groups)]
    adds_up = (stated == [steps[members].sum(axis=0) for members in groups.values()]).all(axis=0)
    terms = np.array([np.count_nonzero(steps[members], axis=0) for members in groups.values()])
    digits = np.log10(np.maximum(np.abs(stated), 1)) * (terms > 1)
    needed = RULES.evidence_of_groups if 2 * adds_up.sum() >= len(adds_up) else RULES.evidence_alone
    return bool(digits[:, adds_up].sum() >= needed)
