"""A sample of what a classifier learned from, kept in its file so that later corrections do not make it forget."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from xlindy_dagster.models.model import ModelPart
from xlindy_dagster.stage_results import Label
from xlindy_dagster.training.label_examples import Example
from xlindy_dagster.util.arrays import Floats, Ints

_DATA_CELLS, _CELLS_OF_OTHER_ROLES = 3000, 400


@dataclass(frozen=True, eq=False)
class Anchors:
    """Features and roles only: no text, and no number but its rough size."""

    names: tuple[str, ...]
    matrix: Floats
    roles: Ints

    def added_to(self, part: ModelPart) -> ModelPart:
        # In tenths and by column, which packs well.
        tenths = np.rint(10 * self.matrix.T).clip(-30_000, 30_000).astype(np.int16, order="C")
        arrays = {"anchors.tenths": tenths, "anchors.roles": self.roles}
        return ModelPart({**part.header, "anchor_features": self.names}, {**part.arrays, **arrays})

    @classmethod
    def of(cls, part: ModelPart) -> "Anchors":
        matrix = (part.arrays["anchors.tenths"].T / 10).astype(np.float32)
        return cls(tuple(part.header["anchor_features"]), matrix, part.arrays["anchors.roles"])


def draw_anchors(examples: Sequence[Example]) -> Anchors:
    roles = np.concatenate([example.roles for example in examples])
    matrix = np.vstack([example.features.matrix[example.cells] for example in examples])
    order = np.random.default_rng(0).permutation(len(roles))
    quotas = {role: _DATA_CELLS if role == Label.DATA else _CELLS_OF_OTHER_ROLES for role in Label}
    chosen = np.concatenate([order[roles[order] == role][:quota] for role, quota in quotas.items()])
    return Anchors(examples[0].features.names, matrix[chosen], roles[chosen])
