"""Which records are totals, and of which rows.

Words, labels and bold type only make a row a candidate. Arithmetic or a formula confirms it, and without either only
a label that says "total" and nothing else, or says so in the dress of a total, takes a row out of the relation.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from xlindy_dagster.arrays import Bools, Floats, Ints
from xlindy_dagster.stage_results import Label
from xlindy_dagster.tuples.body import Body
from xlindy_dagster.tuples.grid import Grid
from xlindy_dagster.tuples.readings import Form
from xlindy_dagster.tuples.row_labels import RowLabels, Wording, wording
from xlindy_dagster.tuples.rules import RULES
from xlindy_dagster.tuples.sums import Match, Precision, best_sum, probe, zeroed
from xlindy_dagster.tuples.total_cues import Cues, read_cues
from xlindy_dagster.tuples.total_formulas import Formulas
from xlindy_dagster.tuples.words import TOTAL, TOTAL_TRIMMINGS

_NEARBY = 150  # rows


@dataclass(frozen=True, eq=False)
class Total:
    """A total row or column."""

    members: Ints  # what it adds up; empty if that is not known
    is_confirmed: bool = True  # its members add up to it in most places
    is_average: bool = False
    is_guessed: bool = False  # neither words nor a formula say that it is a total of just these members


@dataclass(eq=False)
class TotalRows:
    is_total: Bools
    totals: dict[int, Total] = field(default_factory=dict)


class TotalFinder:
    def __init__(
        self, grid: Grid, body: Body, labels: RowLabels, ids: Ints, parents: Ints, amounts: Floats, precision: Precision
    ) -> None:
        """`amounts` is NaN outside the value cells of records."""
        self.grid, self.body, self.labels, self.ids, self.parents = grid, body, labels, ids, parents
        is_amount = ~np.isnan(amounts)
        is_summable = is_amount.any(axis=0)
        # A row whose amounts are all withheld is still one of the parts.
        self.has_amounts = body.is_record & (grid.filled & is_summable).any(axis=1)
        probes = probe(np.flatnonzero(is_summable))
        self.addends, self.precision = zeroed(amounts[:, probes]), precision[probes]
        self.found = TotalRows(np.zeros(len(amounts), bool))
        self.is_covered = np.zeros(len(amounts), bool)  # counted in some total already
        self.rows_left = RULES.search_rounds * len(amounts) + 1_000_000

    def find(self, formulas: Formulas) -> TotalRows:
        self.cues: Cues = read_cues(
            self.grid, self.body, self.labels, self.ids, self.parents, self.has_amounts, formulas
        )
        unsettled, failures = [], 0
        for count, row in enumerate(np.flatnonzero(self.cues.is_candidate).tolist()):
            is_plain = (
                self.cues.is_told[row] or row in self.cues.formula_members or self.cues.wordings[row] >= Wording.TOTAL
            )
            if count >= RULES.max_searches or (failures > RULES.max_failed_searches and not is_plain):
                self._accept_unsearched(row, bool(is_plain))
            elif self._search(row, self._groups_around(row)):
                failures = 0
            else:
                failures += 1
                unsettled.append(row)
        # A total that stands before its parts can only be checked once the subtotals among them are known.
        for row in unsettled[: RULES.max_searches // 10][::-1]:
            self._search(row, self._groups_below(row))
        for row in unsettled:
            if not self.found.is_total[row]:
                self._judge_without_arithmetic(row)
        return self.found

    def _accept(self, row: int, total: Total) -> None:
        self.found.is_total[row], self.found.totals[row] = True, total
        self.is_covered[total.members] = True

    def _accept_unsearched(self, row: int, is_plain: bool) -> None:
        self.found.is_total[row] = is_plain or (self.cues.wordings[row] == Wording.PHRASE and self._is_dressed(row))
        if self.found.is_total[row] and not any(p.code == "totals_not_checked" for p in self.grid.problems):
            message = f"The table has too many totals to recompute: those from {self.grid.address(row, 0)} on are not."
            self.grid.report("totals_not_checked", row, 0, message)

    def _search(self, row: int, groups: Iterator[tuple[Ints, Bools | None]]) -> bool:
        if row in self.cues.formula_members:
            self._accept(row, Total(self.cues.formula_members[row]))
            return True
        best = None
        for members, ends in groups:
            self.rows_left -= len(members)
            match = best_sum(self.addends, row, members, ends, self.precision)
            if match and self._convinces(row, match) and (best is None or match.share > best.share):
                best = match
                if match.share > 0.9:
                    break
        if best:
            self._accept(
                row, Total(best.members, is_guessed=self.cues.wordings[row] < Wording.TOTAL or not best.is_whole)
            )
        return best is not None

    def _convinces(self, row: int, match: Match) -> bool:
        cues, size = self.cues, len(match.members)
        words = cues.wordings[row]
        if words >= Wording.PHRASE or cues.is_told[row]:
            if match.is_whole:
                is_copy = size == 1 and match.share == 1 and (words >= Wording.TOTAL or self._names_a_group(row))
                return bool(
                    is_copy or (size > 1 and (match.share >= 0.5 or match.evidence >= RULES.evidence_with_layout))
                )
            # A plain total under a list stands for the whole list, whatever part of it happens to add up.
            stands_for_all = words >= Wording.TOTAL and match.members[0] < row
            return not stands_for_all and match.evidence >= RULES.evidence_with_label
        if size < 2 or (match.share <= 0.5 and match.evidence < 2 * RULES.evidence_alone):
            return False
        is_parent = self.parents[match.members[0]] == row
        if match.is_whole and (is_parent or cues.stands_out[row] or words == Wording.EVERYTHING):
            is_in_place = is_parent or abs(match.members[0] - row) == 1
            return bool(match.evidence >= (0.5 if match.share == 1 and is_in_place else RULES.evidence_with_label))
        if (is_parent or cues.stands_out[row] or (cues.is_labelled[row] and match.is_whole)) and size > 2:
            return match.evidence >= RULES.evidence_with_label
        return match.evidence >= RULES.evidence_alone * (1 if size > 2 else 1.5)

    def _windows(self, row: int) -> Iterator[tuple[int, int]]:
        height = len(self.parents)
        yield max(row - _NEARBY, 0), min(row + _NEARBY, height)
        if (row > _NEARBY or row + _NEARBY < height) and self.rows_left > 0:
            self.rows_left -= height // 10
            yield 0, height

    def _groups_around(self, row: int) -> Iterator[tuple[Ints, Bools | None]]:
        """Sets of rows that this one may add up, the likeliest first."""
        is_total = self.found.is_total
        for start, stop in self._windows(row):
            after = row + 1 + np.flatnonzero(self.has_amounts[row + 1 : stop])
            if self.cues.is_parent[row]:
                yield self._cut(after[self.parents[after] == row])
                if not self.cues.wordings[row] and not self.cues.is_labelled[row]:
                    continue
            before = start + np.flatnonzero(self.has_amounts[start:row])[::-1]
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
            yield from self._counterparts(row, before, after)

    def _counterparts(self, row: int, before: Ints, after: Ints) -> Iterator[tuple[Ints, Bools | None]]:
        """Rows that differ from this one only in the label, or the heading, that says "total"."""
        parent, ids = self.parents[row], self.ids
        says_total = self.labels.wordings[ids[row]] > Wording.NONE
        is_under_total = parent >= 0 and self.labels.wordings[ids[parent]].any()
        for col in np.flatnonzero(says_total).tolist() if ids.shape[1] > 1 else []:
            for side in before, after:
                is_alike = np.delete(ids[side] == ids[row], col, axis=1).all(axis=1)
                yield side[is_alike & (ids[side, col] != ids[row, col])], None
        if is_under_total:
            for side in before, after:
                yield side[(ids[side] == ids[row]).all(axis=1) & (self.parents[side] != parent)], None

    def _groups_below(self, row: int) -> Iterator[tuple[Ints, Bools | None]]:
        for _, stop in self._windows(row):
            after = row + 1 + np.flatnonzero(self.has_amounts[row + 1 : stop])
            if not len(after):
                return
            leaves = after[~self.found.is_total[after]]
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

    def _judge_without_arithmetic(self, row: int) -> None:
        cues = self.cues
        words = cues.wordings[row]
        members = self._expected_members(row)
        if words == Wording.AVERAGE and self._is_average(row, members):
            self._accept(row, Total(members, is_average=True))
        elif (
            cues.is_told[row]
            or (words >= Wording.TOTAL and not self._is_named_total(row))
            or (words == Wording.PHRASE and (self._is_dressed(row) or self._closes_a_list(row, members)))
        ):
            self._accept(row, Total(members, is_confirmed=False))
        elif self._leads_with_total(row) or (
            cues.is_labelled[row] and (words >= Wording.PHRASE or cues.stands_out[row])
        ):
            col = int((self.grid.forms[row] == Form.TEXT).argmax())
            message = (
                f"{self.grid.address(row, col)} ({self.grid.text(row, col)[:60]!r}) looks like a total, but no rows "
                "add up to it, so it is kept as data. If it is one, label it derived on the review page."
            )
            self.grid.report("possible_total", row, col, message)

    def _expected_members(self, row: int) -> Ints:
        """The rows that a total at this place would stand for."""
        start = max(row - 100 * _NEARBY, 0) if self.rows_left < 0 else 0
        before = start + np.flatnonzero(self.has_amounts[start:row])[::-1]
        self.rows_left -= len(before) // 10
        if (
            self.cues.is_parent[row]
            or not len(before)
            or self.body.is_heading[row - 1]
            or self.cues.is_under_total[row]
        ):
            return before[:0]
        is_total = self.found.is_total[before]
        earlier = self.found.totals.get(int(before[is_total.argmax()]))
        if earlier and not (len(earlier.members) and earlier.members[0] < before[is_total.argmax()]):
            return before[:0]  # totals that stand before their parts make a tree, whose leaves may overlap
        if is_total[0]:
            return before[~is_total] if self.cues.wordings[row] >= Wording.TOTAL else before[:0]
        block = before[: is_total.argmax()] if is_total.any() else before
        if self.parents[row] >= 0:
            block = block[block > self.parents[row]]
        return block[~np.isin(self.parents[block], block)]

    def _is_average(self, row: int, members: Ints) -> bool:
        members = members if len(members) else np.flatnonzero(self.has_amounts[:row] & ~self.found.is_total[:row])
        stated = self.addends[row]
        if len(members) < 2 or not stated.any():
            return False
        is_close = np.abs(self.addends[members].mean(axis=0) - stated) <= 0.51 * self.precision.units
        return bool(2 * np.count_nonzero(is_close & (stated != 0)) > np.count_nonzero(stated))

    def _leads_with_total(self, row: int) -> bool:
        labels = self.ids[row].tolist()
        return self.cues.wordings[row] >= Wording.PHRASE and any(
            TOTAL.match(self.labels.texts[i].lower()) for i in labels
        )

    def _closes_a_list(self, row: int, members: Ints) -> bool:
        """Whether a row ends a run of rows, and is near their sum or, if labelled a total, at least half of it."""
        if len(members) < 2 or not (
            row == self.cues.last or self.body.is_heading[row + 1] or self.grid.follows_gap[row + 1]
        ):
            return False
        stated, parts = self.addends[row], self.addends[members]
        is_near = np.abs(parts.sum(axis=0) - stated) < 0.1 * np.abs(stated)
        if self.cues.is_labelled[row] and self._leads_with_total(row):
            is_near |= (stated > parts.max(axis=0)) & (2 * stated > parts.sum(axis=0))
        return bool(2 * np.count_nonzero(is_near) > np.count_nonzero(stated))

    def _is_dressed(self, row: int) -> bool:
        """Whether more than its words sets a row apart as a total."""
        cues = self.cues
        is_at_edge = cues.is_parent[row] or self.grid.follows_gap[row]
        return bool(
            cues.stands_out[row]
            or self._names_a_group(row)
            or (cues.is_labelled[row] and (is_at_edge or self._lacks_attributes(row)))
        )

    def _names_a_group(self, row: int) -> bool:
        """ "Total North", after the rows of North."""
        if not row:
            return False

        def gist(label_id: int) -> str:
            return TOTAL_TRIMMINGS.sub("", TOTAL.sub(" ", self.labels.texts[label_id].lower()))

        own = {
            gist(label_id) for label_id in self.ids[row].tolist() if self.labels.wordings[label_id] == Wording.PHRASE
        }
        above = [row - 1, *(parent for parent in self.parents[[row - 1, row]].tolist() if parent >= 0)]
        return any(
            gist(i) in own for i in self.ids[above].ravel().tolist() if wording(self.labels.texts[i]) < Wording.PHRASE
        )

    def _attributes(self, row: int) -> int:
        forms = self.grid.forms[row]
        return np.count_nonzero((forms == Form.TEXT) | (forms == Form.CODE) | (forms == Form.DATE))

    def _lacks_attributes(self, row: int) -> bool:
        return row > 0 and bool(self.body.is_record[row - 1]) and self._attributes(row) < self._attributes(row - 1)

    def _is_named_total(self, row: int) -> bool:
        """Whether "Total" is somebody's name: once, in the midst of records that are filled in just like it."""
        cues = self.cues
        if cues.stands_out[row] or row == cues.first or self._attributes(row) < 2 or self._lacks_attributes(row):
            return False
        is_labelled_data = self.grid.labels[row][self.grid.filled[row]] == int(Label.DATA)
        return bool(np.count_nonzero(cues.wordings >= Wording.TOTAL) < 3 or is_labelled_data.all())
