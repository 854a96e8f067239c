"""Query results as CSV, JSON and Parquet, with exact numbers."""

import csv
import io
import json
import math
import re
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import IO, Any

import duckdb
import pyarrow as pa

from xlindy_dagster.sheet import Kind, spell
from xlindy_dagster.warehouse.sql_text import identifier

_FORMULA_START = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_PLAIN_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


def write_relation(rows: duckdb.DuckDBPyRelation, path: Path, file_format: str) -> None:
    if file_format == "parquet":
        _write_parquet(rows, path)
        return
    with path.open("wb") as file:
        (write_csv if file_format == "csv" else write_json)(rows.to_arrow_table(), file)


def _write_parquet(rows: duckdb.DuckDBPyRelation, path: Path) -> None:
    """Parquet's own interval has no sign, and few programs read it. Arrow's duration is a count of microseconds."""
    durations = [name for name, kind in zip(rows.columns, rows.types, strict=True) if kind.id == "interval"]
    if not durations:
        rows.write_parquet(str(path))
        return
    import pyarrow.parquet as pq

    counted = ", ".join(f"epoch_us({name}) AS {name}" for name in map(identifier, durations))
    batches = rows.project(f"* REPLACE ({counted})").to_arrow_reader()
    schema = pa.schema([f.with_type(pa.duration("us")) if f.name in durations else f for f in batches.schema])
    with path.open("wb") as file, pq.ParquetWriter(file, schema) as writer:
        for batch in batches:
            writer.write_batch(batch.cast(schema))


def write_csv(table: pa.Table, file: IO[bytes]) -> None:
    """UTF-8. Text that a spreadsheet would take for a formula gets an apostrophe in front."""
    text = io.TextIOWrapper(file, "utf-8", newline="", write_through=True)
    writer = csv.writer(text)
    writer.writerow(map(_csv_field, table.column_names))
    writer.writerows(map(_csv_field, row) for row in _rows(table))
    text.detach()


def write_json(table: pa.Table, file: IO[bytes]) -> None:
    """An array with an object a row."""
    keys = [json.dumps(name, ensure_ascii=False) for name in table.column_names]
    file.write(b"[")
    for number, row in enumerate(_rows(table)):
        fields = ", ".join(f"{key}: {_json_field(value)}" for key, value in zip(keys, row, strict=True))
        file.write(f"{',' * (number > 0)}\n{{{fields}}}".encode())
    file.write(b"\n]\n")


def _rows(table: pa.Table) -> Iterator[tuple[Any, ...]]:
    for batch in table.to_batches(max_chunksize=10_000):
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def _as_text(value: Any) -> str:
    if isinstance(value, pa.MonthDayNano):
        clock = spell(Kind.DURATION, value.days + value.nanoseconds / 86_400e9)
        return f"{value.months} months {clock}" if value.months else clock
    return format(value, "f") if isinstance(value, Decimal) else str(value)


def _csv_field(value: Any) -> str:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA_START.match(value) and not _PLAIN_NUMBER.fullmatch(value) else value
    if isinstance(value, bool | list | dict):
        return _json_field(value)
    return "" if value is None else _as_text(value)


def _json_field(value: Any) -> str:
    if isinstance(value, Decimal):
        return _as_text(value)
    if isinstance(value, pa.MonthDayNano) or (isinstance(value, float) and not math.isfinite(value)):
        value = _as_text(value)
    return json.dumps(value, ensure_ascii=False, default=_as_text)
