"""The cells that a cell classifier learns from: those of labelled sheets, of variants of them and of generated ones."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from weakref import WeakKeyDictionary

import numpy as np

from xlindy_dagster.arrays import Floats, Ints
from xlindy_dagster.cell_features import sheet_to_features
from xlindy_dagster.cell_features.grid import Runs
from xlindy_dagster.evaluation.corpus import UNLABELLED, LabelledSheet
from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stage_results import CellFeatures, CellLabels, Label
from xlindy_dagster.training.box_generator import generated_sheets
from xlindy_dagster.training.box_variants import Specimen, stripped
from xlindy_dagster.training.weak_roles import weak_roles


@dataclass(frozen=True)
class Quota:
    """How much one sheet contributes. The cells of a row, and the rows of a table, mostly repeat one another."""

    cells_a_row: int
    data_cells: int
    cells_of_other_roles: int
    weight: float


GOLD = Quota(3, 50, 24, 1.0)
VARIANT = Quota(2, 14, 8, 0.7)
WEAK = Quota(2, 14, 6, 0.5)
GENERATED = Quota(2, 7, 4, 0.6)
_DATA_WEIGHT = 2.0
_SEED = 7


@dataclass(frozen=True, eq=False)
class Example:
    sheet: Sheet
    features: CellFeatures
    group: str
    cells: Ints  # the rows of the feature matrix that are learned from
    roles: Ints
    weights: Floats


# Cross-validation asks for each sheet several times.
_known: WeakKeyDictionary[LabelledSheet, list[Example]] = WeakKeyDictionary()


def gold_examples(sheets: Sequence[LabelledSheet]) -> list[Example]:
    """Every scored cell that was given a role."""
    examples = []
    for labelled in sheets:
        if labelled.roles is not None and (labelled.roles != UNLABELLED).any():
            features = sheet_to_features(labelled.sheet)
            roles = labelled.roles[features.scored]
            cells = np.flatnonzero(roles != UNLABELLED)
            examples.append(Example(labelled.sheet, features, labelled.group, cells, roles[cells], np.ones(len(cells))))
    return examples


def augmented_examples(sheets: Sequence[LabelledSheet], generated: int) -> list[Example]:
    """Made from these sheets alone, so a held-out sheet feeds nothing."""
    examples = []
    for labelled in sheets:
        if labelled not in _known:
            _known[labelled] = _examples_of(labelled) if len(labelled.sheet) else []
        examples += _known[labelled]
    return [example for example in (*examples, *generated_examples(generated)) if len(example.cells)]


def _examples_of(labelled: LabelledSheet) -> list[Example]:
    sheet, roles = labelled.sheet, labelled.roles
    if roles is None:
        if not labelled.tables:
            return []
        features = sheet_to_features(sheet)
        return [sampled(sheet, features, labelled.group, weak_roles(labelled, features), WEAK)]
    examples = [_labelled_example(sheet, roles, labelled.group, GOLD)]
    if len(set(sheet.styles)) > 1:
        bare = stripped(Specimen(sheet, CellLabels(roles, np.ones(len(sheet))), [])).sheet
        examples.append(_labelled_example(bare, roles, labelled.group, VARIANT))
    return examples


@lru_cache(maxsize=1)
def generated_examples(count: int) -> list[Example]:
    sheets = generated_sheets(count, _SEED)
    return [_labelled_example(s.sheet, s.roles, s.group, GENERATED) for s in sheets if s.roles is not None]


def _labelled_example(sheet: Sheet, roles: Ints, group: str, quota: Quota) -> Example:
    features = sheet_to_features(sheet)
    return sampled(sheet, features, group, roles[features.scored], quota)


def sampled(sheet: Sheet, features: CellFeatures, group: str, roles: Ints, quota: Quota) -> Example:
    """A few cells of each role in each row, the first among them, up to the quota."""
    rng = np.random.default_rng([zlib.crc32(group.encode()), len(sheet), quota.data_cells])
    rows = sheet.rows[features.scored]
    keys = rows.astype(np.int64) * 16 + roles
    draws = rng.random(len(rows))
    draws[Runs.of(keys).starts] *= 0.25
    order = np.lexsort((draws, keys))
    ranks = Runs.of(keys[order]).before()
    # Every row gets its first pick before any gets a second.
    candidates = order[np.lexsort((rng.random(len(rows)), ranks))][: int((ranks < quota.cells_a_row).sum())]
    picks = [
        candidates[roles[candidates] == role][: quota.data_cells if role == Label.DATA else quota.cells_of_other_roles]
        for role in Label
    ]
    cells = np.sort(np.concatenate(picks))
    weights = quota.weight * np.where(roles[cells] == Label.DATA, _DATA_WEIGHT, 1.0)
    return Example(sheet, features, group, cells, roles[cells], weights)
