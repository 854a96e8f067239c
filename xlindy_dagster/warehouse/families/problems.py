"""The problems that families raise on their sheets. Only those of a sheet on which they differ are written again."""

from collections import defaultdict
from collections.abc import Sequence

from xlindy_dagster.families.members import Member, MemberSheet
from xlindy_dagster.problems import Problem
from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.families.rows import AMONG, select
from xlindy_dagster.warehouse.inserts import insert_rows

# Said once for a workbook, however many of its tables it goes for. It hangs on the other stacks of the circle, too.
_GAP = "period_missing"
_OF_SHEETS = f"FROM _problems WHERE stage = 'families' AND sheet_id {AMONG}"

_Placed = tuple[str | None, Problem]  # with the id of its table


def problems_of(sheet: MemberSheet) -> list[_Placed]:
    of_tables = [(table.table_id, problem) for table in sheet.tables for problem in table.problems]
    return [*((None, problem) for problem in sheet.problems), *of_tables]


class StoredProblems:
    def __init__(self, con: Connection, sheets: Sequence[MemberSheet]) -> None:
        self._con, self._sheets = con, sheets
        self._stored: defaultdict[str, list[_Placed]] = defaultdict(list)
        query = f"SELECT sheet_id, table_id, code, message, row_no, col_no, severity {_OF_SHEETS} ORDER BY rowid"
        for sheet_id, table_id, *problem in select(con, query, (sheet.sheet_id for sheet in sheets)):
            self._stored[sheet_id].append((table_id, Problem(*problem)))

    def of_stacking(self, member: Member) -> list[Problem]:
        """Those that its own stack raised on it."""
        stored = self._stored.get(member.sheet.sheet_id, ())
        return [problem for table_id, problem in stored if table_id == member.table_id and problem.code != _GAP]

    def store(self) -> None:
        said: set[tuple[str, Problem]] = set()
        changed: dict[MemberSheet, list[_Placed]] = {}
        for sheet in self._sheets:
            own = []
            for table_id, problem in problems_of(sheet):
                place = sheet.workbook_id if problem.code == _GAP else table_id or sheet.sheet_id
                if (place, problem) not in said:
                    said.add((place, problem))
                    own.append((table_id, problem))
            if own != self._stored.get(sheet.sheet_id, []):
                changed[sheet] = own
        select(self._con, f"DELETE {_OF_SHEETS}", (sheet.sheet_id for sheet in changed))
        rows = [
            {"workbook_id": sheet.workbook_id, "sheet_id": sheet.sheet_id, "table_id": table_id, "stage": "families"}
            | vars(problem)
            for sheet, own in changed.items()
            for table_id, problem in own
        ]
        insert_rows(self._con, "_problems", rows)
