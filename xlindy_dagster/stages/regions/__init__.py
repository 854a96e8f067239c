"""Layout regions: adjacent cells of one label, grouped into rectangles (Koci, sections 4.4 and 6.2.3)."""

import numpy as np

from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stage_results import CellLabels, Label, RegionLabel, Regions
from xlindy_dagster.stages.cell_labels.groups import strict_regions
from xlindy_dagster.util.arrays import Ints

_REDUCED = np.full(len(Label), RegionLabel.METADATA, np.uint8)
_REDUCED[[Label.DATA, Label.DERIVED, Label.GROUP_HEADER]] = RegionLabel.DATA
_REDUCED[Label.HEADER] = RegionLabel.HEADER


def reduce_labels(labels: Ints) -> Ints:
    """The `RegionLabel` of each `Label`."""
    return _REDUCED[labels]


def labels_to_regions(sheet: Sheet, labels: CellLabels) -> Regions:
    """The strict regions of the reduced labels, in the reading order of their first cells."""
    groups = strict_regions(sheet, reduce_labels(labels.labels))
    return Regions(groups.boxes, groups.labels)
