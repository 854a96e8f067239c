"""The only ways in which users' text becomes part of an SQL statement."""

OF_WORKBOOKS = "workbook_id IN (SELECT unnest(?))"  # takes a list of ids


def identifier(name: str) -> str:
    return '"' + _without_nul(name).replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + _without_nul(text).replace("'", "''") + "'"


def cast_text(expression: str, data_type: str) -> str:
    # TRY_CAST, because DuckDB may push a user's filter down and evaluate it on the rows of other tables.
    return expression if data_type == "VARCHAR" else f"TRY_CAST({expression} AS {data_type})"


def _without_nul(text: str) -> str:
    return text.replace("\0", "")
