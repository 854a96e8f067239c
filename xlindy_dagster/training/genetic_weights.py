"""The weights of the genetic detector's objective, tuned by SQP (Koci, sections 6.4.5, 6.5.2 and 6.5.3)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from xlindy_dagster.corpus.labelled import UNLABELLED, LabelledSheet
from xlindy_dagster.errors import UsageError
from xlindy_dagster.geometry import Box
from xlindy_dagster.models.model import ModelPart
from xlindy_dagster.stage_results import CellLabels, Label, Layout
from xlindy_dagster.stages.extracted_tables.genetic.graph import SearchGraph
from xlindy_dagster.stages.extracted_tables.genetic.metrics import METRICS, measure
from xlindy_dagster.stages.region_edges import regions_to_edges
from xlindy_dagster.stages.regions import labels_to_regions, reduce_labels
from xlindy_dagster.util.arrays import Floats, Ints

_REPRESENTATIVES = np.array([Label.DATA, Label.HEADER, Label.OTHER], np.uint8)  # of each `RegionLabel`


@dataclass(frozen=True)
class TuningSettings:
    # For data, header and metadata in turn, the chance of being turned into each. Table 6.1: Enron, seven labels.
    noise: tuple[tuple[float, ...], ...] = (
        (0, 0.005 * 0.09, 0.005 * 0.91),
        (0.035 * 0.86, 0, 0.035 * 0.14),
        (0.07 * 0.96, 0.07 * 0.04, 0),
    )
    rounds: int = 10
    alternatives_a_table: int = 10
    max_weight: float = 1000.0
    max_work: int = 200_000  # a sheet whose alternatives cost more than this many edges in all is left out
    seed: int = 0


def fit_genetic(sheets: Sequence[LabelledSheet], settings: TuningSettings | None = None) -> ModelPart:
    """Learns from the sheets that have both roles and tables."""
    settings = settings or TuningSettings()
    generator = np.random.default_rng(settings.seed)
    samples = [sample for labelled in sheets if (sample := _sample(labelled, settings, generator))]
    if not samples:
        raise UsageError("The genetic detector needs sheets with both roles and tables to tune its weights on.")
    targets, alternatives, rounds = map(np.concatenate, zip(*samples, strict=True))
    tuned, error_rates = [], []
    for number in np.unique(rounds):
        own = rounds == number
        tuned.append(weights := tune_weights(targets[own], alternatives[own], settings.max_weight))
        error_rates.append(np.mean(alternatives[own] @ weights < targets[own] @ weights))
    mean = np.average(tuned, axis=0, weights=np.maximum(1 - np.array(error_rates), 1e-9))
    return ModelPart({"metrics": METRICS, "sheets": len(samples)}, {"weights": mean.round(3)})


def tune_weights(targets: Floats, alternatives: Floats, max_weight: float) -> Floats:
    """Equation 6.3, on the metrics of pairs of a true and a false partitioning."""

    def loss(shares: Floats) -> tuple[float, Floats]:
        # The weights are searched as shares of their bound, on which scale the solver's tolerances suit.
        true, false = 1 / max_weight + targets @ shares, 1 / max_weight + alternatives @ shares
        return float(np.mean(true / false)), (1 / false @ targets - true / false**2 @ alternatives) / len(targets)

    start, bounds = np.full(len(METRICS), 0.5), [(0, 1)] * len(METRICS)
    result = minimize(loss, start, jac=True, method="SLSQP", bounds=bounds, options={"maxiter": 200, "ftol": 1e-9})
    weights: Floats = result.x.clip(0, 1) * max_weight
    return weights


def induce_noise(roles: Ints, noise: Sequence[Sequence[float]], generator: np.random.Generator) -> CellLabels:
    reduced = reduce_labels(np.where(roles == UNLABELLED, Label.OTHER, roles))
    chances = np.array(noise) + np.diag(1 - np.sum(noise, axis=1))
    drawn = (generator.random(len(roles))[:, None] > chances.cumsum(axis=1)[reduced, :-1]).sum(axis=1)
    return CellLabels(_REPRESENTATIVES[drawn], np.ones(len(roles), np.float32))


def _sample(
    labelled: LabelledSheet, settings: TuningSettings, generator: np.random.Generator
) -> tuple[Floats, Floats, Ints] | None:
    """For each false partitioning of a sheet: the true one's metrics, its own, and the round that it serves."""
    if labelled.roles is None or not labelled.tables:
        return None
    labels = induce_noise(labelled.roles, settings.noise, generator)
    regions = labels_to_regions(labelled.sheet, labels)
    graph = SearchGraph(Layout(labelled.sheet, labels, regions, regions_to_edges(regions)))
    count = settings.rounds * settings.alternatives_a_table * len(labelled.tables)
    if not graph.edge_count or count * graph.scoring_cost > settings.max_work:
        return None
    target = graph.encode(_table_numbers(graph.boxes, labelled.tables))
    # From near misses to wholly random: each alternative has its own chance of flipping an edge.
    flips = generator.random((count, graph.edge_count)) < generator.random((count, 1)) * 0.5
    flips[np.arange(count), generator.integers(graph.edge_count, size=count)] = True
    partitionings = graph.decode(np.vstack([target, target ^ flips]))
    metrics = measure(graph, partitionings)
    is_false = (partitionings[1:] - partitionings[1:, :1] != partitionings[0]).any(axis=1)
    if not is_false.any():
        return None
    return np.tile(metrics[0], (is_false.sum(), 1)), metrics[1:][is_false], np.flatnonzero(is_false) % settings.rounds


def _table_numbers(boxes: Ints, tables: Sequence[Box]) -> Ints:
    """The table in which each region starts, or -1."""
    numbers = np.full(len(boxes), -1)
    for number, table in enumerate(tables):
        numbers[((boxes[:, :2] >= table[:2]) & (boxes[:, :2] <= table[2:])).all(axis=1)] = number
    return numbers
