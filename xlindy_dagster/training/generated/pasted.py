"""Sheets of several real tables: each is cut out of its own sheet, and they are pasted together."""

from dataclasses import replace
from random import Random

import numpy as np

from xlindy_dagster.geometry import Box
from xlindy_dagster.stage_results import Label
from xlindy_dagster.training.generated.canvas import shifted
from xlindy_dagster.training.generated.variants import Specimen, joined

_WIDEST = 16
_TITLE_ROWS = 3
_LAST_ROWS = 3  # kept when a long table is shortened


def is_cuttable(box: Box) -> bool:
    return 1 < box.width <= _WIDEST and box.height > 2


def cut_out(specimen: Specimen, box: Box, rng: Random) -> Specimen:
    """One table at the top left of a sheet of its own, shortened, and half the time with the titles above it."""
    sheet = specimen.sheet
    cells = sheet.cells_in(box)
    around = box._replace(first_row=max(box.first_row - _TITLE_ROWS, 1))
    if rng.random() < 0.5 and sum(map(around.overlaps, specimen.tables)) == 1:
        above = np.setdiff1d(sheet.cells_in(around), cells)
        cells = np.union1d(above[specimen.labels.labels[above] == Label.TITLE], cells)
    first_dropped = box.first_row + rng.choice([7, 10, 16, 30])
    dropped = max(box.last_row - _LAST_ROWS - first_dropped, 0)
    rows = sheet.rows[cells]
    cells = cells[(rows < first_dropped) | (rows >= first_dropped + dropped)]
    down, across = 1 - int(sheet.rows[cells].min(initial=box.first_row)), 1 - box.first_col

    def moved(row: int) -> int:
        return (row if row < first_dropped else max(row - dropped, first_dropped - 1)) + down

    part = sheet.take(cells)
    anchors = set(zip(part.rows.tolist(), part.cols.tolist(), strict=True))
    merges = [
        Box(moved(m.first_row), m.first_col + across, moved(m.last_row), min(m.last_col, box.last_col) + across)
        for m in sheet.merges
        if m[:2] in anchors and m.last_row <= box.last_row
    ]
    rows = np.where(part.rows < first_dropped, part.rows, part.rows - dropped) + down
    part = replace(part, rows=rows, cols=part.cols + across, merges=merges)
    table = shifted(box._replace(last_row=box.last_row - dropped), down, across)
    return Specimen(part, specimen.labels.take(cells), [table])


def pasted(parts: list[Specimen], rng: Random) -> Specimen:
    """Stacked, side by side, or two abreast over the rest. Some touch."""
    whole, abreast, gap = parts[0], rng.choices([1, 2, len(parts)], [6, 2, 2])[0], rng.choice([0, 1, 1, 1, 2, 2, 3])
    for index, part in enumerate(parts[1:], 1):
        if index < abreast:
            # Nothing tells two tables of one length from a wide one, if they touch.
            is_alike = abs(whole.tables[-1].last_row - part.tables[0].last_row) < 3
            whole = joined(whole, part, 0, max(box.last_col for box in whole.tables) + max(min(gap, 2), is_alike))
        else:
            whole = joined(whole, part, max(box.last_row for box in whole.tables) + gap, int(rng.random() < 0.1))
    return whole
