"""Relabels cells whose neighbours form one of five patterns of misclassification (Koci, section 5.2)."""

from collections.abc import Iterator

import numpy as np

from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stage_results import CellLabels, Label
from xlindy_dagster.util.arrays import Ints

_EMPTY = -1

# A slash ends a row. `?` is the suspect cell. `I` are its influencers, which share a label that it lacks and will
# take; `A` is an influencer that must be a group header. `=` has the suspect's label, `x` does not, `_` is empty and
# `.` is anything. Each pattern also holds in its mirror images. They run in this order, each on the last one's result.
PATTERNS = {
    "attribute interrupter": "A/?/A",
    "T-block": "xxx/I?I/===",
    "corner": ".III/.III/_?II/._..",
    "row interrupter": "..x../II?II/..x..",
    "tunnel": "III/I?I/...",
}


class PatternReviser:
    def revise(self, sheet: Sheet, labels: CellLabels) -> CellLabels:
        revised, confidences = labels.labels.astype(np.int8), labels.confidences.copy()
        for pattern in PATTERNS.values():
            matches = [_match(sheet, revised, variant) for variant in _variants(pattern)]
            cells, influencers = np.hstack(matches)
            revised[cells] = revised[influencers]
            # The classifier disagreed, so this is no surer than an even bet.
            confidences[cells] = np.minimum(confidences[influencers], 0.5)
        return CellLabels(revised.astype(labels.labels.dtype), confidences)


def _variants(pattern: str) -> Iterator[list[tuple[str, int, int]]]:
    """Each mirror image, as symbols with their offsets from the suspect, influencers first."""
    symbols = [(symbol, r, c) for r, row in enumerate(pattern.split("/")) for c, symbol in enumerate(row)]
    _, row, col = next(each for each in symbols if each[0] == "?")
    images = {
        frozenset((symbol, (r - row) * down, (c - col) * right) for symbol, r, c in symbols if symbol not in "?.")
        for down in (1, -1)
        for right in (1, -1)
    }
    yield from sorted(sorted(image, key=lambda each: (each[0] not in "IA", each)) for image in images)


def _match(sheet: Sheet, labels: Ints, variant: list[tuple[str, int, int]]) -> Ints:
    """The cells that match, over one influencer of each. Few cells get past the first symbol."""
    _, down, right = variant[0]
    influencers = sheet.find(sheet.rows + down, sheet.cols + right)
    cells = np.flatnonzero((influencers >= 0) & (labels[influencers] != labels))
    for symbol, down, right in variant:
        if not len(cells):
            break
        neighbours = sheet.find(sheet.rows[cells] + down, sheet.cols[cells] + right)
        seen = np.where(neighbours >= 0, labels[neighbours], _EMPTY)
        wanted = {"I": labels[influencers[cells]], "A": Label.GROUP_HEADER, "_": _EMPTY}.get(symbol, labels[cells])
        cells = cells[(seen == wanted) != (symbol == "x")]
    return np.array([cells, influencers[cells]])
