"""What the first pass made of the cells around each cell: the input that the second pass adds to the features."""

import numpy as np

from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stage_results import CellFeatures, Label
from xlindy_dagster.stages.cell_features.grid import Runs, shifted, since, stable_order
from xlindy_dagster.util.arrays import Floats, Ints

_FAR = 12  # rows
_DATA, _HEADER, _DERIVED, _GROUP_HEADER = map(int, (Label.DATA, Label.HEADER, Label.DERIVED, Label.GROUP_HEADER))


def label_context(sheet: Sheet, features: CellFeatures, probabilities: Floats) -> Floats:
    """A row an input, a column a scored cell. `probabilities` has a row a `Label`.

    Stored models know these inputs by their place, so new ones go at the end.
    """
    cols = sheet.cols[features.scored]
    by_row = Runs.of(sheet.rows[features.scored])
    twins = _first_twins(cols, sheet.text_ids[features.scored])
    as_twin = np.where(twins < np.arange(len(twins)), probabilities[_HEADER, twins], 0)
    parts = (
        probabilities,
        _row_context(by_row.means(probabilities)).take(by_row.ids, axis=1),
        _column_context(cols, probabilities),
        by_row.means(as_twin)[by_row.ids],
    )
    return np.vstack(parts, dtype=np.float32)


def _first_twins(cols: Ints, text_ids: Ints) -> Ints:
    """The first cell with the same text in the same column. The twin of a repeated header is a header."""
    keys = (cols.astype(np.int64) << 32) + np.where(text_ids >= 0, text_ids, -1 - np.arange(len(cols)))
    _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return firsts[inverse]


def _row_context(rows: Floats) -> Floats:
    marks = np.array((rows[_DATA] + rows[_DERIVED], rows[_HEADER], rows[_DERIVED], rows[_GROUP_HEADER]))
    running = marks.cumsum(axis=1)
    return np.vstack(
        (
            rows,
            shifted(rows, 1),
            shifted(rows, -1),
            np.minimum(running - marks, _FAR),
            np.minimum(running[:, -1:] - running, _FAR),
            since(marks[:2] > 0.5, _FAR),
            since(marks[:2, ::-1] > 0.5, _FAR)[:, ::-1],
        ),
        dtype=rows.dtype,
    )


def _column_context(cols: Ints, probabilities: Floats) -> Floats:
    order = stable_order(cols)
    by_column = Runs.of(cols[order])
    tabular = probabilities[[_DATA, _HEADER, _DERIVED]][:, order]
    above, below = shifted(tabular, 1), shifted(tabular, -1)
    above[:, by_column.starts] = below[:, by_column.stops - 1] = -1
    strongest = np.maximum.reduceat(tabular[:2], by_column.starts, axis=1)[:, by_column.ids]
    context = np.empty((8, len(order)), np.float32)
    context[:, order] = np.vstack((above, below, strongest))
    return context
