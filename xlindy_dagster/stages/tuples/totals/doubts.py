"""Rows that stay in a relation and may make a plain sum over it wrong."""

from collections.abc import Iterable

import numpy as np

from xlindy_dagster.stages.tuples.rules import RULES
from xlindy_dagster.stages.tuples.structure.row_labels import Wording
from xlindy_dagster.stages.tuples.totals.members import TotalRows
from xlindy_dagster.text.readings import Form


def report_doubts(found: TotalRows, lookalikes: Iterable[int]) -> None:
    """`lookalikes` are rows that looked like totals, whether or not they proved to be."""
    kept = sorted({row for row in lookalikes if not found.is_total[row]})
    for row in kept:
        words = "looks like a total, but no rows add up to it, so it is kept as data."
        _report(found, "possible_total", row, f"{words} If it is one, label it derived on the review page.")
    _report_parts(found)
    _report_afterthoughts(found, kept)


def _report_parts(found: TotalRows) -> None:
    """Rows under a parent that has amounts of its own and is not their total, such as "of which" rows."""
    is_counted = found.cues.has_amounts & ~found.is_total
    # Where a total takes in both the parent and the row, the indent is only for looks.
    is_added = found.is_covered & np.append(found.is_covered, False)[found.parents]
    parts = np.flatnonzero(is_counted & np.append(is_counted, False)[found.parents] & ~is_added)
    if len(parts):
        words = f"is part of a row above it. A plain sum counts such parts twice ({len(parts):,} in all)"
        _report(found, "rows_overlap", int(parts[0]), f"{words}: filter on _row_path.")


def _report_afterthoughts(found: TotalRows, reported: list[int]) -> None:
    """A few rows under the last total, such as "Prior year", which it does not count and a plain sum would."""
    cues = found.cues
    last = max((row for row in found.totals if cues.wordings[row] >= Wording.TOTAL), default=None)
    if last is None or not len(members := found.totals[last].members) or members.max() > last:
        return
    is_loose = cues.has_amounts & ~found.is_total & ~found.is_covered & ~cues.is_data
    rows = [row for row in (last + np.flatnonzero(is_loose[last:])).tolist() if row not in reported]
    if 0 < len(rows) <= RULES.max_rows_after_total:
        words = f"follows the total in {found.grid.address(last, 0)}, which leaves out such rows ({len(rows)} in all)."
        way_out = "A plain sum counts them. On the review page, label them derived or data."
        _report(found, "rows_after_total", rows[0], f"{words} {way_out}")


def _report(found: TotalRows, code: str, row: int, words: str) -> None:
    grid = found.grid
    is_text = grid.forms[row] == Form.TEXT
    col = int((is_text if is_text.any() else grid.filled[row]).argmax())
    grid.report(code, row, col, f"{grid.address(row, col)} ({grid.text(row, col)[:60]!r}) {words}")
