"""Header clusters and the ten metrics (sections 6.4.2 and 6.4.3), for a whole population at once.

Each partition's rows and columns are moved into a range of numbers of its own, so that one sort serves them all.
"""

from typing import NamedTuple

import numpy as np

from xlindy_dagster.stages.cell_labels.groups import COLS, ROWS
from xlindy_dagster.stages.extracted_tables.genetic.graph import SearchGraph
from xlindy_dagster.util.arrays import Bools, Floats, Ints

METRICS = ("nhar", "ndar", "dp", "hp", "ioc", "ovh", "dahr", "avgw_aec", "avgh_aer", "ovr")
_SHIFT = 32
_LINE = (1 << _SHIFT) - 1


class _Runs(NamedTuple):
    """The unbroken runs of lines that each group of boxes covers, in order. The group is in the high bits."""

    firsts: Ints
    lasts: Ints

    @classmethod
    def of(cls, groups: Ints, boxes: Ints, axis: int) -> "_Runs":
        firsts, lasts = (np.sort((groups << _SHIFT) + boxes[:, side]) for side in (axis, axis + 2))
        is_break = np.ones(len(firsts) + 1, bool)
        is_break[1:-1] = firsts[1:] > lasts[:-1] + 1
        return cls(firsts[is_break[:-1]], lasts[is_break[1:]])

    @property
    def groups(self) -> Ints:
        return self.firsts >> _SHIFT

    def lengths(self, count: int) -> Floats:
        return np.bincount(self.groups, self.lasts - self.firsts + 1, count).astype(float)


def measure(graph: SearchGraph, partitionings: Ints) -> Floats:
    """A row a partitioning, a column a metric, summed over partitions. The objective is this times the weights."""
    groups = partitionings.ravel()
    count = int(groups.max()) + 1
    boxes, is_header = np.tile(graph.boxes, (len(partitionings), 1)), np.tile(graph.is_header, len(partitionings))
    rows, cols = _Runs.of(groups, boxes, ROWS), _Runs.of(groups, boxes, COLS)
    owners = np.empty(count, np.int64)
    owners[partitionings] = np.arange(len(partitionings))[:, None]
    by_partition = [
        *_header_metrics(groups, count, boxes, is_header, rows),
        _mean_gap(graph, cols, COLS, count),
        _mean_gap(graph, rows, ROWS, count),
    ]
    sums = [np.bincount(owners, values, len(partitionings)) for values in by_partition]
    return np.column_stack([*sums, _overlap_ratio(graph, rows, cols, owners)])


def _header_clusters(groups: Ints, headers: Ints, rows: _Runs) -> tuple[Ints, Ints]:
    """Each header's cluster, and where each cluster starts. A row with data and no header parts two clusters."""
    runs = _Runs.of(groups, headers, ROWS)
    before = rows.lasts.searchsorted(runs.lasts[:-1])
    after = np.minimum(before + 1, len(rows.firsts) - 1)
    has_only_blanks_between = (rows.lasts[before] == runs.lasts[:-1]) & (rows.firsts[after] == runs.firsts[1:])
    is_start = np.ones(len(runs.firsts), bool)
    is_start[1:] = ~has_only_blanks_between | (runs.groups[1:] != runs.groups[:-1])
    starts = runs.firsts[is_start]
    return starts.searchsorted((groups << _SHIFT) + headers[:, ROWS], "right") - 1, starts


def _header_metrics(groups: Ints, count: int, boxes: Ints, is_header: Bools, rows: _Runs) -> list[Floats]:
    """M1 to M7 of each partition."""
    headers, data, data_groups = boxes[is_header], boxes[~is_header], groups[~is_header]
    clusters, starts = _header_clusters(groups[is_header], headers, rows)
    cluster_groups = starts >> _SHIFT
    is_top = np.diff(cluster_groups, prepend=-1) > 0
    cluster_cols = _Runs.of(clusters, headers, COLS).lengths(len(starts))
    top_cols, top_rows = np.zeros(count), np.zeros(count, np.int64)
    top_cols[cluster_groups[is_top]], top_rows[cluster_groups[is_top]] = cluster_cols[is_top], starts[is_top] & _LINE

    data_cols = _Runs.of(data_groups, data, COLS).lengths(count)
    is_top_or_data = ~is_header
    is_top_or_data[is_header] = is_top[clusters]
    either_cols = _Runs.of(groups[is_top_or_data], boxes[is_top_or_data], COLS).lengths(count)
    shared_cols = top_cols + data_cols - either_cols
    has_both = (top_cols > 0) & (data_cols > 0)

    heights, widths = (data[:, 2:] - data[:, :2] + 1).T
    cells_above = np.clip(top_rows[data_groups] - data[:, ROWS], 0, heights) * widths
    return [
        has_both * (1 - shared_cols / np.maximum(top_cols, 1)),
        has_both * (1 - shared_cols / np.maximum(data_cols, 1)),
        (top_cols == 0).astype(float),
        (data_cols == 0).astype(float),
        (has_both & (either_cols == 1)).astype(float),
        np.bincount(cluster_groups[~is_top & (cluster_cols >= 2)], minlength=count).astype(float),
        np.bincount(data_groups, cells_above, count) / np.maximum(np.bincount(data_groups, heights * widths, count), 1),
    ]


def _mean_gap(graph: SearchGraph, runs: _Runs, axis: int, count: int) -> Floats:
    """M8 or M9 of each partition."""
    groups = runs.groups
    is_gap = groups[1:] == groups[:-1]
    sizes = graph.sizes[axis].total((runs.lasts[:-1][is_gap] & _LINE) + 1, (runs.firsts[1:][is_gap] & _LINE) - 1)
    means: Floats = np.bincount(groups[1:][is_gap], sizes, count) / np.maximum(np.bincount(groups) - 1, 1)
    return means


def _overlap_ratio(graph: SearchGraph, rows: _Runs, cols: _Runs, owners: Ints) -> Floats:
    """M10 of each partitioning. A cell in the rows and columns of k partitions is in k(k-1)/2 overlaps."""
    col_runs = np.bincount(cols.groups)
    repeats = col_runs[rows.groups]
    row_run = np.arange(len(repeats)).repeat(repeats)
    col_run = np.arange(len(row_run)) + (col_runs.cumsum()[rows.groups] - repeats.cumsum())[row_run]
    owner, (row_cuts, col_cuts) = owners[rows.groups[row_run]], graph.cuts
    shape = int(owners[-1]) + 1, len(row_cuts), len(col_cuts)
    # Corners of alternating sign, summed along both axes, paint each rectangle onto the coarse grid.
    corners = np.zeros(shape, np.int32)
    for row_sign, row_lines in (1, rows.firsts), (-1, rows.lasts + 1):
        grid_rows = owner * shape[1] + row_cuts.searchsorted(row_lines & _LINE)[row_run]
        for col_sign, col_lines in (1, cols.firsts), (-1, cols.lasts + 1):
            places = grid_rows * shape[2] + col_cuts.searchsorted(col_lines & _LINE)[col_run]
            np.add.at(corners.ravel(), places, np.int32(row_sign * col_sign))
    depths = corners.cumsum(1, dtype=np.int32).cumsum(2, dtype=np.int32)[:, :-1, :-1]
    overlaps = (depths * (depths - 1.0) / 2) @ np.diff(col_cuts) @ np.diff(row_cuts)
    whole = np.zeros(len(graph.boxes), np.int64)
    used_rows, used_cols = (_Runs.of(whole, graph.boxes, axis).lengths(1) for axis in (ROWS, COLS))
    ratios: Floats = overlaps / (used_rows * used_cols)
    return ratios
