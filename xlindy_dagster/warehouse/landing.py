"""One workbook's result, computed without a connection and ready to commit."""

import io
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa

from xlindy_dagster.util.memory import release_freed_memory

Row = dict[str, Any]
CRASHED = ":crashed"  # ends the recipe of an attempt that is worth repeating
FEED_ROWS = "feed_rows_"  # with its index in `deliveries`, the name of a delivery's rows among the tables
_MAY_BE_LONG = "_value_cells", "_records", "_cell_labels", "_cells"
_LONG_BYTES = 64 << 20
_COMPRESSION = 4  # roughly
_BATCH_ROWS = 122_880  # a row group of DuckDB


@dataclass(eq=False)
class Landing:
    workbook_id: str
    source: str
    path: str
    stage: str  # the first that ran
    read_ns: int  # when its input was read: an older landing never replaces a newer one
    sha256: str | None  # of the file read, or of the stored version that a later stage ran on
    # The file's columns of `_workbooks`; empty when the stages ran from stored cells.
    file: Row = field(default_factory=dict)
    error: str | None = None
    is_forced: bool = False  # replace the rows even if the same bytes have landed with the same recipe
    format: str | None = None
    encoding: str | None = None
    model: str | None = None
    settings: str | None = None
    feature_names: list[str] = field(default_factory=list)
    rows: dict[str, list[Row]] = field(default_factory=dict)  # the small relations, by name
    tables: dict[str, pa.Table] = field(default_factory=dict)  # those with a row a cell, by name
    long_tables: dict[str, pa.Buffer] = field(default_factory=dict)  # more of them, as compressed Arrow streams
    deliveries: list[Row] = field(default_factory=list)  # one for each feed that takes the file
    run_id: str = ""  # shared by the files that arrived together

    @property
    def byte_count(self) -> int:
        compressed = sum(map(len, self.long_tables.values()))
        return sum(table.get_total_buffer_size() for table in self.tables.values()) + _COMPRESSION * compressed

    def table(self, name: str) -> pa.Table | None:
        stream = self.long_tables.get(name)
        return self.tables.get(name) if stream is None else from_stream(stream)

    def compress_long_tables(self) -> None:
        """DuckDB then takes them a batch at a time, so the process that commits never holds one whole."""
        for name in _MAY_BE_LONG:
            if name in self.tables and self.tables[name].get_total_buffer_size() > _LONG_BYTES:
                release_freed_memory(len(self.tables[name]))
                self.long_tables[name] = to_stream(self.tables.pop(name), "lz4")

    def failed(self, reason: str) -> "Landing":
        """`reason` completes a sentence that starts with the file's name."""
        error = f"{self.path} {reason}".encode(errors="backslashreplace").decode()
        return replace(self, error=error, rows={}, tables={}, long_tables={}, deliveries=[])

    def crashed(self, reason: str) -> "Landing":
        """A failure that may be the machine's and not the file's, so that `xlindy ingest` tries it again."""
        file = self.file and self.file | {"attempted_recipe": self.file["attempted_recipe"] + CRASHED}
        return replace(self.failed(reason), file=file)


def from_stream(stream: pa.Buffer | bytes) -> pa.Table:
    return pa.ipc.open_stream(stream).read_all()


def to_stream(table: pa.Table, compression: str | None) -> pa.Buffer:
    sink = io.BytesIO()  # grows in place, where Arrow's own sink copies itself
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as out:
        out.write_table(table, _BATCH_ROWS)
    return pa.py_buffer(sink.getbuffer())
