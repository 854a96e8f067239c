import random
from itertools import combinations, groupby

import numpy as np
import pytest

from support.thesis import annotated, found, layout_from, random_layout
from xlindy_dagster.errors import UsageError
from xlindy_dagster.models.model import Model, ModelPart
from xlindy_dagster.stage_results import Label
from xlindy_dagster.stages.extracted_tables.genetic import GeneticDetector
from xlindy_dagster.stages.extracted_tables.genetic.graph import SearchGraph
from xlindy_dagster.stages.extracted_tables.genetic.metrics import METRICS, measure
from xlindy_dagster.stages.extracted_tables.genetic.search import SearchSettings, search
from xlindy_dagster.stages.extracted_tables.rac import RacDetector
from xlindy_dagster.training.genetic_weights import TuningSettings, fit_genetic, induce_noise, tune_weights


def metrics_of(picture, partitions=None, **attributes):
    """The metrics that are not 0. Regions are in reading order, and all in one partition unless told."""
    graph = SearchGraph(layout_from(picture, **attributes))
    values = measure(graph, np.array([partitions or [0] * len(graph.boxes)]))[0]
    return {name: round(value, 3) for name, value in zip(METRICS, values.tolist(), strict=True) if value}


@pytest.mark.parametrize(
    ("picture", "expected"),
    [
        ("H|H\nD|D", {}),
        ("H|H|H|H\nD|D|D", {"nhar": 0.25}),
        ("H\nD|D|D|D", {"ndar": 0.75}),
        ("D|D", {"dp": 1}),
        ("H|H", {"hp": 1}),
        ("H\nD", {"ioc": 1}),
        ("H|H\nD|D\nH|H\nD|D", {"ovh": 1}),
        ("H|H\nD|D\nH|D\nD|D", {}),  # a cluster of one column is not valid
        ("H|H|H\nH|H|D\nH|H|H\nD|D|D", {}),  # a row with both data and headers parts no cluster
        ("H|H\n|\nH|H\nD|D", {"avgh_aer": 15}),  # nor does an empty row
        ("D|D\nH|H\nD|D\nD|D\nD|D", {"dahr": 0.25}),
    ],
)
def test_metrics_of_one_partition(picture, expected):
    assert metrics_of(picture) == expected


def test_gaps_are_measured_in_characters_and_averaged():
    assert metrics_of("H||H|||H\nD||D|||D", col_widths={2: 3, 4: 4, 5: 5}) == {"avgw_aec": 6}


def test_overlap_is_a_share_of_the_used_area():
    picture = """
        H | H | H
        D | H | H
        D | D | D
    """
    assert metrics_of(picture, [0, 0, 1, 0]) == {"hp": 1, "ovr": round(2 / 9, 3)}


def by_the_definitions(graph, partitions):
    def lines(vertices, axis):
        return {line for v in vertices for line in range(graph.boxes[v, axis], graph.boxes[v, axis + 2] + 1)}

    def mean_gap(used, size):
        gaps = [len(list(run)) for inside, run in groupby(range(min(used), max(used)), used.__contains__) if not inside]
        return size * np.mean(gaps) if gaps else 0

    parts, total = [np.flatnonzero(partitions == number) for number in np.unique(partitions)], np.zeros(10)
    for part in parts:
        heads, data = part[graph.is_header[part]], part[~graph.is_header[part]]
        data_only = lines(data, 0) - lines(heads, 0)
        places = np.array([sum(row < graph.boxes[v, 0] for row in data_only) for v in heads])
        clusters = [heads[places == place] for place in np.unique(places)]
        if len(heads) and len(data):
            top, below = lines(clusters[0], 1), lines(data, 1)
            cell_rows = [row for v in data for row in lines([v], 0) for _ in lines([v], 1)]
            total[:2] += 1 - len(top & below) / len(top), 1 - len(top & below) / len(below)
            total[4] += len(top | below) == 1
            total[6] += np.mean(np.array(cell_rows) < min(lines(clusters[0], 0)))
        total[2:4] += not len(heads), not len(data)
        total[5] += sum(len(lines(cluster, 1)) >= 2 for cluster in clusters[1:])
        total[7:9] += mean_gap(lines(part, 1), 8.43), mean_gap(lines(part, 0), 15)
    shared = sum(len(lines(a, 0) & lines(b, 0)) * len(lines(a, 1) & lines(b, 1)) for a, b in combinations(parts, 2))
    everything = range(len(graph.boxes))
    total[9] = shared / (len(lines(everything, 0)) * len(lines(everything, 1)))
    return total


@pytest.mark.parametrize("seed", range(8))
def test_metrics_of_a_population_agree_with_the_definitions(seed):
    graph = SearchGraph(random_layout(seed, 8, 7))
    genes = np.random.default_rng(seed).random((4, graph.edge_count)) < np.array([[0], [0.3], [0.5], [1]])
    partitionings = graph.decode(genes)
    assert measure(graph, partitionings) == pytest.approx(
        np.array([by_the_definitions(graph, p) for p in partitionings])
    )


class Distance:
    """An objective whose best genes are all on, and which counts what it scores."""

    scored = 0

    def __call__(self, genes):
        self.scored += len(genes)
        return (~genes).sum(axis=1).astype(float)


def test_small_graphs_are_searched_exhaustively():
    objective = Distance()
    assert search(objective, np.zeros(10, bool), 10, SearchSettings()).all()
    assert objective.scored == 1024


def test_evolution_finds_the_best_genes_and_leaves_the_global_generator_alone():
    state = random.getstate()
    assert search(Distance(), np.zeros(30, bool), 30, SearchSettings()).all()
    assert random.getstate() == state


def test_the_seed_decides_the_result():
    first, again, other = (
        search(Distance(), np.zeros(200, bool), 200, SearchSettings(generations=2, seed=seed)).tolist()
        for seed in (1, 1, 2)
    )
    assert first == again != other


@pytest.mark.parametrize("edges", [7_484, 500_000])
def test_work_is_bounded_and_never_loses_the_seed(edges):
    objective, start = Distance(), np.arange(edges) > 0
    assert search(objective, start, edges, SearchSettings()).sum() >= start.sum()
    assert objective.scored * edges <= SearchSettings.max_work


def detector_with(**weights):
    part = ModelPart({}, {"weights": np.array([weights.get(name, 1.0) for name in METRICS])})
    return GeneticDetector(model=Model().with_part("genetic", part))


def test_the_weights_can_overrule_the_seed():
    picture = "H|H||H|H|H\nD|D||D|D"
    assert found(RacDetector(), picture) == found(detector_with(), picture) == ["A1:B2", "D1:F2"]
    assert found(detector_with(avgw_aec=0), picture) == ["A1:F2"]


def test_partitions_without_both_a_header_and_data_are_no_tables():
    assert found(detector_with(), "H|H||||D\nD|D||||D") == ["A1:B2"]


def test_tuning_weighs_what_only_false_partitionings_have():
    targets, alternatives = np.zeros((2, 1, 10))
    targets[0, 0], alternatives[0, 1] = 1, 1
    weights = tune_weights(targets, alternatives, 1000)
    assert weights[0] == pytest.approx(0, abs=1e-3)
    assert 400 < weights[1] <= 1000


def test_noise_follows_its_table():
    roles = np.full(100_000, Label.HEADER)
    labels = induce_noise(roles, TuningSettings.noise, np.random.default_rng(0)).labels
    assert np.mean(labels == Label.DATA) == pytest.approx(0.0301, rel=0.1)
    assert np.mean(labels == Label.OTHER) == pytest.approx(0.0049, rel=0.2)


@pytest.mark.parametrize("tables", [["A1:E2"], ["A1:B2", "D1:E2"]])
def test_tuned_weights_learn_whether_an_empty_column_parts_tables(tables):
    sheets = [annotated("H|H||H|H\nD|D||D|D", tables)] * 3
    part = fit_genetic(sheets, TuningSettings(noise=((0, 0, 0),) * 3))
    detector = GeneticDetector(model=Model().with_part("genetic", part))
    assert len(found(detector, "H|H||H|H|H\nD|D||D|D")) == len(tables)


def test_tuning_is_repeatable_and_needs_tables():
    sheets = [annotated("H|H\nD|D\nH|H\nD|D", ["A1:B2", "A3:B4"])]
    assert fit_genetic(sheets).to_bytes() == fit_genetic(sheets).to_bytes()
    with pytest.raises(UsageError, match="both roles and tables"):
        fit_genetic([annotated("N", [])])
