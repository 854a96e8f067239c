"""A tripwire for broken stages, not a measure of accuracy: the shipped model was trained on these very sheets.

The figures in docs/accuracy.md come from cross-validation, which takes too long to run here.
"""

from functools import cache
from itertools import islice

import pytest

from support.sheets import CORPUS, needs_corpus
from xlindy_dagster.corpus.labelled import read_labelled_folder
from xlindy_dagster.evaluation.report import score_predictions
from xlindy_dagster.evaluation.runs import Plan, predict_with_model
from xlindy_dagster.settings import Settings

pytestmark = needs_corpus


@cache
def sheets_of(dataset):
    # A few sheets hold most of the hard tables of `fuste`, so a sample of it swings too far.
    return list(islice(read_labelled_folder(CORPUS / dataset), None if dataset == "fuste" else 35))


@pytest.mark.parametrize(
    ("dataset", "detector", "measure", "figure", "floor"),
    [
        ("deco", "learned", "roles", "macro_f1", 62),
        ("troy", "learned", "roles", "macro_f1", 85),
        ("veuses", "learned", "tables", "eob2_f1", 65),
        ("fuste", "learned", "tables", "eob2_f1", 85),
        ("statsheets", "learned", "tables", "eob0_f1", 82),
        ("troy", "learned", "tuples", "label_f1", 93),
        ("deco", "rac", "gold-tables", "eob2_recall", 80),
        ("deco", "genetic", "gold-tables", "eob2_recall", 78),
        ("deco", "tirs", "gold-tables", "eob2_recall", 68),
    ],
)
def test_scores_stay_above_the_floor(dataset, detector, measure, figure, floor):
    predictions = predict_with_model(Plan(Settings(), [detector], [measure]), sheets_of(dataset))
    assert score_predictions(predictions, [detector], {})[measure][0][figure] >= floor
