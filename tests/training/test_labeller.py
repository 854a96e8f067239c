import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from support.review import markup
from support.sheets import LETTERS, sheet_from, write_xlsx
from support.warehouses import query
from xlindy_dagster.cli import xlindy
from xlindy_dagster.corpus.labelled import UNLABELLED, LabelledSheet
from xlindy_dagster.corrections.saving import SheetDesk
from xlindy_dagster.geometry import Box
from xlindy_dagster.ingestion import runs
from xlindy_dagster.models.model import Model
from xlindy_dagster.pipeline import Pipeline
from xlindy_dagster.settings import Settings
from xlindy_dagster.stage_results import Label
from xlindy_dagster.stages.cell_features import sheet_to_features
from xlindy_dagster.stages.cell_labels.scorers import Forest, Linear
from xlindy_dagster.stages.cell_labels.trained import TrainedClassifier, part_to_passes, run_passes
from xlindy_dagster.training import label_tuning
from xlindy_dagster.training.from_corrections import learn_corrections
from xlindy_dagster.training.generated.ledgers import generated_ledgers
from xlindy_dagster.training.label_methods import METHODS, Method, fit_forest
from xlindy_dagster.training.label_tuning import Cells, Recipe, Search
from xlindy_dagster.training.labeller import LabellerOptions, fit_labeller
from xlindy_dagster.training.weak_roles import weak_roles


def labels_by(model, sheet):
    return TrainedClassifier(model).classify(sheet, sheet_to_features(sheet)).labels


def share_right(part, sheets):
    model = Model().with_part("cell_labels", part)
    return np.concatenate([labels_by(model, labelled.sheet) == labelled.roles for labelled in sheets]).mean()


def train(*arguments):
    return CliRunner().invoke(xlindy, ["train", *map(str, arguments)], catch_exceptions=False)


@pytest.mark.parametrize("method", METHODS)
def test_each_method_labels_unseen_sheets(method):
    part = fit_labeller(generated_ledgers(40, 1), LabellerOptions(method, generated=0))
    unseen = generated_ledgers(8, 2)
    all_data = np.concatenate([labelled.roles == Label.DATA for labelled in unseen]).mean()
    assert 1 - share_right(part, unseen) < (1 - all_data) / 2


def test_training_twice_gives_the_same_bytes():
    first, second = (fit_labeller(generated_ledgers(4, 1), LabellerOptions(generated=4)) for _ in range(2))
    assert first.to_bytes() == second.to_bytes()


@pytest.mark.parametrize("classes", [2, 4])
def test_stored_scorers_agree_with_scikit_learn(classes):
    matrix = np.random.default_rng(0).normal(3, 2, (300, 5)).astype(np.float32)
    roles = (matrix[:, 0] + matrix[:, 1]).astype(int) % classes
    linear = make_pipeline(StandardScaler(), LogisticRegression())
    for scorer, model in (Forest, RandomForestClassifier(5, random_state=0)), (Linear, linear):
        stored = scorer.from_arrays(scorer.from_sklearn(model.fit(matrix[:200], roles[:200])).to_arrays("p"), "p")
        np.testing.assert_allclose(stored.predict_proba(matrix), model.predict_proba(matrix), atol=1e-5)


def noisy_cells():
    """The role is the sign of the first two inputs' product. The last input is a flag seen once."""
    matrix = np.random.default_rng(0).normal(size=(400, 7))
    matrix[:, -1] = np.arange(400) == 0
    sheets = np.arange(400) // 10
    return Cells(matrix, (matrix[:, 0] * matrix[:, 1] > 0).astype(int), np.ones(400), sheets, sheets // 2)


SMALL_FOREST = Recipe(
    Method(fit_forest, {"max_depth": (1, 8), "n_estimators": (8,)}), tuple(range(7)), None, {"n_estimators": 8}
)


def test_folds_keep_each_group_together():
    groups = noisy_cells().groups
    folds = label_tuning.folds_by_group(groups)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(400))
    assert all(set(groups[train]).isdisjoint(groups[test]) for train, test in folds)


def test_under_sampling_thins_only_data():
    roles = np.array([Label.DATA] * 100 + [Label.NOTE] * 7)
    assert np.bincount(roles[label_tuning.under_sample(roles, 10, 0)]).tolist() == [10, 0, 0, 0, 0, 7]


def test_best_has_the_best_sum_of_ranks_and_macro_f1_settles_a_tie():
    assert label_tuning.best_by_rank([(0.9, 0.1), (0.8, 0.9), (0.7, 0.5)]) == 1
    assert label_tuning.best_by_rank([(0.6, 0.9), (0.7, 0.8)]) == 1


def test_searches_find_the_sample_size_the_features_and_the_parameters():
    cells, search = noisy_cells(), Search(size_shares=(0.02, 1.0), sampling_rounds=1, features_a_step=2)
    assert label_tuning.with_best_sample_size(SMALL_FOREST, cells, search).data_cells == (cells.roles == 0).sum()
    assert label_tuning.with_best_features(SMALL_FOREST, cells, search).columns == (0, 1)
    assert label_tuning.with_best_parameters(SMALL_FOREST, cells).parameters["max_depth"] == 8


def test_coarse_roles_map_to_the_seven():
    sheet = sheet_from(
        """
        Output
                 | Men | Women
        Farms
        Wheat    | 413 | 1217
        Rye      | 138 | 952
        Total    | 551 | 2169
        All ages | 7   | 9
        Source: survey
    """
    )
    record = {"coarse_roles": {"title": ["A1"], "header": ["B2:C2", "A3:A7"], "data": ["B4:C7"], "other": ["A8"]}}
    labelled = LabelledSheet("d", "f", None, "g", sheet, [Box.from_a1("A2:C7")], record=record)
    expected = [LETTERS.get(letter, UNLABELLED) for letter in "THHGDDDDDDBBB???N"]
    assert weak_roles(labelled, sheet_to_features(sheet)).tolist() == expected


def test_partial_roles_stand_and_the_rest_of_a_table_is_inferred():
    sheet = sheet_from(
        """
        Output
        Farm  | Men | Women |  | Rate | 3
        Wheat | 413 | 1217
        Rye   | 138 | 952
        Total | 551 | 2169
        Ask Ann
    """
    )
    record = {"partial_roles": {"title": ["A1"], "header": ["A2:C2"], "other": ["E2:F2"]}}
    labelled = LabelledSheet("d", "f", None, "g", sheet, [Box.from_a1("A2:C5")], record=record)
    expected = [LETTERS.get(letter, UNLABELLED) for letter in "THHHOODDDDDDBBB?"]
    assert weak_roles(labelled, sheet_to_features(sheet)).tolist() == expected


def test_a_classifier_stored_without_a_threshold_runs_its_trees_on_every_cell():
    part, sheet = Model().part("cell_labels"), sheet_from(cash_book(5))
    older = [{key: value for key, value in entry.items() if key != "sure_from"} for entry in part.header["passes"]]
    features = sheet_to_features(sheet)
    skipping, whole = (
        run_passes(part_to_passes(each), sheet, features)
        for each in (part, replace(part, header={**part.header, "passes": older}))
    )
    is_sure = run_passes(part_to_passes(part)[:1], sheet, features).max(axis=0) >= 0.98
    assert is_sure.any() and (skipping[:, is_sure] != whole[:, is_sure]).any(axis=0).all()
    assert (skipping.argmax(axis=0) == whole.argmax(axis=0)).all()


@pytest.fixture
def corpus(tmp_path):
    lines = []
    for count in range(2, 7):
        body = "".join(f"\n Shop {row} | {row * 37 % 11}" for row in range(count))
        write_xlsx(tmp_path / "corpus" / "files" / f"{count}.xlsx", "Name | Units" + body)
        roles = {"header": ["A1:B1"], "data": [f"A2:B{count + 1}"]}
        lines.append(json.dumps({"file": f"{count}.xlsx", "sheet": "Sheet1", "roles": roles}))
    (tmp_path / "corpus" / "labels.jsonl").write_text("\n".join(lines))
    return tmp_path / "corpus"


def test_command_runs_the_whole_procedure_of_the_thesis(corpus, tmp_path):
    flags = (
        "--part",
        "cell_labels",
        "--method",
        "logistic",
        "--under-sample",
        "auto",
        "--select-features",
        "--grid-search",
    )
    result = train(corpus, "--out", tmp_path / "model", *flags)
    assert result.exit_code == 0 and "parameters: C=" in result.output
    sheet = sheet_from("Town | Count \n Shop 8 | 4 \n Shop 9 | 5")
    assert labels_by(Model.load(tmp_path / "model"), sheet).tolist() == [1, 1, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--part", "extracted_tables"], "lack the labels for extracted_tables"),
        (["--under-sample", "0"], "above 0"),
        (["--from-corrections"], "takes no CORPUS"),
        (["--part", "genetic", "--grid-search"], "apply to the part cell_labels"),
    ],
)
def test_wrong_call_says_why_and_writes_nothing(corpus, tmp_path, flags, message):
    result = train(corpus, "--out", tmp_path / "model", *flags)
    assert result.exit_code == 2 and message in result.output
    assert not (tmp_path / "model").exists()


def cash_book(count):
    """Its last row looks like data, but its owner knows that it only restates the rest."""
    body = "".join(f"\n Payment {row} | {row * 371 % 997 + 20} | {row * 53 % 89}" for row in range(count))
    return f"Entry | Net | Tax{body} \n CARRIED FWD >> | {count * 113} | {count * 7}"


def corrected(count):
    sheet = sheet_from(cash_book(count))
    roles = np.array([Label.HEADER] * 3 + [Label.DATA] * 3 * count + [Label.OTHER] * 3, np.int8)
    return LabelledSheet("corrections", f"{count}.xlsx", "Sheet1", "book", sheet, None, roles)


def test_corrections_carry_over_to_a_new_sheet_and_little_else_changes():
    part, report = learn_corrections([corrected(4), corrected(7), corrected(9)], Model().part("cell_labels"))
    assert (report.wrong_before, report.wrong_held_out, report.wrong_after) == (9, 0, 0)
    assert report.check_changed < 0.002 * report.check_cells
    assert share_right(part, [corrected(12)]) == 1
    again, report = learn_corrections([corrected(4)], part)
    assert report.wrong_held_out is None and len(again.header["passes"]) == len(part.header["passes"])


def test_command_learns_from_the_corrections_of_a_warehouse(tmp_path):
    settings = Settings(db=tmp_path / "xlindy.duckdb", settle_seconds=0, workers=1)
    write_xlsx(tmp_path / "drop" / "january.xlsx", cash_book(5))
    runs.ingest([tmp_path / "drop"], settings)
    flags = "--from-corrections", "--db", settings.db, "--out", tmp_path / "model"
    assert "has a correction" in train(*flags).output

    pipeline = Pipeline(settings)
    desk = SheetDesk(pipeline, str(tmp_path / "drop"), "january.xlsx", pipeline.analyse(sheet_from(cash_book(5))))
    desk.save(markup(labels={"A7:C7": "O"}), "sheet")
    assert "before: 3\n" in train(*flags).output
    write_xlsx(tmp_path / "later" / "february.xlsx", cash_book(6))
    later = replace(settings, db=tmp_path / "later" / "new.duckdb", model=tmp_path / "model")
    runs.ingest([tmp_path / "later" / "february.xlsx"], later)
    assert query(later.db, "SELECT DISTINCT label FROM cell_labels WHERE row_no = 8") == [("other",)]
