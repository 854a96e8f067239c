"""Storing `cell_features`. Most features repeat from cell to cell, so a workbook keeps each combination once.

The features fall into a few groups. `_scored_cells` has a cell's own features and, for each other group, the number of
a row in that group's table. The groups only decide how small that gets: any feature may be in any of them.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xlindy_dagster.util.arrays import Floats, Ints
from xlindy_dagster.warehouse.sql_text import identifier

SCORED_CELLS = "_scored_cells"
# The first that fits. Moving a feature to another group takes a migration.
_GROUPS = {
    SCORED_CELLS: r"magnitude|cells_(to_left|to_right|above|below)|(value_share|same_type|same_style)_(above|below)"
    r"|(larger|longer)_than_.*",
    "_row_features": r"(?!formula_).*(rows?_.*|_row)|sum_.*|outline_.*|stretch_.*|cell_height",
    "_column_features": r"column_.*|cell_width|is_.*_col",
    "_neighbour_features": r"(top|bottom|left|right)_(.*_type|.*_style|distance)",
    "_value_features": r"text_repeats|value_(length|tokens)|repeats_.*|is_float|content_type|is_year_range",
    "_rare_features": r"(top|bottom|left|right)_.*|(contains|bolder|equals)_.*",
    "_style_features": r".*",
}
SHARED = tuple(_GROUPS)[1:]


@lru_cache(maxsize=4)
def grouped(names: tuple[str, ...]) -> dict[str, list[int]]:
    """For each table, the places of its features among the names."""
    homes = [next(table for table, pattern in _GROUPS.items() if re.fullmatch(pattern, name)) for name in names]
    return {table: [index for index, home in enumerate(homes) if home == table] for table in _GROUPS}


def pack(workbook_id: str, names: Sequence[str], cells: pa.Table, matrices: Sequence[Floats]) -> dict[str, pa.Table]:
    """The rows of each table, with its features as one list. `cells` has a row for each row of the matrices."""
    tables = {}
    for table, places in grouped(tuple(names)).items():
        values = np.empty((len(cells), len(places)), np.float32)
        np.concatenate([matrix.T[places].T for matrix in matrices], out=values)
        if table == SCORED_CELLS:
            cells = cells.append_column("features", _lists(values))
            continue
        numbers, values = _distinct_rows(values)
        cells = cells.append_column(table, pa.array(numbers))
        keys = {"workbook_id": pa.repeat(workbook_id, len(values)), "_no": np.arange(len(values), dtype=np.int32)}
        tables[table] = pa.table(keys | {"features": _lists(values)})
    return tables | {SCORED_CELLS: cells}


def unpack(table: str, names: Sequence[str], packed: pa.Table) -> pa.Table:
    """With a column for each feature."""
    own = [names[place] for place in grouped(tuple(names))[table]]
    matrix = np.empty((len(own), len(packed)), np.float32)
    np.concatenate([matrix_of(chunk, len(own)).T for chunk in packed["features"].chunks], axis=1, out=matrix)
    keys = packed.drop_columns("features").unify_dictionaries().combine_chunks()
    features = {name: pa.array(values, from_pandas=True) for name, values in zip(own, matrix, strict=True)}
    return pa.table(dict(zip(keys.column_names, keys.columns, strict=True)) | features)


def matrix_of(lists: pa.Array, width: int) -> Floats:
    matrix: Floats = lists.flatten().to_numpy().reshape(len(lists), width)
    return matrix


def view_statement(names: Sequence[str]) -> str:
    # Outer joins keep their order. Inner ones DuckDB may pair by workbook alone, which multiplies the rows.
    joins = [f"LEFT JOIN main.{t} ON {t}.workbook_id = s.workbook_id AND {t}._no = c.{t}" for t in SHARED]
    columns = ", ".join(["c.sheet_id", "row_no", "col_no", *map(identifier, names)])
    return (
        f"CREATE OR REPLACE VIEW cell_features AS SELECT {columns} FROM main.{SCORED_CELLS} c "
        f"JOIN (SELECT sheet_id, workbook_id FROM main.sheets) s ON s.sheet_id = c.sheet_id {' '.join(joins)}"
    )


def _lists(matrix: Floats) -> pa.Array:
    offsets = np.arange(len(matrix) + 1, dtype=np.int64) * matrix.shape[1]
    return pa.LargeListArray.from_arrays(offsets, matrix.ravel())


def _distinct_rows(matrix: Floats) -> tuple[Ints, Floats]:
    """Which of the distinct rows each row is, and those. Rows are compared bit for bit."""
    width = matrix.shape[1]
    if not width:
        return np.zeros(len(matrix), np.int32), matrix[:1]
    rows = pa.Array.from_buffers(pa.binary(4 * width), len(matrix), [None, pa.py_buffer(matrix)])
    encoded = pc.dictionary_encode(rows)
    distinct = np.frombuffer(encoded.dictionary.buffers()[1], np.float32, len(encoded.dictionary) * width)
    return encoded.indices.to_numpy(), distinct.reshape(-1, width)
