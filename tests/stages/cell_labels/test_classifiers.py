from random import Random

import numpy as np
import pytest

from support.sheets import LETTERS, sheet_from
from xlindy_dagster.errors import UsageError
from xlindy_dagster.models.model import Model, ModelPart
from xlindy_dagster.stages.cell_features import sheet_to_features
from xlindy_dagster.stages.cell_labels.rules import RuleClassifier
from xlindy_dagster.stages.cell_labels.trained import TrainedClassifier

SHIPPED = TrainedClassifier(Model())


def row_labels(picture, classifier=SHIPPED):
    """A letter for each row with cells, or ? where they disagree."""
    sheet = sheet_from(picture)
    labels = classifier.classify(sheet, sheet_to_features(sheet)).labels
    rows = np.split(labels, np.flatnonzero(np.diff(sheet.rows)) + 1)
    return "".join(list(LETTERS)[row[0]] if (row == row[0]).all() else "?" for row in rows)


def records(count, seed=0):
    rng = Random(seed)
    return [
        [f"Item {rng.random():.6f}", rng.choice("ABC"), rng.randrange(900), rng.randrange(10**5)] for _ in range(count)
    ]


def picture_of(rows):
    return "\n".join("|".join(map(str, row)) for row in rows)


def total_of(rows, name):
    return [name, "", sum(row[2] for row in rows), sum(row[3] for row in rows)]


HEADER = ["Product", "Class", "Units", "Amount"]


@pytest.mark.parametrize("classifier", [SHIPPED, RuleClassifier()], ids=["trained", "rules"])
def test_report_with_every_common_role(classifier):
    picture = """
        Quarterly sales by shop
                 |     |
        Shop     | Q1  | Q2
        Coast    |     |
        Harbour  | 137 | 125
        Pier     | 709 | 912
        Inland   |     |
        Mill     | 311 | 87
        Market   | 52  | 460
        Total    | 1209 | 1584
                 |     |
        Source: till receipts, unaudited.
    """
    assert row_labels(picture, classifier) == "THGDDGDDBN"


@pytest.mark.parametrize("classifier", [SHIPPED, RuleClassifier()], ids=["trained", "rules"])
@pytest.mark.parametrize("picture", ["|", "x", "1", picture_of([HEADER, *records(50)])])
def test_each_cell_gets_a_label_and_a_confidence_below_one(classifier, picture):
    sheet = sheet_from(picture)
    result = classifier.classify(sheet, sheet_to_features(sheet))
    assert len(result.labels) == len(result.confidences) == len(sheet)
    assert ((result.confidences > 0) & (result.confidences < 1)).all()


@pytest.mark.parametrize(
    ("picture", "expected"),
    [
        ("Region | Q1 | Q2 \n North | 10 | 12 \n South | 7 | 9", "HDD"),
        ("Fruit | Crates \n Fig | 10 \n Plum | 20 \n Kiwi | 30", "HDDD"),
        ("k | a | b \n x | 1 | 10 \n y | 2 | 20 \n z | 3 | 30", "HDDD"),
        ("Guest | Town | Diet \n Ada | Hull | vegan \n Omar | Bath | none \n Li | York | halal", "HDDD"),
        ("Stock take \n Part | Left \n Nut | 4 \n Washer | 19", "THDD"),
        ("Land | 2022 | 2023 \n Peru | 5.1 | 4.8 \n Chad | 2.2 | 2.9", "HDD"),
        ("Posten | Betrag \n Miete | 1.200,50 \n Strom | 310,25 \n Summe | 1.510,75", "HDDB"),
        (
            "Team | Cost \n a | 10 \n b | 25 \n Subtotal | 35 \n c | 7 \n d | 9 \n Subtotal | 16 \n Total | 51",
            "HDDBDDBB",
        ),
        ("Vendor | Paid \n Shell | 412 \n Total Petroleum Ltd | 388 \n Esso | 97 \n Aral | 150", "HDDDD"),
        ("Site | In | Out \n A | 31 | 4 \n B | 18 | 9 \n - | - | - \n Source: gate counts, unaudited.", "HDDNN"),
        ("Site | In | Out \n A | 31 | 4 \n B | n/a | n/a \n C | 18 | 9", "HDDD"),
        ("Site | In | Out \n A | 317 | 42 \n B | 1204 | 77 \n C | 186 | 93 \n D | 55 | 8 \n | 1762 | 220", "HDDDDB"),
    ],
)
def test_small_unstyled_tables(picture, expected):
    assert row_labels(picture) == expected


def test_long_table_is_scored_by_a_few_rows_even_with_gaps():
    rows = records(3000)
    for row in Random(1).sample(rows, 600):
        row[1] = ""
    picture = picture_of([HEADER, *rows])
    assert len(sheet_to_features(sheet_from(picture)).scored) < 400
    assert row_labels(picture) == "H" + "D" * 3000


def test_wide_table_is_scored_by_a_few_columns():
    rng = Random(2)
    body = [[name, *(rng.randrange(99) for _ in range(300))] for name in ("North", "South", "East")]
    picture = picture_of([["Region", *(f"Week {week}" for week in range(300))], *body])
    assert len(sheet_to_features(sheet_from(picture)).scored) < 60
    assert row_labels(picture) == "HDDD"


@pytest.mark.parametrize(
    ("make_row", "letter"),
    [
        (lambda above: total_of(above, "Subtotal"), "B"),
        (lambda above: total_of(above, ""), "B"),
        (lambda above: HEADER, "H"),
        (lambda above: ["Spare parts"], "G"),
    ],
    ids=["subtotal", "unnamed subtotal", "repeated header", "group header"],
)
def test_row_deep_in_a_long_table_does_not_inherit(make_row, letter):
    above = records(700)
    picture = picture_of([HEADER, *above, make_row(above), *records(700, seed=1)])
    assert row_labels(picture) == "H" + "D" * 700 + letter + "D" * 700


def test_header_repeated_deep_in_a_table_of_text():
    header, body = ["Name", "Town", "Role"], [[f"Guest {i}", f"Town {i % 7}", "member"] for i in range(200)]
    assert row_labels(picture_of([header, *body, header, *body])) == ("H" + "D" * 200) * 2


def test_a_thousand_subtotals_are_all_found_and_few_are_scored():
    groups = [records(6, seed) for seed in range(1000)]
    picture = picture_of([HEADER, *(row for group in groups for row in (*group, total_of(group, "Subtotal")))])
    assert len(sheet_to_features(sheet_from(picture)).scored) < 2000
    assert row_labels(picture) == "H" + "DDDDDDB" * 1000


def test_part_that_holds_no_classifier_is_refused():
    with pytest.raises(UsageError, match="holds no cell classifier"):
        TrainedClassifier(Model().with_part("cell_labels", ModelPart({}, {})))
