"""The asset checks. None blocks: by the time that they are judged, the rows are committed."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import dagster as dg

from xlindy_dagster.assets import markdown
from xlindy_dagster.assets.metadata import Metadata
from xlindy_dagster.assets.partitions import workbook_partitions
from xlindy_dagster.geometry import address
from xlindy_dagster.warehouse.summaries import FamiliesSummary, WorkbookSummary


class Verdict(NamedTuple):
    passed: bool
    description: str
    metadata: Metadata


@dataclass(frozen=True)
class WorkbookCheck:
    asset: str
    name: str
    severity: dg.AssetCheckSeverity
    judge: Callable[[WorkbookSummary], Verdict]

    @cached_property
    def spec(self) -> dg.AssetCheckSpec:
        with warnings.catch_warnings(action="ignore", category=dg.PreviewWarning):  # partitioned checks
            return dg.AssetCheckSpec(
                self.name, asset=self.asset, description=self.judge.__doc__, partitions_def=workbook_partitions
            )


def _judge_cells(workbook: WorkbookSummary) -> Verdict:
    """Every cell that was read is stored and has a label, and none lies in two tables."""
    counts, read = workbook.counts, sum(cell_count for _, cell_count, _ in workbook.sheets)
    passed = read == counts["cells"] == workbook.labels.total() and not counts["unlabelled"] and not counts["overlaps"]
    metadata = {
        "read": read,
        "stored": counts["cells"],
        "without a label": counts["unlabelled"],
        "in tables": counts["in_tables"],
        "titles, notes and others outside tables": counts["context"],
        "data outside tables": counts["loose_data"],
        "pairs of tables that overlap": counts["overlaps"],
    }
    return Verdict(passed, f"{counts['in_tables']:,} of {read:,} cells lie in tables.", metadata)


def _judge_tables(workbook: WorkbookSummary) -> Verdict:
    """The workbook has at least one table."""
    with_table = {table.sheet for table in workbook.tables}
    without = [name for name, cell_count, _ in workbook.sheets if cell_count and name not in with_table]
    metadata: Metadata = {"tables": len(workbook.tables)}
    if without:
        metadata["sheets with cells and no table"] = ", ".join(without)
    return Verdict(bool(workbook.tables), f"Tables found: {len(workbook.tables):,}.", metadata)


def _judge_totals(workbook: WorkbookSummary) -> Verdict:
    """No total disagrees with the sum recomputed from the extracted values."""
    outcomes = [table.reconciliation for table in workbook.tables]
    metadata: Metadata = {outcome: outcomes.count(outcome) for outcome in ("agrees", "disagrees", "not_checkable")}
    description = f"Tables whose totals disagree: {metadata['disagrees']:,} of {len(outcomes):,}."
    if workbook.wrong_totals:
        rows = [(sheet, address(row, col), *numbers) for sheet, row, col, *numbers in workbook.wrong_totals]
        metadata["totals"] = markdown.table_value(["Sheet", "Cell", "Stated", "Recomputed"], rows)
    return Verdict("disagrees" not in outcomes, description, metadata)


WORKBOOK_CHECKS = (
    WorkbookCheck("extracted_tables", "table_found", dg.AssetCheckSeverity.WARN, _judge_tables),
    WorkbookCheck("tuples", "every_cell_accounted_for", dg.AssetCheckSeverity.ERROR, _judge_cells),
    WorkbookCheck("tuples", "totals_reconcile", dg.AssetCheckSeverity.WARN, _judge_totals),
)

NO_DRIFT = dg.AssetCheckSpec(
    "no_drift",
    asset="families",
    description="No member of a family has a changed column or a missing table, or was sent again under another name.",
)


def judge_drift(families: FamiliesSummary) -> Verdict:
    metadata: Metadata = {"changes": families.drift_count}
    if families.drift_count:
        metadata["latest"] = markdown.table_value(["File", "Code", "Message"], families.latest_drift)
    return Verdict(not families.drift_count, f"Changes of shape: {families.drift_count:,}.", metadata)
