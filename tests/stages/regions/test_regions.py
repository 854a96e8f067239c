import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from support.sheets import labelled_sheet_from
from support.thesis import layout_from, random_layout
from xlindy_dagster.geometry import Box
from xlindy_dagster.stage_results import Direction, RegionLabel
from xlindy_dagster.stages.regions.non_strict import components, non_strict_regions


def named(regions):
    return [f"{'DHM'[label]} {Box(*box).a1}" for box, label in zip(regions.boxes.tolist(), regions.labels, strict=True)]


def edges_of(layout):
    """Each edge that points down or right, by the first cells of its regions."""
    names = [Box(*box).a1.split(":")[0] for box in layout.regions.boxes.tolist()]
    return {
        (names[source], edge["direction"].name, names[target], edge["distance"])
        for source, target, edge in layout.graph.edges(data=True)
        if edge["direction"] in (Direction.BOTTOM, Direction.RIGHT)
    }


def test_seven_labels_reduce_to_three():
    layout = layout_from("""
        T | O
        H | H
        G | D
        B | B
        N | N
    """)
    assert named(layout.regions) == ["M A1:B1", "H A2:B2", "D A3:B4", "M A5:B5"]


RAGGED = """
    D | D | D
    D |   | D
    D | D | D
    D | D | D
      |   |   | D
"""


def test_strict_regions_stack_only_intervals_of_the_same_columns():
    assert named(layout_from(RAGGED).regions) == ["D A1:C1", "D A2:A2", "D C2:C2", "D A3:C4", "D D5:D5"]


def test_non_strict_regions_stack_any_intervals_that_share_a_column():
    sheet, labels = labelled_sheet_from(RAGGED)
    assert named(non_strict_regions(sheet, labels.labels)) == ["D A1:C4", "D D5:D5"]


def test_merges_join_the_regions_that_they_fit():
    picture = """
        H | H |
          | H | H
        D | D | D
          | D | D
        D | D | D
    """
    assert named(layout_from(picture, merges=["A1:A2", "B1:C1", "A3:A4"]).regions) == ["H A1:C2", "D A3:C5"]


def test_edges_pass_over_metadata_and_count_hidden_lines():
    picture = """
        H | H | N | H
          |   |   |
        D | D |   |
    """
    layout = layout_from(picture, hidden_rows=np.array([2]))
    assert edges_of(layout) == {("A1", "RIGHT", "D1", 1), ("A1", "BOTTOM", "A3", 1)}


def test_an_edge_stays_when_only_one_end_finds_the_other_nearest():
    layout = layout_from("""
        D | D | D
        H |   |
          |   | H
    """)
    assert edges_of(layout) == {("A1", "BOTTOM", "A2", 0), ("A1", "BOTTOM", "C3", 1)}


@pytest.mark.parametrize("seed", range(20))
def test_regions_tile_the_cells_and_edges_follow_the_definition(seed):
    layout = random_layout(seed)
    boxes = [Box(*box) for box in layout.regions.boxes.tolist()]
    covered = np.concatenate([layout.sheet.cells_in(box) for box in boxes])
    assert sorted(covered) == list(range(len(layout.sheet)))
    assert sum(box.area for box in boxes) == len(layout.sheet)

    vertices = {i: box for i, box in enumerate(boxes) if layout.regions.labels[i] != RegionLabel.METADATA}
    expected = set()
    for turn, back, forth in (Box._make, "TOP", "BOTTOM"), (Box.transposed, "LEFT", "RIGHT"):
        turned = {i: turn(box) for i, box in vertices.items()}
        gaps = {
            (i, j): b.first_row - a.last_row - 1
            for i, a in turned.items()
            for j, b in turned.items()
            if a.last_row < b.first_row and a.first_col <= b.last_col and b.first_col <= a.last_col
        }
        for (i, j), gap in gaps.items():
            if any(gap == min(g for pair, g in gaps.items() if pair[end] == own) for end, own in enumerate((i, j))):
                expected |= {(i, j, Direction[forth], gap), (j, i, Direction[back], gap)}
    edges = layout.edges
    assert sorted(zip(edges.sources, edges.targets, edges.directions, edges.distances, strict=True)) == sorted(expected)


@pytest.mark.parametrize("links", [0, 100, 250, 1000])
def test_components_are_those_of_scipy(links):
    sources, targets = np.random.default_rng(links).integers(0, 400, (2, links))
    graph = coo_array((np.ones(links), (sources, targets)), shape=(400, 400))
    assert components(400, sources, targets).tolist() == connected_components(graph, directed=False)[1].tolist()
