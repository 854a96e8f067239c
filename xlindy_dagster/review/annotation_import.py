"""The hidden annotation sheets of a workbook, turned into sheet corrections."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from xlindy_dagster.corpus.annotated import RANGES_SHEET, SheetAnnotations, read_annotations
from xlindy_dagster.corrections.markup import final_labels, marked_labels, tidy
from xlindy_dagster.corrections.model import LabelMark, Markup, MisfitError, TableMark
from xlindy_dagster.corrections.saving import SheetDesk
from xlindy_dagster.errors import UnreadableFileError, UsageError, XlindyError
from xlindy_dagster.geometry import Box
from xlindy_dagster.pipeline import Pipeline
from xlindy_dagster.review import workbook_lookup
from xlindy_dagster.review.annotation_export import REASON_HEADINGS, original_of, titles_in_copy
from xlindy_dagster.review.open_sheets import OpenSheet, sheet_origin
from xlindy_dagster.settings import Settings
from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stage_results import Label
from xlindy_dagster.stages.cells import read_workbook
from xlindy_dagster.warehouse.connection import reading


def import_annotations(settings: Settings, copy: Path, name: str | None) -> Iterator[str]:
    """Save a correction for each annotated sheet, or for none, and say what became of each."""
    try:
        sheets = {sheet.name: sheet for sheet in read_workbook(copy.read_bytes(), settings.limits).sheets}
        annotations = read_annotations(list(sheets.values()))
    except UnreadableFileError as error:
        raise XlindyError(f"{copy} {error}") from error
    except OSError as error:
        raise XlindyError(f"{copy} cannot be read: {error.strerror}.") from error
    if not annotations:
        raise XlindyError(f"{copy} has no annotations: its hidden sheet {RANGES_SHEET} is missing or empty.")
    original = original_of(copy)
    desks = _stored_desks(settings, copy, name or original, list(annotations))
    if desks is None:
        pipeline, source = Pipeline(settings), settings.source or str(copy.resolve().parent)
        desks = {
            title: SheetDesk(pipeline, source, copy.name, pipeline.analyse(sheets[title])) for title in annotations
        }
        yield f"{copy.name} is not in the warehouse. Its corrections take effect when you ingest {copy.parent}."
    markups = {title: _markup(copy, sheets[title], annotations[title], desks.get(title)) for title in annotations}
    for title, markup in markups.items():
        desk = desks[title]
        place = f"{desk.path}, sheet {desk.analysis.sheet.name}"
        # What we exported and nobody changed is still the model's word, not the user's.
        if original is not None and _is_in_force(desk, markup):
            yield f"{place}: unchanged."
        else:
            yield f"{place}: saved as {desk.save(markup, 'sheet')}.toml."


def _stored_desks(settings: Settings, copy: Path, name: str | None, titles: list[str]) -> dict[str, SheetDesk] | None:
    """By the sheet's title in the copy. None if the copy stands for itself and has not been ingested."""
    if name is None and not settings.db.exists():
        return None
    with reading(settings.db, settings.wait) as con:
        if name is not None:
            workbook = workbook_lookup.require(con, name)
        elif found := workbook_lookup.look_up(con, str(copy)) or workbook_lookup.look_up(con, copy.name):
            workbook = found
        else:
            return None
        ids = workbook_lookup.sheet_ids(con, workbook)
        opened = {
            title: OpenSheet(con, sheet_origin(con, ids[sheet_name]), settings)
            for sheet_name, title in titles_in_copy(ids).items()
            if title in titles
        }
    return {title: sheet.desk for title, sheet in opened.items()}


def _markup(copy: Path, annotated: Sheet, annotations: SheetAnnotations, desk: SheetDesk | None) -> Markup:
    sheet = desk.analysis.sheet if desk else None
    if (
        not desk
        or sheet is None
        or not (np.array_equal(sheet.rows, annotated.rows) and np.array_equal(sheet.cols, annotated.cols))
    ):
        raise UsageError(
            f"Sheet {annotated.name!r} of {copy} does not have the cells of the ingested workbook, so its ranges "
            "would fall on others. Export a new copy, or name the right workbook with --workbook."
        )
    labels = tuple(LabelMark(box, label) for box, label in annotations.labels)
    if annotations.no_table_reason is not None:
        reasons = {heading: reason for reason, heading in REASON_HEADINGS.items()}
        return tidy(sheet, Markup(reasons.get(annotations.no_table_reason, "other"), labels))
    known = {table.range: table for table in desk.matcher().standing().markup.tables or ()}
    tables = [
        replace(known.get(box, TableMark(box)), confidence=None, is_transposed=_is_transposed(sheet, box, labels))
        for box in annotations.tables
    ]
    try:
        return tidy(sheet, Markup(None, labels, tuple(tables)))
    except MisfitError as error:
        raise UsageError(f"The annotations of sheet {annotated.name!r} in {copy} cannot be used: {error}.") from error


def _is_transposed(sheet: Sheet, box: Box, labels: tuple[LabelMark, ...]) -> bool:
    """The annotation sheets do not say. It is so when the headers stand beside the data and not above it."""
    cells = sheet.cells_in(box)
    marked = marked_labels(sheet, labels)[cells]
    headers, data = cells[marked == Label.HEADER], cells[marked == Label.DATA]
    if not len(headers) or not len(data):
        return False
    is_beside = sheet.cols[headers].max() < sheet.cols[data].min()
    return bool(is_beside and sheet.rows[headers].max() >= sheet.rows[data].max() > sheet.rows[headers].min())


def _is_in_force(desk: SheetDesk, markup: Markup) -> bool:
    current = desk.preview(desk.matcher().standing().markup)
    sheet, labels = current.sheet, current.layout.labels.labels
    if markup.no_table or current.edits.no_table_reason:
        return markup.no_table == current.edits.no_table_reason
    as_drawn = tidy(sheet, Markup(tables=tuple(TableMark(table.box) for table in current.extraction.tables)))
    has_same_boxes = [table.range for table in markup.tables or ()] == [table.range for table in as_drawn.tables or ()]
    return has_same_boxes and np.array_equal(final_labels(sheet, labels, markup), labels)
