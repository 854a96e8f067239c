"""How a family's report changes from one issue to the next. A change is reported on the sheet where it begins."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from xlindy_dagster.families.column_types import kind_of
from xlindy_dagster.families.naming import Origin
from xlindy_dagster.families.shapes import ColumnKey, TableColumn
from xlindy_dagster.families.stacking import Alignment
from xlindy_dagster.problems import Problem
from xlindy_dagster.text.periods import split_period


class StackHistory:
    """Follows the shapes of one stack's tables in order of time."""

    def __init__(self, relation: str, alignment: Alignment, issues_by_shape: Mapping[int, int]) -> None:
        self.relation, self.alignment = relation, alignment
        self._issues_by_periods: Counter[frozenset[str]] = Counter()
        for number, shape in alignment.shapes.items():
            self._issues_by_periods[shape.periods] += issues_by_shape.get(number, 0)
        self._previous: tuple[int | None, str] = None, ""
        self._first: dict[ColumnKey, TableColumn] = {}
        self._known_changes: dict[tuple[int | None, int], list[tuple[str, str]]] = {}
        self._may_retype = alignment.has_mixed_values
        self._first_kind: dict[ColumnKey, str] = {}
        self._last_kind: dict[ColumnKey, str] = {}

    def advance(self, shape_no: int, sheet: str) -> list[Problem]:
        """What changed since the table before. `sheet` says where this one is."""
        (before, previous_sheet), self._previous = self._previous, (shape_no, sheet)
        if before == shape_no:
            return []
        if before is None:
            self._first = self._columns(shape_no)
        if (before, shape_no) not in self._known_changes:
            self._known_changes[before, shape_no] = [] if before is None else list(self._changes(before, shape_no))
        found = self._known_changes[before, shape_no]
        if self._may_retype:
            found = [*found, *self._retyped(self._columns(shape_no))]
        return [Problem(code, f"In {self.relation}, compared with {previous_sheet}, {text}") for code, text in found]

    def _columns(self, shape_no: int) -> dict[ColumnKey, TableColumn]:
        return dict(zip(self.alignment.keys[shape_no], self.alignment.shapes[shape_no].columns, strict=True))

    def _changes(self, before: int, after: int) -> Iterator[tuple[str, str]]:
        old, new = self._columns(before), self._columns(after)
        old_shape, new_shape = self.alignment.shapes[before], self.alignment.shapes[after]
        written = dict(zip(self.alignment.keys[before], old_shape.keys, strict=True))
        # Periods that change with every issue are the report's nature. After a standstill, a change is news.
        is_moving = self._issues_by_periods[old_shape.periods] < 2
        by_measure = {key.timeless: column for key, column in old.items()}
        unit_changes = set()  # one is enough for all the periods of a measure
        for (key, column), as_written in zip(new.items(), new_shape.keys, strict=True):
            earlier = old.get(key) or by_measure.get(key.timeless)
            if key in old and written[key] != as_written:
                yield (
                    "column_renamed",
                    (
                        f"the column {old[key].header!r} has become {column.header!r}. Both are stacked as one "
                        "column; if they are different things, part them with `xlindy families --keep-apart`."
                    ),
                )
            elif key not in old and key not in self._first and not (earlier and is_moving):
                yield "column_added", f"the column {column.header!r} is new. It is NULL in earlier rows."
            is_news = key.timeless not in unit_changes
            if is_news and earlier and _unit(earlier) != _unit(column) and _may_have_unit(earlier, column):
                unit_changes.add(key.timeless)
                yield (
                    "unit_changed",
                    (
                        f"the column {column.header!r} went from {_unit(earlier)} to {_unit(column)}. Values "
                        "are stacked as written: convert them before you add them up."
                    ),
                )
        for key, column in old.items():
            if key not in new and not (key.period and is_moving and key.timeless in new_shape.measures):
                yield "column_missing", f"the column {column.header!r} has gone. It is NULL in these rows."

    def _retyped(self, columns: Mapping[ColumnKey, TableColumn]) -> Iterator[tuple[str, str]]:
        for key, column in columns.items():
            if (kind := kind_of(column)) is None:
                continue
            known = key if key in self._last_kind else ColumnKey(key.timeless)
            last, first = self._last_kind.get(known, kind), self._first_kind.get(known, kind)
            for remembered in {key, ColumnKey(key.timeless)}:
                self._last_kind[remembered] = kind
                self._first_kind.setdefault(remembered, kind)
            if kind not in (last, first):
                yield (
                    "column_retyped",
                    (
                        f"the column {column.header!r} went from {last} to {kind}. It is stacked as VARCHAR so "
                        "that no value is lost."
                    ),
                )


def _unit(column: TableColumn) -> str:
    scale = f"times {column.scale:,.10g}" if column.scale not in (None, 1) else ""
    return " ".join(filter(None, (column.unit, scale))) or "no stated unit"


def _may_have_unit(*columns: TableColumn) -> bool:
    return all(kind_of(column) == "number" for column in columns)


class Member(NamedTuple):
    """A sheet of a family, as far as drift goes."""

    path: str
    sheet: str
    tables: Mapping[str, tuple[str, int | None]]  # by stack: the table's id, and its shape unless it is held back
    workbook_sheets: Sequence[str] | None  # those that hold tables; given for the first of them only


class FamilyHistory:
    """Follows a family's sheets in order of time. Of a run of like sheets, the first and the last are enough."""

    def __init__(self, stacks: Mapping[str, StackHistory]) -> None:
        self.stacks = stacks  # those that recur
        self._seen: list[Member] = []
        self._last_with: dict[str, int] = {}
        self._last_named: dict[Origin, int] = {}
        self._last_workbook: dict[Origin, Member] = {}

    def advance(self, member: Member) -> Iterator[tuple[str | None, Problem]]:
        """Each problem with the id of its table, if it has one."""
        origin = Origin.of(member.path, member.sheet)
        if (previous := self._predecessor(member, origin)) is not None:
            yield from self._table_changes(previous, member)
        yield from ((None, problem) for problem in self._missing_sheets(member, origin._replace(sheet="")))
        for stack_id, (table_id, shape_no) in member.tables.items():
            if stack_id in self.stacks and shape_no is not None:
                yield from ((table_id, problem) for problem in self.stacks[stack_id].advance(shape_no, _label(member)))
            self._last_with[stack_id] = len(self._seen)
        self._last_named[origin] = len(self._seen)
        self._seen.append(member)

    def _predecessor(self, member: Member, origin: Origin) -> Member | None:
        """The last issue of the same report. A family may also hold reports that only look alike."""
        sharing = [self._last_with[stack_id] for stack_id in member.tables if stack_id in self._last_with]
        if sharing:
            return self._seen[max(sharing)]
        if origin in self._last_named and self._seen[self._last_named[origin]].path != member.path:
            return self._seen[self._last_named[origin]]
        return self._seen[-1] if self._seen and not member.tables else None

    def _table_changes(self, previous: Member, member: Member) -> Iterator[tuple[str | None, Problem]]:
        for stack_id in previous.tables:
            if stack_id not in member.tables:
                history = self.stacks.get(stack_id)
                what = f"The table stacked in {history.relation}" if history else "A table"
                yield None, Problem("table_missing", f"{what} was in {_label(previous)}, and is not on this sheet.")
        for stack_id, (table_id, _) in member.tables.items():
            if stack_id not in self._last_with:
                history = self.stacks.get(stack_id)
                fate = f"It is stacked in {history.relation}" if history else "It has only a relation of its own"
                yield table_id, Problem("table_added", f"No table of {_label(previous)} has these columns. {fate}.")

    def _missing_sheets(self, member: Member, file: Origin) -> Iterator[Problem]:
        if member.workbook_sheets is None:
            return
        previous, self._last_workbook[file] = self._last_workbook.get(file), member
        if previous and previous.workbook_sheets and len(previous.workbook_sheets) > len(member.workbook_sheets):
            present = {split_period(name)[1].strip() for name in member.workbook_sheets}
            for name in previous.workbook_sheets:
                if split_period(name)[1].strip() not in present:
                    message = f"{previous.path} had a table on a sheet {name!r}. This workbook has none there."
                    yield Problem("table_missing", message)


def _label(member: Member) -> str:
    return f"{member.path} (sheet {member.sheet})"
