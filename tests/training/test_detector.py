from dataclasses import replace
from itertools import combinations
from pathlib import Path
from random import Random

import lightgbm
import numpy as np
import pytest

from support.learned_detector import pipeline
from support.sheets import sheet_from
from xlindy_dagster.errors import UsageError
from xlindy_dagster.models.model import Model
from xlindy_dagster.pipeline import Pipeline
from xlindy_dagster.settings import Settings
from xlindy_dagster.stage_results import CellLabels, Label
from xlindy_dagster.stages.cell_features import sheet_to_features
from xlindy_dagster.stages.extracted_tables.learned import LearnedDetector
from xlindy_dagster.training.box_boosting import Boosting, Samples, fit_trees
from xlindy_dagster.training.calibration import fit_calibration
from xlindy_dagster.training.detector import fit_detector
from xlindy_dagster.training.generated.pasted import cut_out, is_cuttable, pasted
from xlindy_dagster.training.generated.sheets import generated_sheets
from xlindy_dagster.training.generated.variants import Specimen, combined, reshaped

INSIDE = [Label.DATA, Label.HEADER, Label.DERIVED, Label.GROUP_HEADER]


def specimens(count, seed):
    for generated in generated_sheets(count, seed):
        labels = CellLabels(generated.roles.astype(np.uint8), np.ones(len(generated.sheet)))
        yield Specimen(generated.sheet, labels, generated.tables)


def assert_boxes_hold_the_table_cells(specimen):
    in_a_box = np.zeros(len(specimen.sheet), bool)
    for box in specimen.tables:
        in_a_box[specimen.sheet.cells_in(box)] = True
    assert in_a_box[np.isin(specimen.labels.labels, INSIDE)].all()
    assert not any(one.overlaps(other) for one, other in combinations(specimen.tables, 2))


def test_generated_and_altered_sheets_keep_their_boxes_true():
    rng, made = Random(0), list(specimens(150, seed=1))
    for specimen, other in zip(made, made[::-1], strict=True):
        for variant in specimen, reshaped(specimen, rng), combined(specimen, other, rng):
            assert_boxes_hold_the_table_cells(variant)


def test_pasted_tables_keep_their_boxes_true():
    rng = Random(0)
    parts = [cut_out(whole, box, rng) for whole in specimens(150, seed=1) for box in filter(is_cuttable, whole.tables)]
    for start in range(0, len(parts) - 3, 3):
        specimen = pasted(parts[start : start + 3], rng)
        assert len(specimen.tables) == 3 and len(np.unique(specimen.sheet.keys)) == len(specimen.sheet)
        assert_boxes_hold_the_table_cells(specimen)


def test_stored_trees_score_as_lightgbm_does(monkeypatch):
    boosters, train = [], lightgbm.train
    monkeypatch.setattr(lightgbm, "train", lambda *arguments: boosters.append(train(*arguments)) or boosters[-1])
    features = np.random.default_rng(0).random((500, 6), np.float32)
    targets = np.array([features[:, 0] > features[:, 1], features[:, 2] > 0.8, np.zeros(500, bool)]).T
    trees = fit_trees([Samples(features, targets, np.ones(500))], Boosting(20, 0.2, feature_share=1.0))
    expected = np.array([booster.predict(features, raw_score=True) for booster in boosters]).T
    np.testing.assert_allclose(trees.raw_scores(features), expected, atol=1e-4)


def test_fitted_detector_finds_tables_on_sheets_that_it_has_not_seen(monkeypatch):
    for name in "ROWS", "COLS", "BOXES":
        monkeypatch.setattr(f"xlindy_dagster.training.detector.{name}", Boosting(20, 0.3, leaves=8, min_leaf=5))
    part = fit_detector(generated_sheets(20, seed=2), Model(), generated=80)
    detector, found, true = LearnedDetector(Model().with_part("extracted_tables", part)), 0, 0
    for generated in generated_sheets(40, seed=3):
        labels = pipeline().label(generated.sheet, sheet_to_features(generated.sheet))
        tables = detector.detect(pipeline().lay_out(generated.sheet, labels))
        found, true = found + sum(table.box in generated.tables for table in tables), true + len(generated.tables)
    assert found >= 0.6 * true


def test_part_with_other_features_is_refused():
    part = replace(Model().part("extracted_tables"), header={"features_version": 0})
    with pytest.raises(UsageError, match="another release"):
        LearnedDetector(Model().with_part("extracted_tables", part))


def test_calibration_takes_back_overconfidence():
    rng = np.random.default_rng(0)
    true = rng.normal(1, 2, 4000)
    odds = np.array([2 * true + 1, rng.normal(size=4000), np.ones(4000)]).T
    weights = fit_calibration(odds, rng.random(4000) < 1 / (1 + np.exp(-true)))
    assert weights == pytest.approx([0.5, 0, -0.5], abs=0.12)


TWO_TABLES = "Part | Stock | Price\nAxle | 4 | 9.5\nBell | 7 | 2.5\n|\n|\nFitter | Shifts\nIda | 5\nJon | 4\nKai | 2"


def test_model_of_the_first_release_still_finds_tables():
    released = Pipeline(Settings(), Model.load(Path(__file__).parent / "released" / "1"))
    tables = released.analyse(sheet_from(TWO_TABLES)).extraction.tables
    assert [table.box.a1 for table in tables] == ["A1:C3", "A6:B9"]
    assert min(table.confidence for table in tables) > 0.8


def test_features_are_found_by_name_wherever_a_model_had_them():
    shipped = Model().part("extracted_tables")
    names = {key: own[::-1] for key, own in shipped.header["features"].items()}
    places = {f"{key}.features": len(own) - 1 - shipped.arrays[f"{key}.features"] for key, own in names.items()}
    part = replace(shipped, header={**shipped.header, "features": names}, arrays={**shipped.arrays, **places})
    layout = pipeline().analyse(sheet_from(TWO_TABLES)).layout
    found = LearnedDetector(Model().with_part("extracted_tables", part)).detect(layout)
    assert len(found) == 2 and found == pipeline().detector.detect(layout)


def test_model_that_needs_an_unknown_feature_names_it():
    shipped = Model().part("extracted_tables")
    part = replace(shipped, header={**shipped.header, "features": {**shipped.header["features"], "boxes": ["sheen"]}})
    with pytest.raises(UsageError, match="feature 'sheen'"):
        LearnedDetector(Model().with_part("extracted_tables", part))
