"""Numbers that look like data and lie in no table: the trace of a box that stops short, or of a missed table."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from xlindy_dagster.geometry import Box
from xlindy_dagster.problems import Problem
from xlindy_dagster.sheet import Kind
from xlindy_dagster.stage_results import Label
from xlindy_dagster.stages.tuples.grid import SheetFacts
from xlindy_dagster.stages.tuples.results import Extraction, Table
from xlindy_dagster.stages.tuples.rules import RULES
from xlindy_dagster.text.readings import MAY_BE_VALUE, Form
from xlindy_dagster.util.arrays import Ints


def report_left_out(facts: SheetFacts, outside: Ints, extraction: Extraction) -> None:
    """A problem for each table that such numbers adjoin, and one for the sheet if others lie apart."""
    sheet = facts.sheet
    boxes = [table.box for table in extraction.tables]
    labels = facts.labels.labels[outside]
    cells = outside[(labels == int(Label.DATA)) | (labels == int(Label.DERIVED))]
    if not len(cells):
        return
    key_rows = [row for block in facts.blocks for row in range(block.first_row, block.header.first_row)]
    cells = _numbers(facts, cells[~np.isin(sheet.rows[cells], key_rows)])
    found: dict[int | None, list[tuple[Box, Ints]]] = {}
    for block in islice(_blocks(sheet.rows, sheet.cols, cells), RULES.max_problems):
        rows, box = sheet.rows[block], sheet.box_around(block)
        neighbour = _adjoining(box, boxes)
        if len(block) >= RULES.min_loose_numbers and neighbour is not None:
            neighbour = None if _is_apart(box, len(np.unique(rows)), extraction.tables[neighbour]) else neighbour
        if neighbour is not None or len(block) >= RULES.min_loose_numbers:
            found.setdefault(neighbour, []).append((box, block))
    for neighbour, blocks in found.items():
        places = ", ".join(box.a1 for box, _ in blocks[: RULES.max_named_cells])
        more = " and elsewhere" * (len(blocks) > RULES.max_named_cells)
        where = "in no table" if neighbour is None else f"left out of the table at {boxes[neighbour].a1}"
        message = (
            f"Numbers in {places}{more} look like data, but are {where}: {sum(len(block) for _, block in blocks):,} "
            "in all. On the review page, take them into a box or label them other."
        )
        owner, first = extraction if neighbour is None else extraction.tables[neighbour], blocks[0][1][0]
        is_scribble = neighbour is not None and _are_scribbled_beside(blocks, extraction.tables[neighbour])
        place = int(sheet.rows[first]), int(sheet.cols[first])
        owner.problems.append(Problem("data_outside_tables", message, *place, "info" if is_scribble else "warning"))


def _is_apart(block: Box, rows: int, table: Table) -> bool:
    """Whether a block is a missed table of its own: it does not line up with its neighbour, or a total closes that."""
    box, is_proven = table.box, table.reconciliation == "agrees"
    if table.is_transposed:
        return False
    if block.first_row > box.last_row:
        is_closed = is_proven and table.record_is_derived[-1:].any()
        return bool(is_closed or block.last_col > box.last_col) and block.first_row > box.last_row + 1
    is_beside = block.first_col > box.last_col or block.last_col < box.first_col
    return is_beside and (block.last_row > box.last_row + 1 or (is_proven and 3 * rows < len(table.record_lines)))


def _are_scribbled_beside(blocks: Sequence[tuple[Box, Ints]], table: Table) -> bool:
    """Too few for a lost column, beside a table that its own total closes. Under it they could be a late record."""
    is_closed = table.reconciliation == "agrees" and table.record_is_derived[-1:].any() and not table.is_transposed
    is_beside = all(box.first_col > table.box.last_col or box.last_col < table.box.first_col for box, _ in blocks)
    count = sum(len(block) for _, block in blocks)
    return bool(is_closed and is_beside and count < min(RULES.min_loose_numbers, len(table.record_lines) / 2))


def _numbers(facts: SheetFacts, cells: Ints) -> Ints:
    """Stored or written. A zero that is left out changes no sum."""
    sheet = facts.sheet
    is_text = sheet.kinds[cells] == int(Kind.TEXT)
    texts = np.unique(sheet.text_ids[cells[is_text]]).tolist()
    written = [i for i in texts if MAY_BE_VALUE(sheet.strings[i]) and facts.read(i).form == Form.NUMBER]
    is_stored = (sheet.kinds[cells] == int(Kind.NUMBER)) & (sheet.numbers[cells] != 0)
    numbers: Ints = cells[is_stored | (is_text & np.isin(sheet.text_ids[cells], written))]
    return numbers


def _blocks(rows: Ints, cols: Ints, cells: Ints) -> Iterator[Ints]:
    """The cells, parted at wide gaps between their rows and then between their columns."""
    for band in np.split(cells, np.flatnonzero(np.diff(rows[cells]) > RULES.max_loose_gap + 1) + 1):
        used = np.unique(cols[band])
        for run in np.split(used, np.flatnonzero(np.diff(used) > RULES.max_loose_gap + 1) + 1) if len(band) else ():
            yield band[(cols[band] >= run[0]) & (cols[band] <= run[-1])]


def _adjoining(block: Box, tables: Sequence[Box]) -> int | None:
    """The first table that the block could continue: past a gap below or to the right, or straight before it."""
    reach = RULES.max_loose_gap + 1
    for index, table in enumerate(tables):
        upright = table._replace(first_row=table.first_row - 1, last_row=table.last_row + reach)
        level = table._replace(first_col=table.first_col - 1, last_col=table.last_col + reach)
        if block.overlaps(upright) or block.overlaps(level):
            return index
    return None
