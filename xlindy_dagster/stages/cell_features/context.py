"""What a cell's row, column and block are like. A role mostly belongs to a whole row, so these say the most."""

import numpy as np

from xlindy_dagster.stages.cell_features.grid import Columns, Grid, Runs, changes, row_wordings, shifted, since
from xlindy_dagster.stages.cell_features.survey import Content
from xlindy_dagster.util.arrays import Bools, Floats

_FAR = 30  # counts of rows stop here, so that a table's length does not matter
_ECHO_LENGTH = 10  # text this long counts once, however many cells in a row repeat it
_WINDOW = 4  # cells of a column that count as near
# Features of a row's first cell that all its cells get.
_OF_FIRST_CELL = (
    *("content_type", "value_length", "is_bold", "is_upper", "last_is_colon"),
    *("contains_summary_word", "starts_like_footnote"),
)
# Means over a row of features that compare a cell with its column.
_OF_ROW = {
    "row_larger_than_above": "larger_than_above",
    "row_larger_than_below": "larger_than_below",
    "row_equals_above_share": "equals_above",
    "row_longer_than_below": "longer_than_below",
    "row_repeats_head_share": "repeats_column_head",
    "row_value_share_above": "value_share_above",
    "row_value_share_below": "value_share_below",
}
_OF_ADJACENT_ROWS = ("fill", "value_share", "text_share", "bold_share", "total_word")


def _is_value(own: Columns) -> Bools:
    """Years are left out, since they head columns as often as they fill them."""
    is_value: Bools = (own["content_type"] != Content.TEXT.value) & (own["content_type"] != Content.DATE.value)
    return is_value & ~own["is_year_range"]


def row_features(grid: Grid, own: Columns) -> Columns:
    by_row = grid.by_row
    rows = _row_make_up(grid, own)
    rows |= _adjacent_rows(grid, own, rows) | _row_places(grid, rows)
    rows["row_first_seen_at"] = _first_seen_at(grid, own, rows)
    spread = np.array(list(rows.values()), np.float32).take(by_row.ids, axis=1)
    stretches = Runs(own["left_distance"] != 1)
    last_total = np.maximum.accumulate(np.where(own["contains_total"], np.arange(len(grid)), -1))
    has_total = last_total >= by_row.starts[by_row.ids]
    return dict(zip(rows, spread, strict=True)) | {
        "cells_to_left": by_row.before(),
        "cells_to_right": by_row.after(),
        "stretch_cells": stretches.sizes[stretches.ids],
        "stretch_value_share": stretches.means(_is_value(own))[stretches.ids],
        "total_word_to_left": own["total_word_place"][last_total] * has_total,
    }


def _row_make_up(grid: Grid, own: Columns) -> Columns:
    by_row = grid.by_row
    is_period = own["is_year_range"] | (own["content_type"] == Content.DATE.value)
    traits = {
        "value": _is_value(own),
        "text": own["content_type"] == Content.TEXT.value,
        "period": is_period | (own["contains_period_word"] + own["contains_year"] > 0),
        "placeholder": own["is_na"],
        "unit_word": own["contains_unit_word"],
        "field_word": own["contains_field_word"],
        "bold": own["is_bold"],
        "filled": own["has_fill_color"],
        "top_border": own["border_top"] > 0,
        "bottom_border": own["border_bottom"] > 0,
        "column_formula": own["formula_rows_read"] > 1,
        "like_top_type": own["top_matches_type"],
        "like_bottom_type": own["bottom_matches_type"],
        "like_top_style": own["top_matches_style"],
        "like_bottom_style": own["bottom_matches_style"],
    }
    shares = by_row.means(np.array(list(traits.values()), np.float32))
    sizes = by_row.sums(~(own["repeats_left"] & (own["value_length"] >= _ECHO_LENGTH)))
    return {
        "row_cells": sizes,
        "row_fill": sizes / sizes.max(),
        "row_echo_share": 1 - sizes / by_row.sizes,
        "row_total_word": np.maximum.reduceat(own["total_word_place"], by_row.starts),
        **{f"row_{name}_share": share for name, share in zip(traits, shares, strict=True)},
        **{f"row_first_{name}": own[name][by_row.starts] for name in _OF_FIRST_CELL},
    }


def _adjacent_rows(grid: Grid, own: Columns, rows: Columns) -> Columns:
    """The nearest rows with cells, whatever the gap. -1 where there is none."""
    firsts = grid.by_row.starts
    traits = np.array([rows[f"row_{name}"] for name in _OF_ADJACENT_ROWS], np.float32)
    starts = grid.cols[firsts] - grid.cols.min()
    depths = 20 * starts + 2 * own["indent"][firsts] + own["leading_spaces"][firsts]
    numbers = grid.rows[firsts]
    gaps = np.minimum(numbers - shifted(numbers, 1) - 1, 5)
    gaps[0] = 6
    columns: Columns = {
        "row_depth": depths - depths.min(),
        "row_start": starts,
        "blank_rows_above": gaps,
        "blank_rows_below": shifted(gaps, -1, 6),
    }
    for side, by in ("previous", 1), ("next", -1):
        near = shifted(traits, by)
        columns |= {f"{side}_row_{name}": values for name, values in zip(_OF_ADJACENT_ROWS, near, strict=True)}
        further = shifted(near[:2], by)
        columns[f"second_{side}_row_fill"], columns[f"second_{side}_row_value_share"] = further
        columns[f"{side}_row_depth_change"] = shifted(depths, by, -100) - depths
    return columns


def _row_places(grid: Grid, rows: Columns) -> Columns:
    """Where a row lies among the rows of values, the full rows, and its block of rows with no gap."""
    numbers = grid.rows[grid.by_row.starts]
    blocks = Runs(numbers - shifted(numbers, 1) > 1)
    sizes = rows["row_cells"]
    block_widths = np.maximum.reduceat(sizes, blocks.starts)[blocks.ids]
    has_values = (rows["row_value_share"] > 0.15) & (sizes > 1)
    is_full = (2 * sizes > block_widths) & (sizes > 1)
    is_heading = is_full & (rows["row_value_share"] <= 0.15)
    counts: Columns = {"block_rows_above": blocks.before(), "block_rows_below": blocks.after()}
    for name, flags in ("value", has_values), ("full", is_full):
        running = flags.cumsum()
        above = running - flags
        counts[f"{name}_rows_above"], counts[f"{name}_rows_below"] = above, running[-1] - running
        counts[f"block_{name}_rows_above"] = above - above[blocks.starts][blocks.ids]
        counts[f"block_{name}_rows_below"] = running[blocks.stops - 1][blocks.ids] - running
    counts["rows_above"] = np.arange(len(sizes))
    counts["rows_below"] = counts["rows_above"][::-1]
    for name, flags in ("values", has_values), ("heading", is_heading):
        counts[f"rows_since_{name}"], counts[f"rows_until_{name}"] = since(flags, _FAR), since(flags[::-1], _FAR)[::-1]
    capped = np.minimum(np.array(list(counts.values())), _FAR)
    return dict(zip(counts, capped, strict=True)) | {"row_fill_of_block": sizes / block_widths}


def _first_seen_at(grid: Grid, own: Columns, rows: Columns) -> Floats:
    """For a row of text that repeats an earlier one, the full rows above that one: few, if it is a header. Else -1."""
    is_text = own["content_type"] == Content.TEXT.value
    wording = row_wordings(grid.sheet.text_ids[grid.scored], is_text, grid.cols, grid.by_row)
    _, firsts, inverse = np.unique(wording, return_index=True, return_inverse=True)
    repeats = (firsts[inverse] < np.arange(len(wording))) & (rows["row_value_share"] == 0) & (rows["row_cells"] > 1)
    return np.where(repeats & (wording != 0) & changes(wording), rows["full_rows_above"][firsts[inverse]], -1.0)


def column_features(grid: Grid, own: Columns) -> Columns:
    order, by_column = grid.column_order, grid.by_column
    is_text = own["content_type"] == Content.TEXT.value
    measures = np.array((_is_value(own), own["is_bold"], np.log1p(own["value_length"]), own["magnitude"]))[:, order]
    running = np.zeros((len(measures), len(grid) + 1))
    measures.cumsum(axis=1, out=running[:, 1:])
    places, before, after = np.arange(len(grid)), by_column.before(), by_column.after()
    up, down = np.minimum(before, _WINDOW), np.minimum(after, _WINDOW)
    above = (running[:, :-1] - running[:, places - up]) / np.maximum(up, 1)
    below = (running[:, places + 1 + down] - running[:, 1:]) / np.maximum(down, 1)
    # Rounded, since the running sums leave noise that a tree would split on.
    over_above, over_below = (measures - above).round(3), (measures - below).round(3)
    cols = grid.cols[order] << 32
    same_type = Runs.of(cols + own["content_type"][order])
    same_style = Runs.of(cols + grid.style_ids[order])
    wording = np.where(is_text, grid.sheet.text_ids[grid.scored], -1 - places)[order]
    is_new = changes(wording)
    _, first_uses, uses = np.unique(cols + wording, return_index=True, return_inverse=True)
    columns = {
        "column_fill": (by_column.sizes / len(grid.by_row))[by_column.ids],
        "column_value_share": by_column.means(measures[0])[by_column.ids],
        "cells_above": np.minimum(before, _FAR),
        "cells_below": np.minimum(after, _FAR),
        "value_share_above": above[0],
        "value_share_below": below[0],
        "bolder_than_above": over_above[1],
        "bolder_than_below": over_below[1],
        "longer_than_below": over_below[2],
        "larger_than_above": over_above[3],
        "larger_than_below": over_below[3],
        "equals_above": ~changes(measures[3]) & (measures[3] > 0) & (before > 0),
        "same_type_above": np.minimum(same_type.before(), _FAR),
        "same_type_below": np.minimum(same_type.after(), _FAR),
        "same_style_above": np.minimum(same_style.before(), _FAR),
        "same_style_below": np.minimum(same_style.after(), _FAR),
        "repeats_column_head": is_new & (first_uses[uses] < places) & (before[first_uses[uses]] < 3),
    }
    table = np.array(list(columns.values()), np.float32).take(grid.column_places, axis=1)
    columns = dict(zip(columns, table, strict=True))
    means = grid.by_row.means(np.array([columns[name] for name in _OF_ROW.values()]))[:, grid.by_row.ids]
    return columns | dict(zip(_OF_ROW, means, strict=True))
