"""What is kept of a sheet's layout, and its stored form."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from xlindy_dagster.families.blocks import Block, blocks_to_clause, sheet_to_blocks
from xlindy_dagster.families.clauses import Clause
from xlindy_dagster.families.shapes import BLANK, LONG, ORDINARY
from xlindy_dagster.families.wording import RULES, phrase, read_wording
from xlindy_dagster.sheet import Kind, Sheet, spell
from xlindy_dagster.stages.tuples.results import Table
from xlindy_dagster.text.periods import names_a_period
from xlindy_dagster.text.readings import Form, read_text
from xlindy_dagster.util.arrays import Ints

if TYPE_CHECKING:
    from xlindy_dagster.pipeline import SheetAnalysis

FORMAT_VERSION = 1
_TABLES_READ = 3
_CAPTIONS = 4
_DOUBLE_DIGITS = 15
_PLACEHOLDER_LENGTH = 8


@dataclass(frozen=True, eq=False)
class Description:
    titles: Sequence[str] = ()
    headings: Sequence[str] = ()  # the row that looks most like a header
    columns: Sequence[str] = ()  # the headers of the tables as they were extracted
    phrases: Sequence[str] = ()
    blocks: Sequence[Sequence[Any]] = ()  # the fields of a `Block` each
    # These two describe this issue of the report, and play no part in likeness.
    captions: Sequence[str] = ()  # text above the tables that names a period
    contents: Sequence[str] = ()  # for each table, a letter a column: BLANK, LONG or ORDINARY

    def to_json(self) -> str:
        stored = {"version": FORMAT_VERSION} | {field.name: getattr(self, field.name) for field in fields(self)}
        return json.dumps(stored, separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> "Description":
        stored = json.loads(text)
        if not isinstance(stored, dict) or stored.pop("version", None) != FORMAT_VERSION:
            raise ValueError(f"this is not a layout description of version {FORMAT_VERSION}")
        return cls(**stored)

    @cached_property
    def clause(self) -> Clause:
        return blocks_to_clause([Block(*block) for block in self.blocks])

    @cached_property
    def heading_keys(self) -> frozenset[str]:
        return _keys(self.headings)

    @cached_property
    def column_keys(self) -> frozenset[str]:
        return _keys(self.columns)

    @cached_property
    def phrase_keys(self) -> frozenset[str]:
        return _keys(self.phrases)

    @cached_property
    def words(self) -> frozenset[str]:
        """Those of the titles and headings."""
        return frozenset(" ".join((*self.titles, *self.headings)).split())


def _keys(phrases: Sequence[str]) -> frozenset[str]:
    return frozenset(text.replace(" ", "") for text in phrases)


def describe(analysis: "SheetAnalysis") -> Description | None:
    """None for a sheet with no text to know it by."""
    wording = read_wording(analysis.sheet)
    if not wording.headings:
        return None
    tables = analysis.extraction.tables
    headers = (column.header_path for table in tables[:_TABLES_READ] for column in table.columns[: RULES.headings])
    columns = dict.fromkeys(fixed for path in headers if path and (fixed := phrase(path[-1])))
    return Description(
        titles=wording.titles,
        headings=wording.headings,
        columns=list(columns)[: RULES.headings],
        phrases=wording.phrases,
        blocks=sheet_to_blocks(analysis),
        captions=_captions(analysis),
        contents=[_contents(table) for table in tables],
    )


def _captions(analysis: "SheetAnalysis") -> list[str]:
    """From the cells above the first table, where a report says which period it covers."""
    sheet, tables = analysis.sheet, analysis.extraction.tables
    first_rows = sheet.rows[: RULES.phrases]
    above = int(first_rows.searchsorted(min(table.box.first_row for table in tables))) if tables else len(first_rows)
    texts = (_text(sheet, index)[:200] for index in range(above))
    return [text for text in dict.fromkeys(texts) if names_a_period(text)][:_CAPTIONS]


def _text(sheet: Sheet, index: int) -> str:
    """A text or a date. A bare 2000 is as likely an amount as a year."""
    if sheet.kinds[index] == Kind.TEXT:
        return sheet.text_at(index)
    return spell(Kind.DATE, float(sheet.numbers[index])) if sheet.kinds[index] == Kind.DATE else ""


def _contents(table: Table) -> str:
    width, values = len(table.columns), table.values.cast(pa.string())
    if not len(values):
        return BLANK * width
    # Lengths straight from Arrow's offsets: a million values take a few milliseconds.
    offsets = np.frombuffer(values.buffers()[1], np.int32)[values.offset : values.offset + len(values) + 1]
    lengths = np.diff(offsets).reshape(-1, width)
    lengths[table.record_is_derived] = 0
    letters = []
    for index, (column, longest) in enumerate(zip(table.columns, lengths.max(axis=0).tolist(), strict=True)):
        may_be_marks = column.data_type == "VARCHAR" and longest <= _PLACEHOLDER_LENGTH
        if not longest or (
            may_be_marks and _only_placeholders(values, np.flatnonzero(lengths[:, index]) * width + index)
        ):
            letters.append(BLANK)
        else:
            letters.append(LONG if longest > _DOUBLE_DIGITS and column.data_type != "VARCHAR" else ORDINARY)
    return "".join(letters)


def _only_placeholders(values: pa.Array, indices: Ints) -> bool:
    if not _is_placeholder(values[int(indices[0])].as_py() or ""):
        return False
    return all(_is_placeholder(text or "") for text in values.take(indices).unique().to_pylist())


def _is_placeholder(text: str) -> bool:
    return read_text(text).form in (Form.PLACEHOLDER, Form.ERROR)
