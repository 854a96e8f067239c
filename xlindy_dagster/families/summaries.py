"""Members of a stack that only repeat others: a sheet or file that sums its siblings, and a hidden copy."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate
from shlex import quote

from xlindy_dagster.families.members import Member, shared
from xlindy_dagster.families.versions import marks_of
from xlindy_dagster.problems import Problem
from xlindy_dagster.text.periods import Period, Span, split_period
from xlindy_dagster.text.words import TOTAL

_SUMMARY_WORDS = frozenset(
    "summary consolidated consolidation combined overall all overview annual year jahr ubersicht synthese".split()  # noqa: SIM905
)
_MOSTLY = 0.5
_ROUNDED, _EXACT = 1e-3, 1e-7
_COARSER: tuple[Span, ...] = ("week", "month", "quarter", "half", "year")

_Sums = dict[str, float]


def leave_out_repeats_in_workbooks(members: Sequence[Member], exempt: Collection[Member]) -> None:
    workbooks = defaultdict(list)
    for member in members:
        workbooks[member.sheet.workbook_id].append(member)
    for siblings in workbooks.values():
        if len(siblings) > 1:
            siblings.sort(key=lambda member: member.sheet.sheet_no)
            _leave_out_hidden_copies(siblings, exempt)
            _leave_out_sums([member for member in siblings if member.state == "counted"], exempt, is_one_file=True)


def leave_out_repeats_across_files(members: Sequence[Member], exempt: Collection[Member]) -> None:
    """`members` count so far: one of each series and period."""
    periods = defaultdict(list)
    for member in members:
        periods[member.period].append(member)
    for period, siblings in periods.items():
        if period and len({member.sheet.workbook_id for member in siblings}) > 1:
            _leave_out_sums(siblings, exempt, is_one_file=False)
    spans = {period.span for period in periods if period}
    for span in _COARSER if len(spans) > 1 else ():
        if span in spans:
            _leave_out_overlaps([member for member in members if member.state == "counted"], span, exempt)


def _leave_out_hidden_copies(siblings: Sequence[Member], exempt: Collection[Member]) -> None:
    shown = [member for member in siblings if not member.sheet.is_hidden]
    for member in siblings:
        if member.sheet.is_hidden and member not in exempt:
            own = split_period(member.sheet.name)[0]
            for other in shown:
                if (not own or member.period == other.period) and _is_mostly_the_same(member, other):
                    message = f"{member.sheet.label} is a hidden copy of the sheet {other.sheet.name}, and stays out."
                    member.leave_out("duplicate", Problem("sheet_is_copy", message, severity="info"))
                    break


def _is_mostly_the_same(a: Member, b: Member) -> bool:
    return a.profile.digest == b.profile.digest or shared(a.profile.rows, b.profile.rows) >= _MOSTLY


def _leave_out_sums(siblings: Sequence[Member], exempt: Collection[Member], is_one_file: bool) -> None:
    names = {member: _own_words(member, is_one_file) for member in siblings}
    common = frozenset.intersection(*names.values()) if names else frozenset()
    named = {member for member in siblings if _says_total(names[member] - common)}
    finest = min((_length(member.period) for member in siblings if member not in named), default=0)
    named |= {member for member in siblings if _length(member.period) > finest}
    parts = [member for member in siblings if member not in named]
    if not parts:
        return
    sums = {member: _sums(member) for member in siblings}
    whole = _added([sums[member] for member in parts])
    for member in siblings:
        if member in exempt:
            continue
        if member in named:
            if any(_agree(sums[member], run, _ROUNDED, 0) for run in (whole, *_runs(member, siblings, named, sums))):
                message = f"{member.sheet.label} is the sum of other sheets, and stays out."
                member.leave_out("summary", Problem("sheet_is_total", message, severity="info"))
            elif len(parts) > 1 and _says_total(names[member] - common):
                message = (
                    f"{member.sheet.label} is named as a total, but is not the sum of {parts[0].sheet.label} and "
                    f"its like. It stays out. {_how_to_count(member)}"
                )
                member.leave_out("summary", Problem("total_disagrees", message))
        elif len(parts) > 2 and _is_unnamed_sum(member, parts, sums, whole):
            message = (
                f"{member.sheet.label} is the sum of {len(parts) - 1} other sheets, and stays out. "
                + _how_to_count(member)
            )
            member.leave_out("summary", Problem("sheet_is_total", message))


def _is_unnamed_sum(member: Member, parts: Sequence[Member], sums: dict[Member, _Sums], whole: _Sums) -> bool:
    rest = {key: value - sums[member].get(key, 0) for key, value in whole.items()}
    if not _agree(sums[member], rest, _EXACT, _MOSTLY):
        return False
    others = [other for other in parts if other is not member and any(sums[other].values())]
    periods = {other.period for other in others}
    if len(others) < 2 or (len(periods) > 1 and split_period(member.sheet.name)[0] and member.period not in periods):
        return False  # March may happen to be January plus February
    # As may the third of 10, 20 and 30.
    thirds = {key: value / 3 for key, value in sums[member].items()}
    return len(others) > 2 or not any(_agree(thirds, sums[other], _EXACT, _MOSTLY) for other in others)


def _runs(
    member: Member, siblings: Sequence[Member], named: Collection[Member], sums: dict[Member, _Sums]
) -> Iterator[_Sums]:
    """The sums of the sheets next to it, further and further to either side."""
    place = siblings.index(member)
    for side in siblings[:place][::-1], siblings[place + 1 :]:
        running = accumulate((sums[other] for other in side if other not in named), lambda a, b: _added([a, b]))
        next(running, None)
        yield from running


def _leave_out_overlaps(members: Sequence[Member], span: Span, exempt: Collection[Member]) -> None:
    """A quarter beside its months."""
    inside = defaultdict(list)
    for member in members:
        if member.period and member.period.span != span and (around := member.period.coarsened(span)):
            inside[around].append(member)
    for member in members:
        if not member.period or member.period.span != span or member in exempt:
            continue
        parts = [part for part in inside.get(member.period, ()) if member.series in (None, part.series)]
        if parts and _agree(_sums(member), _added([_sums(part) for part in parts]), _ROUNDED, 0):
            message = f"{member.sheet.label} is the sum of the periods within {member.period}, and stays out."
            member.leave_out("summary", Problem("sheet_is_total", message, severity="info"))
        elif parts:
            message = (
                f"{member.sheet.label} is for {member.period}, which includes {parts[0].period} of "
                f"{parts[0].sheet.path}, so it is held back. {_how_to_count(member)} If it is for "
                f"another period, run `xlindy families --period {quote(member.sheet.path)} PERIOD`."
            )
            member.leave_out("held", Problem("period_overlaps", message, severity="error"))


def _how_to_count(member: Member) -> str:
    sheet = member.sheet
    return f"If it is to count, run `xlindy families --counts {quote(sheet.path)} too --sheet {quote(sheet.name)}`."


def _own_words(member: Member, is_one_file: bool) -> frozenset[str]:
    return frozenset(marks_of(member.sheet.name).words + (() if is_one_file else member.sheet.marks.words))


def _says_total(words: frozenset[str]) -> bool:
    return not words.isdisjoint(_SUMMARY_WORDS) or any(TOTAL.search(word) for word in words)


def _length(period: Period | None) -> int:
    return 1 + len(_COARSER) if period is None else ("day", *_COARSER).index(period.span)


def _sums(member: Member) -> _Sums:
    columns = zip(member.shape.keys, member.shape.columns, member.profile.sums, strict=True)
    return {str(key): value for key, column, value in columns if value and not column.is_row_label}


def _added(parts: Sequence[_Sums]) -> _Sums:
    total: defaultdict[str, float] = defaultdict(float)
    for part in parts:
        for key, value in part.items():
            total[key] += value
    return total


def _agree(stated: _Sums, added: _Sums, tolerance: float, share: float) -> bool:
    """In one column at least, and in that share of them: prices and rates do not add up."""
    agreeing = sum(math.isclose(value, added.get(key, 0), rel_tol=tolerance) for key, value in stated.items())
    return agreeing >= max(1, share * len(stated))
