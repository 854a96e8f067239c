"""What a run made of a sheet, for the page: labels, tables, checks and statistics."""

import base64
from collections.abc import Iterator, Sequence

import numpy as np

from xlindy_dagster.corrections.integrity import Finding, check
from xlindy_dagster.corrections.model import Markup
from xlindy_dagster.corrections.plain import to_plain
from xlindy_dagster.geometry import Box
from xlindy_dagster.pipeline import SheetAnalysis
from xlindy_dagster.problems import Problem
from xlindy_dagster.review.sheet_view import Json
from xlindy_dagster.stage_results import Label
from xlindy_dagster.stages.tuples.results import Role, Table
from xlindy_dagster.util.arrays import Floats, Ints

_DOUBTFUL_BELOW = 0.6
_MAX_PROBLEMS = 100
# A refusal stops a save. A hint is an integrity check that does not.
_GRAVITY = ("refusal", "loss", "error", "warning", "hint", "info")


def packed(values: Ints | Floats) -> str:
    """A byte for each cell of the sheet."""
    return base64.b64encode(values.astype(np.uint8).tobytes()).decode()


def result(analysis: SheetAnalysis, markup: Markup, losses: Sequence[Finding] = ()) -> Json:
    """`losses` are the values that chosen types change."""
    labels = analysis.layout.labels
    findings = [_check(f.message, f.box, "refusal" if f.is_error else "hint") for f in check(analysis, markup)]
    findings += [_check(loss.message, loss.box, "loss") for loss in losses]
    findings += _problems(analysis)
    findings.sort(key=lambda finding: _GRAVITY.index(finding["severity"]))
    return {
        "markup": to_plain(markup),
        "labels": packed(labels.labels),
        "confidences": packed(np.round(labels.confidences * 100)),
        "tables": [_table(table) for table in analysis.extraction.tables],
        "checks": findings[:_MAX_PROBLEMS],
        "statistics": _statistics(analysis),
    }


def _check(message: str, box: Box, severity: str) -> Json:
    return {"message": message, "range": box.a1, "severity": severity}


def _problems(analysis: SheetAnalysis) -> Iterator[Json]:
    def finding(problem: Problem, whole: Box) -> Json:
        row, col = problem.row_no, problem.col_no
        return _check(problem.message, Box(row, col, row, col) if row and col else whole, problem.severity)

    for table in analysis.extraction.tables:
        yield from (finding(problem, table.box) for problem in table.problems)
    for problem in (*analysis.extraction.problems, *analysis.sheet.problems):
        yield finding(problem, Box(1, 1, 1, 1))


def _table(table: Table) -> Json:
    left_out = table.record_is_derived
    roles = dict(zip(table.record_lines[left_out].tolist(), table.record_roles[left_out].tolist(), strict=True))
    roles |= dict.fromkeys(table.headings.lines.tolist() if table.headings else (), Role.HEADING)
    return {
        "range": table.box.a1,
        "confidence": table.confidence,
        "isTransposed": table.is_transposed,
        "title": table.title,
        "reconciliation": table.reconciliation,
        "rowCount": int((~table.record_is_derived).sum()),
        "roles": {line: Role(role).name.lower() for line, role in roles.items()},  # of the rows that are left out
        "totalColumns": [int(total.line) for total in table.column_totals],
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
