"""TIRS: tables as pairs of a fence and the data beyond it, on non-strict regions (Koci, appendix B)."""

from dataclasses import dataclass

import numpy as np

from xlindy_dagster.geometry import Box
from xlindy_dagster.plugins import check_option
from xlindy_dagster.stage_results import DetectedTable, Layout, RegionLabel
from xlindy_dagster.stages.cell_labels.groups import COLS, ROWS
from xlindy_dagster.stages.extracted_tables.proposals import around, as_tables, merge_overlapping
from xlindy_dagster.stages.extracted_tables.tirs_pairing import Pairing, gaps_to
from xlindy_dagster.stages.regions import reduce_labels
from xlindy_dagster.stages.regions.non_strict import non_strict_regions
from xlindy_dagster.util.arrays import Ints


@dataclass(frozen=True)
class TirsDetector:
    min_overlap: float = 0.5  # the share of the longer of a fence and its data that the two have in common

    def __post_init__(self) -> None:
        check_option("min_overlap", self.min_overlap, 0, 1)

    def detect(self, layout: Layout) -> list[DetectedTable]:
        return as_tables(layout, self.boxes(layout))

    def boxes(self, layout: Layout) -> list[Box]:
        """They may overlap."""
        # TIRS attaches metadata to its tables, but a box here leaves titles and notes outside.
        cells = np.flatnonzero(reduce_labels(layout.labels.labels) != RegionLabel.METADATA)
        sheet = layout.sheet.take(cells)
        regions = non_strict_regions(sheet, layout.labels.labels[cells])
        pairing = Pairing(regions.boxes, regions.labels, self.min_overlap)
        tables = pairing.create_tables()
        if not tables:
            return []
        tables, strays = _add_regions_between(tables, pairing.boxes[pairing.is_free])
        tables = _add_to_nearest(merge_overlapping(tables), strays)
        # Cutting a table at a fence can leave blank lines at the edge of a part.
        corners = np.column_stack([sheet.rows, sheet.cols, *sheet.far_corners])
        contents = [content for table in tables if len(content := corners[sheet.cells_in(table)])]
        return [Box(*c[:, :2].min(axis=0).tolist(), *c[:, 2:].max(axis=0).tolist()) for c in contents]


def _add_regions_between(tables: list[Box], regions: Ints) -> tuple[list[Box], list[Box]]:
    """Step 6: a region between two tables joins the upper or the left one. Also returns the other regions."""
    boxes, grown, strays = np.array(tables), list(tables), []
    for region in map(Box._make, regions.tolist()):
        gaps = gaps_to(boxes, region)
        for axis in ROWS, COLS:
            in_line = gaps[:, 1 - axis] == 0
            before = np.flatnonzero(in_line & (boxes[:, axis + 2] < region[axis]))
            if len(before) and (in_line & (boxes[:, axis] > region[axis + 2])).any():
                nearest = before[gaps[before, axis].argmin()]
                grown[nearest] = grown[nearest].union(region)
                break
        else:
            strays.append(region)
    return grown, strays


def _add_to_nearest(tables: list[Box], regions: list[Box]) -> list[Box]:
    """Step 8."""
    boxes, members = np.array(tables), [[table] for table in tables]
    for region in regions:
        members[np.hypot(*gaps_to(boxes, region).T).argmin()].append(region)
    return [around(parts) for parts in members]
