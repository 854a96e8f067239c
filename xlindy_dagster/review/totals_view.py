"""What the total in a cell is made of."""

from collections.abc import Iterator

import numpy as np

from xlindy_dagster.geometry import Box
from xlindy_dagster.review.sheet_view import Json
from xlindy_dagster.stages.tuples.results import Table, Total

_MOST_RUNS = 500


def explained(table: Table, row_no: int, col_no: int) -> Json | None:
    """The parts as ranges of the sheet. On a total row's label they are whole rows of the table."""
    record, column = (col_no, row_no) if table.is_transposed else (row_no, col_no)
    box = table.box.transposed() if table.is_transposed else table.box
    is_value = any(one.line == column and not one.is_row_label for one in table.columns)
    if total := next((total for total in table.row_totals if total.line == record), None):
        left, right = (column, column) if is_value else (box.first_col, box.last_col)
        parts = [(Box(first, left, last, right), sign) for first, last, sign in _runs(total)]
    elif total := next((total for total in table.column_totals if total.line == column), None):
        top, bottom = (record, record) if record in table.record_lines else (box.first_row, box.last_row)
        parts = [(Box(top, first, bottom, last), sign) for first, last, sign in _runs(total)]
    else:
        return None
    check = next((check for check in table.total_checks if (check.row_no, check.col_no) == (row_no, col_no)), None)
    return {
        "function": total.function,
        "parts": [
            {"range": (part.transposed() if table.is_transposed else part).a1, "sign": sign}
            for part, sign in parts[:_MOST_RUNS]
        ],
        "partCount": len(parts),
        "outcome": check and check.outcome,
        "recomputed": check and check.recomputed is not None and f"{check.recomputed:,.15g}",
    }


def _runs(total: Total) -> Iterator[tuple[int, int, int]]:
    """The first line, last line and sign of each run of parts."""
    lines, signs = np.asarray(total.parts), np.asarray(total.signs)
    breaks = np.flatnonzero((np.diff(lines) != 1) | (np.diff(signs) != 0)) + 1
    for run in np.split(np.arange(len(lines)), breaks) if len(lines) else ():
        yield int(lines[run[0]]), int(lines[run[-1]]), int(signs[run[0]])
