"""The cells that a cell classifier learns from: those of labelled sheets, of variants of them and of generated ones."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from random import Random
from weakref import WeakKeyDictionary

import numpy as np

from xlindy_dagster.corpus.labelled import UNLABELLED, LabelledSheet
from xlindy_dagster.sheet import Sheet, Style
from xlindy_dagster.stage_results import CellFeatures, CellLabels, Label
from xlindy_dagster.stages.cell_features import sheet_to_features
from xlindy_dagster.stages.cell_features.grid import Runs
from xlindy_dagster.training.generated.ledgers import generated_ledgers
from xlindy_dagster.training.generated.sheets import generated_sheets
from xlindy_dagster.training.generated.variants import Specimen, combined
from xlindy_dagster.training.weak_roles import weak_roles
from xlindy_dagster.util.arrays import Floats, Ints


@dataclass(frozen=True)
class Quota:
    """How much one sheet contributes. The cells of a row, and the rows of a table, mostly repeat one another."""

    cells_a_row: int
    data_cells: int
    cells_of_other_roles: int
    weight: float


GOLD = Quota(3, 50, 36, 1.4)
VARIANT = Quota(2, 14, 8, 0.7)
STACKED = Quota(2, 14, 8, 0.4)
PARTIAL = Quota(3, 14, 16, 0.8)
WEAK = Quota(2, 12, 5, 0.5)
WEAK_VARIANT = Quota(2, 4, 6, 0.5)
GENERATED = Quota(2, 8, 5, 0.6)
# Data is sampled far more thinly than the rest, and group headers and other cells are scarce.
_WEIGHTS = {Label.DATA: 2.0, Label.GROUP_HEADER: 1.6, Label.OTHER: 1.6}
_WEIGHT_OF_ROLE = np.array([_WEIGHTS.get(role, 1.0) for role in Label])
_MAX_STACKED_CELLS = 1000
_SEED = 7
_WIDEST_REPEAT = 30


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
    examples += _stacked_examples(sheets) + generated_examples(generated)
    return [example for example in examples if len(example.cells)]


def _examples_of(labelled: LabelledSheet) -> list[Example]:
    sheet, roles, group = labelled.sheet, labelled.roles, labelled.group
    if roles is not None:
        examples = [_labelled_example(sheet, roles, group, GOLD)]
    elif labelled.tables or "partial_roles" in labelled.record:
        features = sheet_to_features(sheet)
        inferred = weak_roles(labelled, features)
        quota = PARTIAL if "partial_roles" in labelled.record else WEAK
        examples, roles = [sampled(sheet, features, group, inferred, quota)], inferred[features.stand_ins]
    else:
        return []
    checksum = zlib.crc32(f"{labelled.file}{labelled.sheet_name}".encode())
    is_gold = labelled.roles is not None
    if len(set(sheet.styles)) > 1 and (is_gold or (sheet.merges and checksum % 2)):
        plain, origins = as_delimited_text(sheet, repeats_merges=checksum % 4 < 2)
        examples.append(_labelled_example(plain, roles[origins], group, VARIANT if is_gold else WEAK_VARIANT))
    return examples


def _stacked_examples(sheets: Sequence[LabelledSheet]) -> list[Example]:
    """Pairs of small sheets on one, since most labelled sheets hold a single table."""
    specimens = [
        (labelled.group, Specimen(labelled.sheet, CellLabels(labelled.roles, np.ones(len(labelled.sheet))), []))
        for labelled in sheets
        if labelled.roles is not None and 0 < len(labelled.sheet) < _MAX_STACKED_CELLS
    ]
    rng, examples = Random(_SEED), []
    rng.shuffle(specimens)
    for (group, first), (_, second) in zip(specimens[::2], specimens[1::2], strict=False):
        both = combined(first, second, rng)
        examples.append(_labelled_example(both.sheet, both.labels.labels, group, STACKED))
    return examples


def as_delimited_text(sheet: Sheet, repeats_merges: bool) -> tuple[Sheet, Ints]:
    """The sheet as a CSV export holds it, and where each of its cells came from.

    Some exports write a merged cell's text once, and some in every column that it covered.
    """
    widths = np.minimum(sheet.far_corners[1] - sheet.cols + 1, _WIDEST_REPEAT if repeats_merges else 1)
    origins = np.arange(len(sheet)).repeat(widths)
    rows, cols = sheet.rows[origins], sheet.cols[origins] + Runs.of(origins).before()
    _, distinct = np.unique((rows.astype(np.int64) << 32) + cols, return_index=True)
    origins, none = origins[distinct], np.zeros(len(distinct), np.int32)
    plain = replace(sheet.take(origins), styles=[Style()], style_ids=none, formulas=[], formula_ids=none - 1)
    return replace(plain, cols=cols[distinct], merges=[], row_heights={}, col_widths={}), origins


@lru_cache(maxsize=1)
def generated_examples(count: int) -> list[Example]:
    sheets = generated_sheets(count // 2, _SEED) + generated_ledgers(count - count // 2, _SEED)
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
    weights = quota.weight * _WEIGHT_OF_ROLE[roles[cells]]
    return Example(sheet, features, group, cells, roles[cells], weights)
