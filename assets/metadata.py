"""What each materialisation shows. Without `previews` that is no cell's value, nor a name made from one."""

from collections.abc import Iterable
from typing import Any
from urllib.parse import urlencode

import dagster as dg

from xlindy_dagster.assets import markdown
from xlindy_dagster.assets.causes import cause_of
from xlindy_dagster.corrections import Corrections
from xlindy_dagster.settings import Settings
from xlindy_dagster.text.slugs import slug
from xlindy_dagster.warehouse.problem_rows import ListedProblem
from xlindy_dagster.warehouse.sql_text import literal
from xlindy_dagster.warehouse.summaries import PREVIEW_COLUMNS, FamiliesSummary, TableSummary, WorkbookSummary

Metadata = dict[str, Any]
ROW_COUNT = "dagster/partition_row_count"
TABLES_IN_FULL = 25  # the event log is no place for a workbook of a thousand tables
_PREVIEW_WIDTH = 40
_LISTED = 50
_TOTALS = {"agrees": "agree", "disagrees": "disagree", "not_checkable": "not checkable"}


def stage_metadata(stage: str, workbook: WorkbookSummary, settings: Settings) -> Metadata:
    own = _BY_STAGE[stage](workbook, settings) if stage in _BY_STAGE else {ROW_COUNT: workbook.counts[stage]}
    metadata = file_metadata(workbook.workbook_id, workbook.path, settings) | own
    metadata.setdefault("sql", sql_value(_rows_of(stage, workbook.workbook_id)))
    return {name: value for name, value in metadata.items() if value is not None}


def file_metadata(workbook_id: str, path: str, settings: Settings) -> Metadata:
    return {"file": path, "review": dg.MetadataValue.url(review_link(workbook_id, settings))}


def review_link(workbook_id: str, settings: Settings) -> str:
    return f"{settings.review_url.rstrip('/')}/?{urlencode({'workbook': workbook_id})}"


def problem_cause(problem: ListedProblem, settings: Settings) -> str:
    """A problem's message may quote a cell anywhere, so by default its code stands for it."""
    if problem.code == "unreadable_file":
        return cause_of(problem.path or "", problem.message, settings)
    return f"{problem.code}: {problem.message}" if settings.previews else problem.code


def place_of(sheet: str | None, cell: str | None) -> str:
    return "!".join(filter(None, [sheet, cell]))


def schema_value(columns: Iterable[tuple[str, str]]) -> dg.TableSchema:
    return dg.TableSchema([dg.TableColumn(name, data_type) for name, data_type in columns])


def corrections_metadata(corrections: Corrections, settings: Settings) -> Metadata:
    rows = [(f"{name}.toml", made.scope, made.path, made.sheet) for name, made in corrections.by_id.items()]
    metadata: Metadata = {"dagster/row_count": len(corrections.digests), "sql": sql_value("SELECT * FROM corrections;")}
    if rows:
        metadata["files"] = markdown.table_value(["File", "Scope", "Made on", "Sheet"], rows[:_LISTED])
    if corrections.errors:
        unusable = [[error if settings.previews else f"{name}.toml"] for name, error in corrections.errors.items()]
        metadata["not applied"] = markdown.table_value(["Correction"], unusable[:_LISTED])
    return metadata


def families_metadata(families: FamiliesSummary, settings: Settings) -> Metadata:
    relations: dict[str, list[str]] = {}
    for family, relation in families.relations:
        relations.setdefault(family, []).append(relation)
    rows = [(name, size, ", ".join(relations.get(name, []))) for name, size in families.sizes[:_LISTED]]
    metadata: Metadata = {
        "dagster/row_count": len(families.relations),
        "families": len(families.sizes),
        "sheets in families": sum(size for _, size in families.sizes),
        "sql": sql_value("SELECT * FROM families;"),
    }
    if rows and settings.previews:  # a family may be named for its title
        metadata["largest"] = markdown.table_value(["Family", "Sheets", "Relations"], rows)
    return metadata


def _rows_of(stage: str, workbook_id: str) -> str:
    joins = {"workbooks": "", "tuples": "\nJOIN extracted_tables USING (table_id)\nJOIN sheets USING (sheet_id)"}
    join = joins.get(stage, "\nJOIN sheets USING (sheet_id)")
    return f"SELECT {stage}.* FROM {stage}{join}\nWHERE workbook_id = {literal(workbook_id)};"


def sql_value(statement: str) -> dg.MetadataValue[str | None]:
    return dg.MetadataValue.md(markdown.sql_block(statement))


def _workbooks(workbook: WorkbookSummary, settings: Settings) -> Metadata:
    columns = ["Sheet", "Cells", "Family"] if settings.previews else ["Sheet", "Cells"]
    problems = [(p.severity, place_of(p.sheet, p.cell), problem_cause(p, settings)) for p in workbook.problems]
    return {
        ROW_COUNT: 1,
        "status": workbook.status,
        "source": workbook.source,
        "format": workbook.format,
        "sha256": workbook.sha256,
        "sheets": markdown.table_value(columns, [sheet[: len(columns)] for sheet in workbook.sheets]),
        "problem_count": workbook.counts["problems"],
        "problems": markdown.table_value(["Severity", "Place", "Problem"], problems) if problems else None,
    }


def _cells(workbook: WorkbookSummary, _settings: Settings) -> Metadata:
    return {ROW_COUNT: workbook.counts["cells"], "formulas": workbook.counts["formulas"]}


def _cell_labels(workbook: WorkbookSummary, _settings: Settings) -> Metadata:
    return {
        ROW_COUNT: workbook.labels.total(),
        **{f"{label} cells": count for label, count in workbook.labels.items()},
        "corrected cells": workbook.counts["corrected"],
        "model": workbook.model,
    }


def _extracted_tables(workbook: WorkbookSummary, settings: Settings) -> Metadata:
    shown = workbook.tables[:TABLES_IN_FULL]
    metadata: Metadata = {ROW_COUNT: len(workbook.tables)}
    labels = [table.name if settings.previews else _label(table, workbook.path) for table in shown]
    rest = [f"And {len(workbook.tables) - len(shown):,} more tables."] if len(shown) < len(workbook.tables) else []
    if shown and settings.previews:
        metadata["preview"] = dg.MetadataValue.md("\n\n".join([*map(_preview, shown), *rest]))
    elif shown:
        listed = markdown.table(["Table", "Found"], zip(labels, map(_facts, shown), strict=True))
        metadata["tables"] = dg.MetadataValue.md("\n\n".join([listed, *rest]))
    for label, table in zip(labels, shown, strict=True):
        metadata[f"columns of {label}"] = _table_schema(table, settings)
    return metadata | {"settings": workbook.settings}


def _tuples(workbook: WorkbookSummary, _settings: Settings) -> Metadata:
    counts = workbook.counts
    return {
        ROW_COUNT: counts["tuples"],
        "derived": counts["derived"],
        "data cells outside tables": counts["loose_data"],
    }


def _label(table: TableSummary, path: str) -> str:
    """Its name, unless that holds words of its title."""
    known = slug(f"t {path} {table.sheet}", 1000).split("_")
    return table.name if set(table.name.split("_")) <= set(known) else place_of(table.sheet, table.box.a1)


def _facts(table: TableSummary) -> str:
    return (
        f"{table.sheet}!{table.box.a1}, {table.row_count:,} rows by {len(table.columns):,} columns, "
        f"confidence {table.confidence:.2f}, totals {_TOTALS[table.reconciliation]}"
    )


def _preview(table: TableSummary) -> str:
    names = [name for name, _, _ in table.columns[:PREVIEW_COLUMNS]]
    return "\n\n".join(
        [
            f"#### {markdown.escaped(table.title or table.name)}",
            markdown.escaped(_facts(table)),
            markdown.table(names, table.first_rows, _PREVIEW_WIDTH),
            markdown.sql_block(f"SELECT * FROM {table.relation};"),
        ]
    )


def _table_schema(table: TableSummary, settings: Settings) -> dg.TableSchema:
    # The UI renders a column's description as Markdown.
    headers = [markdown.escaped(" › ".join(path)) if settings.previews else "" for _, _, path in table.columns]
    return dg.TableSchema(
        [dg.TableColumn(name, kind, text or None) for (name, kind, _), text in zip(table.columns, headers, strict=True)]
    )


_BY_STAGE = {
    "workbooks": _workbooks,
    "cells": _cells,
    "cell_labels": _cell_labels,
    "extracted_tables": _extracted_tables,
    "tuples": _tuples,
}
