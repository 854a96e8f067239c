import random

import numpy as np
import pytest

from support.sheets import LETTERS, labelled_sheet_from
from support.thesis import annotated
from xlindy_dagster import plugins
from xlindy_dagster.errors import UsageError
from xlindy_dagster.geometry import address
from xlindy_dagster.models.model import Model
from xlindy_dagster.stage_results import CellLabels, Label
from xlindy_dagster.stages.cell_labels.pattern_reviser import PatternReviser
from xlindy_dagster.stages.cell_labels.region_reviser import RegionReviser
from xlindy_dagster.stages.cell_labels.small_regions import small_regions
from xlindy_dagster.training.region_reviser import fit_region_reviser


def drawn(rows):
    """`HH/D.` is two rows, with an empty cell in the second."""
    return "\n".join("|".join(row).replace(".", " ") + "|" for row in rows.split("/"))


def changes(reviser, rows):
    sheet, labels = labelled_sheet_from(drawn(rows))
    before = labels.labels.copy()
    revised = reviser.revise(sheet, labels)
    assert (labels.labels == before).all()
    changed = np.flatnonzero(revised.labels != before)
    assert (revised.confidences[changed] < 1).all()
    return {address(sheet.rows[i], sheet.cols[i]): list(LETTERS)[revised.labels[i]] for i in changed}


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        pytest.param("DDD/DHD", {"B2": "D"}, id="tunnel"),
        pytest.param("DHD/DDD", {"B1": "D"}, id="tunnel, upside down"),
        pytest.param("HDH/DDD", {"B1": "H"}, id="T-block"),
        pytest.param("DDD/BDB", {"B2": "B"}, id="T-block, upside down"),
        pytest.param("GD/ND/GD", {"A2": "G"}, id="attribute interrupter"),
        pytest.param("HHNHH", {"C1": "H"}, id="row interrupter"),
        pytest.param("DDD/DDD/NDD", {"A3": "D"}, id="corner"),
        pytest.param("DDN/DDD/DDD", {"C1": "D"}, id="opposite corner"),
        pytest.param("T../HHH/DDD/DDD/BBB/N..", {}, id="a tidy table"),
        pytest.param("HNH/.../..D", {}, id="empty cells influence nothing"),
    ],
)
def test_patterns(rows, expected):
    assert changes(PatternReviser(), rows) == expected


def test_regions_are_built_both_ways_and_only_small_ones_kept():
    """Figures 5.4 to 5.6."""
    sheet, labels = labelled_sheet_from(drawn("HHH/DHH/DDD/DDD"))
    regions = small_regions(sheet, labels.labels)
    names = {" ".join(address(sheet.rows[i], sheet.cols[i]) for i in cells if i >= 0) for cells in regions.cells}
    assert names == {"A1 B1 C1", "A2", "B2 C2", "A1", "A2 A3 A4"}


def test_region_features():
    sheet, labels = labelled_sheet_from(drawn("H.../..../NN.N/DDDD"))
    regions = small_regions(sheet, labels.labels)
    features = regions.identifying_features[regions.cells.tolist().index([1, 2, -1])]
    assert features[:8] == pytest.approx([1, 0, 0, 2, np.log1p(2), np.log1p(1), 0, Label.NOTE])
    similarity, dissimilarity, emptiness, influence = features[8:].reshape(4, 7)
    # Above, below, left, right; then column, row and overall.
    assert similarity == pytest.approx([0, 0, 0, 0.5, 0, 0.25, 0.25 / 3])
    assert dissimilarity[:4] == pytest.approx([0.25, 1, 0, 0])
    assert emptiness[:4] == pytest.approx([0.5, 0, 1, 0])
    assert influence == pytest.approx(similarity)


class Misreading:
    """Takes each cell's letter for its label."""

    def classify(self, sheet, features):
        labels = np.array([LETTERS[sheet.text_at(i)] for i in range(len(sheet))], np.uint8)
        return CellLabels(labels, np.ones(len(labels)))


def test_the_region_reviser_learns_a_labellers_errors(monkeypatch):
    monkeypatch.setattr(plugins, "create", lambda *_: Misreading())
    generator, sheets = random.Random(0), []
    for _ in range(60):
        rows = ["HHH", "DDD", "DHD", "DDD", *generator.choices(["DDD", "D.D", ".DD", "DD."], k=3)]
        sheets.append(labelled := annotated(drawn("/".join(rows)), []))
        labelled.roles[3:] = Label.DATA
    reviser = RegionReviser(Model().with_part("region_reviser", fit_region_reviser(sheets, Model())))
    assert changes(reviser, "HHH/DDD/DDD/DHD/DDD/D.D") == {"B4": "D"}
    with pytest.raises(UsageError, match="some that it gets wrong"):
        fit_region_reviser([annotated(drawn("HH/DD"), [])], Model())


@pytest.mark.parametrize("name", ["patterns", "regions"])
@pytest.mark.parametrize("rows", [".", "D", "HHHH/DDDD/DDDD/DDDD"])
def test_revisers_leave_plain_sheets_alone(name, rows):
    assert changes(plugins.create("revisers", name), rows) == {}
