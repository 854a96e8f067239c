"""The annotation tool's background checks (thesis section 3.2.2), on a sheet as the edits leave it.

Two of them need no code here: overlapping boxes are refused and loose ones shrunk in `markup.tidy`. Every cell has a
label, so the check for unlabelled cells becomes one for data that no table holds.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from xlindy_dagster.corrections.markup import TABLE_ONLY, UNMARKED, in_boxes, label_marks, marked_labels
from xlindy_dagster.corrections.model import Markup
from xlindy_dagster.corrections.plain import short_a1
from xlindy_dagster.geometry import Box
from xlindy_dagster.pipeline import SheetAnalysis
from xlindy_dagster.stage_results import Label

_MAX_OF_A_KIND = 10


class Finding(NamedTuple):
    message: str
    box: Box
    is_error: bool = False  # edits with an error cannot be saved


def check(analysis: SheetAnalysis, markup: Markup) -> list[Finding]:
    findings = [*_strays(analysis, markup)]
    for table in analysis.extraction.tables:
        findings += _of_table(analysis, table.box)
    return sorted(findings, key=lambda finding: not finding.is_error)


def _strays(analysis: SheetAnalysis, markup: Markup) -> Iterator[Finding]:
    sheet, labels = analysis.sheet, analysis.layout.labels.labels.astype(np.int8)
    is_stray = np.isin(labels, TABLE_ONLY) & ~in_boxes(sheet, (table.box for table in analysis.extraction.tables))
    is_marked = marked_labels(sheet, markup.labels) != UNMARKED
    for is_error in True, False:
        strays = np.where(is_stray & (is_marked == is_error), labels, UNMARKED)
        for mark in label_marks(sheet, strays)[:_MAX_OF_A_KIND]:
            name = mark.label.name.lower().replace("_", " ")
            message = f"{short_a1(mark.range)} is labelled {name} but lies in no table. Draw one, or relabel it."
            yield Finding(message, mark.range, is_error)


def _of_table(analysis: SheetAnalysis, box: Box) -> Iterator[Finding]:
    sheet = analysis.sheet
    labels = analysis.layout.labels.labels[sheet.cells_in(box)]
    if not (labels == Label.HEADER).any():
        yield Finding(f"The table {box.a1} has no header cell. Label its header row.", box)
    if not (labels == Label.DATA).any():
        yield Finding(f"The table {box.a1} has no data cell.", box)
    cut = next((merge for merge in sheet.merges if 0 < merge.shared_area(box) < merge.area), None)
    if cut and len(sheet.cells_in(cut)):
        yield Finding(f"The table {box.a1} cuts through the merged cell {cut.a1}.", cut)
