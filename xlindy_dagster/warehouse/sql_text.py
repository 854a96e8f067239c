"""The only ways in which users' text becomes part of an SQL statement."""

OF_WORKBOOKS = "workbook_id IN (SELECT unnest(?))"  # takes a list of ids


def identifier(name: str) -> str:
    return '"' + _without_nul(name).replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + _without_nul(text).replace("'", "''") + "'"


def _without_nul(text: str) -> str:
    return text.replace("\0", "")
