"""Tables as pandas DataFrames, with no warehouse and no Dagster."""

from dataclasses import asdict, fields
from decimal import Decimal
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from xlindy_dagster.errors import UnreadableFileError, UsageError
from xlindy_dagster.pipeline import Pipeline, SheetAnalysis
from xlindy_dagster.settings import Settings, load_settings
from xlindy_dagster.stages.cells import read_workbook
from xlindy_dagster.stages.tuples.results import Table

_ARROW_TYPES = {
    "BIGINT": pa.int64(),
    "DOUBLE": pa.float64(),
    "BOOLEAN": pa.bool_(),
    "DATE": pa.timestamp("us"),
    "TIMESTAMP": pa.timestamp("us"),
}
_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}


def read_tables(path: str | PathLike[str], **settings: Any) -> list[pd.DataFrame]:
    """Every table of a workbook, in sheet order, with the columns and rows that its relation would have.

    Keywords are settings, such as `day_first=True`. Each frame's `attrs` holds what else is known of the table.
    """
    chosen = _settings(settings)
    try:
        workbook = read_workbook(_content(Path(path), chosen), chosen.limits, chosen.encoding)
        pipeline = Pipeline(chosen)
        analyses = map(pipeline.analyse, workbook.sheets)
        return [_frame(one, index) for one in analyses for index in range(len(one.extraction.tables))]
    except UnreadableFileError as error:
        raise UnreadableFileError(f"{path} {error}") from None


def _settings(given: dict[str, Any]) -> Settings:
    known = [setting.name for setting in fields(Settings)]
    for name in sorted(given.keys() - known):
        raise UsageError(f"There is no setting {name}. Known: {', '.join(known)}.")
    return load_settings(None, **given)


def _content(path: Path, settings: Settings) -> bytes:
    try:
        with path.expanduser().open("rb") as file:
            # One byte past the limit is enough for the reader to refuse the file.
            return file.read(min(path.expanduser().stat().st_size, int(settings.limits.max_file_mb * 2**20)) + 1)
    except OSError as error:
        raise UnreadableFileError(f"cannot be read: {error.strerror}.") from error


def _frame(analysis: SheetAnalysis, index: int) -> pd.DataFrame:
    table = analysis.extraction.tables[index]
    records = np.flatnonzero(~table.record_is_derived)
    series: dict[str, Any] = {
        column.name: _series(table.values.take(records * len(table.columns) + place), column.data_type)
        for place, column in enumerate(table.columns)
    }
    series["_col_no" if table.is_transposed else "_row_no"] = table.record_lines[records]
    series["_row_path"] = pd.Series(table.row_paths.take(records).to_pylist(), dtype=object)
    series["_is_hidden"] = table.record_is_hidden[records]
    frame = pd.DataFrame(series)
    frame.attrs.update(_facts(analysis, table, index))
    return frame


def _series(texts: pa.Array, data_type: str) -> Any:
    if data_type in _ARROW_TYPES:
        return texts.cast(_ARROW_TYPES[data_type]).to_pandas(types_mapper=_NULLABLE.get)
    if data_type.startswith("DECIMAL"):
        return pd.Series([None if text is None else Decimal(text) for text in texts.to_pylist()], dtype=object)
    if data_type == "VARCHAR":
        return texts.to_pandas()
    spans = pd.Series(pd.to_timedelta(texts.to_pylist()))
    return spans if data_type == "INTERVAL" else (pd.Timestamp(0) + spans).dt.time


def _facts(analysis: SheetAnalysis, table: Table, index: int) -> dict[str, Any]:
    context = [item for item in analysis.extraction.context if item.table == index]
    problems = [*analysis.sheet.problems, *analysis.extraction.problems, *table.problems]
    return {
        "title": table.title,
        "sheet": analysis.sheet.name,
        "box": table.box.a1,
        "confidence": float(table.confidence),
        "reconciliation": table.reconciliation,
        "problems": [asdict(problem) for problem in problems],
        "unit": table.unit,
        "scale": table.scale,
        "header_paths": {column.name: column.header_path for column in table.columns},
        "notes": [item.text for item in context if item.kind in ("note", "footnote")],
        "key_values": {item.key: item.value for item in context if item.kind == "key_value"},
    }
