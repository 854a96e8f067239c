"""A total that has been cut off from its table, and counts as a record of the next."""

from collections.abc import Sequence

import numpy as np

from xlindy_dagster.geometry import address
from xlindy_dagster.problems import Problem
from xlindy_dagster.stages.tuples.results import Table

_REACH = 3  # tables before it, in reading order
_MIN_PARTS, _MIN_SUM = 4, 20  # fewer or less match by chance


def report_parted_totals(tables: Sequence[Table]) -> None:
    """Where each number of a table's first record is the sum of its column in a table above, which has no total."""
    for index, table in enumerate(tables):
        earlier = (one for one in tables[max(index - _REACH, 0) : index] if one.box.last_row < table.box.first_row)
        for above in (one for one in earlier if not (one.row_totals or one.is_transposed or table.is_transposed)):
            own = table.value_cells
            places = np.flatnonzero((np.abs(own.numbers) > 0) & ~own.is_derived)
            first = places[own.records[places] == own.records[places[:1]]].tolist() if len(places) else []
            stated = [(table.columns[own.columns[place]].line, own.numbers[place]) for place in first]
            if stated and all(_adds_up(above, col_no, number) for col_no, number in stated):
                place = int(table.record_lines[own.records[first[0]]]), stated[0][0]
                message = (
                    f"{address(*place)} is the sum of its column in the table at {above.box.a1}. The row is taken as "
                    "data of its own table, but may be that table's total. On the review page, join the two boxes."
                )
                table.problems.append(Problem("possible_total", message, *place))


def _adds_up(table: Table, col_no: int, stated: float) -> bool:
    cells, places = table.value_cells, [at for at, column in enumerate(table.columns) if column.line == col_no]
    numbers = cells.numbers[(cells.columns == next(iter(places), -1)) & (np.abs(cells.numbers) > 0)]
    return bool(len(numbers) >= _MIN_PARTS and abs(stated) >= _MIN_SUM and abs(numbers.sum() / stated - 1) < 1e-9)
