"""Each row's parent, from indentation, headings, bold type and outline levels; and the paths that follow from it."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from xlindy_dagster.stage_results import Label
from xlindy_dagster.stages.tuples.grid import Grid
from xlindy_dagster.stages.tuples.rules import RULES
from xlindy_dagster.stages.tuples.structure.body import Body
from xlindy_dagster.stages.tuples.structure.row_labels import RowLabels, Wording
from xlindy_dagster.util.arrays import Bools, Ints, index_type
from xlindy_dagster.util.memory import take_texts

_SPACES_AN_INDENT = 2
_COLUMN_STEP = 1000  # a label one column further right lies deeper than any indent


@dataclass(slots=True)
class _Row:
    index: int
    depth: int
    is_bold: bool
    is_heading: bool
    is_banner: bool
    wording: int
    follows_gap: bool
    rank: int = 0  # how many headings follow it at once: the first of two heads the second
    first_child: "_Row | None" = None

    @property
    def says_total(self) -> bool:
        return self.wording >= Wording.PHRASE


def find_parents(grid: Grid, body: Body, labels: RowLabels, ids: Ints) -> tuple[Ints, Ints]:
    """For each row the row that heads it, or -1, and its depth. `ids` are the labels after carrying down.

    A heading that heads nothing turns back into a record, so that no label is lost.
    """
    parents, row_depths = np.full(len(grid.cells), -1, index_type(grid.cells.size)), np.zeros(len(grid.cells), np.int32)
    rows = np.flatnonzero((body.is_record | body.is_heading) & (ids.any(axis=1) | body.is_heading))
    if not len(rows) or not (body.label_count or body.is_heading.any()):
        return parents, row_depths
    depths, is_bold = _looks(grid, body, labels, ids, rows)
    row_depths[rows] = depths
    _demote_stray_headings(grid, body, rows, depths, is_bold)
    is_heading = body.is_heading[rows]
    wordings = labels.wordings[ids[rows]].max(axis=1)
    traits = np.column_stack([depths, is_bold, is_heading, body.is_banner[rows], wordings, grid.follows_gap[rows]])
    if is_heading.any() or (traits[:, :2] != traits[0, :2]).any():
        # Like rows in a run are siblings, so only the first and last of each run need a look.
        differs = (traits[1:] != traits[:-1]).any(axis=1) | is_heading[1:]
        is_edge = np.append(True, differs) | np.append(differs, True)
        found = _climb(
            [_Row(row, *trait) for row, trait in zip(rows[is_edge].tolist(), traits[is_edge].tolist(), strict=True)]
        )
        parents[rows] = np.array(found)[is_edge.cumsum() - 1]
    _adopt_unlabelled(body, parents, rows)
    return parents, row_depths


def _looks(grid: Grid, body: Body, labels: RowLabels, ids: Ints, rows: Ints) -> tuple[Ints, Bools]:
    """How deep each row's label lies, and whether it is bold."""
    own = labels.ids[rows]
    cols = (own > 0).argmax(axis=1)
    # A column of codes is flush, and the names beside it carry the indents.
    if own.shape[1] > 1 and (own[:, :2] > 0).all(axis=1).mean() > RULES.max_group_label_share:
        is_named = (own[:, 1] > 0) & (cols == 0)
        if len(np.unique(own[is_named, 0])) > 0.9 * is_named.sum():
            cols[is_named] = 1
        steps = np.zeros(len(rows), np.int64)
    else:
        steps = (ids[rows] > 0).argmax(axis=1) * _COLUMN_STEP
        cols = np.where(ids[rows, 0] == own[:, 0], cols, 0)
    cells = grid.cells[rows, cols]
    indents = np.where(cells >= 0, grid.facts.indents[grid.sheet.style_ids[cells]], 0)
    depths = steps + _SPACES_AN_INDENT * indents + labels.margins[ids[rows, cols]]
    is_bold = grid.is_bold[rows, cols]
    if own.shape[1] > 1:
        # Rows that share a label written once a group also share its looks.
        writers = np.maximum.accumulate(np.where((cells >= 0) | (ids[rows, cols] == 0), np.arange(len(rows)), 0))
        depths, is_bold = depths[writers], is_bold[writers]
    if grid.sheet.row_outline_levels and not grid.is_transposed and not depths.any():
        levels = np.zeros(max(max(grid.sheet.row_outline_levels), int(grid.row_lines[-1])) + 1, np.int64)
        levels[list(grid.sheet.row_outline_levels)] = list(grid.sheet.row_outline_levels.values())
        depths = levels[grid.row_lines[rows]]
        if depths[0] > depths[-1]:
            depths = np.zeros_like(depths)  # Excel's default puts a group's summary under it, where it heads nothing
    return depths, is_bold


def _demote_stray_headings(grid: Grid, body: Body, rows: Ints, depths: Ints, is_bold: Bools) -> None:
    """A label with no values that looks like any other is a record whose values are missing."""
    is_heading = body.is_heading[rows]
    if not is_heading.any():
        return
    leads = grid.filled[rows].argmax(axis=1)
    is_labelled = grid.labels[rows, leads] == int(Label.GROUP_HEADER)
    following = np.minimum(np.where(is_heading, len(rows), np.arange(len(rows))), len(rows) - 1)
    following = np.minimum.accumulate(following[::-1])[::-1]
    stands_out = (depths[following] > depths) | (is_bold & ~is_bold[following]) | body.is_banner[rows]
    stands_out |= (leads[following] > leads) & (leads[following] < body.label_count)
    stands_out |= is_labelled & grid.is_corrected[rows, leads]
    # Groups start at the top of a table, or else each after a blank row.
    places = np.flatnonzero(is_heading)
    is_regular = len(places) > 1 and bool((np.diff(places, append=len(rows)) > 2).all())
    is_mostly_labelled = 2 * is_labelled[places].sum() > len(places)
    opens = (is_heading[0] and (is_regular or is_mostly_labelled)) or (
        places[0] < 3 and len(places) > 1 and is_mostly_labelled
    )
    for place in np.flatnonzero(is_heading & ~stands_out).tolist():
        row, col = int(rows[place]), int(leads[place])
        text = grid.text(row, col)
        is_set_off = grid.follows_gap[row] or is_bold[place] or text.endswith(":") or (row, col) in grid.spans
        if (
            is_set_off
            or (opens and grid.filled[row].sum() == 1)
            or (text.isupper() and not grid.text(int(rows[following[place]]), col).isupper())
        ):
            continue
        body.is_heading[row], body.is_record[row] = False, True
        if is_labelled[place]:
            message = f"{grid.address(row, col)} ({text!r}) has no values and may head a group. It is kept as a row."
            grid.report("possible_group_header", row, col, message, "info")


def _climb(rows: list[_Row]) -> list[int]:
    for row, after in zip(rows[-2::-1], rows[:0:-1], strict=True):
        if row.is_heading and after.is_heading and row.is_banner == after.is_banner and row.depth >= after.depth:
            row.rank = after.rank + 1
    parents = []
    open_rows: list[_Row] = []
    for row in rows:
        sibling = None
        while open_rows and not _heads(open_rows[-1], row):
            sibling = open_rows.pop()
        parents.append(open_rows[-1].index if open_rows else -1)
        if open_rows and not open_rows[-1].first_child:
            open_rows[-1].first_child = row
        if not _closes(row, sibling) and len(open_rows) < RULES.max_depth:
            open_rows.append(row)
    return parents


def _closes(row: _Row, sibling: _Row | None) -> bool:
    """Whether a row is a total of the plain rows above it, and so heads nothing."""
    if not row.says_total or row.is_heading or row.follows_gap or sibling is None:
        return False
    return (
        not sibling.says_total
        and not sibling.first_child
        and sibling.depth == row.depth
        and row.is_bold > sibling.is_bold
    )


def _heads(parent: _Row, row: _Row) -> bool:
    child = parent.first_child
    if parent.is_banner or row.is_banner:
        return parent.is_banner and (not row.is_banner or row.rank < parent.rank)
    if parent.is_heading and child is None:
        return not row.is_heading or row.depth >= parent.depth or parent.is_bold > row.is_bold
    if parent.wording == Wording.BARE and not parent.is_heading and row.depth <= parent.depth:
        return False  # the bare word names no group
    if row.depth > parent.depth:
        return parent.is_heading or row.is_bold <= parent.is_bold or not row.says_total
    if not parent.is_heading:
        return row.depth == parent.depth and parent.is_bold > row.is_bold and not row.follows_gap
    assert child is not None
    if row.depth < min(parent.depth, child.depth):
        return False
    if row.is_heading:
        return parent.is_bold > row.is_bold or (row.is_bold == parent.is_bold and row.rank < parent.rank)
    if child.depth > parent.depth:
        return parent.is_bold > row.is_bold and not row.follows_gap
    return row.is_bold <= child.is_bold or not (row.follows_gap or row.says_total) or not parent.is_bold


def _adopt_unlabelled(body: Body, parents: Ints, labelled: Ints) -> None:
    """A record with no label stays in the group of the row before it."""
    is_orphan = body.is_record.copy()
    is_orphan[labelled], is_orphan[: labelled[0]] = False, False
    orphans = np.flatnonzero(is_orphan)
    before = labelled[labelled.searchsorted(orphans) - 1]
    parents[orphans] = np.where(body.is_heading[before], before, parents[before])


def restore_childless(grid: Grid, body: Body, parents: Ints, sources: Ints) -> None:
    """Headings that head nothing become records again, or context if they stand over the values."""
    if not body.is_heading.any():
        return
    is_used = np.zeros(len(parents) + 1, bool)
    above = parents[body.is_record]
    while len(above := above[above >= 0]):
        is_used[above] = True
        above = parents[above]
    is_carried = np.zeros_like(is_used)
    is_carried[sources[body.is_record, : body.label_count]] = True
    is_used[:-1] |= is_carried[:-1] & (grid.filled.sum(axis=1) == 1)
    for row in np.flatnonzero(body.is_heading & ~is_used[:-1]).tolist():
        body.is_heading[row], body.is_record[row] = False, not body.is_banner[row]
        if body.is_banner[row]:
            body.asides += grid.cells[row][grid.filled[row]].tolist()


def row_paths(labels: RowLabels, ids: Ints, parents: Ints, records: Ints, has_labels: bool) -> pa.Array:
    """For each record, the labels of its ancestors and then its own."""
    levels = [ids[records] * has_labels]
    above = parents[records]
    while (above >= 0).any():
        theirs = np.where((above >= 0)[:, None], ids[above], 0)
        # What a row took over from its parent is said once.
        levels[-1] = np.where(theirs == levels[-1], 0, levels[-1])
        levels.append(theirs)
        above = np.where(above >= 0, parents[above], -1)
    steps = np.concatenate(levels[::-1], axis=1) if len(levels) > 1 else levels[0]
    offsets = np.zeros(len(steps) + 1, np.int32)
    (steps > 0).sum(axis=1, dtype=np.int32).cumsum(out=offsets[1:])
    texts = pa.concat_arrays([pa.array(labels.texts, pa.string()), labels.stored])
    return pa.ListArray.from_arrays(offsets, take_texts(texts, steps[steps > 0]))
