"""What the first pass made of the cells around each cell: the input that the second pass adds to the features."""

import numpy as np

from xlindy_dagster.arrays import Floats
from xlindy_dagster.cell_features.grid import Runs, shifted, stable_order
from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stage_results import CellFeatures, Label

_FAR = 12  # rows


def label_context(sheet: Sheet, features: CellFeatures, probabilities: Floats) -> Floats:
    """A row an input, a column a scored cell. `probabilities` has a row a `Label`."""
    by_row = Runs.of(sheet.rows[features.scored])
    order = stable_order(sheet.cols[features.scored])
    by_column = Runs.of(sheet.cols[features.scored][order])
    rows = by_row.means(probabilities)
    body = rows[Label.DATA.value] + rows[Label.DERIVED.value]
    marks = np.array((body, rows[Label.HEADER.value], rows[Label.DERIVED.value], rows[Label.GROUP_HEADER.value]))
    running = marks.cumsum(axis=1)
    around = (
        rows,
        shifted(rows, 1),
        shifted(rows, -1),
        np.minimum(running - marks, _FAR),
        np.minimum(running[:, -1:] - running, _FAR),
        _rows_since(marks[:2] > 0.5),
        _rows_since(marks[:2, ::-1] > 0.5)[:, ::-1],
    )
    tabular = probabilities[:3, order]  # data, header, derived
    above, below = shifted(tabular, 1), shifted(tabular, -1)
    above[:, by_column.starts] = below[:, by_column.stops - 1] = -1
    in_column = np.empty((8, len(order)), np.float32)
    in_column[:, order] = np.vstack(
        (above, below, np.maximum.reduceat(tabular[:2], by_column.starts, 1)[:, by_column.ids])
    )
    return np.vstack((probabilities, np.vstack(around).take(by_row.ids, axis=1), in_column), dtype=np.float32)


def _rows_since(flags: np.typing.NDArray[np.bool_]) -> Floats:
    places = np.arange(flags.shape[1])
    latest = shifted(np.maximum.accumulate(np.where(flags, places, -_FAR), axis=1), 1, -_FAR)
    return np.minimum(places - latest, _FAR).astype(np.float32)
