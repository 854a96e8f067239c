"""More examples from real labelled sheets: stripped of styles, wrongly labelled, or set beside one another."""

from dataclasses import dataclass, replace
from random import Random

import numpy as np

from xlindy_dagster.geometry import Box
from xlindy_dagster.sheet import Sheet, Style
from xlindy_dagster.stage_results import CellLabels, Label
from xlindy_dagster.training.generated.canvas import shifted
from xlindy_dagster.util.arrays import Bools, Ints

# What a labeller takes a row for, when it is wrong about it.
_MISTAKES = {
    Label.DATA: (Label.HEADER, Label.NOTE, Label.DERIVED, Label.OTHER),
    Label.HEADER: (Label.DATA, Label.DATA, Label.TITLE, Label.OTHER),
    Label.DERIVED: (Label.DATA, Label.NOTE),
    Label.GROUP_HEADER: (Label.TITLE, Label.NOTE, Label.HEADER),
    Label.TITLE: (Label.HEADER, Label.HEADER, Label.GROUP_HEADER, Label.DATA),
    Label.NOTE: (Label.DATA, Label.DATA, Label.GROUP_HEADER),
    Label.OTHER: (Label.DATA, Label.HEADER, Label.TITLE),
}


@dataclass(frozen=True, eq=False)
class Specimen:
    """A sheet, the labels that the detector is given, and the boxes that it should find."""

    sheet: Sheet
    labels: CellLabels
    tables: list[Box]


def stripped(specimen: Specimen) -> Specimen:
    """Without styles and formulas. Merges stay, since a box may end with one."""
    sheet = specimen.sheet
    style_ids, formula_ids = np.zeros_like(sheet.style_ids), np.full_like(sheet.formula_ids, -1)
    bare = replace(sheet, styles=[Style()], style_ids=style_ids, formulas=[], formula_ids=formula_ids)
    return replace(specimen, sheet=replace(bare, table_objects=[], frozen_rows=0, frozen_cols=0))


def mislabelled(specimen: Specimen, rng: Random) -> Specimen:
    """With a few rows near borders labelled wrongly. On the sheets that it learned from, a labeller is never wrong."""
    sheet = specimen.sheet
    labels, confidences = specimen.labels.labels.copy(), specimen.labels.confidences.copy()
    rows = np.unique(sheet.rows)
    borders = [row for box in specimen.tables for row in (box.first_row, box.last_row)] or rows.tolist()
    for _ in range(rng.randint(1, 3)):
        near = np.clip(
            rows.searchsorted(rng.choice(borders)) + rng.choice([-2, -1, -1, 0, 0, 1, 1, 2]), 0, len(rows) - 1
        )
        cells = np.arange(*sheet.rows.searchsorted([rows[near], rows[near] + 1]))
        if len(cells):
            labels[cells] = rng.choice(_MISTAKES[Label(int(labels[cells[-1]]))])
            confidences[cells] = rng.choice([0.6, 0.6, 0.9])
    return replace(specimen, labels=CellLabels(labels, confidences))


def reshaped(specimen: Specimen, rng: Random) -> Specimen:
    """With some rows and columns taken out of its tables, and some blank ones put in."""
    sheet, boxes = specimen.sheet, np.array(specimen.tables, np.int64).reshape(-1, 4)
    fixed = np.concatenate([boxes, np.array(sheet.merges, np.int64).reshape(-1, 4)])
    is_header = specimen.labels.labels == Label.HEADER
    rows, row_stays = _moved_lines(sheet.rows, boxes[:, ::2], np.append(fixed[:, ::2], sheet.rows[is_header]), rng)
    cols, col_stays = _moved_lines(sheet.cols, boxes[:, 1::2], fixed[:, 1::2].ravel(), rng)
    cells = (row_stays[sheet.rows] & col_stays[sheet.cols]).nonzero()[0]
    if not len(cells):
        return specimen

    def moved(box: Box) -> Box:
        return Box(int(rows[box[0]]), int(cols[box[1]]), int(rows[box[2]]), int(cols[box[3]]))

    sheet = sheet.take(cells)
    sheet = replace(sheet, rows=rows[sheet.rows], cols=cols[sheet.cols], merges=[moved(box) for box in sheet.merges])
    sheet = replace(sheet, formulas=[], table_objects=[], frozen_rows=0, frozen_cols=0)
    labels = specimen.labels.take(cells)
    return Specimen(sheet, labels, [moved(box) for box in specimen.tables])


def _moved_lines(used: Ints, spans: Ints, fixed: Ints, rng: Random) -> tuple[Ints, Bools]:
    """Each line's new number, and whether it stays."""
    count = int(max(used.max(), fixed.max(initial=0))) + 1
    is_inner = np.zeros(count, bool)
    for first, last in spans.tolist():
        is_inner[first + 1 : last + 1] = True
    draws = np.random.default_rng(rng.getrandbits(32)).random((2, count))
    stays = ~is_inner | (draws[0] > rng.choice([0, 0.2, 0.5]))
    stays[fixed] = True
    has_gap = is_inner & stays & (draws[1] < rng.choice([0, 0, 0.05, 0.15]))
    has_gap[fixed] = False
    return (stays.astype(int) + has_gap).cumsum() - 1, stays


def combined(first: Specimen, second: Specimen, rng: Random) -> Specimen:
    """The second sheet under the first, or now and then beside it."""
    one, other = first.sheet, second.sheet
    if rng.random() < 0.8:
        down, across = int(one.far_corners[0].max() - other.rows.min()) + rng.choice([1, 2, 2, 3, 3, 4]), 0
    else:
        down, across = 0, int(one.far_corners[1].max() - other.cols.min()) + rng.choice([2, 2, 3])
    return joined(first, second, down, across)


def joined(first: Specimen, second: Specimen, down: int, across: int) -> Specimen:
    """One sheet with the cells of both, those of the second moved. They must not overlap."""
    one, other = first.sheet, second.sheet
    rows, cols = np.concatenate([one.rows, other.rows + down]), np.concatenate([one.cols, other.cols + across])
    order = np.lexsort((cols, rows))
    strings = {text: index for index, text in enumerate(dict.fromkeys(one.strings + other.strings))}
    text_ids = [np.array([*(strings[text] for text in part.strings), -1])[part.text_ids] for part in (one, other)]
    sheet = Sheet(
        name=one.name,
        rows=rows[order],
        cols=cols[order],
        kinds=np.concatenate([one.kinds, other.kinds])[order],
        numbers=np.concatenate([one.numbers, other.numbers])[order],
        text_ids=np.concatenate(text_ids)[order],
        strings=list(strings),
        style_ids=np.concatenate([one.style_ids, other.style_ids + len(one.styles)])[order],
        styles=one.styles + other.styles,
        formula_ids=np.full(len(order), -1),
        formulas=[],
        merges=one.merges + [shifted(box, down, across) for box in other.merges],
    )
    labels = CellLabels(
        np.concatenate([first.labels.labels, second.labels.labels])[order],
        np.concatenate([first.labels.confidences, second.labels.confidences])[order],
    )
    return Specimen(sheet, labels, first.tables + [shifted(box, down, across) for box in second.tables])
