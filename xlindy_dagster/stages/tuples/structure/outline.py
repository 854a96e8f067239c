"""A table's structure: all that can be told before its numbers are read."""

from dataclasses import dataclass

import numpy as np

from xlindy_dagster.stages.tuples.grid import Grid
from xlindy_dagster.stages.tuples.structure.body import Body, carry_labels_down, read_body
from xlindy_dagster.stages.tuples.structure.header import Header, find_header, header_cells
from xlindy_dagster.stages.tuples.structure.hierarchy import find_parents, restore_childless
from xlindy_dagster.stages.tuples.structure.row_labels import RowLabels, Wording, read_row_labels
from xlindy_dagster.util.arrays import Ints, any_in_column


@dataclass(eq=False)
class Outline:
    grid: Grid
    header: Header
    body: Body
    labels: RowLabels
    sources: Ints  # for each slot, the row whose cell it shows
    ids: Ints  # each row's labels, after carrying down
    parents: Ints  # for each row, the row that heads it, or -1
    depths: Ints  # how far in its label stands
    records: Ints  # the rows that are records
    heads: list[list[int]]  # for each column, the cells that head it
    paths: list[list[str]]  # and their texts


def grid_to_outline(grid: Grid) -> Outline:
    header = find_header(grid)
    body = read_body(grid, header)
    labels = read_row_labels(grid, body.label_count, np.flatnonzero(body.is_banner))
    sources = carry_labels_down(grid, body, labels.wordings[labels.ids] >= Wording.PHRASE)
    ids = np.take_along_axis(labels.ids, sources[:, : labels.ids.shape[1]], axis=0) if body.carries_down else labels.ids
    parents, depths = find_parents(grid, body, labels, ids)
    restore_childless(grid, body, parents, sources)
    records = np.flatnonzero(body.is_record).astype(parents.dtype, copy=False)
    heads = header_cells(grid, header, body.label_count, any_in_column(grid.filled[records]))
    texts = {cell: grid.facts.unmarked(cell) for cell in {cell for head in heads for cell in head}}
    paths = [[texts[cell] for cell in head] for head in heads]
    return Outline(grid, header, body, labels, sources, ids, parents, depths, records, heads, paths)
