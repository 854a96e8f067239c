"""Which members of a stack count: one for each period and series. No choice depends on how files were batched."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cmp_to_key, lru_cache
from shlex import quote

from xlindy_dagster.families.column_types import kind_of
from xlindy_dagster.families.decisions import Counts
from xlindy_dagster.families.members import Member, shared
from xlindy_dagster.families.periods import settle_periods
from xlindy_dagster.families.summaries import leave_out_repeats_across_files, leave_out_repeats_in_workbooks
from xlindy_dagster.families.versions import Marks, marks_of
from xlindy_dagster.problems import Problem

_MOSTLY, _NEARLY_ALL = 0.5, 0.8
_RIVALS = 8  # for each sign that a member shares with others, which keeps the work linear
_STUMP = 0.5  # a correction with a smaller share of the rows may hold only those that changed

_DOUBTFUL = (
    "This table is less certain than the setting min_confidence asks, so it is left out of its family's relation. "
    "Approve it in `xlindy review`."
)


class _Verdict(IntEnum):
    """What a member is to an earlier one of its period. The highest holds."""

    OTHER = 0
    UNCLEAR = 1
    LIKELY_VERSION = 2
    VERSION = 3
    DUPLICATE = 4


@dataclass(eq=False)
class _Line:
    """The versions of one series' issue, the earliest first."""

    versions: list[Member]
    duplicates: list[Member] = field(default_factory=list)


def choose_members(members: Sequence[Member], decided: Mapping[Member, Counts]) -> None:
    """Sets the state, period and series of a stack's members."""
    for member in members:
        if decided.get(member) == "never":
            member.state, member.reason = "ignored", "Left out by `xlindy families --counts`."
        elif member.is_doubtful:
            member.leave_out("held", Problem("table_held_back", _DOUBTFUL, severity="error"))
    # A word about a file is none about its sheet of totals.
    exempt = {member for member, counts in decided.items() if counts == "too"}
    in_one_file = Counter(member.sheet.workbook_id for member in members if member in exempt)
    lone = {member for member in exempt if in_one_file[member.sheet.workbook_id] == 1}
    leave_out_repeats_in_workbooks(_counted(members), lone)
    settle_periods(_counted(members), decided.keys())
    _Chooser(_counted(members), decided).choose()
    leave_out_repeats_across_files(_counted(members), decided.keys())


def _counted(members: Iterable[Member]) -> list[Member]:
    return [member for member in members if member.state == "counted"]


class _Chooser:
    def __init__(self, members: Sequence[Member], decided: Mapping[Member, Counts]) -> None:
        self.decided = decided
        self.slots: defaultdict[Hashable, list[Member]] = defaultdict(list)
        for member in members:
            self.slots[member.period or max(member.shape.periods, default=None)].append(member)
        by_file = Counter((slot, m.sheet.workbook_id) for slot, rivals in self.slots.items() for m in rivals)
        self._periods_in_file = Counter(workbook_id for _, workbook_id in by_file)
        tabs_tell = max(by_file.values(), default=0) > 1
        self.marks = {m: m.sheet.marks.plus(marks_of(m.sheet.name)) if tabs_tell else m.sheet.marks for m in members}
        self.cores = {member: marks.core for member, marks in self.marks.items()}
        self._slots_of: defaultdict[Hashable, set[Hashable]] = defaultdict(set)  # by core, and by source
        self._sources_of: defaultdict[str | None, set[str]] = defaultdict(set)  # by the bytes of a file
        for slot, rivals in self.slots.items():
            for member in rivals:
                self._slots_of[self.cores[member]].add(slot)
                self._slots_of[member.sheet.source].add(slot)
                self._sources_of[member.sheet.sha256].add(member.sheet.source)
        self._moved = {frozenset(sources) for sources in self._sources_of.values() if len(sources) > 1}
        self._series_by_word = {self.cores[m] for m in members if decided.get(m) == "too"}
        self._is_single_file = sum(len(rivals) == 1 for rivals in self.slots.values()) >= max(2, len(self.slots) / 2)

    def choose(self) -> None:
        lines = {slot: self._lines(members) for slot, members in self.slots.items()}
        for slot_lines in lines.values():
            for line in slot_lines:
                self._supersede(line)
        self._name_series(lines)
        self._leave_out_undated_copies()

    def _lines(self, members: list[Member]) -> list[_Line]:
        if len(members) == 1:
            return [_Line(members)]
        common = frozenset.intersection(*(self.cores[member] for member in members))
        lines: list[_Line] = []
        by_sign: defaultdict[Hashable, list[_Line]] = defaultdict(list)
        for member in sorted(members, key=cmp_to_key(self._compare_age)):
            own = self.cores[member] - common
            digest = [member.profile.digest] * bool(member.profile.row_count)
            signs = [self.cores[member], *digest, *own, *member.profile.rows[:_RIVALS]]
            near = [line for sign in (frozenset(common), *signs) for line in by_sign[sign][-_RIVALS:]]
            line = self._place(member, list(dict.fromkeys(near + lines[-2:])))
            if line is None and member.state == "counted":
                lines.append(line := _Line([member]))
            for sign in signs if line else ():
                by_sign[sign] += [line] if line else []
        return lines

    def _place(self, member: Member, lines: Sequence[_Line]) -> _Line | None:
        """The line that it joins. With none, it begins one unless it is held back."""
        counts = self.decided.get(member)
        if not lines or counts == "too":
            return None
        ranks = {line: max(self._rank(other, member) for other in line.versions[-_RIVALS:]) for line in lines}
        best, *others = sorted(lines, key=lambda line: ranks[line], reverse=True)
        verdict, rival = ranks[best][0], best.versions[-1]
        if verdict == _Verdict.DUPLICATE and not counts and self._is_same(rival, member):
            best.duplicates.append(member)
            return best
        if verdict == _Verdict.OTHER and not (counts and not others):
            if shared(rival.profile.rows, member.profile.rows) >= _NEARLY_ALL and not member.period:
                message = f"{member.sheet.label} has much the same rows as {rival.sheet.label}, and both count. "
                member.problems.append(Problem("rows_repeated", message + _how_to_settle(member, rival)))
            return None
        if not counts and (verdict == _Verdict.UNCLEAR or (others and ranks[others[0]] == ranks[best])):
            message = (
                f"{member.sheet.label} may be a new version of {rival.sheet.label}, or other figures for "
                f"{member.period or 'the same period'}. It is held back. {_how_to_settle(member, rival)}"
            )
            member.leave_out("held", Problem("period_repeated", message, severity="error"))
            return None
        if not counts and verdict == _Verdict.LIKELY_VERSION:
            message = f"{member.sheet.label} replaces {rival.sheet.label}, though most of its figures differ. "
            member.problems.append(Problem("period_repeated", message + _how_to_settle(member, rival)))
        best.versions.append(member)
        return best

    def _is_same(self, a: Member, b: Member) -> bool:
        return a.profile.digest == b.profile.digest and a.shape.keys == b.shape.keys and _units(a) == _units(b)

    def _rank(self, earlier: Member, later: Member) -> tuple[_Verdict, bool, bool, float]:
        """The verdict, and what says which of several lines it belongs to."""
        rows = shared(earlier.profile.rows, later.profile.rows)
        same_names = self.cores[earlier] == self.cores[later]
        verdict = self._verdict(earlier, later, rows)
        return verdict, same_names, bool(verdict) and not _captions_contrast(earlier, later), rows

    def _verdict(self, a: Member, b: Member, rows: float) -> _Verdict:
        mine, theirs = self.cores[a], self.cores[b]
        is_same, is_revised = self._is_same(a, b), self.marks[b].stage > self.marks[a].stage
        if a.sheet.workbook_id == b.sheet.workbook_id:
            is_copied = (self.marks[a].is_copy or self.marks[b].is_copy) and not _captions_contrast(a, b)
            if mine != theirs or not (is_revised or (is_copied and rows >= _MOSTLY)):
                return _Verdict.OTHER
            return _Verdict.DUPLICATE if is_same else _Verdict.VERSION if is_revised else _Verdict.UNCLEAR
        if is_same and a.sheet.sha256 == b.sheet.sha256 and a.sheet.name == b.sheet.name:
            return _Verdict.DUPLICATE
        if mine == theirs:
            return self._verdict_on_namesakes(a, b, rows)
        is_nested = mine < theirs or theirs < mine
        if self._series_by_word & {mine, theirs} or (self._run_together(mine, theirs) and not (is_nested and rows)):
            return _Verdict.OTHER
        if is_nested and (is_revised or (is_same and b.period)):
            return _Verdict.DUPLICATE if is_same else _Verdict.VERSION
        if _captions_contrast(a, b) or not b.period:
            return _Verdict.OTHER
        if is_same and not any(kind_of(column) == "number" for column in b.shape.columns):
            return _Verdict.DUPLICATE  # such as a page of notes that goes out with each file
        is_numbered = all(word.isdigit() for word in mine ^ theirs)
        if is_nested or (is_numbered and self._is_single_file):
            return _Verdict.UNCLEAR if rows or shared(a.profile.labels, b.profile.labels) >= _MOSTLY else _Verdict.OTHER
        return _Verdict.UNCLEAR if rows >= _NEARLY_ALL else _Verdict.OTHER

    def _verdict_on_namesakes(self, a: Member, b: Member, rows: float) -> _Verdict:
        mine, theirs = self.marks[a], self.marks[b]
        has_contrast = _captions_contrast(a, b)
        if self._is_same(a, b) and not has_contrast:
            return _Verdict.DUPLICATE
        if theirs.stage > mine.stage or theirs.stage > 0:
            return _Verdict.VERSION
        if has_contrast:
            return _Verdict.UNCLEAR if rows >= _MOSTLY else _Verdict.OTHER
        sources = frozenset((a.sheet.source, b.sheet.source))
        is_moved = any(sources <= together for together in self._moved)
        if len(sources) > 1 and not is_moved and rows < _MOSTLY and self._run_together(*sources):
            return _Verdict.OTHER
        is_carried_on = self._periods_in_file[b.sheet.workbook_id] > 1 and a.named_period != b.named_period
        if rows >= _MOSTLY or is_carried_on or (len(sources) > 1 and is_moved):
            return _Verdict.VERSION
        if not b.period and len(sources) == 1:
            return _Verdict.OTHER
        is_named_alike = a.sheet.path == b.sheet.path or (b.named_period and a.named_period == b.named_period)
        if is_named_alike and shared(a.profile.labels, b.profile.labels) >= _MOSTLY:
            return _Verdict.LIKELY_VERSION
        return _Verdict.UNCLEAR

    def _run_together(self, one: Hashable, other: Hashable) -> bool:
        """Whether both names have come for most periods, as two series do."""
        mine, theirs = self._slots_of[one], self._slots_of[other]
        return len(mine & theirs) >= max(2, max(len(mine), len(theirs)) / 2)

    def _compare_age(self, a: Member, b: Member) -> int:
        def key(member: Member, other: Member) -> tuple[object, ...]:
            marks, theirs, named = self.marks[member], self.marks[other], member.named_period
            is_comparable = named and other.named_period and named.span == other.named_period.span != "day"
            return (
                self.decided.get(member) == "instead",
                named.start if named and is_comparable else 0,
                marks.stage,
                marks.number if theirs.number or marks.is_copy or theirs.is_copy else 0,
                marks.day.start if marks.day and theirs.day else 0,
                member.sheet.modified,
                member.arrival,
            )

        return -1 if key(a, b) < key(b, a) else 1

    def _supersede(self, line: _Line) -> None:
        *earlier, last = line.versions
        for member in earlier:
            message = f"{member.sheet.label} is superseded by {last.sheet.label}."
            is_marked = member.sheet.is_rewritten or member.sheet.is_revision
            if is_marked and member.sheet.modified > last.sheet.modified and member.named_period == last.named_period:
                message += f" But it was changed after that one. {_how_to_settle(member, last)}"
                member.leave_out("superseded", Problem("file_superseded", message))
            else:
                member.leave_out("superseded", Problem("file_superseded", message, severity="info"))
        if earlier and last.profile.row_count < _STUMP * earlier[-1].profile.row_count and last not in self.decided:
            message = (
                f"{last.sheet.label} has {last.profile.row_count} rows, and replaces the "
                f"{earlier[-1].profile.row_count} of {earlier[-1].sheet.path}. {_how_to_settle(last, earlier[-1])}"
            )
            last.problems.append(Problem("period_repeated", message))
        for member in line.duplicates:
            member.state, member.reason = "duplicate", f"The same rows as another version of {last.sheet.label}."

    def _name_series(self, lines: Mapping[Hashable, Sequence[_Line]]) -> None:
        """By the words that tell apart any two lines of one period: those of their names, or else of their titles."""
        telling: defaultdict[int, set[str]] = defaultdict(set)
        for slot, rivals in lines.items():
            if len(rivals) > 1:
                choices = [self._words(line.versions[0]) for line in rivals]
                kinds = range(len(choices[0]) if slot else len(choices[0]) - 1)
                kind = max(kinds, key=lambda kind: len({frozenset(words[kind]) for words in choices}))
                sets = [set(words[kind]) for words in choices]
                telling[kind] |= set.union(*sets) - set.intersection(*sets)
        for line in (line for rivals in lines.values() for line in rivals) if telling else ():
            words = self._words(line.versions[0])
            series = " ".join(dict.fromkeys(w for kind in sorted(telling) for w in words[kind] if w in telling[kind]))
            for member in line.versions + line.duplicates:
                member.series = series or None

    def _words(self, member: Member) -> list[Sequence[str]]:
        named = self.marks[member].words
        source = marks_of(member.sheet.source).words
        return [[word for word in named if not word.isdigit()], _caption(member).words, source, named]

    def _leave_out_undated_copies(self) -> None:
        dated = {m.sheet.sha256: m for slot, members in self.slots.items() if slot for m in members}
        for member in _counted(self.slots.get(None, ())):
            if (other := dated.get(member.sheet.sha256)) and other.sheet.workbook_id != member.sheet.workbook_id:
                member.state, member.reason = "duplicate", f"The same bytes as {other.sheet.path}."


def _units(member: Member) -> list[tuple[str | None, float | None]]:
    return [(column.unit, column.scale) for column in member.shape.columns]


def _caption(member: Member) -> Marks:
    return marks_of(member.caption).plus(marks_of(member.sheet.name))


@lru_cache(maxsize=1 << 15)
def _words_of(text: str) -> frozenset[str]:
    return frozenset(word for word in marks_of(text).core if not word.isdigit())


def _captions_contrast(a: Member, b: Member) -> bool:
    """Whether each one's title, or tab, has a word that the other's lacks."""
    for texts in (a.caption, b.caption), (a.sheet.name, b.sheet.name):
        mine, theirs = map(_words_of, texts)
        if mine - theirs and theirs - mine:
            return True
    return False


def _how_to_settle(member: Member, rival: Member) -> str:
    sheet = member.sheet
    tab = f"--sheet {quote(sheet.name)} " if rival.sheet.workbook_id == sheet.workbook_id else ""
    return f"Settle it with `xlindy families {tab}--counts {quote(sheet.path)} instead`, `too` or `never`."
