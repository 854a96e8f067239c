"""Last checks on the rows of a table's body. A data row taken for a total drops out of every sum."""

from functools import lru_cache

import numpy as np

from xlindy_dagster.stage_results import CellFeatures, Label
from xlindy_dagster.stages.cell_features.grid import Runs
from xlindy_dagster.util.arrays import Bools, Floats

_DATA, _DERIVED = int(Label.DATA), int(Label.DERIVED)
_CONCLUSIVE_DIGITS = 6  # of agreement with a sum, over all of a row's columns
_DOUBT = 0.45  # the most that is left to `derived` in a row with no sign of being a total
_SUMS = ("sum_above_digits", "sum_below_digits", "sum_nested_above_digits", "sum_nested_below_digits")


class _Features:
    """By name, with no view made of those that are not asked for."""

    def __init__(self, features: CellFeatures) -> None:
        self._columns, self._places = features.matrix.T, _places(features.names)

    def __getitem__(self, name: str) -> Floats:
        column: Floats = self._columns[self._places[name]]
        return column


@lru_cache(maxsize=4)
def _places(names: tuple[str, ...]) -> dict[str, int]:
    return {name: place for place, name in enumerate(names)}


def settle_totals(features: CellFeatures, probabilities: Floats) -> Floats:
    """Adjacent cells of a row are data or derived together, and derived only if something marks the row."""
    of = _Features(features)
    stretches = Runs(of["left_distance"] != 1)
    body = probabilities[_DATA] + probabilities[_DERIVED]
    shares = (stretches.sums(probabilities[_DERIVED]) / np.maximum(stretches.sums(body), 1e-9))[stretches.ids]
    shares = np.where(_is_marked(of), shares, shares * _DOUBT)
    settled = probabilities.copy()
    settled[_DERIVED], settled[_DATA] = body * shares, body * (1 - shares)
    is_rule = _is_closing_rule(of)
    settled[int(Label.NOTE), is_rule] += body[is_rule]
    settled[_DATA, is_rule] = settled[_DERIVED, is_rule] = 0
    return settled


def _is_closing_rule(of: _Features) -> Bools:
    """A line of dashes, label column included, between a table and its footnotes: it is no record."""
    is_line = (of["row_placeholder_share"] == 1) & (of["row_cells"] > 2) & (of["row_start"] == 0)
    return np.asarray(is_line & (of["value_rows_below"] == 0) & (of["rows_below"] > 0))


def _is_marked(of: _Features) -> Bools:
    """By its words, its formulas, its looks, its place in an outline, or arithmetic beyond chance."""
    signs = (
        of["row_total_word"] + of["row_first_contains_summary_word"] + of["row_column_formula_share"] > 0,
        of["row_bold_share"] > np.minimum(np.abs(of["previous_row_bold_share"]), np.abs(of["next_row_bold_share"])),
        of["next_row_depth_change"] * (of["rows_below"] > 0) != 0,
        of["previous_row_depth_change"] * (of["value_rows_above"] > 0) != 0,
        np.maximum(of["blank_rows_above"], of["blank_rows_below"] * (of["value_rows_below"] > 0)) > 0,
        (of["row_text_share"] == 0) & (of["previous_row_text_share"] > 0) & (of["sum_above_share"] > 0),
        np.max([of[name] for name in _SUMS], axis=0) >= _CONCLUSIVE_DIGITS,
    )
    return np.asarray(np.any(signs, axis=0))
