"""How a stack's columns change from one issue to the next. A change is reported on the sheet where it begins."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from shlex import quote

from xlindy_dagster.families.alignment import Alignment, Identity, Place, unit_of
from xlindy_dagster.families.column_types import kind_of
from xlindy_dagster.families.members import Member, shared
from xlindy_dagster.families.shapes import Shape, TableColumn
from xlindy_dagster.families.stacks import Stack
from xlindy_dagster.problems import Problem, Severity

_LISTED = 6
_USUAL = 0.75  # of the series of a stack, for a column that one of them lacks to be news
_THOUSANDFOLD = 0.4  # how near to three powers of ten a jump must be to look like another scale


def report_column_changes(stack: Stack, alignment: Alignment, family: str) -> None:
    by_series = defaultdict(list)
    for member in stack.members:
        if member.state == "counted":
            by_series[member.series].append(member)
    comparer = _Comparer(alignment, family)
    firsts = [members[0] for members in by_series.values()]
    for member, other in comparer.odd_ones(firsts):
        _report(stack, member, other, [change for change in comparer.changes(other.shape, member.shape) if change[1]])
    for members in by_series.values():
        seen: set[tuple[str, str]] = set()
        for before, member in pairwise(members):
            if before.shape != member.shape:
                # To change back is no news.
                seen.update(
                    (problem.code, problem.message) for problem, _ in comparer.changes(member.shape, before.shape)
                )
                changes = comparer.changes(before.shape, member.shape)
                _report(stack, member, before, [c for c in changes if c[1] or (c[0].code, c[0].message) not in seen])
            _report(stack, member, before, [(problem, True) for problem in comparer.oddities(before, member)])


def _report(stack: Stack, member: Member, before: Member, changes: Iterable[tuple[Problem, bool]]) -> None:
    for problem, _ in changes:
        message = f"In {stack.relation}, compared with {before.sheet.label}, {problem.message}"
        member.problems.append(replace(problem, message=message))


class _Comparer:
    def __init__(self, alignment: Alignment, family: str) -> None:
        self.alignment, self.family = alignment, family
        self._changes: dict[tuple[Shape, Shape], list[tuple[Problem, bool]]] = {}
        self._places: dict[Shape, dict[Identity, Place]] = {}

    def places(self, shape: Shape) -> dict[Identity, Place]:
        if shape not in self._places:
            identities = self.alignment.identities[shape]
            self._places[shape] = {found.timeless: Place(shape, index) for index, found in enumerate(identities)}
        return self._places[shape]

    def odd_ones(self, firsts: Sequence[Member]) -> Iterator[tuple[Member, Member]]:
        """Series that lack a column which most others have, each with one that has them all."""
        counts = Counter(identity for member in firsts for identity in self.places(member.shape))
        usual = {identity for identity, count in counts.items() if count >= _USUAL * len(firsts)}
        if len(firsts) == 2:
            usual = set(self.places(firsts[0].shape))
        whole = next((member for member in firsts if usual <= self.places(member.shape).keys()), None)
        yield from ((m, whole) for m in firsts if whole and not usual <= self.places(m.shape).keys())

    def changes(self, before: Shape, after: Shape) -> list[tuple[Problem, bool]]:
        """Each with whether it leaves a column without this member's values."""
        if (before, after) not in self._changes:
            self._changes[before, after] = list(self._compare(self.places(before), self.places(after)))
        return self._changes[before, after]

    def _compare(self, old: Mapping[Identity, Place], new: Mapping[Identity, Place]) -> Iterator[tuple[Problem, bool]]:
        gone = {key.measure: place.column for key, place in old.items() if key not in new}
        come = {key.measure: place.column for key, place in new.items() if key not in old}
        if moved := [(gone.pop(measure), come.pop(measure)) for measure in list(gone) if measure in come]:
            units = "; ".join(
                f"{b.header!r} went from {a.unit or 'no stated unit'} to {b.unit}" for a, b in moved[:_LISTED]
            )
            yield Problem("unit_changed", f"{units}. Each unit has a column of its own."), False
        if gone:
            message = f"{_the_columns(gone.values())} gone, and NULL in these rows."
            if come:
                a, b = next(iter(gone.values())), next(iter(come.values()))
                message += (
                    f" New: {listed_headers(come.values())}. If one is the other renamed, run for instance "
                    f"`xlindy families --join-columns {self.family} {quote(a.header)} {quote(b.header)}`."
                )
            is_loss = any(kind_of(c) and (c.header_path or kind_of(c) != "text") for c in gone.values())
            yield Problem("column_missing", message, severity="warning" if is_loss else "info"), is_loss
        elif come:
            yield Problem("column_added", f"{_the_columns(come.values())} new.", severity="info"), False
        pairs = [(old[key], place) for key, place in new.items() if key in old]
        yield from ((problem, False) for check in (self._renames, self._units, self._kinds) for problem in check(pairs))

    def _renames(self, pairs: Sequence[tuple[Place, Place]]) -> Iterator[Problem]:
        measures = [(a, b, [place.shape.keys[place.index].timeless for place in (a, b)]) for a, b in pairs]
        renamed = [(a, b, names) for a, b, names in measures if names[0].lstrip("@") != names[1].lstrip("@")]
        is_sure = self.alignment.matching.is_sure
        unsure = [(a, b, names) for a, b, names in renamed if not all(is_sure.get(name, True) for name in names)]
        if shown := (unsure or renamed)[:_LISTED]:
            message = "; ".join(f"{a.column.header!r} has become {b.column.header!r}" for a, b, _ in shown)
            message += ". Both are stacked as one column. If they are different things, run "
            message += f"`xlindy families --keep-apart {self.family} {quote(shown[0][1].column.header)}`."
            yield Problem("column_renamed", message, severity="warning" if unsure else "info")

    def _units(self, pairs: Sequence[tuple[Place, Place]]) -> Iterator[Problem]:
        scales = self.alignment.scales
        figures = [(a, b) for a, b in pairs if kind_of(a.column) == kind_of(b.column) == "number"]
        changed = [(a, b) for a, b in figures if _unit(a.column) != _unit(b.column)]
        converted = [(a, b) for a, b in changed if scales.get(a) != scales.get(b)]
        if not changed:
            return
        a, b = (converted or changed)[0]
        message = f"the column {b.column.header!r} went from {_unit(a.column)} to {_unit(b.column)}. "
        severity: Severity = "warning"
        if converted:
            message += "All its values are stacked in the smallest scale that it has had."
            severity = "info" if scales.get(b, 1) > scales.get(a, 1) else "warning"
        else:
            message += "Its values are stacked as written, since only one of the two says what they are counted in."
        yield Problem("unit_changed", message, severity=severity)

    def _kinds(self, pairs: Sequence[tuple[Place, Place]]) -> Iterator[Problem]:
        for a, b in pairs:
            kinds = kind_of(a.column), kind_of(b.column)
            is_read = any(
                c.index == place.index for place in (a, b) for c in self.alignment.conversions.get(place.shape, ())
            )
            if None not in kinds and kinds[0] != kinds[1] and not is_read:
                message = (
                    f"the column {b.column.header!r} went from {kinds[0]} to {kinds[1]}. It is stacked as VARCHAR."
                )
                yield Problem("column_retyped", message, severity="info" if b.column.is_row_label else "warning")

    def oddities(self, before: Member, member: Member) -> Iterator[Problem]:
        """What only the values show."""
        old = self.places(before.shape)
        for key, place in self.places(member.shape).items():
            if key in old and place.column.scale == old[key].column.scale and not place.column.is_row_label:
                a, b = before.profile.sizes[old[key].index], member.profile.sizes[place.index]
                if a and b and member.profile.row_count > 1 and abs(abs(math.log10(a / b)) - 3) < _THOUSANDFOLD:
                    size = "small" if b < a else "large"
                    message = f"the figures of {place.column.header!r} are a thousand times as {size}"
                    yield Problem("unit_changed", f"{message}, and no scale is stated. They are stacked as written.")
                    break
        has_grown = 1 < before.profile.row_count < member.profile.row_count and before.period != member.period
        is_journal = has_grown and any(kind_of(column) == "date" for column in member.shape.columns)
        if is_journal and shared(before.profile.rows, member.profile.rows) == 1:
            yield Problem(
                "rows_repeated", "this one has all the same rows and more. A sum over both counts them twice."
            )


def _unit(column: TableColumn) -> str:
    scale = f"times {column.scale:,.10g}" if column.scale not in (None, 1) else ""
    return " ".join(filter(None, (unit_of(column), scale))) or "no stated unit"


def listed_headers(columns: Collection[TableColumn]) -> str:
    headers = [repr(column.header) for column in columns]
    return ", ".join(headers[:_LISTED]) + f" and {len(headers) - _LISTED} more" * (len(headers) > _LISTED)


def _the_columns(columns: Collection[TableColumn]) -> str:
    return (
        f"the column {listed_headers(columns)} is"
        if len(columns) == 1
        else f"the columns {listed_headers(columns)} are"
    )
