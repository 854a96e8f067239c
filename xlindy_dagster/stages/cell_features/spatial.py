"""Spatial features (4.2.5): where a cell lies in the used range, and what its eight neighbours are like."""

import numpy as np

from xlindy_dagster.stages.cell_features.grid import Columns, Grid, shifted
from xlindy_dagster.stages.cell_features.survey import Content

_SIDES = ("top_left", "top", "top_right", "left", "right", "bottom_left", "bottom", "bottom_right")
_ROW_OF_SIDE = np.array([0, 0, 0, 1, 1, 2, 2, 2])
_COL_OF_SIDE = np.array([0, 1, 2, 0, 2, 0, 1, 2])
# `formula` adds 1 for a formula, 2 if it is shared and 4 if it aggregates; `keyword` 1 for a note and 2 for a total.
_TRAITS = ("content_type", "formula", "keyword", "is_merged", "is_indented", "matches_type", "matches_style")
_NEIGHBOUR_NAMES = tuple(f"{side}_{trait}" for trait in _TRAITS for side in _SIDES)


def spatial_features(grid: Grid, own: Columns) -> Columns:
    top, left, bottom, right = grid.rows[0], grid.cols.min(), grid.last_rows.max(), grid.last_cols.max()
    rows = np.array((grid.rows - 1, (grid.rows + grid.last_rows) // 2, grid.last_rows + 1))[_ROW_OF_SIDE]
    cols = np.array((grid.cols - 1, (grid.cols + grid.last_cols) // 2, grid.last_cols + 1))[_COL_OF_SIDE]
    neighbours = grid.covering(rows, cols)

    formula = (own["formula_type"] > 0) + 2 * own["is_shared_formula"] + 4 * own["has_aggregate_function"]
    keyword = own["contains_notes"] + 2 * own["contains_total"]
    traits = np.zeros((len(_TRAITS), len(grid) + 1), np.float32)  # the last stands for an empty neighbour
    contents = own["content_type"]
    traits[:, :-1] = contents, formula, keyword, own["is_merged"], own["is_indented"], contents, grid.style_ids
    traits[[0, -2, -1], -1] = Content.EMPTY.value
    seen = traits.take(neighbours, axis=1)
    seen[-2:] = seen[-2:] == traits[-2:, None, :-1]
    seen[0][(rows < top) | (rows > bottom) | (cols < left) | (cols > right)] = Content.OUTSIDE.value
    return {
        "is_first_row": grid.rows == top,
        "is_second_row": grid.rows == top + 1,
        "is_penultimate_row": grid.last_rows == bottom - 1,
        "is_last_row": grid.last_rows == bottom,
        "is_first_col": grid.cols == left,
        "is_second_col": grid.cols == left + 1,
        "is_penultimate_col": grid.last_cols == right - 1,
        "is_last_col": grid.last_cols == right,
        **dict(zip(_NEIGHBOUR_NAMES, seen.reshape(-1, len(grid)), strict=True)),
        **_distances(grid),
    }


def _distances(grid: Grid) -> Columns:
    """To the nearest cell in each direction, or 0 if there is none."""
    to_left = grid.cols - shifted(grid.last_cols, 1)
    to_left[grid.by_row.starts] = 0
    to_top = grid.rows[grid.column_order] - shifted(grid.last_rows[grid.column_order], 1)
    to_top[grid.by_column.starts] = 0
    return {
        "top_distance": to_top[grid.column_places],
        "left_distance": to_left,
        "right_distance": shifted(to_left, -1, 0),
        "bottom_distance": shifted(to_top, -1, 0)[grid.column_places],
    }
