"""Whether a label that was carried down by its looks may stand in the relation, or only in the row's path."""

import math
import re

import numpy as np

from xlindy_dagster.stage_results import Label
from xlindy_dagster.stages.tuples.grid import Grid
from xlindy_dagster.stages.tuples.structure.outline import Outline
from xlindy_dagster.text.readings import Form
from xlindy_dagster.text.words import PERIOD
from xlindy_dagster.util.arrays import Bools, Ints

# Headers of a level that every row belongs to.
_LEVEL = re.compile(
    r"(?:\w+ )?(?:r[eé]gi[oó]ne?|area|continent|country|state|province|county|district|division|department|section"
    r"|sector|category|group|land|bundesland|kategorie|gruppe|abteilung|bereich|pays|catégorie|groupe|país"
    r"|categoría|grupo)"
)
_DAY = re.compile(r"(?:(?:transaction|posting|booking|value) )?(?:date|datum|fecha|data|period)|buchungstag|tag")
_CHANCE = math.log(200)  # the odds against a coincidence that make it evidence


def proven_sources(outline: Outline, is_total: Bools) -> Ints:
    """For each record and column, the row to take the value from. `is_total` runs over the records."""
    grid, records = outline.grid, outline.records
    if not outline.body.carries_down:
        return np.broadcast_to(records[:, None], (len(records), grid.cells.shape[1]))
    sources = outline.sources[records]
    for col, is_guess in outline.body.guesses.items():
        # A label on a row of its own heads the rows under it.
        is_open = is_guess[records] & ~is_total & outline.body.is_record[sources[:, col]]
        is_open &= ~(grid.is_corrected & (grid.labels == int(Label.GROUP_HEADER)))[sources[:, col], col]
        if is_open.any() and not _has_groups(outline, col, is_total):
            sources[is_open, col] = records[is_open]
            message = (
                f"Blanks from {grid.address(records[is_open][0], col)} on are NULL, and only _row_path repeats the "
                "label above them. If they mean that label, label the written ones group_header."
            )
            grid.report("labels_not_filled", int(records[is_open][0]), col, message, "info")
    return sources


def _has_groups(outline: Outline, col: int, is_total: Bools) -> bool:
    grid, records = outline.grid, outline.records
    rows = records[~is_total]
    writers = outline.sources[rows, col]
    is_grouped = grid.filled[writers, col]
    rows, writers = rows[is_grouped], writers[is_grouped]
    if not len(rows):
        return True
    is_start = np.append(True, writers[1:] != writers[:-1])
    starts, sizes = writers[is_start], np.diff(np.flatnonzero(is_start), append=len(rows))
    subtotalled = len(np.unique(starts.searchsorted(records[is_total], "right")))
    is_merged = any(first_col == col and row_stop > row + 1 for (row, first_col), (row_stop, _) in grid.spans.items())
    is_set_off = len(starts) > 1 and grid.follows_gap[starts[1:]].all() and not grid.follows_gap[rows[~is_start]].all()
    has_inner = col + 1 < outline.body.label_count
    return bool(
        (subtotalled > 1 and 2 * subtotalled >= (sizes > 1).sum())
        or is_merged
        or is_set_off
        or (has_inner and _nests(grid, outline.sources[rows, col + 1], col + 1, is_start))
        or _names_a_level(outline, col, starts, sizes)
    )


def _nests(grid: Grid, rows: Ints, col: int, is_start: Bools) -> bool:
    """Whether the labels of the next column start a row lower, as in a staircase, or begin again in each group."""
    is_named = grid.filled[rows, col]
    if is_start.sum() > 1 and not is_named[is_start].any():
        return True
    groups = is_start.cumsum()[is_named]
    return len(groups) > 2 and _restarts(_keys(grid, rows[is_named], col), np.diff(groups, prepend=0) > 0)


def _keys(grid: Grid, rows: Ints, col: int) -> Ints:
    """Each label's place in the order of numbers, or else of the alphabet."""
    numbers = grid.numbers[rows, col]
    if not np.isnan(numbers).any():
        return np.unique(numbers, return_inverse=True)[1]
    texts = grid.sheet.texts_at(grid.cells[rows, col]).fill_null("").dictionary_encode()
    places = np.unique([text.casefold() for text in texts.dictionary.to_pylist()], return_inverse=True)[1]
    return np.asarray(places[texts.indices.to_numpy()])


def _restarts(keys: Ints, is_start: Bools) -> bool:
    """Whether the inner labels run in one order under each outer one, and begin again under the next."""
    opens = is_start[1:]
    if not opens.any() or opens.all():
        return False
    _, firsts, which = np.unique(keys, return_index=True, return_inverse=True)
    steps = np.diff(firsts[which])
    repeats = (steps[~opens] < 0).mean() <= 0.1 and (steps[opens] < 0).mean() >= 0.6
    if repeats and (steps[~opens] > 0).any() and 4 * len(firsts) <= 3 * len(keys):
        return True
    steps = np.diff(keys)
    rises = np.bincount(opens.cumsum()[steps > 0][~opens[steps > 0]])
    odds = sum(math.lgamma(count + 2) for count in rises.tolist())
    return bool(odds >= _CHANCE and (steps[~opens] >= 0).all() and (steps[opens] < 0).mean() >= 0.5)


def _names_a_level(outline: Outline, col: int, starts: Ints, sizes: Ints) -> bool:
    """Whether the column is one that every row has, such as its year or region, and gives each label once."""
    grid, name = outline.grid, " ".join(outline.paths[col][-1:]).lower()
    keys = _keys(grid, starts, col)
    is_time = (grid.forms[starts, col] == Form.DATE).all() or grid.is_year[starts, col].all()
    is_in_order = len(keys) > 5 and (np.diff(keys) > 0).all()
    if PERIOD.fullmatch(name) or (is_time and (is_in_order or not name or _DAY.fullmatch(name))):
        return bool((np.diff(keys) != 0).all())
    is_level = (
        (_LEVEL.fullmatch(name) and sizes.min() > 1 < len(sizes)) if name else 4 * (sizes == 1).sum() <= len(sizes)
    )
    return bool(is_level and len(np.unique(keys)) == len(keys))
