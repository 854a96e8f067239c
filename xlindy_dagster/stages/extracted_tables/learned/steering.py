"""Labels that a user set outrank the models' view of where a table starts and ends."""

import numpy as np

from xlindy_dagster.stages.extracted_tables.learned.marks import Mark
from xlindy_dagster.stages.extracted_tables.learned.strips import StripLines
from xlindy_dagster.util.arrays import Floats

_SURELY, _NEVER = 0.99, 1e-6


def steer(found: StripLines, starts: Floats, ends: Floats, by_rows: bool) -> None:
    """Change, in place, the chances of the lines that are mostly corrected and of their neighbours."""
    shares = found.features
    is_corrected = shares[:, Mark.CORRECTED] > 0.5
    if not is_corrected.any():
        return
    is_outside = is_corrected & (shares[:, [Mark.TITLE, Mark.NOTE, Mark.OTHER]].sum(axis=1) > 0.99)
    is_header = shares[:, Mark.HEADER] > 0.5
    for strip in np.unique(found.strips[is_corrected]).tolist():
        lines = np.arange(*found.strips.searchsorted([strip, strip + 1])).tolist()
        if by_rows:
            inner = [line for line in lines if not is_outside[line]]
            for above, line in zip([None, *inner], inner, strict=False):
                if is_corrected[line] and is_header[line]:
                    _header(starts, ends, line, above, above is not None and is_header[above], shares[line])
                elif above == line - 1 and (is_corrected[line] or (is_corrected[above] and is_header[above])):
                    starts[line] = _NEVER
                    _hand_on(ends, above, line)
        for order, chances in (lines, starts), (lines[::-1], ends):
            for line, following in zip(order, [*order[1:], None], strict=True):
                if is_outside[line]:
                    _hand_on(chances, line, following)


def _header(starts: Floats, ends: Floats, line: int, above: int | None, is_under_header: bool, shares: Floats) -> None:
    """A header starts a table, unless it goes on from the line above or repeats an earlier one."""
    if is_under_header and above == line - 1:
        starts[line] = _NEVER
    elif shares[Mark.TEXT_SEEN_ABOVE] < 0.99:
        starts[line] = _SURELY
        if above is not None and not is_under_header and (starts[:line] > 0.5).any():
            ends[above] = _SURELY


def _hand_on(chances: Floats, line: int, heir: int | None) -> None:
    if heir is not None:
        chances[heir] = max(chances[heir], chances[line])
    chances[line] = _NEVER
