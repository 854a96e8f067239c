"""Finds small regions that are likely misclassified, and relabels them from their surroundings (Koci, section 5.3)."""

import numpy as np
from scipy.special import softmax

from xlindy_dagster.models.model import Model
from xlindy_dagster.models.trees import BoostedTrees
from xlindy_dagster.plugins import check_option
from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stage_results import CellLabels
from xlindy_dagster.stages.cell_labels.small_regions import small_regions

PART = "region_reviser"
_MAX_CONFIDENCE = 0.99  # a prediction is never shown as certain


class RegionReviser:
    def __init__(self, model: Model, min_suspicion: float = 0.5, min_probability: float = 0.83) -> None:
        """The options are the least chances that a region's label is wrong, and that its new one is right."""
        check_option("min_suspicion", min_suspicion, 0, 1)
        check_option("min_probability", min_probability, 0, 1)
        self.min_suspicion, self.min_probability = min_suspicion, min_probability
        self.arrays = model.part(PART).arrays
        self.identifier = BoostedTrees.from_arrays(self.arrays, "identifier")

    def revise(self, sheet: Sheet, labels: CellLabels) -> CellLabels:
        regions = small_regions(sheet, labels.labels)
        if not len(regions.labels):
            return labels
        suspicion = self.identifier.predict_proba(regions.identifying_features)[:, 1]
        scores = regions.relabelling_features @ self.arrays["coefficients"].T + self.arrays["intercepts"]
        proposed, probability = self.arrays["classes"][scores.argmax(axis=1)], softmax(scores, axis=1).max(axis=1)
        is_changed = (suspicion >= self.min_suspicion) & (probability >= self.min_probability)
        changed = np.flatnonzero(is_changed & (proposed != regions.labels))
        confidences = np.minimum(suspicion * probability, _MAX_CONFIDENCE)
        revised = CellLabels(labels.labels.copy(), labels.confidences.copy())
        # A cell can be in a row-wise and in a column-wise region. The surer one comes last and wins.
        for region in changed[confidences[changed].argsort(kind="stable")]:
            cells = regions.cells[region][regions.cells[region] >= 0]
            revised.labels[cells], revised.confidences[cells] = proposed[region], confidences[region]
        return revised
