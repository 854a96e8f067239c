"""One workbook's result, computed without a connection and ready to commit."""

from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa

Row = dict[str, Any]
CRASHED = ":crashed"  # ends the recipe of an attempt that is worth repeating
FEED_ROWS = "feed_rows_"  # with its index in `deliveries`, the name of a delivery's rows among the tables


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
    deliveries: list[Row] = field(default_factory=list)  # one for each feed that takes the file
    run_id: str = ""  # shared by the files that arrived together

    @property
    def byte_count(self) -> int:
        return sum(table.get_total_buffer_size() for table in self.tables.values())

    def failed(self, reason: str) -> "Landing":
        """`reason` completes a sentence that starts with the file's name."""
        error = f"{self.path} {reason}".encode(errors="backslashreplace").decode()
        return replace(self, error=error, rows={}, tables={}, deliveries=[])

    def crashed(self, reason: str) -> "Landing":
        """A failure that may be the machine's and not the file's, so that `xlindy ingest` tries it again."""
        file = self.file and self.file | {"attempted_recipe": self.file["attempted_recipe"] + CRASHED}
        return replace(self.failed(reason), file=file)
