"""Labels inside a table, held on to its header, its columns and the texts of its rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from xlindy_dagster.corrections.grid import FAR, Grid
from xlindy_dagster.corrections.header_anchor import Columns, quoted
from xlindy_dagster.corrections.model import ColumnRef, LabelRule, MisfitError
from xlindy_dagster.corrections.table_end import Body
from xlindy_dagster.geometry import Box, address
from xlindy_dagster.stage_results import Label
from xlindy_dagster.util.arrays import Bools, Ints

MAX_RULES = 200
_TEXTS_TRIED = 4


class PlacedTable:
    """A table found on a grid. Every array of labels here is in the grid's order."""

    def __init__(self, body: Body, length: int) -> None:
        self.grid: Grid = body.grid
        self.body, self.length = body, length
        header = body.header.box
        self.last_header_row = header.last_row
        self.box: Box = header._replace(last_row=int(body.rows[length - 1]) if length else header.last_row)
        self.cells = self.grid.cells_in(self.box)
        self.box = self.box._replace(last_row=int(self.grid.last_rows[self.cells].max()))
        self.body_box = self.box._replace(first_row=header.last_row + 1)
        self.body_cells = self.grid.cells_in(self.body_box)

    @cached_property
    def columns(self) -> Columns:
        return Columns(self.grid, self.box, self.last_header_row)

    def pin_header(self, labels: Ints) -> None:
        """The header is as deep as it was on the corrected sheet, whatever the model makes of this one."""
        body = self.body
        labels[self.grid.cells_in(body.header.box)] = Label.HEADER
        for line in range(self.length):
            cells = self.grid.row_in(self.box, int(body.rows[line]))
            taken = cells[labels[cells] == Label.HEADER]
            if not len(taken) or not body.is_record[line]:
                break
            labels[taken] = Label.DATA
        header_texts = self.grid.words(self.grid.row_in(self.box, body.header.row))
        rows = self.grid.rows_with(self.body_cells, tuple(header_texts[:1]), is_exact=True)
        for line in filter(body.repeats_header, body.rows.searchsorted(rows).tolist()):
            labels[self.grid.row_in(self.box, int(body.rows[line]))] = Label.HEADER

    def cells_of(self, rule: LabelRule, labels: Ints) -> Ints:
        grid, cells = self.grid, self.body_cells
        if rule.header_row:
            cells = grid.row_in(self.box, self.box.first_row + rule.header_row - 1)
        elif rule.rows == "under_header":
            # The rows that the model takes for more of the header.
            is_header = labels[cells] == Label.HEADER
            plain_rows = np.setdiff1d(grid.rows[cells], grid.rows[cells[is_header]])
            cells = cells[is_header & (grid.rows[cells] < plain_rows.min(initial=FAR))]
        elif rule.rows == "body":
            # Next month's new subtotal must not be summed because this month's rows were all data.
            cells = cells[labels[cells] != Label.DERIVED]
        elif rule.rows == "last":
            cells = cells[grid.rows[cells] == grid.rows[cells].max(initial=0)]
        elif rule.rows_shaped:
            cells = cells[np.isin(grid.rows[cells], grid.rows_shaped(self.body_box, rule.rows_shaped))]
        else:
            cells = cells[np.isin(grid.rows[cells], grid.rows_with(cells, rule.rows_with, rule.is_exact))]
        if rule.columns:
            cells = cells[np.isin(grid.cols[cells], [self.columns.find(ref) for ref in rule.columns])]
        return cells

    def apply(self, rules: Sequence[LabelRule], labels: Ints) -> Ints:
        """Label the cells, and return them."""
        touched = [np.empty(0, int)]
        for rule in rules:
            cells = self.cells_of(rule, labels)
            if not len(cells) and rule.label != Label.DATA and (rule.rows_with or rule.rows_shaped):
                sign = quoted(rule.rows_with) if rule.rows_with else f"the shape {rule.rows_shaped}"
                raise MisfitError(f"no row has {sign}, which it labels {rule.label.name.lower()}")
            labels[cells] = rule.label
            touched.append(cells)
        return np.concatenate(touched)


def describe_labels(table: PlacedTable, base: Ints, wanted: Ints, is_marked: Bools) -> tuple[LabelRule, ...]:
    """Rules that turn `base` into `wanted`, and where they can also repeat the marks that `base` already has."""
    grid, labels = table.grid, base.copy()
    is_open = np.zeros(len(labels), bool)
    is_open[table.cells] = (is_marked | (base != wanted))[table.cells]
    rules = list(_body_rules(table, is_open, wanted))
    touched = table.apply(rules, labels)
    is_open[touched] = labels[touched] != wanted[touched]
    for _ in range(MAX_RULES):
        if not is_open.any():
            break
        cell = int(is_open.argmax())
        reaches = [(table.cells_of(rule, labels), rule) for rule in _row_rules(table, cell, wanted)]
        sound = [(cells, rule) for cells, rule in reaches if cell in cells and (wanted[cells] == rule.label).all()]
        if sound:
            cells, rule = max(sound, key=lambda found: _preference(found[1], len(found[0])))
            rules.append(rule)
            labels[cells], is_open[cells] = rule.label, False
        row_cells = grid.row_in(table.box, int(grid.rows[cell]))
        is_open[row_cells[wanted[row_cells] == wanted[cell]]] = False
    for cell in table.cells[labels[table.cells] != wanted[table.cells]][:1].tolist():
        row, col, _, _ = grid.turned(Box(int(grid.rows[cell]), int(grid.cols[cell]), 0, 0))
        raise MisfitError(f"no text or shape tells {address(row, col)} from the cells that keep another label")
    return _joined(rules)


def _preference(rule: LabelRule, cell_count: int) -> tuple[bool, bool, int]:
    """Texts come before shapes, and of texts the one that names most rows: "Subtotal", not "North"."""
    return rule.rows == "under_header", bool(rule.rows_with), cell_count


def _refs(table: PlacedTable, cols: Ints, all_cols: Ints) -> tuple[ColumnRef, ...]:
    return () if len(cols) == len(all_cols) else tuple(map(table.columns.describe, cols.tolist()))


def _body_rules(table: PlacedTable, is_open: Bools, wanted: Ints) -> Iterator[LabelRule]:
    """A column that the user marked from top to bottom keeps its label however long it grows."""
    cells = table.body_cells[wanted[table.body_cells] != Label.DERIVED]
    cols, col_ids, counts = np.unique(table.grid.cols[cells], return_inverse=True, return_counts=True)
    for label in Label:
        is_covered = np.bincount(col_ids, is_open[cells] & (wanted[cells] == label), len(cols)) == counts
        if (is_covered & (counts > 1)).any():
            yield LabelRule(label, rows="body", columns=_refs(table, cols[is_covered], cols))


def _row_rules(table: PlacedTable, cell: int, wanted: Ints) -> Iterator[LabelRule]:
    """Ways to name this cell's row, for those of its cells that take this cell's label."""
    grid, row, label = table.grid, int(table.grid.rows[cell]), Label(int(wanted[cell]))
    cells = grid.row_in(table.box, row)
    columns = _refs(table, grid.cols[cells[wanted[cells] == label]], cells)
    if row <= table.last_header_row:
        yield LabelRule(label, header_row=row - table.box.first_row + 1, columns=columns)
        return
    if label == Label.DATA:
        yield LabelRule(label, rows="under_header")
    for is_exact in False, True:
        for text in grid.words(cells)[:_TEXTS_TRIED]:
            yield LabelRule(label, rows_with=(text,), is_exact=is_exact, columns=columns)
    yield LabelRule(label, rows_shaped=grid.shape(table.box, row), columns=columns)
    # Only a total is known by being last, and only when nothing better names it.
    if label == Label.DERIVED and not grid.words(cells):
        yield LabelRule(label, rows="last", columns=columns)


def _joined(rules: list[LabelRule]) -> tuple[LabelRule, ...]:
    """Rules that differ only in their text become one, which fits as long as any of the texts is there."""
    joined: dict[LabelRule, LabelRule] = {}
    for rule in rules:
        key = replace(rule, rows_with=("",)) if rule.rows_with else rule
        earlier = joined[key].rows_with if key in joined else ()
        joined[key] = replace(rule, rows_with=earlier + rule.rows_with)
    return tuple(joined.values())
