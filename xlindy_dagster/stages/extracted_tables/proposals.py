"""What the thesis's detectors share: from proposed boxes to tables that do not overlap and have a confidence."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from xlindy_dagster.geometry import Box
from xlindy_dagster.stage_results import DetectedTable, Label, Layout
from xlindy_dagster.stages.regions.non_strict import bounding_boxes, components

_MAX_CONFIDENCE = 0.99  # a prediction is never shown as certain


def around(boxes: Iterable[Box]) -> Box:
    first_rows, first_cols, last_rows, last_cols = zip(*boxes, strict=True)
    return Box(min(first_rows), min(first_cols), max(last_rows), max(last_cols))


def overlapping_pairs(boxes: Sequence[Box]) -> Iterator[tuple[int, int]]:
    """Indices of boxes that overlap, the one that starts higher first."""
    array = np.array(boxes).reshape(-1, 4)
    order = array[:, 0].argsort(kind="stable")
    first_rows, first_cols, last_rows, last_cols = array[order].T
    for upper, stop in enumerate(first_rows.searchsorted(last_rows, "right").tolist()):
        if stop > upper + 1:
            below = slice(upper + 1, stop)
            shares_cols = (first_cols[below] <= last_cols[upper]) & (last_cols[below] >= first_cols[upper])
            for lower in order[below][shares_cols].tolist():
                yield int(order[upper]), lower


def merge_overlapping(boxes: Sequence[Box]) -> list[Box]:
    while pairs := list(overlapping_pairs(boxes)):
        groups = components(len(boxes), *np.array(pairs).T)
        boxes = [Box(*box) for box in bounding_boxes(np.array(boxes), groups).tolist()]
    return sorted(boxes)


def as_tables(layout: Layout, boxes: Sequence[Box]) -> list[DetectedTable]:
    return [_as_table(layout, box) for box in merge_overlapping(boxes)]


def _as_table(layout: Layout, box: Box) -> DetectedTable:
    """The thesis gives no confidence. This one ranks a box by its labels' confidence and by how tidy its header is."""
    sheet = layout.sheet
    cells = sheet.cells_in(box)
    is_header = layout.labels.labels[cells] == Label.HEADER
    headers, others = cells[is_header], cells[~is_header]
    if not len(headers) or not len(others):
        return DetectedTable(box, 0.0)
    last_rows, last_cols = sheet.far_corners
    on_top = float((sheet.rows[headers] <= sheet.rows[others].min()).mean())
    on_left = float((sheet.cols[headers] < sheet.cols[others].min()).mean())
    is_transposed = on_left > max(on_top, 0.5)
    starts, ends = (sheet.rows, last_rows) if is_transposed else (sheet.cols, last_cols)
    lines = np.unique(starts[cells])
    begun, ended = np.sort(starts[headers]).searchsorted(lines, "right"), np.sort(ends[headers]).searchsorted(lines)
    confidences = layout.labels.confidences
    confidence = (
        max(on_top, on_left) * (begun > ended).mean() * confidences[headers].mean() * confidences[others].mean()
    )
    return DetectedTable(box, min(float(confidence), _MAX_CONFIDENCE), is_transposed)
