"""The tables of one sheet, held on to their texts so that they can be suggested on another of its family."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from xlindy_dagster.corrections.anchoring import place_tables
from xlindy_dagster.corrections.grid import FAR, Grids, tight_box
from xlindy_dagster.corrections.header_anchor import describe_header, find_header
from xlindy_dagster.corrections.model import MisfitError, TableRule
from xlindy_dagster.corrections.table_end import Body, describe_end
from xlindy_dagster.geometry import Box
from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stage_results import DetectedTable
from xlindy_dagster.util.arrays import Ints

Precedent = tuple[TableRule, ...]


def to_precedent(sheet: Sheet, labels: Ints, tables: Iterable[DetectedTable]) -> Precedent:
    """Each rule has a confidence, so a sheet that lacks one of the tables is still offered the others."""
    grids, rules = Grids(sheet), []
    for table in tables:
        grid = grids[table.is_transposed]
        box, turned_labels = grid.turned(table.box), labels[grid.order]
        with suppress(MisfitError):
            header = describe_header(grid, box, turned_labels)
            end = describe_end(Body(grid, find_header(grid, header), FAR), box.last_row, turned_labels)
            rules.append(TableRule(header, end, table.is_transposed, table.confidence))
    return tuple(rules)


def suggested_boxes(sheet: Sheet, precedents: Sequence[Precedent]) -> list[Box]:
    grids = Grids(sheet)
    placed = (table for precedent in precedents for _, table in place_tables(precedent, grids))
    return sorted({box for table in placed if (box := tight_box(sheet, table.grid.turned(table.box)))})
