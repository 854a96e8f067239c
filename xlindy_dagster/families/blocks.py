"""A sheet's layout as a few blocks, and as the first-order clause that speaks of them."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from xlindy_dagster.families.clauses import Atom, Clause
from xlindy_dagster.families.column_types import kind_of_type
from xlindy_dagster.families.wording import phrase
from xlindy_dagster.geometry import Box
from xlindy_dagster.sheet import Kind, Sheet
from xlindy_dagster.stage_results import Label
from xlindy_dagster.stages.tuples.results import Table
from xlindy_dagster.util.arrays import Ints

if TYPE_CHECKING:
    from xlindy_dagster.pipeline import SheetAnalysis

# Comparing two clauses costs the product of their sizes.
MAX_TABLES = 2
MAX_HEADER_CELLS = 10
MAX_OTHER_REGIONS = 4
MAX_WORDS = 4
_REGIONS_SEARCHED = 200


class Block(NamedTuple):
    """A region. Its borders are ranks among the sheet's blocks, so the number of rows makes no difference."""

    properties: Sequence[str]
    box: Sequence[float]
    header_cells: Sequence[Sequence[str]] = ()  # the properties of each, from left to right


def sheet_to_blocks(analysis: "SheetAnalysis") -> list[Block]:
    tables = [table for table in analysis.extraction.tables if table.columns]
    blocks = []
    for table in tables[:MAX_TABLES]:
        blocks += _table_blocks(table, MAX_HEADER_CELLS // len(tables[:MAX_TABLES]))
    boxes = analysis.layout.regions.boxes[:_REGIONS_SEARCHED]
    outside = np.ones(len(boxes), bool)
    for table in tables[:_REGIONS_SEARCHED]:
        outside &= ((boxes[:, 2:] < table.box[:2]) | (boxes[:, :2] > table.box[2:])).any(axis=1)
    for corners in sorted(boxes[outside].tolist())[:MAX_OTHER_REGIONS]:
        blocks.append(_other_block(analysis.sheet, analysis.layout.labels.labels, Box(*corners)))
    rows, cols = (sorted({block.box[side] for block in blocks for side in sides}) for sides in ((0, 2), (1, 3)))
    ranked = [
        block._replace(box=[(cols if side % 2 else rows).index(line) for side, line in enumerate(block.box)])
        for block in blocks
    ]
    return sorted(ranked, key=lambda block: tuple(block.box))


def _table_blocks(table: Table, max_cells: int) -> list[Block]:
    top, left, bottom, right = table.box
    # Fractions of a line give the data two borders of its own, even with one record or none.
    header: Sequence[float]
    data: Sequence[float]
    if table.is_transposed:
        header, data = (top, left, bottom, left), (top, left + 0.5, bottom, right + 0.75)
    else:
        header, data = (top, left, top, right), (top + 0.5, left, bottom + 0.75, right)
    cells = {
        (*_words(" ".join(column.header_path)), f"over_{kind_of_type(column.data_type)}"): None
        for column in table.columns[: 4 * max_cells]
    }
    kinds = sorted({f"holds_{kind_of_type(column.data_type)}" for column in table.columns})
    return [Block(["header"], header, list(cells)[:max_cells]), Block(["data", *kinds], data)]


def _other_block(sheet: Sheet, labels: Ints, box: Box) -> Block:
    cells = sheet.cells_in(box._replace(last_row=box.first_row))
    if not len(cells):
        return Block(["other"], box)
    first = int(cells[0])
    words = _words(sheet.text_at(first)) if sheet.kinds[first] == Kind.TEXT else []
    return Block([Label(labels[first]).name.lower(), f"holds_{Kind(sheet.kinds[first]).name.lower()}", *words], box)


def _words(text: str) -> list[str]:
    return [f"says_{word.strip('<>')}" for word in dict.fromkeys(phrase(text).split())][:MAX_WORDS]


def blocks_to_clause(blocks: Sequence[Block]) -> Clause:
    body = []
    for number, block in enumerate(blocks, 1):
        region = f"R{number}"
        body += [Atom("part", ("S", region)), *(Atom(name, (region,)) for name in block.properties)]
        cells = [f"{region}H{index}" for index in range(1, len(block.header_cells) + 1)]
        for cell, properties in zip(cells, block.header_cells, strict=True):
            body += [Atom("cell", (region, cell)), *(Atom(name, (cell,)) for name in properties)]
        body += [Atom("before", pair) for pair in pairwise(cells)]
    body += [Atom(name, (f"R{a + 1}", f"R{b + 1}")) for name, a, b in _neighbours(blocks)]
    return Clause(Atom("sheet", ("S",)), tuple(body))


def _neighbours(blocks: Sequence[Block]) -> Iterator[tuple[str, int, int]]:
    """Each block with the nearest one below it and the nearest one to its right."""
    for index, block in enumerate(blocks):
        for name, along, across in ("above", 0, 1), ("left_of", 1, 0):
            beyond = [
                (other.box[along], number)
                for number, other in enumerate(blocks)
                if other.box[along] > block.box[along + 2]
                and other.box[across] <= block.box[across + 2]
                and block.box[across] <= other.box[across + 2]
            ]
            if beyond:
                yield name, index, min(beyond)[1]
