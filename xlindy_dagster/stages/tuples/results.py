"""What extraction makes of a sheet's table boxes.

A record is a row of a table's relation and a column is a column of it. In a transposed table a record is a column of
the sheet, so `line` stands for whichever sheet coordinate applies.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal, NamedTuple, TypeAlias

import pyarrow as pa

from xlindy_dagster.geometry import Box
from xlindy_dagster.problems import Problem
from xlindy_dagster.util.arrays import Bools, Floats, Ints

Reconciliation: TypeAlias = Literal["agrees", "disagrees", "not_checkable"]


class Role(IntEnum):
    """What a row of a table is. Only data is in its relation. The numbers are stored, and never change."""

    DATA = 0
    TOTAL = 1
    DERIVED = 2  # a profit line, a statistic, an invoice's tax, a figure under the last total
    PART_OF = 3  # counted in another row already
    BALANCE = 4
    HEADING = 5
    STRUCK_OUT = 6


@dataclass(frozen=True)
class ColumnEdit:
    """A user's word on one column."""

    name: str | None = None
    data_type: str | None = None
    is_own: bool = False  # `name` is for this sheet only, and the family's relation goes by `family_name`
    family_name: str | None = None


@dataclass(frozen=True)
class TableEdits:
    """A user's word on one table."""

    columns: Mapping[int, ColumnEdit] = field(default_factory=dict)  # by `Column.line`
    is_approved: bool = False


@dataclass
class Column:
    line: int  # its column in the sheet; its row, when transposed
    name: str  # unique in the table whatever the case, easy to type, never starting with "_"
    header_path: list[str]  # the headers as written, outermost first
    data_type: str  # VARCHAR, BIGINT, DECIMAL(p,s), DOUBLE, DATE, TIMESTAMP, TIME, INTERVAL or BOOLEAN
    is_row_label: bool = False
    is_derived: bool = False  # it totals other columns; it stays in the relation
    unit: str | None = None
    scale: float | None = None  # 1000 for "in thousands"; values stay as written
    family_name: str | None = None  # in its family's relation, if that is not `name`


@dataclass(eq=False)
class ValueCells:
    """The rows of `tuples`, as parallel arrays."""

    cells: Ints  # index in the sheet
    records: Ints  # index in the table's records
    columns: Ints  # index in the table's columns
    numbers: Floats  # NaN where the cell holds no number
    is_derived: Bools


class TotalCheck(NamedTuple):
    """One total cell, recomputed."""

    row_no: int
    col_no: int
    stated: float
    recomputed: float | None
    method: Literal["formula", "sum"]
    outcome: Reconciliation


@dataclass(frozen=True, eq=False)
class Total:
    """What a computed record or column is made of."""

    line: int
    function: str  # "sum", or a statistic such as "average"
    parts: Ints  # their lines, in order; empty if they are not known
    signs: Ints  # 1 or -1 for each part


@dataclass(eq=False)
class Headings:
    """The rows that only head others, laid out as a table's records are."""

    lines: Ints
    is_hidden: Bools
    row_paths: pa.Array
    values: pa.Array


@dataclass(eq=False)
class Table:
    box: Box
    confidence: float
    is_transposed: bool
    title: str | None
    columns: list[Column]
    # Data records and totals, in sheet order. Blank lines, repeated headers and bare group headers are no records.
    record_lines: Ints
    record_roles: Ints  # a `Role` each
    record_is_hidden: Bools
    row_paths: pa.Array  # list<string>, one a record
    # Records x columns, flat, a record at a time. Null, or exact text that DuckDB can CAST to the column's type.
    values: pa.Array
    value_cells: ValueCells
    reconciliation: Reconciliation = "not_checkable"
    total_checks: list[TotalCheck] = field(default_factory=list)
    row_totals: list[Total] = field(default_factory=list)
    column_totals: list[Total] = field(default_factory=list)
    headings: Headings | None = None
    unit: str | None = None
    scale: float | None = None
    is_approved: bool = False
    problems: list[Problem] = field(default_factory=list)

    @property
    def record_is_derived(self) -> Bools:
        """The records that are not in the relation."""
        is_derived: Bools = self.record_roles != int(Role.DATA)
        return is_derived


@dataclass(frozen=True)
class ContextItem:
    """Text outside the tables, tied to one table that it describes. Text about two tables gives two items."""

    kind: Literal["title", "note", "footnote", "unit", "key_value"]
    row_no: int
    col_no: int
    text: str
    table: int | None  # index in the sheet's tables
    key: str | None = None  # a key-value pair's key, a footnote's mark
    value: str | None = None


@dataclass(frozen=True)
class FootnoteMark:
    """A cell that carries a footnote's mark."""

    row_no: int
    col_no: int
    table: int | None
    mark: str
    note_row_no: int
    note_col_no: int
    note: str


@dataclass(eq=False)
class Extraction:
    tables: list[Table] = field(default_factory=list)  # one for each box, in the order given
    context: list[ContextItem] = field(default_factory=list)
    footnote_marks: list[FootnoteMark] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
