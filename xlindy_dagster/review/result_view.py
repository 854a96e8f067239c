"""What a run made of a sheet, for the page: labels, tables, checks and statistics."""

import base64
import io
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from xlindy_dagster.corrections.integrity import Finding, check
from xlindy_dagster.corrections.model import Markup
from xlindy_dagster.corrections.plain import to_plain
from xlindy_dagster.geometry import Box
from xlindy_dagster.pipeline import SheetAnalysis
from xlindy_dagster.problems import Problem
from xlindy_dagster.review.sheet_view import Json
from xlindy_dagster.stage_results import Label
from xlindy_dagster.stages.tuples.results import Table
from xlindy_dagster.util.arrays import Floats, Ints
from xlindy_dagster.warehouse.export import write_csv

_DOUBTFUL_BELOW = 0.6
_MAX_PROBLEMS = 100


def packed(values: Ints | Floats) -> str:
    """A byte for each cell of the sheet."""
    return base64.b64encode(values.astype(np.uint8).tobytes()).decode()


def result(analysis: SheetAnalysis, markup: Markup) -> Json:
    labels = analysis.layout.labels
    findings = [*check(analysis, markup), *list(_problems(analysis))[:_MAX_PROBLEMS]]
    return {
        "markup": to_plain(markup),
        "labels": packed(labels.labels),
        "confidences": packed(np.round(labels.confidences * 100)),
        "tables": [_table(table) for table in analysis.extraction.tables],
        "checks": [{"message": f.message, "range": f.box.a1, "isError": f.is_error} for f in findings],
        "statistics": _statistics(analysis),
    }


def _problems(analysis: SheetAnalysis) -> Iterator[Finding]:
    def finding(problem: Problem, whole: Box) -> Finding:
        row, col = problem.row_no, problem.col_no
        return Finding(problem.message, Box(row, col, row, col) if row and col else whole)

    for table in analysis.extraction.tables:
        yield from (finding(problem, table.box) for problem in table.problems)
    for problem in (*analysis.extraction.problems, *analysis.sheet.problems):
        yield finding(problem, Box(1, 1, 1, 1))


def _table(table: Table) -> Json:
    return {
        "range": table.box.a1,
        "confidence": table.confidence,
        "isTransposed": table.is_transposed,
        "title": table.title,
        "reconciliation": table.reconciliation,
        "rowCount": int((~table.record_is_derived).sum()),
        "totalCount": int(table.record_is_derived.sum()),
        "columns": [
            {"line": int(column.line), "name": column.name, "headers": column.header_path, "type": column.data_type}
            for column in table.columns
        ],
    }


def _statistics(analysis: SheetAnalysis) -> Json:
    sheet, labels, tables = analysis.sheet, analysis.layout.labels, analysis.extraction.tables
    counts = np.bincount(labels.labels, minlength=len(Label))
    sums = np.bincount(labels.labels, labels.confidences, len(Label))
    outcomes = [total.outcome for table in tables for total in table.total_checks]
    last_row, last_col = (int(lines.max(initial=1)) for lines in sheet.far_corners)
    first_row, first_col = int(sheet.rows.min(initial=last_row)), int(sheet.cols.min(initial=last_col))
    used = Box(first_row, first_col, last_row, last_col)
    figures = {
        "Used range": used.a1,
        "Non-empty cells": len(sheet),
        "Density of the used range": f"{len(sheet) / used.area:.0%}",
        "Formulas": int((sheet.formula_ids >= 0).sum()),
        "Merges": len(sheet.merges),
        "Layout regions": len(analysis.layout.regions),
        "Tables": len(tables),
        "Cells in a table": sum(len(sheet.cells_in(table.box)) for table in tables),
        f"Cells labelled with under {_DOUBTFUL_BELOW:.0%} confidence": int(
            (labels.confidences < _DOUBTFUL_BELOW).sum()
        ),
        "Labels changed by edits": int((labels.labels != analysis.predicted.labels).sum()),
        "Totals that agree": outcomes.count("agrees"),
        "Totals that disagree": outcomes.count("disagrees"),
    }
    return {"figures": figures, "counts": counts.tolist(), "confidences": (sums / np.maximum(counts, 1)).tolist()}


def records(table: Table, start: int, count: int) -> list[list[Any]]:
    """The line in the sheet and the values of some rows of the table's relation."""
    width = len(table.columns)
    return [
        [int(table.record_lines[record]), table.values.slice(record * width, width).to_pylist()]
        for record in np.flatnonzero(~table.record_is_derived)[start : start + count].tolist()
    ]


def as_csv(table: Table) -> bytes:
    firsts = np.flatnonzero(~table.record_is_derived) * len(table.columns)
    columns = [table.values.take(firsts + no) for no in range(len(table.columns))]
    # As text, -1e-07 would be taken for a formula and get an apostrophe.
    typed = [
        values.cast(pa.float64()) if column.data_type == "DOUBLE" else values
        for values, column in zip(columns, table.columns, strict=True)
    ]
    file = io.BytesIO()
    write_csv(pa.table(typed, [column.name for column in table.columns]), file)
    return file.getvalue()
