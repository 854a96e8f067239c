"""The sheets and tables of a family, as far as stacking them goes."""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

from xlindy_dagster.families.naming import Origin
from xlindy_dagster.families.shapes import Shape
from xlindy_dagster.families.versions import Marks, marks_of_path
from xlindy_dagster.problems import Problem
from xlindy_dagster.text.periods import Period

SKETCH_SIZE = 32

State: TypeAlias = Literal["counted", "superseded", "duplicate", "summary", "held", "ignored"]


class Profile(NamedTuple):
    """A table's values in brief. A sketch is the lowest hashes of a set, which are a sample that like sets agree on."""

    row_count: int
    digest: int
    rows: Sequence[int]  # a sketch of the rows that hold a figure
    labels: Sequence[int]  # and of the row labels
    sums: Sequence[float | None]  # by column
    sizes: Sequence[float | None]  # the median magnitude, zeros aside


def shared(a: Sequence[int], b: Sequence[int]) -> float:
    """From two sketches, the share of the smaller set that is in the other."""
    if not (common := len(set(a).intersection(b))):
        return 0.0
    limit = min(sketch[-1] if len(sketch) == SKETCH_SIZE else math.inf for sketch in (a, b))
    return common / min(bisect_right(a, limit), bisect_right(b, limit))


@dataclass(eq=False, slots=True)
class MemberSheet:
    sheet_id: str
    workbook_id: str
    family_id: str | None
    source: str
    path: str
    name: str
    sheet_no: int
    is_hidden: bool
    sha256: str | None
    arrival: int
    modified: int
    is_rewritten: bool  # its file has had other bytes before
    origin: Origin
    is_dated: bool  # by its names
    period_order: int | None
    workbook_sheets: Sequence[str] | None  # those that hold tables; given for the first of them only
    is_fresh: bool = False  # its tables have landed since its family was last worked out
    tables: list["Member"] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    @property
    def label(self) -> str:
        return f"{self.path} (sheet {self.name})"

    @property
    def marks(self) -> Marks:
        return marks_of_path(self.path)

    @property
    def is_revision(self) -> bool:
        return self.marks.stage > 0

    @property
    def order(self) -> tuple[bool, int, str, int, str]:
        """In time. Nothing in it depends on when the file arrived."""
        return self.period_order is None, self.period_order or 0, self.path, self.sheet_no, self.source


@dataclass(eq=False)
class Member:
    table_id: str
    sheet: MemberSheet
    ordinal: int  # on its sheet, from 1
    title: str | None
    caption: str  # the words above it that stay from month to month
    shape: Shape
    period: Period | None
    named_period: Period | None  # by its file's path alone
    is_doubtful: bool  # under the setting min_confidence
    has_row_above: bool
    read_profile: Callable[[str], Profile]  # by table id. Most members of a large family never need theirs
    state: State = "counted"
    reason: str | None = None
    series: str | None = None
    problems: list[Problem] = field(default_factory=list)

    @cached_property
    def profile(self) -> Profile:
        return self.read_profile(self.table_id)

    @property
    def arrival(self) -> tuple[int, int, int]:
        return self.sheet.arrival, self.sheet.sheet_no, self.ordinal

    def leave_out(self, state: State, problem: Problem) -> None:
        self.state, self.reason = state, problem.message
        self.problems.append(problem)


# The fields of a table's first rows.
Sampler: TypeAlias = Callable[[Member], Sequence[Sequence[str | None]]]
