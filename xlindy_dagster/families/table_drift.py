"""Tables that come and go from one issue of a report to the next."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from shlex import quote

from xlindy_dagster.families.drift import listed_headers
from xlindy_dagster.families.members import Member, MemberSheet
from xlindy_dagster.families.naming import Origin
from xlindy_dagster.families.stacks import Stack
from xlindy_dagster.problems import Problem
from xlindy_dagster.text.periods import split_period

_LISTED = 6


def report_table_changes(sheets: Sequence[MemberSheet], stacks: Sequence[Stack]) -> None:
    """Tables that a sheet lacks, and tables that are in no relation though their like are."""
    stack_of = {member: stack for stack in stacks for member in stack.members}
    relations = [stack for stack in stacks if stack.relation]
    by_origin: defaultdict[Origin, list[MemberSheet]] = defaultdict(list)
    for sheet in sorted(sheets, key=lambda sheet: sheet.order):
        by_origin[sheet.origin].append(sheet)
    for namesakes in by_origin.values():
        had = [{stack_of[table]: table for table in sheet.tables if table in stack_of} for sheet in namesakes]
        counts = Counter(stack for held in had for stack in held)
        usual = [stack for stack, count in counts.items() if stack.relation and 2 * count >= len(namesakes)]
        for index, (sheet, held) in enumerate(zip(namesakes, had, strict=True)):
            if any(stack.is_parted for stack in held):
                continue
            lone = [table for stack, table in held.items() if not stack.relation]
            lacking = [stack for stack in usual if stack not in held]
            if lone and (lacking or (len(lone) == len(held) and sheet.family_id)):
                homes = lacking or [s for s in relations if s.members[0].sheet.family_id == sheet.family_id]
                if homes:
                    _report_unstacked(lone[0], homes[0], is_due=bool(lacking) and sheet.is_dated)
                continue
            for table in lone:
                like = (s for s, other in held.items() if s.relation and other.shape.measures == table.shape.measures)
                if home := next(like, None):
                    _report_unstacked(table, home, is_due=False)
                elif index:
                    message = (
                        f"No other sheet has a table like this one of {sheet.label}, so no family relation has it."
                    )
                    table.problems.append(Problem("table_added", message, severity="info"))
            previous = namesakes[index - 1]
            if index and previous.workbook_id != sheet.workbook_id and (sheet.family_id or sheet.is_dated):
                for stack in had[index - 1]:
                    if stack.relation and stack not in held:
                        message = f"{sheet.label} lacks the table of {stack.relation}, which {previous.path} had."
                        sheet.problems.append(Problem("table_missing", message))
    _report_missing_sheets(sheets)


def _report_unstacked(table: Member, home: Stack, is_due: bool) -> None:
    path = table.sheet.path
    headers = listed_headers(table.shape.columns) if table.shape.has_headers else "none"
    message = (
        f"{table.sheet.label} resembles the sheets in {home.relation}, but this table is not stacked with them. Its "
        f"headers: {headers}. If it lost its header row or "
        f"was misread, correct it in `xlindy review`. To stack it as it is, run "
        f"`xlindy families --join {home.relation} {quote(path)}`."
    )
    table.problems.append(Problem("table_not_stacked", message, severity="error" if is_due else "warning"))


def _report_missing_sheets(sheets: Sequence[MemberSheet]) -> None:
    last: dict[tuple[str, str], MemberSheet] = {}
    for sheet in sorted(
        (sheet for sheet in sheets if sheet.workbook_sheets and sheet.family_id), key=lambda s: s.order
    ):
        file = sheet.origin[:2]
        previous, last[file] = last.get(file), sheet
        had, has = (previous and previous.workbook_sheets) or (), sheet.workbook_sheets or ()
        if previous and len(had) > len(has):
            present = {split_period(name)[1].strip() for name in has}
            if gone := [repr(name) for name in had if split_period(name)[1].strip() not in present]:
                message = f"{sheet.path} has no table on the sheet {', '.join(gone[:_LISTED])}, as {previous.path} had."
                sheet.problems.append(Problem("table_missing", message))
