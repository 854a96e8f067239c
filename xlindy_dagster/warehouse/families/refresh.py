"""Working out the stacks of some circles anew from their members, and writing what has changed."""

from collections.abc import Collection, Mapping, Sequence

from xlindy_dagster.families.alignment import Alignment
from xlindy_dagster.families.counting import choose_members
from xlindy_dagster.families.drift import report_column_changes
from xlindy_dagster.families.members import Member, MemberSheet
from xlindy_dagster.families.periods import find_gaps
from xlindy_dagster.families.stacking import Stacker
from xlindy_dagster.families.stacks import Stack, find_stacks
from xlindy_dagster.families.table_drift import report_table_changes
from xlindy_dagster.problems import Problem
from xlindy_dagster.text.periods import Period
from xlindy_dagster.util import ids
from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.families.circles import sampler
from xlindy_dagster.warehouse.families.conversions import Converter
from xlindy_dagster.warehouse.families.decisions import Decisions, Wishes
from xlindy_dagster.warehouse.families.merging import taken_names, unite_stacks
from xlindy_dagster.warehouse.families.problems import StoredProblems, problems_of
from xlindy_dagster.warehouse.families.relations import Catalogue
from xlindy_dagster.warehouse.families.rows import AMONG, days_of, replace_rows, select
from xlindy_dagster.warehouse.families.sheets import name_sheets
from xlindy_dagster.warehouse.landing import Row

_STORED = (
    "table_id, sheet_id, workbook_id, family_id, stack_id, shape_no, period, title, is_held, state, reason, series, "
    "period_order, first_day, last_day"
)


def refresh_circles(
    con: Connection, circles: Sequence[Sequence[MemberSheet]], family_ids: Collection[str], decisions: Decisions
) -> None:
    """`family_ids` are families that have changed, of which some may have no sheet left."""
    wishes = [decisions.apply(circle) for circle in circles]
    stacks = [find_stacks(circle, wished.joins) for circle, wished in zip(circles, wishes, strict=True)]
    for circle, found in zip(circles, stacks, strict=True):
        unite_stacks(con, circle, found)
    live = {sheet.family_id for circle in circles for sheet in circle if sheet.family_id}
    problems = StoredProblems(con, [sheet for circle in circles for sheet in circle])
    in_families = [stack for found in stacks for stack in found if stack.family_id]
    refresher = _Refresher(con, live.union(family_ids), in_families, problems, decisions.digest)
    for circle, found, wished in zip(circles, stacks, wishes, strict=True):
        refresher.refresh(circle, found, wished)
    refresher.store()
    for relation in "_families", "_family_names":
        replace_rows(con, relation, "family_id", set(family_ids) - live)
    name_sheets(con, sorted(live))
    problems.store()


class _Refresher:
    def __init__(
        self,
        con: Connection,
        family_ids: Collection[str],
        stacks: Sequence[Stack],
        problems: StoredProblems,
        decisions_digest: str,
    ) -> None:
        self._con, self._family_ids, self._problems, self._decisions_digest = (
            con,
            family_ids,
            problems,
            decisions_digest,
        )
        query = f"SELECT {_STORED} FROM _family_tables WHERE family_id {AMONG}"
        self._stored = {row[0]: row for row in select(con, query, family_ids)}
        self._catalogue = Catalogue(con, family_ids, stacks, {row[0]: row[4] for row in self._stored.values()})
        self._converter = Converter(con, self._stored.keys() | {m.table_id for s in stacks for m in s.members})
        self._names = dict(select(con, f"SELECT family_id, name FROM _families WHERE family_id {AMONG}", family_ids))
        self._sample = sampler(con)
        self._tables: list[Row] = []
        self._gaps: list[Row] = []

    def refresh(self, circle: Sequence[MemberSheet], stacks: Sequence[Stack], wishes: Wishes) -> None:
        names = self._rename(circle, wishes)
        stacked = [s for s in stacks if s.family_id and (s.recurs or self._catalogue.has_relation(s))]
        firsts = {stack.family_id: stack for stack in stacked[::-1]}
        for stack in stacked:
            own_names, basis = names[stack.family_id], self._basis(stack, names[stack.family_id], wishes)
            if not self._keep(stack, basis):
                self._stack(stack, own_names, firsts[stack.family_id] is stack, wishes, basis)
        report_table_changes(circle, stacks)
        explained = {
            sheet.period_order
            for sheet in circle
            if any(p.code.startswith("table_") and p.severity != "info" for _, p in problems_of(sheet))
        }
        for stack in stacked:
            owners = {"stack_id": stack.stack_id, "family_id": stack.family_id}
            for period, series in find_gaps(stack.members, explained):
                self._gaps.append(owners | {"period": str(period), "series": series} | days_of(period))

    def _rename(self, circle: Sequence[MemberSheet], wishes: Wishes) -> dict[str, list[str]]:
        """For each family its name, and then its new one if that changes now."""
        names = {sheet.family_id: [self._names[sheet.family_id]] for sheet in circle if sheet.family_id}
        for family_id, known in names.items():
            wished = [(sheet, name) for sheet, name in wishes.names if sheet.family_id == family_id]
            if any(name == known[0] for _, name in wished) or (not wished and known[0] == family_id):
                continue
            sheet, name = wished[0] if wished else (circle[0], family_id)
            if name in taken_names(self._con, but_for=family_id):
                message = f"The family {known[0]} cannot be named {name}, since another is or was. Rename one of them."
                sheet.problems.append(Problem("family_name_taken", message))
            else:
                self._con.execute("UPDATE _families SET name = ? WHERE family_id = ?", [name, family_id])
                known.append(name)
        return names

    def _basis(self, stack: Stack, names: Sequence[str], wishes: Wishes) -> str:
        """With the facts of its tables, this is all that `_stack` goes by. A borrowed header shows as a problem."""
        members = [(m.table_id, m.sheet.modified, m.sheet.is_rewritten, len(m.problems)) for m in stack.members]
        return ids.digest(
            stack.family_id, names, self._decisions_digest, vars(wishes.for_columns(stack.family_id)), members
        )

    def _keep(self, stack: Stack, basis: str) -> bool:
        """Takes what is stored for a stack on which nothing has changed, and says whether this is one."""
        if any(member.sheet.is_fresh or member.problems for member in stack.members):
            return False
        stack.relation = self._catalogue.made_from(stack, basis)
        if not stack.relation:
            return False
        self._converter.keep(stack.members)
        for member in stack.members:
            period, _, _, member.state, member.reason, member.series = self._stored.pop(member.table_id)[6:12]
            member.period = period and Period.parse(period)
            member.problems += self._problems.of_stacking(member)
        _sort_by_period(stack)
        return True

    def _stack(self, stack: Stack, names: Sequence[str], is_first: bool, wishes: Wishes, basis: str) -> None:
        choose_members(stack.members, {m: wishes.counts[m] for m in stack.members if m in wishes.counts})
        _sort_by_period(stack)
        members = _shaping(stack.members)
        alignment = Alignment(members, wishes.for_columns(stack.family_id), self._sample)
        stacker = Stacker(alignment, members, self._converter.convert(alignment))
        stack.relation = self._catalogue.define(stack, names, is_first, stacker, alignment.has_moving_periods, basis)
        report_column_changes(stack, alignment, names[-1])
        self._tables += [_table_row(stack, member, stacker.shape_numbers) for member in stack.members]

    def store(self) -> None:
        self._converter.finish()
        now = {row["table_id"]: tuple(row.values()) for row in self._tables}
        stale = [table_id for table_id, row in self._stored.items() if now.get(table_id) != row]
        rows = [row for row in self._tables if self._stored.get(row["table_id"]) != now[row["table_id"]]]
        replace_rows(self._con, "_family_tables", "table_id", stale, rows)
        replace_rows(self._con, "_family_gaps", "family_id", self._family_ids, self._gaps)
        self._catalogue.store()


def _sort_by_period(stack: Stack) -> None:
    stack.members.sort(key=lambda member: (member.period is None, member.period.start if member.period else 0))


def _shaping(members: Sequence[Member]) -> list[Member]:
    """Those that give a relation its columns: the ones that count, or all while none does."""
    counted = [member for member in members if member.state == "counted"]
    if len({member.shape.periods for member in counted} - {frozenset()}) > 1:  # earlier figures are kept as revisions
        return [member for member in members if member.state in ("counted", "superseded")]
    return counted or list(members)


def _table_row(stack: Stack, member: Member, shape_numbers: Mapping[Member, int]) -> Row:
    """In the order of `_STORED`."""
    sheet, period = member.sheet, member.period
    return (
        {"table_id": member.table_id, "sheet_id": sheet.sheet_id, "workbook_id": sheet.workbook_id}
        | {"family_id": sheet.family_id, "stack_id": stack.stack_id, "shape_no": shape_numbers.get(member, 0)}
        | {"period": period and str(period), "title": member.title, "is_held": member.state != "counted"}
        | {"state": member.state, "reason": member.reason, "series": member.series}
        | {"period_order": period and period.start}
        | days_of(period)
    )
