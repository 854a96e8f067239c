"""From edits by cell address to anchors, and from anchors back to the addresses of any sheet that they fit."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace

import numpy as np

from xlindy_dagster.corrections.grid import FAR, Grid, Grids, tight_box
from xlindy_dagster.corrections.header_anchor import (
    TOLERANCES,
    Placement,
    describe_header,
    find_header,
    quoted,
)
from xlindy_dagster.corrections.label_rules import PlacedTable, describe_labels
from xlindy_dagster.corrections.markup import (
    UNMARKED,
    check_apart,
    final_labels,
    in_boxes,
    label_marks,
    marked_labels,
    table_marks,
)
from xlindy_dagster.corrections.model import (
    Anchors,
    ColumnMark,
    ColumnRule,
    LabelRule,
    Markup,
    MisfitError,
    OutsideRule,
    TableMark,
    TableRule,
)
from xlindy_dagster.corrections.table_end import Body, describe_end, find_length
from xlindy_dagster.corrections.words import key_of
from xlindy_dagster.geometry import Box
from xlindy_dagster.pipeline import SheetAnalysis
from xlindy_dagster.stage_results import Label
from xlindy_dagster.util.arrays import Ints

_MAX_TEXTS = 20


def to_anchors(analysis: SheetAnalysis, markup: Markup) -> Anchors:
    """Anchors that give this markup on its own sheet. `analysis` is uncorrected; `markup` is tidy and has tables."""
    sheet, grids, tables = analysis.sheet, Grids(analysis.sheet), markup.tables or ()
    wanted = final_labels(sheet, analysis.predicted.labels, markup)
    marked = marked_labels(sheet, markup.labels)
    rules = []
    for table in tables:
        try:
            rules.append(_describe_table(analysis, grids[table.is_transposed], table, wanted, marked))
        except MisfitError:
            # A table that is as the detector found it can be left to the detector.
            is_detected = any(table.range == found.range for found in table_marks(analysis))
            if not is_detected or _is_edited(table, marked[sheet.cells_in(table.range)]):
                raise
    boxes = [table.range for table in tables]
    deleted = [found.range for found in table_marks(analysis) if not any(map(found.range.overlaps, boxes))]
    anchors = Anchors(
        no_table=markup.no_table,
        texts=() if rules else tuple(dict.fromkeys(grids[False].words(np.arange(min(len(sheet), 200)))))[:_MAX_TEXTS],
        not_tables=() if markup.no_table else tuple(_first_row(grids[False], box) for box in deleted),
        tables=tuple(rules),
        labels=_describe_outside(grids[False], np.where(in_boxes(sheet, boxes), UNMARKED, marked)),
    )
    if not anchors.known_texts:
        raise MisfitError("the sheet has no text to be known by")
    _check_round_trip(analysis, to_markup(analysis, anchors, grids), boxes, wanted)
    return anchors


def _check_round_trip(analysis: SheetAnalysis, placed: Markup, boxes: list[Box], wanted: Ints) -> None:
    """What is saved must be what the user saw."""
    sheet = analysis.sheet
    labels = final_labels(sheet, analysis.predicted.labels, placed)
    for box in boxes:
        cells = sheet.cells_in(box)
        is_found = any(np.array_equal(cells, sheet.cells_in(table.range)) for table in placed.tables or ())
        if not is_found or (labels[cells] != wanted[cells]).any():
            raise MisfitError(f"its header does not lead back to the table {box.a1} as it is now")


def _is_edited(table: TableMark, marked: Ints) -> bool:
    return table.confidence is None or bool(table.columns) or bool((marked != UNMARKED).any())


def _describe_table(analysis: SheetAnalysis, grid: Grid, table: TableMark, wanted: Ints, marked: Ints) -> TableRule:
    box, wanted = grid.turned(table.range), wanted[grid.order]
    header = describe_header(grid, box, wanted)
    body = Body(grid, find_header(grid, header), FAR)
    end = describe_end(body, box.last_row, wanted)
    try:
        placed = PlacedTable(body, find_length(body, end))
    except MisfitError as error:
        raise MisfitError(f"no text or blank row marks the end of {table.range.a1}") from error
    if not np.array_equal(placed.cells, grid.cells_in(box)):
        raise MisfitError(f"the texts of its header do not single out {table.range.a1}")
    base = final_labels(grid.sheet, analysis.predicted.labels, Markup(tables=(table,)))[grid.order]
    placed.pin_header(base)
    columns = tuple(
        ColumnRule(**vars(placed.columns.describe(column.line)), name=column.name, type=column.type)
        for column in table.columns
    )
    marked = marked[grid.order]
    is_edited = _is_edited(table, marked[placed.cells])
    labels = describe_labels(placed, base, wanted, marked != UNMARKED) if is_edited else ()
    if is_edited and not labels and table.confidence is not None and not columns:
        # The header's depth says it all. This rule only keeps the table from being taken as unedited.
        labels = (LabelRule(Label.HEADER, header_row=1),)
    confidence = None if table.confidence is None else round(table.confidence, 3)
    return TableRule(header, end, table.is_transposed, confidence, columns, labels)


def _first_row(grid: Grid, box: Box) -> tuple[str, ...]:
    cells = grid.cells_in(box)
    return tuple(map(grid.text, cells[grid.rows[cells] == grid.rows[cells].min(initial=FAR)].tolist()))


def _describe_outside(grid: Grid, marked: Ints) -> tuple[OutsideRule, ...]:
    rules = []
    for label in Label:
        cells = np.flatnonzero((marked == label) & grid.is_word)
        firsts = cells[np.unique(grid.rows[cells], return_index=True)[1]][:_MAX_TEXTS]
        if len(firsts):
            rules.append(OutsideRule(label, tuple(dict.fromkeys(grid.words(firsts)))))
    return tuple(rules)


def to_markup(analysis: SheetAnalysis, anchors: Anchors, grids: Grids) -> Markup:
    """Raises MisfitError unless all that the user edited is found. Tables that the anchors do not know are kept."""
    sheet, detected = analysis.sheet, table_marks(analysis)
    if anchors.texts:
        missing = tuple(text for text in anchors.texts if grids[False].key_id(text) < 0)
        if len(missing) > (1 - TOLERANCES.min_found) * len(anchors.texts):
            raise MisfitError(f"the sheet no longer has the texts {quoted(missing)}")
    found = [] if anchors.no_table else place_tables(anchors.tables, grids)
    confidences = {table.range: table.confidence for table in detected}
    tables = [_table_mark(rule, placed, confidences) for rule, placed in found]
    check_apart(tables)
    for table in () if anchors.no_table else detected:
        is_replaced = any(table.range.overlaps(placed.range) for placed in tables)
        if not is_replaced and not _was_deleted(grids[False], table.range, anchors):
            tables.append(table)
    markup = Markup(anchors.no_table, (), tuple(sorted(tables, key=lambda table: table.range)))
    base = final_labels(sheet, analysis.predicted.labels, markup)
    marked = np.full(len(sheet), UNMARKED, np.int8)
    outside = np.flatnonzero(~in_boxes(sheet, (table.range for table in tables)))
    for outside_rule in anchors.labels:
        rows = grids[False].rows_with(outside, outside_rule.rows_with)
        marked[outside[np.isin(sheet.rows[outside], rows)]] = outside_rule.label
    for (rule, placed), table in zip(found, tables, strict=False):
        if not rule.is_required and table.range in confidences:
            continue  # the user left it to the model, which still finds it
        order = placed.grid.order
        labels = base[order]
        placed.pin_header(labels)
        cells = np.union1d(placed.apply(rule.labels, labels), np.flatnonzero(labels != base[order]))
        marked[order[cells]] = labels[cells]
    return replace(markup, labels=tuple(label_marks(sheet, marked)))


def place_tables(rules: Sequence[TableRule], grids: Grids) -> list[tuple[TableRule, PlacedTable]]:
    headers: list[tuple[TableRule, Placement]] = []
    for rule in rules:
        with _unless_required(rule):
            headers.append((rule, find_header(grids[rule.is_transposed], rule.header)))
    corners = [grids[rule.is_transposed].turned(header.box) for rule, header in headers]
    placed = []
    for rule, header in headers:
        grid = grids[rule.is_transposed]
        below = header.box._replace(first_row=header.box.last_row + 1, last_row=FAR)
        tops = [
            box.first_row
            for box in map(grid.turned, corners)
            if box.first_row >= below.first_row and box.overlaps(below)
        ]
        # The next table's header stays in sight, since it may be what marks the end.
        body = Body(grid, header, min(tops, default=FAR))
        with _unless_required(rule):
            length = min(find_length(body, rule.end), int(body.rows.searchsorted(min(tops, default=FAR))))
            placed.append((rule, PlacedTable(body, length)))
    return placed


def _unless_required(rule: TableRule) -> AbstractContextManager[None]:
    return nullcontext() if rule.is_required else suppress(MisfitError)


def _table_mark(rule: TableRule, placed: PlacedTable, detected: dict[Box, float | None]) -> TableMark:
    box = placed.grid.turned(placed.box)
    box = tight_box(placed.grid.sheet, box) or box
    columns = tuple(ColumnMark(line=placed.columns.find(c, c.name), name=c.name, type=c.type) for c in rule.columns)
    confidence = None if rule.confidence is None else detected.get(box, rule.confidence)
    return TableMark(box, rule.is_transposed, confidence, columns)


def _was_deleted(grid: Grid, box: Box, anchors: Anchors) -> bool:
    keys = set(map(key_of, _first_row(grid, box)))
    return any(
        len(keys & set(map(key_of, texts))) >= TOLERANCES.min_found * max(len(keys), len(set(map(key_of, texts))))
        for texts in anchors.not_tables
    )


def header_score(grids: Grids, rule: TableRule) -> float:
    """From 0 to 1: how much of a table's header this sheet has."""
    header = replace(rule.header, nth=1, of=1)
    try:
        return find_header(grids[rule.is_transposed], header).score
    except MisfitError:
        return 0.0
