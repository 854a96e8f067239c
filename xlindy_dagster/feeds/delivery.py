"""What a feed reads, and what it makes of one file."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from xlindy_dagster.geometry import address
from xlindy_dagster.pipeline import SheetAnalysis
from xlindy_dagster.problems import Severity
from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stage_results import CellLabels, DetectedTable, Label
from xlindy_dagster.stages.extracted_tables.plain import comment_cells, find_plain_table


@dataclass(eq=False)
class SourceSheet:
    """A sheet with what the stages made of it, fresh or stored."""

    sheet_id: str
    sheet: Sheet
    labels: CellLabels
    tables: Sequence[DetectedTable]
    is_corrected: bool = False  # a user has seen to it
    has_no_table: bool = False  # and said so

    @classmethod
    def of(cls, sheet_id: str, analysis: SheetAnalysis) -> "SourceSheet":
        tables = [DetectedTable(t.box, t.confidence, t.is_transposed) for t in analysis.extraction.tables]
        edits, labels = analysis.edits, analysis.layout.labels
        return cls(sheet_id, analysis.sheet, labels, tables, bool(edits.applied), edits.no_table_reason is not None)

    @cached_property
    def settled(self) -> tuple[Sheet, CellLabels]:
        """With what the file itself settles, as the pipeline hands it to extraction: comments, and odd records."""
        sheet, labels = self.sheet, self.labels.take(np.arange(len(self.sheet)))
        known = [(comment_cells(sheet), Label.NOTE)]
        plain = find_plain_table(sheet) if len(self.tables) == 1 and not self.tables[0].is_transposed else None
        if plain and plain.box[:2] == self.tables[0].box[:2]:
            known.append((plain.odd_records, Label.DATA))
            sheet = plain.declared_on(sheet)
        for cells, label in known:
            free = cells[~self.labels.is_corrected[cells]]
            labels.labels[free], labels.is_corrected[free] = label, True
        return sheet, labels

    def place(self, row_no: int, col_no: int) -> str:
        return f"{self.sheet.name}!{address(row_no, col_no)}"


@dataclass
class Finding:
    """Why a delivery is rejected, or what to look at in one that is not."""

    code: str
    message: str
    sheet_id: str | None = None
    row_no: int | None = None
    col_no: int | None = None
    severity: Severity = "error"
    column: str | None = None  # of the feed
    closest_header: str | None = None  # for a missing column: the pattern that would match


class RejectedError(Exception):
    def __init__(self, finding: Finding) -> None:
        super().__init__(finding.message)
        self.finding = finding


@dataclass
class Delivery:
    """One version of one file, as one feed reads it. Plain values, since it may wait on disk."""

    feed: str
    feed_digest: str
    period: str | None = None
    branch: str | None = None  # what `one_per` takes from the path
    slot: str | None = None  # of the deliveries that share one, only one counts
    row_count: int | None = None  # None when it has no rows to give
    sums: dict[str, float] = field(default_factory=dict)  # of the columns with `max_change`
    units: dict[str, list[str]] = field(default_factory=dict)  # the unit and scale of each column of numbers
    rejection: Finding | None = None
    notes: list[Finding] = field(default_factory=list)

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "Delivery":
        rejection = Finding(**plain["rejection"]) if plain["rejection"] else None
        return replace(cls(**plain), rejection=rejection, notes=[Finding(**note) for note in plain["notes"]])
