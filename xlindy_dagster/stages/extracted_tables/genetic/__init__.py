"""Tables as the fittest partitioning of the region graph (Koci, section 6.4)."""

from dataclasses import InitVar, dataclass, field

import numpy as np

from xlindy_dagster.geometry import Box
from xlindy_dagster.models.model import Model
from xlindy_dagster.stage_results import DetectedTable, Layout
from xlindy_dagster.stages.extracted_tables.genetic.graph import SearchGraph
from xlindy_dagster.stages.extracted_tables.genetic.metrics import measure
from xlindy_dagster.stages.extracted_tables.genetic.search import SearchSettings, search
from xlindy_dagster.stages.extracted_tables.proposals import as_tables
from xlindy_dagster.stages.extracted_tables.rac import RacDetector
from xlindy_dagster.stages.regions.non_strict import bounding_boxes
from xlindy_dagster.util.arrays import Bools, Floats

PART = "genetic"
_SCORE_DIGITS = 6  # so that rounding errors do not decide ties


@dataclass(frozen=True)
class GeneticDetector(SearchSettings):
    model: InitVar[Model] = field(kw_only=True)
    weights: Floats = field(init=False, compare=False)

    def __post_init__(self, model: Model) -> None:
        super().__post_init__()
        object.__setattr__(self, "weights", model.part(PART).arrays["weights"])

    def detect(self, layout: Layout) -> list[DetectedTable]:
        graph = SearchGraph(layout)
        if graph.is_header.all() or not graph.is_header.any():
            return []

        def objective(genes: Bools) -> Floats:
            return (measure(graph, graph.decode(genes)) @ self.weights).round(_SCORE_DIGITS)

        best = search(objective, _rac_genes(layout, graph), graph.scoring_cost, self)
        partitions = graph.decode(best[None])[0]
        with_both = np.intersect1d(partitions[graph.is_header], partitions[~graph.is_header])
        return as_tables(layout, [Box(*box) for box in bounding_boxes(graph.boxes, partitions)[with_both].tolist()])


def _rac_genes(layout: Layout, graph: SearchGraph) -> Bools:
    partitions = np.full(len(layout.regions), -1)
    for number, table in enumerate(RacDetector().partition(layout)):
        partitions[list(table)] = number
    return graph.encode(partitions[graph.regions])
