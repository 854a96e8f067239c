"""Sheets and labels back out of the warehouse, so that no later stage needs the file."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xlindy_dagster.errors import UsageError
from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stage_results import CellLabels
from xlindy_dagster.warehouse.looks import looks_from_json
from xlindy_dagster.warehouse.packed_text import unpacked
from xlindy_dagster.warehouse.sql_text import literal

if TYPE_CHECKING:
    from xlindy_dagster.warehouse.connection import Connection


def load_sheet(con: "Connection", sheet_id: str) -> Sheet:
    found = con.execute(
        "SELECT name, is_hidden, looks FROM sheets JOIN _sheet_looks USING (sheet_id) WHERE sheet_id = ?", [sheet_id]
    ).fetchall()
    if not found:
        raise UsageError(f"The warehouse has no sheet {sheet_id!r}.")
    name, is_hidden, looks = found[0]
    cells = _in_reading_order(
        con,
        "row_no, col_no, kind, coalesce(number, 'nan') AS number, style_id, formula, is_calculated, "
        "CASE WHEN is_spelled THEN text END AS text FROM _cells",
        sheet_id,
    )
    text_ids, strings = _encoded(cells["text"])
    formula_ids, formulas = _encoded(cells["formula"])
    sheet = Sheet(
        name=name,
        rows=_array(cells["row_no"]),
        cols=_array(cells["col_no"]),
        kinds=_array(cells["kind"]),
        numbers=_array(cells["number"]),
        text_ids=text_ids,
        strings=strings,
        style_ids=_array(cells["style_id"]),
        formula_ids=formula_ids,
        formulas=formulas,
        is_hidden=is_hidden,
        **looks_from_json(unpacked(looks), strings),
    )
    sheet.calculated = sheet.keys[_array(cells["is_calculated"])]
    return sheet


def load_labels(con: "Connection", sheet_id: str) -> CellLabels:
    """As predicted, before corrections."""
    labels = _in_reading_order(con, "predicted, confidence FROM _cell_labels", sheet_id)
    return CellLabels(_array(labels["predicted"]), _array(labels["confidence"]))


def _in_reading_order(con: "Connection", selection: str, sheet_id: str) -> pa.Table:
    return con.sql(f"SELECT {selection} WHERE sheet_id = {literal(sheet_id)} ORDER BY row_no, col_no").to_arrow_table()


def _array(column: pa.ChunkedArray) -> Any:
    return np.array(column.to_numpy())


def _encoded(column: pa.ChunkedArray) -> tuple[Any, list[str]]:
    encoded = pc.dictionary_encode(column.combine_chunks())
    return np.array(encoded.indices.fill_null(-1).to_numpy()), encoded.dictionary.to_pylist()
