"""The sets of rows that a total may stand for, given the totals found so far."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from xlindy_dagster.stages.tuples.rules import RULES
from xlindy_dagster.stages.tuples.structure.outline import Outline
from xlindy_dagster.stages.tuples.structure.row_labels import Wording
from xlindy_dagster.stages.tuples.totals.cues import Cues
from xlindy_dagster.util.arrays import Bools, Ints

_NEARBY = 150  # rows


@dataclass(frozen=True, eq=False)
class Total:
    """A total row or column."""

    members: Ints  # what it adds up; empty if that is not known
    is_confirmed: bool = True  # its members add up to it in most places
    is_average: bool = False
    is_guessed: bool = False  # neither words nor a formula say that it is a total of just these members


class TotalRows:
    def __init__(self, outline: Outline, cues: Cues) -> None:
        self.grid, self.body, self.labels = outline.grid, outline.body, outline.labels
        self.ids, self.parents, self.cues = outline.ids, outline.parents, cues
        self.totals: dict[int, Total] = {}
        self.is_total = np.zeros(len(self.parents), bool)
        self.is_covered = np.zeros(len(self.parents), bool)  # counted in some total already
        self.rows_left = RULES.search_rounds * len(self.parents) + 1_000_000  # once spent, only nearby rows are tried

    def add(self, row: int, total: Total) -> None:
        self.is_total[row], self.totals[row] = True, total
        self.is_covered[total.members] = True

    def add_summary(self, row: int, total: Total) -> None:
        """A row that is computed from others, and that no total counts among its parts."""
        self.is_total[row], self.totals[row] = True, total
        self.cues.has_amounts[row] = False
        if row == self.cues.last:
            self.cues.last = int(np.flatnonzero(self.cues.has_amounts)[-1])

    def _windows(self, row: int) -> Iterator[tuple[int, int]]:
        height = len(self.parents)
        yield max(row - _NEARBY, 0), min(row + _NEARBY, height)
        if (row > _NEARBY or row + _NEARBY < height) and self.rows_left > 0:
            self.rows_left -= height // 10
            yield 0, height

    def around(self, row: int) -> Iterator[tuple[Ints, Bools | None]]:
        """Sets of rows that this one may add up, the likeliest first."""
        is_total = self.is_total
        for start, stop in self._windows(row):
            after = row + 1 + np.flatnonzero(self.cues.has_amounts[row + 1 : stop])
            if self.cues.is_parent[row]:
                yield self._cut(after[self.parents[after] == row])
                if not self.cues.wordings[row] and not self.cues.is_labelled[row]:
                    continue
            before = start + np.flatnonzero(self.cues.has_amounts[start:row])[::-1]
            yield from self._counterparts(row, before, after)
            leaves = before[~is_total[before]]
            yield self._cut(leaves)
            siblings = leaves[self.parents[leaves] == self.parents[row]]
            if len(siblings) < len(leaves):
                yield self._cut(siblings)
            if len(leaves) < len(before):
                yield before[~self.is_covered[before]], is_total[before[~self.is_covered[before]]]
            if len(leaves) and len(peers := leaves[self.parents[leaves] == self.parents[leaves[0]]]) < len(leaves):
                yield self._cut(leaves[~np.isin(self.parents[leaves], leaves)])
                yield self._cut(peers)

    def _counterparts(self, row: int, before: Ints, after: Ints) -> Iterator[tuple[Ints, Bools | None]]:
        """Rows that differ from this one only in the label, or the heading, that says "total"."""
        parent, ids = self.parents[row], self.ids
        says_total = self.labels.wordings[ids[row]] > Wording.NONE
        is_under_total = parent >= 0 and self.labels.wordings[ids[parent]].any()
        for col in np.flatnonzero(says_total).tolist() if np.count_nonzero(ids[row]) > 1 else []:
            for side in before, after:
                is_alike = np.delete(ids[side] == ids[row], col, axis=1).all(axis=1)
                yield side[is_alike & (ids[side, col] != ids[row, col])], None
        if is_under_total:
            for side in before, after:
                yield side[(ids[side] == ids[row]).all(axis=1) & (self.parents[side] != parent)], None

    def below(self, row: int) -> Iterator[tuple[Ints, Bools | None]]:
        for _, stop in self._windows(row):
            after = row + 1 + np.flatnonzero(self.cues.has_amounts[row + 1 : stop])
            if not len(after):
                return
            leaves = after[~self.is_total[after]]
            yield self._cut(leaves)
            if len(peers := after[self.parents[after] == self.parents[after[0]]]) < len(after):
                yield self._cut(peers)
                yield self._cut(after[~np.isin(self.parents[after], after)])
            if len(leaves) < len(after):
                yield self._cut(after[~self.is_covered[after]])

    def _cut(self, members: Ints) -> tuple[Ints, Bools]:
        """Members, and those after which a group ends: at a blank row, a skipped row, another parent or group label."""
        ends = np.ones(len(members), bool)
        lines, parents, outer = self.grid.row_lines[members], self.parents[members], self.ids[members, 0]
        ends[:-1] = (np.abs(lines[1:] - lines[:-1]) > 1) | (parents[1:] != parents[:-1])
        ends[:-1] |= self.cues.wordings[members[1:]] >= Wording.PHRASE
        if self.cues.has_groups:
            ends[:-1] |= outer[1:] != outer[:-1]
        return members, ends

    def expected(self, row: int) -> Ints:
        """The rows that a total at this place would stand for."""
        start = max(row - 10 * _NEARBY, 0) if self.rows_left < 0 else 0
        before = start + np.flatnonzero(self.cues.has_amounts[start:row])[::-1]
        self.rows_left -= len(before) // 10
        if (
            self.cues.is_parent[row]
            or not len(before)
            or self.body.is_heading[row - 1]
            or self.cues.is_under_total[row]
        ):
            return before[:0]
        is_total = self.is_total[before]
        earlier = self.totals.get(int(before[is_total.argmax()]))
        if earlier and not (len(earlier.members) and earlier.members[0] < before[is_total.argmax()]):
            return before[:0]  # totals that stand before their parts make a tree, whose leaves may overlap
        is_grand = row == self.cues.last and (self.ids[before[is_total]] != self.ids[row]).any(axis=1).all()
        if is_total[0] or (is_grand and is_total.any() and self.cues.wordings[row] >= Wording.TOTAL):
            return before[~is_total] if self.cues.wordings[row] >= Wording.TOTAL else before[:0]
        block = before[: is_total.argmax()] if is_total.any() else before
        if self.parents[row] >= 0:
            block = block[block > self.parents[row]]
        return block[~np.isin(self.parents[block], block)]
