"""The SQL of a family relation."""

from collections.abc import Sequence

from xlindy_dagster.families.stacking import REVISIONS, KnownColumn, Stacked
from xlindy_dagster.warehouse.sql_text import cast_text, identifier, literal

_HEADERS_SHOWN = 4
# Each comment rewrites the whole view. Past these, only a column that has had several headers gets one.
_COMMENTED = 12
_OF_LONG_FORMS = ("_column_period", "_column_period_start", "_column_period_end")
ADDED = (
    *_OF_LONG_FORMS,
    *("_path", "_sheet", "_period", "_period_start", "_period_end", "_series", "_title", "_row_no", "_col_no"),
    *("_row_path", "_is_hidden", "_table_id"),
)


def cast_field(number: int, data_type: str) -> str:
    return cast_text(f"_f[_p[{number}]]", data_type)


def rows_of(stack_id: str, form: str) -> str:
    return f"FROM main._family_rows WHERE _stack_id = {literal(stack_id)} AND _form = {literal(form)}"


def view_statements(
    name: str,
    family: str,
    stack_id: str,
    form: str,
    stacked: Stacked,
    columns: Sequence[KnownColumn],
    pieces: Sequence[str],
) -> str:
    """`pieces` are the native tables that hold its rows, if it is large."""
    view = identifier(name)
    typed = [
        f"{f'c{number}' if pieces else cast_field(number, column.data_type)} AS {identifier(column.name)}"
        for number, column in enumerate(columns, 1)
    ]
    is_transposed = any(mapping.is_transposed for mapping in stacked.mappings)
    unused = (*_OF_LONG_FORMS * (not stacked.is_long), *["_col_no"] * (not is_transposed))
    added = [column for column in ADDED if column not in unused]
    if pieces:
        source = f"FROM ({' UNION ALL '.join(f'FROM main.{piece}' for piece in pieces)})"
    else:
        source = f"{rows_of(stack_id, form)} ORDER BY _period_order, _arrival, _sheet_no, _line, _mapping_no"
    rows = "a row for each record and period in the headers" if stacked.is_long else "a row for each record"
    rows = "figures for a period that a later file has reported again" if form == REVISIONS else rows
    statements = [
        f"CREATE OR REPLACE VIEW {view} AS SELECT {', '.join(typed + added)} {source}",
        f"COMMENT ON VIEW {view} IS {literal(f'A table of the family {family}, from all its sheets: {rows}.')}",
    ]
    statements += [
        f"COMMENT ON COLUMN {view}.{identifier(named.name)} IS {literal('; '.join(column.headers[:_HEADERS_SHOWN]))}"
        for index, (named, column) in enumerate(zip(columns, stacked.columns, strict=True))
        if form != REVISIONS
        if len(column.headers) > 1 or (index < _COMMENTED and not column.headers[0].isdigit())
    ]
    return "; ".join(statements)
