import json
import subprocess
import sys

import numpy as np
import openpyxl
import pytest
from click.testing import CliRunner

from support.sheets import CORPUS, SHARED, needs_corpus, sheet_from, write_xlsx
from support.thesis import annotated
from xlindy_dagster.cli import xlindy
from xlindy_dagster.corpus.annotated import read_annotated_folder
from xlindy_dagster.corpus.labelled import read_labelled_folder
from xlindy_dagster.evaluation import scores, splits
from xlindy_dagster.evaluation.statistics import survey
from xlindy_dagster.geometry import Box
from xlindy_dagster.models.model import ModelPart
from xlindy_dagster.stage_results import DetectedTable, Label

SALES = """
    *Region* | *Q1* | *Q2*
    North    | 10   | 12
    South    | 7    | 9
"""


def boxes(*references):
    return [Box.from_a1(reference) for reference in references]


def evaluate(*arguments):
    return CliRunner().invoke(xlindy, ["evaluate", *map(str, arguments)])


@pytest.fixture
def folder(tmp_path):
    lines = []
    for number in range(8):
        name = f"{'north' if number % 2 else 'south'}_{number}.xlsx"
        write_xlsx(tmp_path / "sales" / "files" / name, SALES)
        labels = {"tables": ["A1:C3"], "roles": {"header": ["A1:C1"], "data": ["A2:C3"]}}
        lines.append(json.dumps({"file": name, "sheet": "Sheet1", **labels, "tuples": {"B2": ["north", "q1"]}}))
    (tmp_path / "sales" / "labels.jsonl").write_text("\n".join(lines))
    return tmp_path / "sales"


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        (["A1:B30"], (1, 1, 1)),
        (["A1:B28"], (1, 1, 0)),
        (["A1:B27"], (1, 0, 0)),
        (["A1:A30"], (0, 1, 0)),
        (["A1:F30"], (1, 0, 0)),  # empty cells do not count towards Jaccard
        (["A1:A30", "B1:B30"], (0, 1, 0)),  # one true table is found at most once
    ],
)
def test_table_measures(found, expected):
    counts = scores.count_tables(sheet_from("1|2\n" * 30), boxes("A1:B30"), boxes(*found))
    assert tuple(counts[measure] for measure in scores.TABLE_MEASURES) == expected


def test_rare_roles_are_left_out_of_the_macro_average():
    labelled = annotated("T\n" + "H|D\n" * 20, [])
    row = scores.role_scores([(labelled, np.where(labelled.roles == Label.TITLE, Label.DATA, labelled.roles))])
    assert (row["data"], row["header"], row["title"], row["macro_f1"]) == (97.6, 100, None, 98.8)


def test_ties_in_confidence_go_against():
    right, wrong = boxes("A1:B2", "D1:E2")
    assert scores.confident_half_exact([([right], [DetectedTable(right, 0.9), DetectedTable(wrong, 0.1)])]) == 100
    assert scores.confident_half_exact([([right], [DetectedTable(right, 0.9), DetectedTable(wrong, 0.9)])]) == 0


def test_confidence_bands_say_what_a_review_would_see():
    right, near, far = boxes("A1:B9", "A1:B8", "D1:E2")
    found = [DetectedTable(right, 0.99), DetectedTable(near, 0.96), DetectedTable(far, 0.4)]
    rows = scores.confidence_rows([([right], found)])
    assert [[*row.values()] for row in rows] == [
        ["0.3 to 0.5", 1, 40, 0, 33.3, 100],
        ["0.95 to 1", 2, 97.5, 50, 100, 100],
    ]


def test_review_counts_the_flagged_boxes_among_all_and_among_the_wrong():
    right, near, far, other = boxes("A1:B9", "A1:B8", "D1:E2", "G1:H2")
    row = scores.review_scores([([right], [(right, False), (near, False), (far, True), (other, False)])])
    assert row == {"boxes": 4, "flagged": 25, "wrong": 2, "wrong_flagged": 50}


@pytest.mark.parametrize(("total", "flagged"), [(42, 0), (49, 100)])
def test_a_warning_makes_a_sure_box_need_review(tmp_path, total, flagged):
    write_xlsx(
        tmp_path / "files" / "a.xlsx",
        f"*Region* | *Units*\nNorth | 10\nSouth | 7\nEast | 25\nTotal | {total}",
        name="S",
    )
    (tmp_path / "labels.jsonl").write_text(json.dumps({"file": "a.xlsx", "sheet": "S", "tables": ["A1:B5"]}))
    [row] = json.loads(evaluate(tmp_path, "--measure", "review", "--json").stdout)["review"]
    assert (row["boxes"], row["flagged"]) == (1, flagged)


def test_candidates_have_a_recall(folder):
    report = json.loads(evaluate(folder, "--measure", "candidates", "--json").stdout)
    assert [(row["sheets"], row["eob0_recall"]) for row in report["candidates"]] == [("all", 100)]


def test_tuples_are_compared_by_their_words():
    true = {"B2": ["north", "q1 2020"], "C2": ["north", "q2"]}
    row = scores.tuple_scores([(true, {"B2": ["North:", "Q1", "2020"]})])
    assert row == {"value_cells": 2, "label_f1": 28.6, "entries_right": 50}


def test_statistics():
    picture = """
        T |   |   |   |   |
        H | H |   |   | H | H
          |   |   |   | D | D
        D | D |   |   |   |
    """
    row = survey([annotated(picture, ["A2:B4", "E2:F3"])])
    assert row["median sheet density"] == round(9 / 24, 2)
    assert row["median coverage"] == round(8 / 9, 2)
    assert row["% tables with density below 0.9"] == row["% tables with an empty row"] == 50
    assert row["% arrangement of tables: horizontal"] == row["% arrangement of outside cells: vertical"] == 100
    assert row["median widest row gap inside tables (points)"] == 15
    assert row["median narrowest column gap between tables (characters)"] == 16.86


def test_scores_come_with_a_warning_and_predictions(folder, tmp_path):
    result = evaluate(
        folder, "--detector", "rac", "--detector", "tirs", "--json", "--predictions", tmp_path / "p.jsonl"
    )
    report = json.loads(result.stdout)
    assert "not its accuracy" in result.stderr
    assert [(row["detector"], row["sheets"], row["eob0_f1"]) for row in report["gold-tables"]] == [
        (name, sheets, 100) for name in ("rac", "tirs") for sheets in ("all", "single")
    ]
    assert report["roles"][0]["macro_f1"] == report["tuples"][0]["label_f1"] == 100
    first = json.loads((tmp_path / "p.jsonl").read_text().splitlines()[0])
    assert (first["tables"], first["roles"]["header"], first["tuples"]["C3"]) == (["A1:C3"], ["A1:C1"], ["South", "Q2"])


def test_fold_models_are_trained_once_and_kept(folder, tmp_path):
    arguments = folder, "--cross-validate", "--detector", "genetic", "--measure", "gold-tables"
    first, second = (evaluate(*arguments, "--fold-models", tmp_path / "folds") for _ in range(2))
    assert "Training genetic" in first.stderr and "not its accuracy" not in first.stderr
    assert "Training" not in second.stderr and "model parts found in" in second.stderr
    assert first.stdout == second.stdout and "| 100.0 " in first.stdout
    assert {path.name for path in (tmp_path / "folds").glob("[0-4]/*")} == {"genetic.npz"}


def test_no_part_of_a_held_out_model_saw_its_sheets(monkeypatch):
    def groups_in(sheets):
        return ModelPart({"groups": sorted({s.group for s in sheets})}, {})

    class Fitting:
        def __init__(self, folds, labellers):
            self.folds = folds
            for sheets, labeller in zip(folds, labellers, strict=True):
                scored = {s.group for s in sheets if s.dataset == "offices"}
                assert scored.isdisjoint(labeller.part("cell_labels").header["groups"])

        def part(self, without, seed):
            return groups_in(s for fold, sheets in enumerate(self.folds) if fold != without for s in sheets)

    monkeypatch.setattr(splits, "fit_part", lambda part, sheets, labeller: groups_in(sheets))
    monkeypatch.setattr(splits.CrossFitting, "of", Fitting)
    offices = [annotated("H|H", [], f"g{n}", f"office{n % 3}_{n}.xlsx", "offices") for n in range(12)]
    others = [annotated("H|H", [], f"g{n}", "other.xlsx", "others") for n in range(10, 20)]
    by_publisher = splits.by_publisher("offices", offices, offices + others)
    publishers = [{splits.publisher(s) for s in split.held_out} for split in by_publisher]
    assert publishers == [{"office0"}, {"office1"}, {"office2"}, set(), set()]
    by_fold = splits.by_fold(offices, offices + others)
    for split in [*by_fold, *by_publisher]:
        models = splits.SplitModels(by_fold if split in by_fold else by_publisher)
        model = models.model(split, ["cell_labels", "extracted_tables"])
        held_out, seen = {s.group for s in split.held_out}, set(model.part("extracted_tables").header["groups"])
        assert len(seen) > 10 and seen.isdisjoint(held_out)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--detector", "nope", "--cross-validate"], "no detector named 'nope'"),
        (["--fold-models", "x"], "need --cross-validate"),
        (["--leave-out-publisher", "nope"], "No folder given is named 'nope'"),
        (["--pool", "both=sales,nope"], "from among sales"),
        (["--measure", "families"], "no labels for families"),
    ],
)
def test_wrong_calls_are_explained(folder, arguments, message):
    result = evaluate(folder, *arguments)
    assert result.exit_code == 2 and message in result.stderr


def test_a_folder_without_labels_is_refused(tmp_path):
    write_xlsx(tmp_path / "plain.xlsx", SALES)
    assert "holds no labelled sheet" in evaluate(tmp_path).stderr


def write_annotated(path, label):
    workbook = openpyxl.load_workbook(write_xlsx(path, SALES))
    workbook.create_sheet("Cover")["A1"] = "Report"
    ranges, status = map(workbook.create_sheet, ["Range_Annotations_Data", "Annotation_Status_Data"])
    ranges.append(["Sheet.Name", "Annotation.Label", "Annotation.Range"])
    ranges.append(["Sheet1", "Table", "$A$1:$C$3"])
    ranges.append(["Sheet1", label, "$A$1:$C$1"])
    status.append(["Name", "Completed", "NotApplicable", "Form/Template"])
    status.append(["Cover", "false", "true", "true"])
    workbook.save(path)


def test_annotation_sheets_give_tables_roles_and_sheets_with_no_table(tmp_path):
    write_annotated(tmp_path / "a.xlsx", "Header")
    sales, cover = read_annotated_folder(tmp_path)
    assert (sales.tables, sales.roles.tolist()) == (boxes("A1:C3"), [Label.HEADER] * 3 + [-1] * 6)
    assert (cover.sheet_name, cover.tables, cover.roles) == ("Cover", [], None)


def test_a_faulty_annotation_is_located(tmp_path):
    write_annotated(tmp_path / "a.xlsx", "Heading")
    assert "a.xlsx has a faulty annotation in row 3 of Range_Annotations_Data: 'Heading'" in evaluate(tmp_path).stderr


@needs_corpus
def test_annotated_originals_agree_with_the_corpus_labels():
    deco = {labelled.file: labelled for labelled in read_labelled_folder(CORPUS / "deco")}
    originals = list(read_annotated_folder(CORPUS / "annotated-originals"))
    assert len(originals) == 3
    for original in originals:
        assert sorted(original.tables) == sorted(deco[original.file].tables)
        roles = deco[original.file].roles
        assert original.roles[roles >= 0].tolist() == roles[roles >= 0].tolist()


@needs_corpus
def test_scores_agree_with_the_corpus_scorer(tmp_path):
    path, troy = tmp_path / "predictions.jsonl", CORPUS / "troy"
    arguments = "--classifier", "rules", "--detector", "rac", "--json", "--predictions", path
    ours = {name: rows[0] for name, rows in json.loads(evaluate(troy, *arguments).stdout).items() if type(rows) is list}
    command = [sys.executable, SHARED / "tools" / "score.py", troy, "--predictions", path]
    theirs = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert theirs["roles"].items() <= ours["roles"].items()
    assert theirs["tuples"].items() <= ours["tuples"].items()
    assert ours["tables"]["eob0_f1"] == theirs["tables"]["exact_f1"]
    for name in "true", "found", "eob2_f1", "eob2_recall", "confident_half_exact":
        assert ours["tables"][name] == theirs["tables"][name]
