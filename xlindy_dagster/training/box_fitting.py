"""From examples to the detector's three models."""

import zlib
from collections.abc import Sequence
from dataclasses import replace

from xlindy_dagster.models.model import ModelPart
from xlindy_dagster.stages.extracted_tables.learned.candidates import BorderModels
from xlindy_dagster.stages.extracted_tables.learned.detector import FEATURES_VERSION
from xlindy_dagster.training.box_boosting import Boosting, fit_trees
from xlindy_dagster.training.box_examples import Example

ROWS, COLS, BOXES = Boosting(160, 0.12), Boosting(100, 0.14), Boosting(140, 0.06, leaves=12, min_leaf=20, bins=63)


def half_of(group: str) -> int:
    return zlib.crc32(group.encode()) % 2


def fit_part(examples: Sequence[Example]) -> ModelPart:
    """The box model learns how far to trust the border models, so it must see them on sheets that they have not."""
    halves = [[example for example in examples if half_of(example.group) == half] for half in (0, 1)]
    samples = []
    for seen, unseen in halves, halves[::-1]:
        models = fit_borders(seen, haste=2)
        samples += [example.box_samples(models) for example in unseen if example.teaches_boxes]
    borders, boxes = fit_borders(examples), fit_trees(samples, BOXES)
    arrays = borders.rows.to_arrays("rows") | borders.cols.to_arrays("cols") | boxes.to_arrays("boxes")
    return ModelPart({"features_version": FEATURES_VERSION, "examples": len(examples)}, arrays)


def fit_borders(examples: Sequence[Example], haste: int = 1) -> BorderModels:
    """With `haste`, that many times fewer trees take longer steps."""
    rows, cols = (replace(b, trees=b.trees // haste, learning_rate=b.learning_rate * haste**0.7) for b in (ROWS, COLS))
    return BorderModels(
        fit_trees([example.row_samples for example in examples], rows),
        fit_trees([example.col_samples for example in examples], cols),
    )
