"""Columns that a relation has and its sheet has not."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from xlindy_dagster.stages.tuples.grid import SheetFacts
from xlindy_dagster.stages.tuples.results import Column, Table
from xlindy_dagster.stages.tuples.structure.names import column_names
from xlindy_dagster.text.readings import Form, read_text

ADDED = 0  # in place of a column's line in the sheet


def insert_column(
    table: Table, position: int, name: str | None, header_path: list[str], values: pa.Array, data_type: str = "VARCHAR"
) -> None:
    """`values` has a field for each record. The name gives way to those that the table has."""
    width, height = len(table.columns), len(table.record_lines)
    paths = [*(column.header_path for column in table.columns), header_path]
    wanted = name or column_names([header_path], [None])[0]
    name = column_names(paths, [*(column.name for column in table.columns), wanted])[-1]
    table.columns.insert(position, Column(ADDED, name, header_path, data_type))
    places = np.insert(
        np.arange(width * height).reshape(height, width), position, width * height + np.arange(height), axis=1
    )
    table.values = pa.concat_arrays([table.values, values]).take(places.ravel())
    if headings := table.headings:
        count = len(headings.lines)
        taken = np.insert(np.arange(width * count).reshape(count, width), position, -1, axis=1).ravel()
        headings.values = headings.values.take(pa.array(taken, mask=taken < 0))
    table.value_cells.columns += table.value_cells.columns >= position


def add_block_keys(facts: SheetFacts, tables: Sequence[Table]) -> None:
    """Put the keys that open a block on each of its rows: as columns, and the first that varies in the path."""
    blocks = facts.blocks if len(tables) > 1 else []
    by_row = {block.header.first_row: block for block in blocks}
    values: dict[str, set[str]] = {}
    for key, value in (pair for block in blocks for pair in block.keys.items()):
        values.setdefault(key, set()).add(value)
    days = {key for key, texts in values.items() if all(map(_day, texts))}
    for table in tables:
        block, height = by_row.get(table.box.first_row), len(table.record_lines)
        if not block or table.is_transposed or not table.columns:
            continue
        for key, value in block.keys.items():
            fields = pa.array([_day(value) if key in days else value] * height, pa.string())
            insert_column(table, len(table.columns), None, [key], fields, "DATE" if key in days else "VARCHAR")
        name = next(value for key, value in block.keys.items() if len(values[key]) > 1)
        table.row_paths = pa.array([[name, *path] for path in table.row_paths.to_pylist()], pa.list_(pa.string()))


def _day(text: str) -> str | None:
    reading = read_text(text)
    return (
        reading.first
        if reading.form == Form.DATE and reading.first == reading.second and len(reading.first or "") == 10
        else None
    )
