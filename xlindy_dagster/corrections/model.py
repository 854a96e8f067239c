"""What a correction holds. Field names are the keys of the file format, which docs/review.md describes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from xlindy_dagster.corrections.plain import NamedLabel, Range
from xlindy_dagster.errors import XlindyError
from xlindy_dagster.util.validation import SmallCount

FORMAT_VERSION = 1

Scope: TypeAlias = Literal["sheet", "family", "approval"]
NoTableReason: TypeAlias = Literal["form_template", "report_balance", "chart_diagram", "list", "no_header", "other"]

DATA_TYPES = ("VARCHAR", "BIGINT", "DOUBLE", "DATE", "TIMESTAMP", "TIME", "INTERVAL", "BOOLEAN")
_DECIMAL = re.compile(r"DECIMAL\(([0-9]{1,2}), ?([0-9]{1,2})\)")


class MisfitError(XlindyError):
    """A correction cannot be placed on a sheet. The message is a clause that says what is missing."""


@dataclass(frozen=True, kw_only=True)
class ColumnChange:
    name: str | None = None
    type: str | None = None

    def __post_init__(self) -> None:
        if self.name is not None and (not self.name.strip() or self.name.strip().startswith("_")):
            raise ValueError("a column's name cannot be empty or start with _")
        if self.type is not None and self.type not in DATA_TYPES:
            decimal = _DECIMAL.fullmatch(self.type)
            if not decimal or not max(1, int(decimal[2])) <= int(decimal[1]) <= 38:
                raise ValueError(f"the type {self.type!r} is none of {', '.join(DATA_TYPES)} and DECIMAL(p,s)")


@dataclass(frozen=True, kw_only=True)
class ColumnMark(ColumnChange):
    line: SmallCount  # the column's number in the sheet; its row's, in a transposed table


@dataclass(frozen=True)
class LabelMark:
    range: Range
    label: NamedLabel


@dataclass(frozen=True)
class TableMark:
    range: Range
    is_transposed: bool = False
    confidence: float | None = None  # the detector's; None for a box that the user drew
    columns: tuple[ColumnMark, ...] = ()

    def __post_init__(self) -> None:
        _check_confidence(self.confidence)


@dataclass(frozen=True)
class Markup:
    """Edits to one version of one sheet, by cell address."""

    no_table: NoTableReason | None = None
    labels: tuple[LabelMark, ...] = ()  # later ones win
    tables: tuple[TableMark, ...] | None = None  # None leaves them to the detector


@dataclass(frozen=True, kw_only=True)
class ColumnRef:
    """A column by the headers above it. It is the `nth` of `of` columns that have those."""

    header: tuple[str, ...]
    nth: SmallCount = 1
    of: SmallCount = 1


@dataclass(frozen=True, kw_only=True)
class ColumnRule(ColumnChange, ColumnRef):
    pass


@dataclass(frozen=True)
class LabelRule:
    """A label for some rows of a table. Exactly one of the four fields after `label` says which."""

    label: NamedLabel
    header_row: SmallCount | None = None
    rows: Literal["under_header", "body", "last"] | None = None
    rows_with: tuple[str, ...] = ()
    rows_shaped: str | None = None  # a letter a column: t for text, n for any other value, - for none
    is_exact: bool = False  # in `rows_with`, digits and month names must match too
    columns: tuple[ColumnRef, ...] = ()  # none means all

    def __post_init__(self) -> None:
        if sum(map(bool, (self.header_row, self.rows, self.rows_with, self.rows_shaped))) != 1:
            raise ValueError("a label needs exactly one of header_row, rows, rows_with and rows_shaped")


@dataclass(frozen=True)
class TableEnd:
    """The signs by which a table's last row was known on the sheet that was corrected."""

    at: str | None = None  # a text in its last row
    before: str | None = None  # a text in the first row after it
    before_shape: str | None = None
    blank_rows: SmallCount | None = None  # so many end it, unless the records go on after them
    is_strict: bool = False  # they end it whatever follows
    drops_last_texts: bool = False  # lone texts right under its last record are not part of it


@dataclass(frozen=True)
class HeaderAnchor:
    """A table's top and sides, by the texts of its fullest header row."""

    texts: tuple[str, ...]
    rows_above: SmallCount = 0
    rows_below: SmallCount = 0
    columns_left: SmallCount = 0
    columns_right: SmallCount = 0
    blank_columns: SmallCount = 0  # the widest gap between two of the texts
    starts_after: str | None = None  # a neighbour in the same row
    stops_before: str | None = None
    nth: SmallCount = 1
    of: SmallCount = 1
    caption: str | None = None  # the text above, which tells it from others with the same header


@dataclass(frozen=True)
class TableRule:
    header: HeaderAnchor
    end: TableEnd = TableEnd(blank_rows=1)
    is_transposed: bool = False
    confidence: float | None = None
    columns: tuple[ColumnRule, ...] = ()
    labels: tuple[LabelRule, ...] = ()

    def __post_init__(self) -> None:
        _check_confidence(self.confidence)

    @property
    def is_required(self) -> bool:
        """A table that the user left as it was may be missing from another file."""
        return self.confidence is None or bool(self.columns or self.labels)


@dataclass(frozen=True)
class OutsideRule:
    """A label for the cells outside every table, in the rows that hold one of these texts."""

    label: NamedLabel
    rows_with: tuple[str, ...]


@dataclass(frozen=True)
class Anchors:
    """The same edits as a `Markup`, held on to text and structure."""

    no_table: NoTableReason | None = None
    texts: tuple[str, ...] = ()  # by which a sheet with no table is known
    not_tables: tuple[tuple[str, ...], ...] = ()  # the first row of each table that the user deleted
    tables: tuple[TableRule, ...] = ()
    labels: tuple[OutsideRule, ...] = ()

    @property
    def known_texts(self) -> tuple[str, ...]:
        return self.texts + tuple(text for table in self.tables for text in table.header.texts)


@dataclass(frozen=True)
class Family:
    layouts: tuple[str, ...] = ()  # `families.describe_sheet`, before and after the edits


@dataclass(frozen=True)
class Correction:
    scope: Scope
    # The sheet that it was made on. A source that is a folder is kept relative to the corrections folder.
    path: str = ""
    sheet: str = ""
    source: str | None = None
    folder: str | None = None
    fingerprint: str | None = None  # of that sheet's cells
    cells: Markup | None = None
    seen: Mapping[NamedLabel, tuple[Range, ...]] = field(default_factory=dict)  # every label, as the user saw it
    anchors: Anchors | None = None
    family: Family = Family()

    def __post_init__(self) -> None:
        if self.scope == "family":
            if self.anchors is None:
                raise ValueError("a family correction needs [anchors]")
        elif not self.path or self.cells is None or (self.source is None) == (self.folder is None):
            raise ValueError("it needs path, sheet, [cells], and either source or folder")
        if self.scope == "approval" and not self.fingerprint:
            raise ValueError("an approval needs a fingerprint")


def _check_confidence(confidence: float | None) -> None:
    if confidence is not None and not 0 <= confidence <= 1:
        raise ValueError("a confidence lies between 0 and 1")
