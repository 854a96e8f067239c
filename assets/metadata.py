"""What each materialisation shows."""

from collections.abc import Iterable
from typing import Any
from urllib.parse import urlencode

import dagster as dg

from xlindy_dagster.assets import markdown
from xlindy_dagster.corrections import Corrections
from xlindy_dagster.settings import Settings
from xlindy_dagster.warehouse.sql_text import literal
from xlindy_dagster.warehouse.summaries import PREVIEW_COLUMNS, FamiliesSummary, TableSummary, WorkbookSummary

Metadata = dict[str, Any]
ROW_COUNT = "dagster/partition_row_count"
TABLES_IN_FULL = 25  # the event log is no place for a workbook of a thousand tables
_PREVIEW_WIDTH = 40
_LISTED = 50
_TOTALS = {"agrees": "agree", "disagrees": "disagree", "not_checkable": "not checkable"}


def stage_metadata(stage: str, workbook: WorkbookSummary, settings: Settings) -> Metadata:
    own = _BY_STAGE[stage](workbook) if stage in _BY_STAGE else {ROW_COUNT: workbook.counts[stage]}
    metadata = {"file": workbook.path, "review": review_link(workbook.workbook_id, settings)} | own
    metadata.setdefault("sql", _sql(_rows_of(stage, workbook.workbook_id)))
    return {name: value for name, value in metadata.items() if value is not None}


def review_link(workbook_id: str, settings: Settings) -> dg.MetadataValue[str | None]:
    return dg.MetadataValue.url(f"{settings.review_url.rstrip('/')}/?{urlencode({'workbook': workbook_id})}")


def schema_value(columns: Iterable[tuple[str, str]]) -> dg.TableSchema:
    return dg.TableSchema([dg.TableColumn(name, data_type) for name, data_type in columns])


def corrections_metadata(corrections: Corrections) -> Metadata:
    rows = [(f"{name}.toml", made.scope, made.path, made.sheet) for name, made in corrections.by_id.items()]
    metadata: Metadata = {"dagster/row_count": len(corrections.digests), "sql": _sql("SELECT * FROM corrections;")}
    if rows:
        metadata["files"] = markdown.table_value(["File", "Scope", "Made on", "Sheet"], rows[:_LISTED])
    if corrections.errors:
        metadata["not applied"] = markdown.table_value(["Reason"], [[e] for e in corrections.errors.values()][:_LISTED])
    return metadata


def families_metadata(families: FamiliesSummary) -> Metadata:
    relations: dict[str, list[str]] = {}
    for family, relation in families.relations:
        relations.setdefault(family, []).append(relation)
    rows = [(name, size, ", ".join(relations.get(name, []))) for name, size in families.sizes[:_LISTED]]
    metadata: Metadata = {
        "dagster/row_count": len(families.relations),
        "families": len(families.sizes),
        "sheets in families": sum(size for _, size in families.sizes),
        "sql": _sql("SELECT * FROM families;"),
    }
    if rows:
        metadata["largest"] = markdown.table_value(["Family", "Sheets", "Relations"], rows)
    return metadata


def _rows_of(stage: str, workbook_id: str) -> str:
    joins = {"workbooks": "", "tuples": "\nJOIN extracted_tables USING (table_id)\nJOIN sheets USING (sheet_id)"}
    join = joins.get(stage, "\nJOIN sheets USING (sheet_id)")
    return f"SELECT {stage}.* FROM {stage}{join}\nWHERE workbook_id = {literal(workbook_id)};"


def _sql(statement: str) -> dg.MetadataValue[str | None]:
    return dg.MetadataValue.md(markdown.sql_block(statement))


def _workbooks(workbook: WorkbookSummary) -> Metadata:
    return {
        ROW_COUNT: 1,
        "source": workbook.source,
        "format": workbook.format,
        "sha256": workbook.sha256,
        "sheets": markdown.table_value(["Sheet", "Cells", "Family"], workbook.sheets),
        "problem_count": workbook.counts["problems"],
        "problems": markdown.table_value(["Code", "Message"], workbook.problems) if workbook.problems else None,
    }


def _cells(workbook: WorkbookSummary) -> Metadata:
    return {ROW_COUNT: workbook.counts["cells"], "formulas": workbook.counts["formulas"]}


def _cell_labels(workbook: WorkbookSummary) -> Metadata:
    return {
        ROW_COUNT: workbook.labels.total(),
        **{f"{label} cells": count for label, count in workbook.labels.items()},
        "corrected cells": workbook.counts["corrected"],
        "model": workbook.model,
    }


def _extracted_tables(workbook: WorkbookSummary) -> Metadata:
    shown = workbook.tables[:TABLES_IN_FULL]
    metadata: Metadata = {ROW_COUNT: len(workbook.tables)}
    if shown:
        rest = [f"And {len(workbook.tables) - len(shown):,} more tables."] if len(shown) < len(workbook.tables) else []
        metadata["preview"] = dg.MetadataValue.md("\n\n".join([*map(_preview, shown), *rest]))
    metadata |= {f"columns of {table.name}": _table_schema(table) for table in shown}
    return metadata | {"settings": workbook.settings}


def _tuples(workbook: WorkbookSummary) -> Metadata:
    return {ROW_COUNT: workbook.counts["tuples"], "derived": workbook.counts["derived"]}


def _preview(table: TableSummary) -> str:
    names = [name for name, _, _ in table.columns[:PREVIEW_COLUMNS]]
    facts = (
        f"{table.sheet}!{table.box.a1}, {table.row_count:,} rows by {len(table.columns):,} columns, "
        f"confidence {table.confidence:.2f}, totals {_TOTALS[table.reconciliation]}"
    )
    return "\n\n".join(
        [
            f"#### {markdown.escaped(table.title or table.name)}",
            markdown.escaped(facts),
            markdown.table(names, table.first_rows, _PREVIEW_WIDTH),
            markdown.sql_block(f"SELECT * FROM {table.relation};"),
        ]
    )


def _table_schema(table: TableSummary) -> dg.TableSchema:
    # The UI renders a column's description as Markdown.
    return dg.TableSchema(
        [dg.TableColumn(name, kind, markdown.escaped(" › ".join(path)) or None) for name, kind, path in table.columns]
    )


_BY_STAGE = {
    "workbooks": _workbooks,
    "cells": _cells,
    "cell_labels": _cell_labels,
    "extracted_tables": _extracted_tables,
    "tuples": _tuples,
}
