"""The undirected region graph, and the partitionings that switching its edges on and off gives (section 6.4.1)."""

import numpy as np

from xlindy_dagster.stage_results import Layout, RegionLabel
from xlindy_dagster.stages.cell_labels.groups import COLS, ROWS
from xlindy_dagster.stages.regions.line_sizes import LineSizes
from xlindy_dagster.stages.regions.non_strict import components
from xlindy_dagster.util.arrays import Bools, Ints


class SearchGraph:
    def __init__(self, layout: Layout) -> None:
        regions, edges = layout.regions, layout.edges
        self.regions = np.flatnonzero(regions.labels != RegionLabel.METADATA)  # of each vertex
        self.boxes = regions.boxes[self.regions].astype(np.int64)
        self.is_header = regions.labels[self.regions] == RegionLabel.HEADER
        once = edges.sources < edges.targets
        self.sources, self.targets = (self.regions.searchsorted(ends[once]) for ends in (edges.sources, edges.targets))
        self.sizes = [LineSizes(layout.sheet, axis) for axis in (ROWS, COLS)]
        # The lines at which some region starts or stops. They cut the sheet into a coarse grid.
        self.cuts = [np.union1d(self.boxes[:, axis], self.boxes[:, axis + 2] + 1) for axis in (ROWS, COLS)]

    @property
    def edge_count(self) -> int:
        return len(self.sources)

    @property
    def scoring_cost(self) -> int:
        """The work of scoring one partitioning, in edges. Overlaps are measured on the coarse grid, which is quick."""
        return max(self.edge_count, len(self.boxes), len(self.cuts[ROWS]) * len(self.cuts[COLS]) // 16)

    def encode(self, partitions: Ints) -> Bools:
        """An edge is on if its ends are in one partition."""
        genes: Bools = partitions[self.sources] == partitions[self.targets]
        return genes

    def decode(self, genes: Bools) -> Ints:
        """For each row of genes, each vertex's partition. Numbers rise from row to row, so no two rows share one."""
        rows, edges = genes.nonzero()
        size = len(self.boxes)
        numbers = components(len(genes) * size, rows * size + self.sources[edges], rows * size + self.targets[edges])
        return numbers.reshape(len(genes), size).astype(np.int64)
