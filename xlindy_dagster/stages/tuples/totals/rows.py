"""Which records are totals, and of which rows.

Words, labels and bold type only make a row a candidate. Arithmetic or a formula confirms it, and without either only
a label that says "total" and nothing else, or says so in the dress of a total, takes a row out of the relation.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from math import log10

import numpy as np

from xlindy_dagster.stage_results import Label
from xlindy_dagster.stages.tuples.array_tools import any_in_row
from xlindy_dagster.stages.tuples.rules import RULES
from xlindy_dagster.stages.tuples.structure.outline import Outline
from xlindy_dagster.stages.tuples.structure.row_labels import Wording, wording
from xlindy_dagster.stages.tuples.totals.cues import read_cues
from xlindy_dagster.stages.tuples.totals.doubts import report_doubts
from xlindy_dagster.stages.tuples.totals.formulas import Formulas
from xlindy_dagster.stages.tuples.totals.groups import find_groups
from xlindy_dagster.stages.tuples.totals.members import Total, TotalRows
from xlindy_dagster.stages.tuples.totals.summaries import add_balances, add_surcharges, carried_forward, foot_statistics
from xlindy_dagster.stages.tuples.totals.sums import Match, Precision, best_sum, equals_a_run, is_largest, probe, zeroed
from xlindy_dagster.text.readings import Form
from xlindy_dagster.text.words import TOTAL, TOTAL_TRIMMINGS
from xlindy_dagster.util.arrays import Bools, Floats, Ints


class TotalFinder:
    def __init__(self, outline: Outline, amounts: Floats, precision: Precision, formulas: Formulas) -> None:
        """`amounts` is NaN outside the value cells of records."""
        self.grid, self.body, self.labels = outline.grid, outline.body, outline.labels
        self.ids, self.parents = outline.ids, outline.parents
        is_summable = ~np.isnan(amounts).all(axis=0)
        # A row whose amounts are all withheld is still one of the parts.
        has_amounts = self.body.is_record & any_in_row(self.grid.filled & is_summable)
        probes = probe(np.flatnonzero(is_summable))
        self.outline, self.amounts, self.precision = outline, amounts[:, probes], precision[probes]
        self.addends = zeroed(self.amounts)
        self.cues = read_cues(outline, has_amounts, formulas)
        self.found = TotalRows(outline, self.cues)

    def find(self) -> TotalRows:
        cues, unsettled = self.cues, []
        for row in cues.first, cues.last:
            cues.is_candidate[row] |= not cues.is_data[row] and is_largest(self.addends, row)
        if 3 < len(self.addends) <= RULES.max_scanned_rows:
            cues.is_candidate |= equals_a_run(self.addends, self.precision) & ~cues.is_data
        doubtful = self._find_summaries()
        cues.is_candidate &= ~self.found.is_total
        # A cue that keeps failing, such as bold type in a table of rates, is not followed for ever.
        failures: Counter[int] = Counter()
        for count, row in enumerate(np.flatnonzero(cues.is_candidate).tolist()):
            words = int(cues.wordings[row])
            is_plain = bool(cues.is_told[row] or row in cues.formula_members or words >= Wording.TOTAL)
            is_hopeless = failures[words] > RULES.max_failed_searches and not is_plain
            if (is_hopeless or count >= RULES.max_searches) and row != cues.last:
                self._accept_unsearched(row, is_plain)
            elif (
                failures[words] > 10 * RULES.max_failed_searches
                and row not in cues.formula_members
                and row != cues.last
            ):
                unsettled.append(row)
            elif self._search(row, self.found.around(row)) or (is_plain and self._overrules(row)):
                failures[words] = 0
            else:
                failures[words] += 1
                unsettled.append(row)
        # A total that stands before its parts can only be checked once the subtotals among them are known.
        for row in unsettled[: RULES.max_searches // 40][::-1]:
            self._search(row, self.found.below(row))
        self._find_unmarked_groups()
        for row in unsettled:
            if not self.found.is_total[row]:
                self._judge_without_arithmetic(row)
        add_balances(self.found, self.addends, self.precision.units)
        add_surcharges(self.found)
        doubtful += [row for row in unsettled if cues.is_labelled[row] or self._leads_with_total(row)]
        report_doubts(self.found, doubtful)
        return self.found

    def _find_summaries(self) -> list[int]:
        """They come first, since a total leaves them out. Gives the rows that are only named like one."""
        doubtful = []
        for row, total in foot_statistics(self.outline, self.cues, self.amounts, self.precision.units):
            if total:
                self.found.add_summary(row, total)
            else:
                doubtful.append(row)
        for row, members in carried_forward(self.outline, self.cues, self.addends, self.precision.units):
            self.found.add_summary(row, Total(members, is_guessed=True))
        return doubtful

    def _find_unmarked_groups(self) -> None:
        groups = find_groups(self.addends, np.flatnonzero(self.cues.has_amounts), self.precision)
        if self.cues.is_data[list(groups)].any():
            return
        for row, members in groups.items():
            if not self.found.is_total[row]:
                self.found.add(row, Total(members, is_guessed=self.cues.wordings[row] < Wording.TOTAL))
            # The name of a group would otherwise leave the relation with its total.
            if members[0] > row and members[0] not in groups and not self.cues.wordings[row]:
                self.parents[members[self.parents[members] == self.parents[row]]] = row

    def _overrules(self, row: int) -> bool:
        """A plain total that only adds up if a guessed total counts as data shows that guess to be a coincidence."""
        found, start = self.found, max(row - RULES.max_scanned_rows, 0)
        before = start + np.flatnonzero(self.cues.has_amounts[start:row])[::-1]
        earlier = before[found.is_total[before]].tolist()
        guesses = [other for other in earlier if other in found.totals and found.totals[other].is_guessed]
        if len(guesses) != 1 or self.cues.is_told[guesses[0]]:
            return False
        members = before[~found.is_total[before] | (before == guesses[0])]
        match = best_sum(self.addends, row, members, None, self.precision)
        if not match or not match.is_whole or match.share < 1:
            return False
        found.is_total[guesses[0]] = False
        del found.totals[guesses[0]]
        found.add(row, Total(members))
        return True

    def _accept_unsearched(self, row: int, is_plain: bool) -> None:
        self.found.is_total[row] = is_plain or (self.cues.wordings[row] == Wording.PHRASE and self._is_dressed(row))
        if self.found.is_total[row] and not any(p.code == "totals_not_checked" for p in self.grid.problems):
            message = f"The table has too many totals to recompute: those from {self.grid.address(row, 0)} on are not."
            self.grid.report("totals_not_checked", row, 0, message, "info")

    def _search(self, row: int, groups: Iterator[tuple[Ints, Bools | None]]) -> bool:
        if row in self.cues.formula_members:
            self.found.add(row, Total(self.cues.formula_members[row]))
            return True
        best = None
        for members, ends in groups:
            self.found.rows_left -= len(members)
            match = best_sum(self.addends, row, members, ends, self.precision)
            if match and self._convinces(row, match) and (best is None or match.share > best.share):
                best = match
                if match.share > 0.9:
                    break
        if best:
            self.found.add(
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
        is_parent = self.parents[match.members[0]] == row and self.parents[match.members].min() >= row
        if match.is_whole and (is_parent or cues.stands_out[row] or words == Wording.EVERYTHING):
            is_in_place = is_parent or abs(match.members[0] - row) == 1
            return bool(match.evidence >= (0.5 if match.share == 1 and is_in_place else RULES.evidence_with_label))
        if (is_parent or cues.stands_out[row] or (cues.is_labelled[row] and match.is_whole)) and size > 2:
            return match.evidence >= RULES.evidence_with_label
        if size == 2 and match.members[0] > row:
            return False  # revenue is cost plus profit, and still no total of them
        # The longer the table, the more runs of rows there are to match by chance.
        needed = max(RULES.evidence_alone, 4 + 2 * log10(len(self.parents)))
        return match.evidence >= needed * (1 if size > 2 else 1.5)

    def _judge_without_arithmetic(self, row: int) -> None:
        cues = self.cues
        words = cues.wordings[row]
        members = self.found.expected(row)
        if words == Wording.AVERAGE and self._is_average(row, members):
            self.found.add(row, Total(members, is_average=True))
        elif (
            cues.is_told[row]
            or (words >= Wording.TOTAL and not self._is_named_total(row))
            or (words == Wording.PHRASE and (self._is_dressed(row) or self._closes_a_list(row, members)))
        ):
            self.found.add(row, Total(members, is_confirmed=False))

    def _is_average(self, row: int, members: Ints) -> bool:
        members = members if len(members) else np.flatnonzero(self.cues.has_amounts[:row] & ~self.found.is_total[:row])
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
        """Whether a row ends a run of rows, and is near their sum or, if labelled a total, a large part of it."""
        if len(members) < 2 or not (
            row == self.cues.last or self.body.is_heading[row + 1] or self.grid.follows_gap[row + 1]
        ):
            return False
        stated, parts = self.addends[row], self.addends[members]
        is_near = np.abs(parts.sum(axis=0) - stated) < 0.1 * np.abs(stated)
        if self.cues.is_labelled[row]:
            is_near |= (stated > parts.max(axis=0)) & (stated > parts.sum(axis=0) / (2 if len(members) < 10 else 4))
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
        """As "Total North" does after the rows of North."""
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
        is_label = self.grid.filled[row] & (np.arange(len(forms)) < self.body.label_count)
        return int(np.count_nonzero(is_label | (forms == Form.TEXT) | (forms == Form.CODE) | (forms == Form.DATE)))

    def _lacks_attributes(self, row: int) -> bool:
        above = (other for other in range(row - 1, max(row - 5, -1), -1) if not self.found.is_total[other])
        return any(
            self.body.is_record[other] and self._attributes(row) < self._attributes(other) for other in islice(above, 1)
        )

    def _is_named_total(self, row: int) -> bool:
        """Whether "Total" is somebody's name: once, in the midst of records that are filled in just like it."""
        cues = self.cues
        if cues.stands_out[row] or row == cues.first or self._attributes(row) < 2 or self._lacks_attributes(row):
            return False
        if row == cues.last and cues.is_labelled[row]:
            return False
        is_labelled_data = self.grid.labels[row][self.grid.filled[row]] == int(Label.DATA)
        return bool(np.count_nonzero(cues.wordings >= Wording.TOTAL) < 3 or is_labelled_data.all())
