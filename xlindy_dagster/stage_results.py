"""What the stages hand on, from features to table boxes. Plug-ins receive and return these."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from xlindy_dagster.geometry import Box
from xlindy_dagster.sheet import Sheet
from xlindy_dagster.util.arrays import Bools, Floats, Ints

if TYPE_CHECKING:
    import networkx as nx

DOUBTFUL_BELOW = 0.5  # a box's confidence; the view `_tables_to_review` has the same


class Label(IntEnum):
    DATA = 0
    HEADER = 1
    DERIVED = 2
    GROUP_HEADER = 3
    TITLE = 4
    NOTE = 5
    OTHER = 6


class RegionLabel(IntEnum):
    DATA = 0
    HEADER = 1
    METADATA = 2


class Direction(IntEnum):
    """Where an edge's target lies, seen from its source."""

    TOP = 0
    BOTTOM = 1
    LEFT = 2
    RIGHT = 3


@dataclass(eq=False)
class CellFeatures:
    """Features of the cells worth scoring. In a long run of like rows only a few are, and the rest inherit."""

    names: tuple[str, ...]
    matrix: Floats  # float32, a row a scored cell, a column a name
    scored: Ints  # for each row of `matrix`, the cell's index in the sheet; ascending
    stand_ins: Ints  # for each cell of the sheet, the row of `matrix` whose label it takes


@dataclass(eq=False)
class CellLabels:
    """A `Label` and a confidence from 0 to 1 for every cell of a sheet."""

    labels: Ints
    confidences: Floats
    # Where the label is a user's word. A classifier leaves it out, however sure it is.
    is_corrected: Bools = field(default_factory=lambda: np.zeros(0, bool))

    def __post_init__(self) -> None:
        if not len(self.is_corrected):
            self.is_corrected = np.zeros(len(self.labels), bool)

    def take(self, cells: Ints) -> "CellLabels":
        return CellLabels(self.labels[cells], self.confidences[cells], self.is_corrected[cells])

    def corrected(self, sheet: Sheet, marks: Iterable[tuple[Box, Label]]) -> "CellLabels":
        """With a user's labels, of which later ones win."""
        result = CellLabels(self.labels.copy(), self.confidences.copy(), self.is_corrected.copy())
        for box, label in marks:
            cells = sheet.cells_in(box)
            result.labels[cells], result.confidences[cells], result.is_corrected[cells] = label, 1.0, True
        return result


@dataclass(eq=False)
class Regions:
    boxes: Ints  # a row a region: first_row, first_col, last_row, last_col
    labels: Ints  # a `RegionLabel` each

    def __len__(self) -> int:
        return len(self.labels)


@dataclass(eq=False)
class RegionEdges:
    """Directed edges between nearest data and header regions, by their index. Each has its reverse."""

    sources: Ints
    targets: Ints
    directions: Ints
    distances: Ints  # rows or columns between the two


@dataclass(eq=False)
class Layout:
    """All that a table detector may look at."""

    sheet: Sheet
    labels: CellLabels
    regions: Regions
    edges: RegionEdges
    suggested: Sequence[Box] = ()  # where other sheets of its kind have their tables, placed on this one

    @cached_property
    def graph(self) -> "nx.DiGraph[int]":
        """Nodes are region indices with `box` and `label`; edges have `direction` and `distance`."""
        import networkx as nx

        graph: nx.DiGraph[int] = nx.DiGraph()
        for index in np.flatnonzero(self.regions.labels != RegionLabel.METADATA).tolist():
            box = Box(*self.regions.boxes[index].tolist())
            graph.add_node(index, box=box, label=RegionLabel(int(self.regions.labels[index])))
        edges = self.edges
        columns = edges.sources, edges.targets, edges.directions, edges.distances
        for source, target, direction, distance in np.column_stack(columns).tolist():
            graph.add_edge(source, target, direction=Direction(direction), distance=distance)
        return graph


@dataclass(frozen=True)
class DetectedTable:
    """A box from the first header row to the last data or total row. Boxes of one sheet never overlap."""

    box: Box
    confidence: float  # from 0 to 1: how likely the box is exact
    is_transposed: bool = False  # the headers run down the left side
