"""Cell features: the six groups of section 4.2 of Koci's thesis, with row, column and arithmetic context."""

import re

import numpy as np

from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stage_results import CellFeatures
from xlindy_dagster.stages.cell_features.content import content_features
from xlindy_dagster.stages.cell_features.context import column_features, row_features
from xlindy_dagster.stages.cell_features.formula import formula_features
from xlindy_dagster.stages.cell_features.looks import geometry_features, style_features
from xlindy_dagster.stages.cell_features.spatial import spatial_features
from xlindy_dagster.stages.cell_features.sums import sum_features
from xlindy_dagster.stages.cell_features.survey import survey
from xlindy_dagster.stages.cell_features.thinning import thin

__all__ = ["is_categorical", "sheet_to_features"]

_CATEGORIES = re.compile(
    r".*(content_type|_alignment|_keyword)|(top|bottom|left|right).*_formula|border_.*|fill_pattern|number_format"
    r"|built_in_style|(offset|formula|reference)_type"
)


def is_categorical(name: str) -> bool:
    """Whether a feature's values are codes, and not amounts."""
    return bool(_CATEGORIES.fullmatch(name))


def sheet_to_features(sheet: Sheet) -> CellFeatures:
    """Features by name. Every sheet with a cell gets the same names; an empty one gets none."""
    if not len(sheet):
        nothing = np.empty(0, np.int64)
        return CellFeatures((), np.empty((0, 0), np.float32), nothing, nothing)
    grid, stand_ins = thin(sheet, survey(sheet))
    columns = content_features(grid) | style_features(grid) | formula_features(grid) | geometry_features(grid)
    columns |= spatial_features(grid, columns)
    columns |= row_features(grid, columns) | column_features(grid, columns) | sum_features(grid)
    # Transposed, so that each feature is contiguous for the trees and for Arrow.
    matrix = np.array(list(columns.values()), np.float32).T
    return CellFeatures(tuple(columns), matrix, grid.scored, stand_ins)
