"""A stack's periods, held against one another: those that a member leaves unclear, and those that no member has."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from shlex import quote
from statistics import median
from typing import NamedTuple

from xlindy_dagster.families.members import Member, shared
from xlindy_dagster.problems import Problem
from xlindy_dagster.text.periods import Period, Span, periods_between

_MOSTLY = 0.5
_REGULAR = 0.6  # the share of its periods that a series must have for a gap to be news
_DAILY = 0.85
_LISTED = 12
_DAYS: dict[Span, int] = {"year": 350, "quarter": 85, "month": 25, "week": 6}  # the least between two issues
_LONGEST_GAP = 40  # in periods. What lies further off is another series, or no date


class Gap(NamedTuple):
    period: Period
    series: str | None


def settle_periods(members: Sequence[Member], decided: Collection[Member]) -> None:
    spans = Counter(member.period.span for member in members if member.period)
    if not spans:
        return
    _prefer_names_to_stale_tabs(members)
    span, count = max(spans.items(), key=lambda item: (item[1], item[0] != "year", item[0]))
    if span == "month":
        months = {member.period for member in members}
        for member in members:
            if member.period and member.period.day and member.period.coarsened(span) in months:
                member.period = member.period.coarsened(span)
    undated = [m for m in members if not m.period or (m.period.span == "year" != span and not m.named_period)]
    dated = [member for member in members if member.period and member.period.span == span]
    for member in undated if count >= len(undated) + (span == "year") else ():
        _date_by_rows(member, dated, member in decided)


def _prefer_names_to_stale_tabs(members: Sequence[Member]) -> None:
    """Files of several months whose only tab, copied from one to the next, names the same month."""
    in_file = Counter(member.sheet.workbook_id for member in members)
    claims: defaultdict[Period, list[Member]] = defaultdict(list)
    for member in members:
        period, named = member.period, member.named_period
        if period and named and named.span == period.span and in_file[member.sheet.workbook_id] == 1:
            claims[period].append(member)
    for period, rivals in claims.items():
        for member in rivals if len({member.named_period for member in rivals}) > 1 else ():
            if member.named_period != period:
                member.period = member.named_period
                message = (
                    f"{member.sheet.label} says {period}, as another file does, but its name says {member.period}, "
                    f"which is taken. {_how_to_date(member)}"
                )
                member.problems.append(Problem("period_unknown", message))


def _date_by_rows(member: Member, dated: Sequence[Member], is_decided: bool) -> None:
    """A file without a period that has the rows of one period is a version of that one."""
    periods = {other.period for other in dated if shared(member.profile.rows, other.profile.rows) >= _MOSTLY}
    lacks = f"{member.sheet.label} does not say which period it is for"
    if len(periods) == 1:
        member.period = periods.pop()
    elif member.sheet.is_revision and not is_decided:
        message = f"{lacks}, and its name says that it replaces a file. It is held back. {_how_to_date(member)}"
        member.leave_out("held", Problem("period_unknown", message, severity="error"))
    else:
        member.period = None
        member.problems.append(Problem("period_unknown", f"{lacks}. It counts, without one. {_how_to_date(member)}"))


def _how_to_date(member: Member) -> str:
    return f"Give it a period with `xlindy families --period {quote(member.sheet.path)} PERIOD`."


def find_gaps(members: Sequence[Member], explained: Collection[int | None]) -> list[Gap]:
    """Reports each gap on the member after it, unless it is `explained`: by their starts, periods of faulty sheets."""
    by_series: defaultdict[str | None, dict[Period, Member]] = defaultdict(dict)
    for member in members:
        if member.period and member.period.year and member.state == "counted":
            by_series[member.series].setdefault(member.period, member)
    withheld = [member.period for member in members if member.period and member.state in ("held", "ignored")]
    rhythm = _rhythm({period for issues in by_series.values() for period in issues})
    if rhythm is None:
        return []
    span, expected = rhythm
    present = {period.coarsened(span) for period in withheld}
    gaps = []
    for series, issues in by_series.items():
        coarse = {around: member for period, member in issues.items() if (around := period.coarsened(span))}
        run: list[Period] = []
        last: Member | None = None
        for period in expected:
            if period in coarse:
                if last and _is_only_late(last, coarse[period], span):
                    run = []
                if missing := [gap for gap in run if gap.start not in explained]:
                    coarse[period].problems.append(_gap_problem(missing, series))
                gaps += [Gap(gap, series) for gap in run]
                run, last = [], coarse[period]
            elif last and period not in present:
                run.append(period)
    return gaps


def _is_only_late(before: Member, member: Member, span: Span) -> bool:
    """Monday's file after the Sunday of two weeks before skips a week of the calendar, but none of the series."""
    days = [period.first_day for period in (before.period, member.period) if period and period.day]
    return (
        len(days) == 2 and span in _DAYS and bool(days[0] and days[1] and (days[1] - days[0]).days < 1.7 * _DAYS[span])
    )


def _gap_problem(missing: Sequence[Period], series: str | None) -> Problem:
    listed = ", ".join(map(str, missing[:_LISTED])) + f" and {len(missing) - _LISTED} more" * (len(missing) > _LISTED)
    return Problem("period_missing", f"No file has come for {listed}{f' of the series {series}' if series else ''}.")


def _rhythm(periods: Collection[Period]) -> tuple[Span, list[Period]] | None:
    """The span of a regular series, and all its periods from the first to the last."""
    if len(periods) < 3:
        return None
    span = Counter(period.span for period in sorted(periods)).most_common(1)[0][0]
    if span == "day":  # month-end or weekly files are dated by a day
        days = sorted(day for period in periods if (day := period.first_day))
        step = median((b - a).days for a, b in pairwise(days))
        span = next((coarser for coarser, least in _DAYS.items() if step >= least), span)
    given = sorted({p for period in periods if (p := period.coarsened(span))}, key=lambda period: period.start)
    if len(given) < max(3, _DAILY * len(periods)):
        return None
    expected = list(_filled(given))
    if span == "day":
        weekdays = {day.weekday() for period in given if (day := period.first_day)}
        expected = [period for period in expected if (day := period.first_day) and day.weekday() in weekdays]
    else:
        places = {period: place for place, period in enumerate(expected)}
        steps = Counter(places[b] - places[a] for a, b in pairwise(given))
        if all(step % min(steps) == 0 for step in steps):
            expected = expected[:: min(steps)]
    return (span, expected) if len(given) >= (_DAILY if span == "day" else _REGULAR) * len(expected) else None


def _filled(given: Sequence[Period]) -> Iterator[Period]:
    yield given[0]
    for earlier, later in pairwise(given):
        between = periods_between(earlier, later) if later.year - earlier.year <= _LONGEST_GAP else []
        yield from between if len(between) <= _LONGEST_GAP else ()
        yield later
