"""Which of a feed's deliveries count, and what there is to say about them together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import pairwise
from typing import Literal

from xlindy_dagster.feeds.delivery import Delivery, Finding
from xlindy_dagster.feeds.model import Feed
from xlindy_dagster.feeds.patterns import loosened
from xlindy_dagster.text.periods import Period, periods_between

Status = Literal["accepted", "superseded", "rejected"]
_LISTED_GAPS = 24  # of one run of missing periods; a longer one is a single problem


@dataclass(eq=False)
class Version:
    """A delivery among the others."""

    delivery_no: int  # rises with each version of a file
    workbook_id: str
    path: str
    sha256: str | None
    arrival: tuple[int, int]  # the run, and the time of modification
    delivery: Delivery
    has_passed: bool = False  # what was accepted once is never rejected for what came later
    former_period: str | None = None  # of the version that it replaced
    status: Status = "rejected"
    rejection: Finding | None = None
    winner: "Version | None" = None
    is_latest: bool = True

    @property
    def order(self) -> tuple[int, int, str, int]:
        return *self.arrival, self.path, self.delivery_no

    @property
    def place(self) -> tuple[str, str | None]:
        return loosened(self.delivery.branch) if self.delivery.branch else "", self.delivery.period

    @property
    def reason(self) -> str | None:
        if self.rejection:
            return self.rejection.message
        return f"{self.winner.path} counts in its place." if self.winner else None


@dataclass
class Standing:
    kept: list[Version]  # each file's latest version and, if that is rejected, its last good one
    problems: list[tuple[Version | None, Finding]] = field(default_factory=list)


def settle(feed: Feed, versions: Sequence[Version]) -> Standing:
    _judge(feed, versions)
    latest: dict[str, Version] = {}
    good: dict[str, Version] = {}
    for version in sorted(versions, key=lambda version: version.delivery_no):
        latest[version.workbook_id] = version
        if version.has_passed:
            if before := good.get(version.workbook_id):
                moved = before.delivery.period != version.delivery.period and before.sha256 != version.sha256
                version.former_period = before.delivery.period if moved else before.former_period
            good[version.workbook_id] = version
    # Of a period the latest counts; of the same bytes sent twice, the first.
    winners = {v.delivery.slot: v for v in sorted(good.values(), key=lambda v: v.order, reverse=not feed.every)}
    kept = list(dict.fromkeys([*good.values(), *latest.values()]))
    for version in kept:
        version.is_latest = latest[version.workbook_id] is version
        winner = winners[version.delivery.slot] if version.has_passed else None
        version.status = "rejected" if winner is None else "accepted" if winner is version else "superseded"
        version.winner = None if winner is version else winner
    return Standing(kept, list(_problems(feed, kept, list(winners.values()))))


def _judge(feed: Feed, versions: Sequence[Version]) -> None:
    """The rules that look at other deliveries, earliest period first."""
    pending = []
    for version in versions:
        version.rejection = version.delivery.rejection
        if not version.has_passed and not version.rejection:
            pending.append(version)
    passed = sorted((version for version in versions if version.has_passed), key=lambda version: version.order)
    by_place = {version.place: version for version in passed} if feed.every else {}
    by_workbook = {version.workbook_id: version for version in passed}
    for version in sorted(pending, key=lambda version: (version.delivery.period or "", version.order)):
        changes = [finding for finding in _changes(feed, version, by_place) if finding.severity == "error"]
        replaced = (by_place.get(version.place), by_workbook.get(version.workbook_id))
        displaced = [other for other in replaced if other and other.delivery.row_count and other.order < version.order]
        if displaced and not version.delivery.row_count and not feed.min_rows:
            message = (
                f"It has no rows, and would replace those of {displaced[0].path}. If there really are none, "
                f"add min_rows = 0 to {feed.name}.toml."
            )
            version.rejection = Finding("min_rows", message)
        elif changes:
            version.rejection = changes[0]
        else:
            version.has_passed, by_workbook[version.workbook_id] = True, version
            if feed.every and (version.place not in by_place or by_place[version.place].order < version.order):
                by_place[version.place] = version


def _next_to(period: str, step: int) -> Period | None:
    own = Period.parse(period)
    edge = own and (own.last_day if step > 0 else own.first_day)
    return Period.around(edge + timedelta(step), own.span) if own and edge else None


def _changes(feed: Feed, version: Version, by_place: dict[tuple[str, str | None], Version]) -> Iterator[Finding]:
    branch, period = version.place
    before = by_place.get((branch, str(_next_to(period, -1)))) if period and version.delivery.sums else None
    for name, total in version.delivery.sums.items() if before else ():
        rule, earlier = feed.columns[name].max_change, before.delivery.sums[name] if before else 0
        if rule and before and abs(total - earlier) > rule.value * abs(earlier) * (1 + 1e-12):
            message = (
                f"The sum of {name} is {total:,.15g}, against {earlier:,.15g} in {before.delivery.period}: it changed "
                f"by more than {100 * rule.value:g}%. Mend the file or, if it is right, raise max_change in "
                f"{feed.name}.toml."
            )
            yield Finding("max_change", message, severity=rule.severity, column=name)


def _other_units(before: Version, version: Version) -> Iterator[Finding]:
    for name, (unit, scale) in version.delivery.units.items():
        old_unit, old_scale = before.delivery.units.get(name, (unit, scale))
        if scale != old_scale or (unit and old_unit and unit != old_unit):
            message = (
                f"Its {name} is in units of {f'{scale} {unit}'.strip()}, but that of {before.path} in units of "
                f"{f'{old_scale} {old_unit}'.strip()}. Values are taken as written, so do not add them up."
            )
            yield Finding("delivery_doubt", message, severity="warning")


def _problems(
    feed: Feed, kept: Sequence[Version], counted: Sequence[Version]
) -> Iterator[tuple[Version | None, Finding]]:
    by_place = {version.place: version for version in counted} if feed.every else {}
    counted_files = {version.workbook_id for version in counted}
    for version in kept:
        if found := version.rejection:
            later = by_place.get(version.place)
            is_resolved = later and later.workbook_id != version.workbook_id and later.order > version.order
            start = f"The feed {feed.name} rejects {version.path}"
            start += ", and keeps its earlier rows." if version.workbook_id in counted_files else "."
            severity: Literal["info", "error"] = "info" if is_resolved else "error"
            place = found.sheet_id, found.row_no, found.col_no
            yield version, Finding("delivery_rejected", f"{start} {found.message}", *place, severity)
    in_order = sorted(counted, key=lambda version: (version.place, version.order))
    for at, version in enumerate(in_order):
        notes = [*version.delivery.notes, *_other_units(in_order[max(at - 1, 0)], version)]
        for change in _changes(feed, version, by_place):  # the period before may have come, or changed, later
            notes.append(
                Finding("feed_rule", change.message, severity="info" if change.severity == "info" else "warning")
            )
        if not version.delivery.row_count and not feed.min_rows:
            notes.append(Finding("delivery_doubt", "It has the feed's headers and no rows.", severity="warning"))
        if feed.every and version.former_period and (version.place[0], version.former_period) not in by_place:
            message = (
                f"It held {version.former_period} and was overwritten with {version.delivery.period}, so "
                f"{version.former_period} has left the feed. Give each {feed.every}'s file a name of its own."
            )
            notes.append(Finding("period_replaced", message, severity="warning"))
        for note in notes:
            text = f"In the feed {feed.name}, {version.path}: {note.message}"
            yield version, Finding(note.code, text, note.sheet_id, note.row_no, note.col_no, note.severity)
    places = [(version.delivery.branch, version.delivery.period) for version in counted]
    for gap in find_gaps(feed, places):
        yield None, Finding("period_missing", gap.message, severity="warning")


@dataclass(frozen=True)
class Gap:
    period: str
    branch: str | None
    message: str
    is_acknowledged: bool = False


Places = Sequence[tuple[str | None, str | None]]  # the branch and period of each delivery that counts


def _by_branch(feed: Feed, places: Places) -> Iterator[tuple[str | None, list[Period]]]:
    branches: dict[str, tuple[str | None, list[Period]]] = {}
    for branch, text in sorted(places, key=lambda place: (place[1] or "", place[0] or "")) if feed.every else ():
        if text and (period := Period.parse(text)):
            branches.setdefault(loosened(branch) if branch else "", (branch, []))[1].append(period)
    yield from branches.values()


def find_gaps(feed: Feed, places: Places) -> list[Gap]:
    gaps = []
    for branch, periods in _by_branch(feed, places):
        source = f" from {branch}" if branch else ""
        for earlier, later in pairwise(periods):
            missing = list(map(str, periods_between(earlier, later)))
            for period in [f"{missing[0]} to {missing[-1]}"] if len(missing) > _LISTED_GAPS else missing:
                gaps.append(Gap(period, branch, f"The feed {feed.name} has no accepted delivery{source} for {period}."))
    return gaps


def find_late(feed: Feed, places: Places, today: date) -> list[str]:
    """A period is late `due` days after its end or, without `due`, when the next one has ended too."""
    late = []
    for branch, periods in _by_branch(feed, places):
        awaited = _next_to(str(periods[-1]), 1)
        following = awaited and _next_to(str(awaited), 1)
        if awaited and awaited.last_day and following and following.last_day:
            due = following.last_day if feed.due is None else awaited.last_day + timedelta(feed.due)
            if today > due:
                source = f" from {branch}" if branch else ""
                late.append(f"The feed {feed.name} has no delivery{source} for {awaited}, which was due on {due}.")
    return late
