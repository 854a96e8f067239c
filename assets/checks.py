"""The checks of the stages and the families. None blocks: by the time that they are judged, the rows are committed."""

from collections.abc import Mapping

import dagster as dg

from xlindy_dagster.assets.installation import Installation
from xlindy_dagster.assets.metadata import place_of, problem_cause
from xlindy_dagster.assets.verdicts import Finding, Verdict
from xlindy_dagster.settings import Settings
from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.summaries import (
    OpenProblems,
    WorkbookSummary,
    open_problems,
    workbooks_without_table,
)

_SETTLING = " `xlindy problems` has the whole messages, and acknowledges those that need nothing done."
CHECKS = {  # name: asset, description
    "every_file_landed": ("workbooks", "The latest version of every file is in the warehouse." + _SETTLING),
    "table_found": ("extracted_tables", "Every workbook has a table, or is marked on the review page as having none."),
    "every_cell_accounted_for": (
        "tuples",
        "Every cell that was read is stored, has a label and is in at most one table.",
    ),
    "totals_reconcile": ("tuples", "No total disagrees with the sum of the extracted values." + _SETTLING),
    "no_open_problems": ("tuples", "There is no warning or error beside those of the other checks." + _SETTLING),
    "no_drift": ("families", "No report has changed its shape, missed a period or been held back." + _SETTLING),
}
_CHECK_OF_PROBLEM = """CASE
    WHEN code IN ('delivery_rejected', 'unreadable_feed') OR (stage, code) = ('feeds', 'period_missing') THEN 'a feed'
    WHEN stage = 'workbooks' THEN 'every_file_landed'
    WHEN stage = 'families' THEN 'no_drift'
    WHEN code = 'total_disagrees' THEN 'totals_reconcile'
    ELSE 'no_open_problems' END"""


def check_key(installation: Installation, name: str) -> dg.AssetCheckKey:
    return dg.AssetCheckKey(installation.key(CHECKS[name][0]), name)


def check_specs(installation: Installation, *assets: str) -> list[dg.AssetCheckSpec]:
    return [
        dg.AssetCheckSpec(name, asset=installation.key(asset), description=description)
        for name, (asset, description) in CHECKS.items()
        if asset in assets
    ]


def judge_warehouse(con: Connection, settings: Settings) -> dict[str, Verdict]:
    """By name, the checks that fail. `every_cell_accounted_for` is judged apart, a workbook at a time."""
    found = open_problems(con, _CHECK_OF_PROBLEM)
    verdicts = {name: _judge_problems(problems, settings) for name, problems in found.items() if name in CHECKS}
    without = [Finding("warning", "has no table", path, i) for i, path in workbooks_without_table(con)]
    return verdicts | {"table_found": Verdict(without)}


def _judge_problems(problems: OpenProblems, settings: Settings) -> Verdict:
    findings = [
        Finding(p.severity, problem_cause(p, settings), p.path, p.workbook_id, place_of(p.sheet, p.cell))
        for p in problems.listed
    ]
    return Verdict(findings, problems.count - len(findings))


def unaccounted_cells(workbook: WorkbookSummary) -> dict[str, int]:
    """Empty if all is well."""
    counts, read = workbook.counts, sum(cell_count for _, cell_count, _ in workbook.sheets)
    faults = {
        "cells read and not stored": read - counts["cells"],
        "cells without a label": counts["unlabelled"],
        "labels without a cell": workbook.labels.total() + counts["unlabelled"] - counts["cells"],
        "pairs of tables that overlap": counts["overlaps"],
    }
    return {what: count for what, count in faults.items() if count}


def judge_cells(unaccounted: Mapping[str, Mapping[str, int]], paths: Mapping[str, str]) -> Verdict:
    return Verdict(
        [
            Finding("error", ", ".join(f"{what}: {count:,}" for what, count in faults.items()), paths[i], i)
            for i, faults in unaccounted.items()
            if i in paths
        ]
    )
