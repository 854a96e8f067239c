"""Carrying unsaved edits over to what has been saved, or removed, in the meantime."""

from dataclasses import replace

from xlindy_dagster.corrections.model import ColumnMark, Markup, TableMark


def merged(base: Markup, theirs: Markup, mine: Markup) -> Markup:
    """`theirs`, with the changes that led from `base` to `mine`. Each lists its tables. Where both differ, mine win."""
    before, after, tables = base.tables or (), mine.tables or (), list(theirs.tables or ())
    for deleted in (table for table in before if not _touching(after, table)):
        tables = [table for table in tables if not table.range.overlaps(deleted.range)]
    for table in after:
        old, other = _touching(before, table), _touching(tuple(tables), table)
        if old is None or _shape(old) != _shape(table) or old.columns != table.columns:
            joined = _merged_table(old, other, table)
            tables = [*(one for one in tables if not one.range.overlaps(joined.range)), joined]
    no_table = theirs.no_table if mine.no_table == base.no_table and not tables else mine.no_table
    labels = theirs.labels + tuple(mark for mark in mine.labels if mark not in base.labels)
    return Markup(no_table, labels, tuple(tables))


def _touching(tables: tuple[TableMark, ...], table: TableMark) -> TableMark | None:
    return next((other for other in tables if other.range.overlaps(table.range)), None)


def _shape(table: TableMark) -> tuple[object, ...]:
    return table.range, table.is_transposed, table.confidence is None


def _merged_table(base: TableMark | None, theirs: TableMark | None, mine: TableMark) -> TableMark:
    if theirs is None or theirs.is_transposed != mine.is_transposed:
        return mine
    marks = [{column.line: column for column in table.columns} if table else {} for table in (base, theirs, mine)]
    columns = []
    for line in sorted(marks[1].keys() | marks[2].keys()):
        old, other, own = (by_line.get(line, ColumnMark(line=line)) for by_line in marks)
        name, data_type = (other if own.name == old.name else own).name, (other if own.type == old.type else own).type
        if name or data_type:
            columns.append(ColumnMark(line=line, name=name, type=data_type))
    return replace(theirs if base and _shape(base) == _shape(mine) else mine, columns=tuple(columns))
