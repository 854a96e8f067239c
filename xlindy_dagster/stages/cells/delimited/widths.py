"""Records whose number of fields says that their values may stand in the wrong columns."""

import numpy as np

from xlindy_dagster.problems import Problem
from xlindy_dagster.sheet import Sheet
from xlindy_dagster.text.words import TOTAL
from xlindy_dagster.util.arrays import Ints

_USUAL_SHARE = 0.5  # of the records, that must have one width for others to stand out
_CODE = "uneven_fields"


def width_problems(sheet: Sheet, widths: Ints) -> list[Problem]:
    """`widths` has the number of fields of each record. Short records and empty fields at the end do no harm."""
    split = np.flatnonzero(widths > 1)
    if len(split) < 3:
        return []
    usual = int(np.bincount(widths[split]).argmax())
    like = np.flatnonzero(widths == usual)
    if len(like) < _USUAL_SHARE * len(split):
        return []
    if len(like) == len(split) - 1 and widths[0] == usual - 1 and (sheet.cols == usual).any():
        message = (
            "The first row has one field fewer than all others, so its names may stand one column too far left. "
            "If the first column is the one without a name, start the row with a delimiter."
        )
        return [Problem(_CODE, message, 1, 1)]
    usual = max(usual, int(widths[max(like[0] - 1, 0)]), int(widths[split[0]]))  # the header may name more
    surplus = np.flatnonzero(sheet.cols > usual)
    rows = np.unique(sheet.rows[surplus])
    if len(surplus) == 1 and TOTAL.search(sheet.text_at(int(surplus[0])).lower()):
        return []  # some reports name their total after its last value
    # A line of prose under the table may well hold many commas.
    rows = rows[(rows > like[0] + 1) & (rows <= like[-1] + 2)]
    if not len(rows):
        return []
    message = (
        f"Row {rows[0]} has more than the usual {usual} fields ({len(rows):,} such rows in all). If a value such as "
        "1,200 holds the delimiter, the rest of its row has moved to the right: put the value in quotes."
    )
    return [Problem(_CODE, message, int(rows[0]), usual + 1)]
