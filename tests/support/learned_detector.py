"""Running the shipped labeller and the learned detector on a sheet."""

from dataclasses import replace
from functools import cache

import numpy as np

from xlindy_dagster.geometry import Box
from xlindy_dagster.pipeline import Pipeline
from xlindy_dagster.settings import Settings
from xlindy_dagster.sheet import Style
from xlindy_dagster.stages.cell_features import sheet_to_features


@cache
def pipeline():
    return Pipeline(Settings())


def detected(sheet, corrections=()):
    """`corrections` are pairs of an A1 range and the label that a user gave it."""
    predicted = pipeline().label(sheet, sheet_to_features(sheet))
    labels = predicted.corrected(sheet, [(Box.from_a1(reference), label) for reference, label in corrections])
    return pipeline().detect(pipeline().lay_out(sheet, labels))


def boxes(sheet, corrections=()):
    return [table.box.a1 for table in detected(sheet, corrections)]


def unstyled(sheet):
    return replace(sheet, styles=[Style()], style_ids=np.zeros_like(sheet.style_ids))
