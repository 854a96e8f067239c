"""The boxes that the thesis's detectors would give, as candidates."""

from dataclasses import dataclass
from functools import cached_property

from xlindy_dagster.geometry import Box
from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stage_results import CellLabels, Layout
from xlindy_dagster.stages.extracted_tables.learned.thresholds import THRESHOLDS
from xlindy_dagster.stages.extracted_tables.rac import RacDetector
from xlindy_dagster.stages.extracted_tables.tirs import TirsDetector
from xlindy_dagster.stages.region_edges import regions_to_edges
from xlindy_dagster.stages.regions import labels_to_regions


@dataclass(eq=False)
class Thesis:
    """Its detectors run only when a sheet turns out to need them."""

    sheet: Sheet
    labels: CellLabels
    layout: Layout | None = None

    @cached_property
    def boxes(self) -> dict[str, list[Box]]:
        """By detector, as boxes of the sheet."""
        if len(self.sheet) > THRESHOLDS.max_thesis_cells:
            return {}
        regions = self.layout.regions if self.layout else labels_to_regions(self.sheet, self.labels)
        if len(regions) > THRESHOLDS.max_thesis_regions:
            return {}
        layout = self.layout or Layout(self.sheet, self.labels, regions, regions_to_edges(regions))
        return {"rac": RacDetector().boxes(layout), "tirs": TirsDetector().boxes(layout)}
