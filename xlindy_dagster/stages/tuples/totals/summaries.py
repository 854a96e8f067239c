"""Rows that are computed from others and are no plain totals: statistics, amounts carried forward, balances, tax."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import SupportsFloat

import numpy as np

from xlindy_dagster.stages.tuples.array_tools import any_in_row
from xlindy_dagster.stages.tuples.rules import RULES
from xlindy_dagster.stages.tuples.structure.outline import Outline
from xlindy_dagster.stages.tuples.structure.row_labels import Wording
from xlindy_dagster.stages.tuples.totals.cues import Cues
from xlindy_dagster.stages.tuples.totals.members import Total, TotalRows
from xlindy_dagster.text.readings import Form
from xlindy_dagster.text.words import AVERAGE, FORWARDED
from xlindy_dagster.util.arrays import Bools, Floats, Ints

Statistic = Callable[[Floats], SupportsFloat]
_STATISTICS: dict[re.Pattern[str], tuple[Statistic, ...]] = {
    AVERAGE: (np.mean,),
    re.compile(r"^(?:min|minimum|mínimo|minimo|lowest)\W*$"): (np.min,),
    re.compile(r"^(?:max|maximum|máximo|massimo|highest)\W*$"): (np.max,),
    re.compile(r"^(?:median|médiane|mediana|mediaan)\W*$"): (np.median,),
    re.compile(r"^(?:count|anzahl|n)\W*$"): (len,),
    re.compile(r"^(?:sd|std?\.? ?(?:dev\w*)?|standard dev\w*|écart[- ]type|standardabweichung)\W*$"): (
        np.std,
        lambda values: np.std(values, ddof=1),
    ),
}
_LONGEST_FOOT = 10
_NEAR_TOTALS = 8


def foot_statistics(outline: Outline, cues: Cues, amounts: Floats, units: Floats) -> Iterator[tuple[int, Total | None]]:
    """Each closing row that is named after a statistic: a `Total` if its numbers bear that out, and else None."""
    rows = np.flatnonzero(cues.has_amounts)
    foot: dict[int, tuple[Statistic, ...]] = {}
    for row in rows[: -_LONGEST_FOOT - 1 : -1].tolist():
        names = [outline.labels.texts[label].lower() for label in outline.ids[row].tolist()]
        named = [ways for pattern, ways in _STATISTICS.items() if any(map(pattern.search, names))]
        if cues.is_data[row] or not (named or cues.wordings[row] >= Wording.TOTAL):
            break
        foot[row] = named[0] if named else ()
    members = rows[: len(rows) - len(foot)]
    for row, ways in foot.items() if len(members) > 1 else ():
        is_average = ways == _STATISTICS[AVERAGE]
        # A pupil called Max may well have the best marks.
        if ways and (is_average or len(foot) > 1 or cues.stands_out[row] or outline.grid.follows_gap[row]):
            holds = any(_holds(way, amounts[row], amounts[members], units) for way in ways)
            yield row, Total(members if is_average else members[:0], is_average=is_average) if holds else None


def _holds(statistic: Statistic, stated: Floats, parts: Floats, units: Floats) -> bool:
    cols = np.flatnonzero(~np.isnan(stated) & ((~np.isnan(parts)).sum(axis=0) > 1))
    misses = [abs(float(statistic(parts[~np.isnan(parts[:, col]), col])) - stated[col]) for col in cols.tolist()]
    return bool(2 * np.count_nonzero(np.array(misses) <= 0.51 * units[cols]) > len(cols))


def carried_forward(outline: Outline, cues: Cues, addends: Floats, units: Floats) -> Iterator[tuple[int, Ints]]:
    """The rows that carry a page's sum over to the next, each with the rows in that sum.

    A balance brought forward at the very top is the sum of nothing here, and stays.
    """
    texts = outline.labels.texts
    if len(texts) > RULES.max_scanned_rows * outline.ids.shape[1]:
        return
    says_so = np.array([bool(FORWARDED.search(text.lower())) for text in texts])
    is_forwarded: Bools = says_so[outline.ids].any(axis=1) & cues.has_amounts & ~cues.is_data
    is_entry = cues.has_amounts & (cues.wordings < Wording.TOTAL)
    for row in np.flatnonzero(is_forwarded)[: RULES.max_searches // 40].tolist():
        members, stated = np.flatnonzero(is_entry[:row]), addends[row]
        agrees = (np.abs(addends[members].sum(axis=0) - stated) < units / 2) & (stated != 0)
        if agrees.any() and 2 * np.count_nonzero(agrees) >= np.count_nonzero(stated):
            is_entry[row] = False
            yield row, members


def add_balances(found: TotalRows, addends: Floats, units: Floats) -> None:
    """A row such as "Net income": set apart, straight after a total, and that total taken from an earlier one."""
    cues, totals = found.cues, sorted(found.totals)
    for place, later in enumerate(totals):
        row = later + 1
        if row > cues.last or found.is_total[row] or cues.is_data[row] or not addends[row].any():
            continue
        if cues.stands_out[row] or cues.is_labelled[row] or row == cues.last:
            earlier = addends[totals[max(place - _NEAR_TOTALS, 0) : place]]
            if (np.abs(earlier - addends[later] - addends[row]) < units / 2).all(axis=1).any():
                found.add(row, Total(np.empty(0, np.int64)))


def add_surcharges(found: TotalRows) -> None:
    """Lines such as an invoice's tax, between its subtotal and its total: named among the values, and no items."""
    grid, cues, count = found.grid, found.cues, found.body.label_count
    for subtotal, total in pairwise(sorted(found.totals)[-2:]) if count else ():
        rows = subtotal + 1 + np.flatnonzero(cues.has_amounts[subtotal + 1 : total])
        is_named = any_in_row(grid.forms[rows, count:] == Form.TEXT)
        if is_named.all() and not grid.filled[rows, :count].any() and not cues.is_data[rows].any():
            found.is_total[rows] = True
