"""What the chosen forest makes of each row: its role and its parent; and the doubts that are left."""

import re
from collections.abc import Mapping

import numpy as np

from xlindy_dagster.stages.tuples.results import Role
from xlindy_dagster.stages.tuples.structure.outline import Outline
from xlindy_dagster.stages.tuples.totals.lines import Derivation, Kind, Lines
from xlindy_dagster.stages.tuples.totals.scorer import Cue, Trait
from xlindy_dagster.stages.tuples.totals.solver import Forest
from xlindy_dagster.text.readings import Form
from xlindy_dagster.text.words import COMPARISON, SHARE, SUBTOTAL, TAX
from xlindy_dagster.util.arrays import Bools, Ints, any_in_row

_MAX_FOOT = 6  # rows under the last total, or between the last two; more are another section


class RowRoles:
    def __init__(self, outline: Outline, rows: Lines, forest: Forest, is_struck_out: Bools) -> None:
        self.outline, self.rows, self.chosen = outline, rows, forest.chosen
        self.roles, self.is_free = np.zeros(len(is_struck_out), np.uint8), ~rows.has(Cue.TOLD_DATA)
        self.is_counted = np.zeros_like(is_struck_out)  # in a total that adds up
        self.roles[forest.unsearched] = Role.TOTAL
        for line, found in reversed(self.chosen.items()):
            self.roles[line] = self._role(found)
            self.is_counted[found.parts] |= (found.digits > 0 or Trait.RANGE in found.traits) and (
                self.is_counted[line] or not rows.is_balance[line]
            )
        for row in (row for found in self.chosen.values() if found.digits > 1.3 for row in found.skipped):
            if self.is_free[row] and not (self.roles[row] or self.is_counted[row]):
                self.roles[row] = Role.DERIVED if rows.is_minor[row] else Role.PART_OF
        # A margin under its profit, where no later total passes over it.
        is_margin = (rows.is_minor & rows.is_result & self.is_free & ~self.is_counted)[rows.entries[1:]]
        self.roles[rows.entries[1:][is_margin & (self.roles[rows.entries[:-1]] == int(Role.DERIVED))]] = Role.DERIVED
        self._set_parts_aside()
        self.roles[is_struck_out] = Role.STRUCK_OUT
        self._settle_overlaps()
        self._set_foot_aside()
        self._report_tie(forest.rival)
        message = "The table has too many totals to recompute them all. These are left out unchecked: {cells}."
        self._report("totals_not_checked", forest.unsearched, message, is_doubt=False)

    def _role(self, found: Derivation) -> Role:
        rows, line = self.rows, found.line
        if rows.is_balance[line]:
            is_taken_in = found.kind == Kind.BALANCE and self.is_counted[line] and rows.amounts.addends[line].any()
            if is_taken_in and not rows.cues[Cue.TOLD_DERIVED][line]:
                return Role.DATA  # the author's total takes it in
            is_heading = (
                line in self.outline.parents[line : line + 2] or line in self.outline.sources[line + 1 : line + 2]
            )
            return Role.HEADING if is_heading and not rows.cues[Cue.SAYS_BALANCE][line] else Role.BALANCE
        is_sum = found.function == "sum" and found.signs is None and not rows.is_result[line]
        return Role.TOTAL if is_sum and line not in rows.statistics else Role.DERIVED

    def _set_parts_aside(self) -> None:
        """Rows that say "of which" stay only if they make up their parent. Else the parent is the one to count."""
        rows = self.rows
        for line in np.flatnonzero(rows.cues[Cue.SAYS_PART] & self.is_free).tolist():
            parent = self.chosen.get(int(rows.parents[line]))
            if parent and parent.kind in (Kind.OPEN, Kind.LEADING) and not parent.digits:
                self.roles[parent.line] *= rows.cues[Cue.TOLD_DERIVED][parent.line]
            if not self.is_counted[line] and line not in self.chosen:
                self.roles[line] = Role.PART_OF

    def _says(self, pattern: re.Pattern[str], rows: Ints) -> Bools:
        grid = self.outline.grid
        texts = (
            " ".join(grid.text(row, col) for col in np.flatnonzero(grid.forms[row] == Form.TEXT).tolist())
            for row in rows
        )
        return np.array([bool(pattern.search(text.lower())) for text in texts], bool)

    def _set_foot_aside(self) -> None:
        """An invoice's tax before its last total, and figures after a table's: neither are items."""
        rows, grid = self.rows, self.outline.grid
        sums = [
            found for found in self.chosen.values() if found.kind == Kind.CLOSING and not rows.is_balance[found.line]
        ]
        data = rows.entries[self.roles[rows.entries] == int(Role.DATA)]
        if not sums or not len(data):
            return
        last = next((found for found in reversed(sums) if rows.is_worded[found.line]), sums[-1])
        earlier = [found.line for found in sums if found.line in last.parts[:1]]
        shapes, first = grid.filled[data], data.searchsorted(last.line)
        is_unlike = np.zeros(len(self.roles), bool)
        is_unlike[data] = any_in_row(~shapes & (shapes[: max(first, 1)].mean(axis=0) >= 0.5)) | rows.is_minor[data]
        is_loose = self.is_free & ~rows.cues[Cue.FULL_RECORD]
        charges = data[(data > earlier[0]) & (data < last.line)] if earlier else data[:first][-1:]
        signs = np.ones(len(last.parts)) if last.signs is None else last.signs
        is_added = np.isin(charges, np.array(last.parts)[signs * rows.amounts.addends[last.parts].sum(axis=1) > 0])
        is_bill = False
        if 0 < len(charges) <= _MAX_FOOT and is_added.any():
            is_taxed, is_odd = self._says(TAX, charges[is_added]).any(), is_unlike[charges].all()
            is_among_values = is_odd and not grid.filled[charges, : self.outline.body.label_count].any()
            is_invoice = is_odd or (not rows.is_result[last.line] and (earlier or self._is_levy(last)))
            if is_bill := bool((is_taxed and is_invoice) or (earlier and is_among_values)):
                self.roles[charges[is_loose[charges]]] = Role.DERIVED
        after = data[first:][: _MAX_FOOT + 1]
        is_compared = self._says(COMPARISON, after)
        is_open = self.is_free[after] & (is_compared | ~self.is_counted[after] | (is_bill & is_unlike[after]))
        if not (0 < len(after) <= _MAX_FOOT and Trait.EVERYTHING in last.traits and rows.is_worded[last.line]):
            return
        is_final = rows.cues[Cue.SAYS_TOTAL][last.line] and not self._says(SUBTOTAL, np.array([last.line]))[0]
        is_final &= not rows.opens[after[0] : after[-1] + 1].any()
        is_aside = is_open & is_loose[after] & (is_final | is_unlike[after] | is_compared)
        self.roles[after[is_aside]] = Role.DERIVED
        place = f"the total in {grid.address(last.line, 0)}"
        message = f"Figures under {place} are not in it, and are only in all_rows: {{cells}}."
        self._report("rows_after_total", after[is_aside], message, is_doubt=False)
        message = f"Records under {place} are not in it, but count in a sum: {{cells}}. Check the total."
        self._report("rows_after_total", after[is_open & ~is_aside & is_final], message)

    def _is_levy(self, total: Derivation) -> bool:
        """Whether the last part is a round percentage of the others."""
        values = self.rows.amounts.addends[total.parts, -1]
        percent = 100 * values[-1] / (values[:-1].sum() or np.nan)
        return bool(2 < percent < 28 and abs(percent - round(2 * percent) / 2) * abs(values[-1]) < 0.006 * percent)

    def _report_tie(self, rival: Mapping[int, Derivation]) -> None:
        # A row that left the relation for another reason does so in both readings.
        lines = np.array(
            sorted(self.chosen.keys() - rival.keys() | {n for n in rival if not self.roles[n]} - self.chosen.keys()),
            int,
        )
        if len(lines):
            grid, line = self.outline.grid, int(lines[0])
            parts = (self.chosen.get(line) or rival[line]).parts
            of = (
                f"computed from {grid.address(parts[0], 0)} to {grid.address(parts[-1], 0)}"
                if len(parts)
                else "a total"
            )
            taken, other = (of, "data") if line in self.chosen else ("data", of)
            message = (
                f"Two readings of {{cells}} are about as likely. The row is taken as {taken}, and so is "
                f"{'left out of' if line in self.chosen else 'counted in'} sums, but it may be {other}. "
                "On the review page, label it derived or data."
            )
            self._report("possible_total", lines, message)

    def _settle_overlaps(self) -> None:
        """Indented rows that no total counts, and that fit into their parent: its parts if it is a total already."""
        rows, is_data = self.rows, np.append(self.roles == int(Role.DATA), False)
        children = rows.entries[(is_data[:-1] & ~self.is_counted & self.is_free & (rows.parents >= 0))[rows.entries]]
        if not len(children):
            return
        parents, sums = rows.parents[children], np.zeros_like(rows.amounts.addends)
        np.add.at(sums, parents, np.abs(rows.amounts.addends[children]))
        fits = (~any_in_row(sums > np.abs(rows.amounts.addends) * 1.001) & any_in_row(sums > 0))[parents]
        closing = [one for one in self.chosen.values() if one.kind == Kind.CLOSING and not one.signs]
        is_data[[one.line for one in closing if not one.digits]] = True  # in doubt, as its children then are
        proven = [one.line for one in closing if one.digits]
        is_inside = self.outline.depths[children] > self.outline.depths[parents]
        self.roles[children[fits & is_inside & np.isin(parents, proven)]] = Role.PART_OF
        message = (
            "The rows {cells} may be parts of the row above them, and would then count twice in a sum. "
            "On the review page, label them derived or data."
        )
        overlapping = children[fits & is_data[parents]]
        self._report("rows_overlap", overlapping[~self._says(SHARE, overlapping)], message)

    def _report(self, code: str, rows: Ints, message: str, is_doubt: bool = True) -> None:
        grid = self.outline.grid
        slots = [(row, int((2 * (grid.forms[row] == Form.TEXT) + grid.filled[row]).argmax())) for row in rows.tolist()]
        grid.report_cells(code, slots, message, "warning" if is_doubt else "info")

    def parents(self) -> Ints:
        """The layout's, as the sums bear them out."""
        outline, rows, parents = self.outline, self.rows, self.outline.parents.copy()
        proven = [found for found in self.chosen.values() if found.digits > 1 or Trait.FOLLOWS_SUIT in found.traits]
        is_bare, is_bold = rows.has(Cue.SAYS_TOTAL, Cue.UNNAMED), rows.is_bold
        groups = [found for found in proven if found.kind == Kind.LEADING and not is_bare[found.line]]
        # Without indents, a group's name would leave the relation with its total.
        is_flat = (rows.parents[rows.entries] == rows.parents[rows.entries[0]]).all() and len(groups) > 1
        for found in groups:
            is_head = is_flat or (is_bold[found.line] and not is_bold[found.parts].any())
            strays = [part for part in found.parts if parents[part] < found.line]
            parents[strays] = found.line if is_head else parents[found.line]
        for found in (found for found in proven if found.kind == Kind.CLOSING):
            line, first, last = found.line, found.parts[0], found.parts[-1]
            if first in self.chosen and not rows.is_balance[first]:
                # A profit line that is added to the rows after it does not head them, however bold it is.
                parents[[part for part in found.parts if parents[part] == first]] = parents[first]
            if parents[line] > first and outline.body.is_heading[parents[line]]:
                parents[line] = parents[parents[line]]  # nor is it under the heading of the last costs
            elif is_bare[line] and parents[first] == parents[last] and len(proven) > 1:
                parents[line] = parents[first]  # a bare "Total" needs its group's name
        return parents
