"""What a feed for some real files would say: their shared columns, types, period and key."""

import math
import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property
from itertools import pairwise
from pathlib import PurePosixPath

import numpy as np
import pyarrow.compute as pc

from xlindy_dagster.errors import UsageError
from xlindy_dagster.feeds.patterns import PERIOD, is_own_period, loosened, with_period_marked
from xlindy_dagster.feeds.periods import lines_between
from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stages.tuples.results import Column, Table
from xlindy_dagster.text.calendar import CALENDAR_WORD
from xlindy_dagster.text.file_periods import REVISION_WORDS, period_of_file
from xlindy_dagster.text.periods import Period, timeless_words
from xlindy_dagster.text.slugs import slug

_TABLES_TRIED = 20
_RESPELLED = 0.6  # likeness of two spellings of one header
_RESENT = re.compile(rf"{REVISION_WORDS}|final|copy|kopie|new|neu|updated?|again|v|version|xlsx?|csv")
_DECIMAL = re.compile(r"DECIMAL\((\d+),(\d+)\)")


@dataclass(eq=False)
class Sample:
    """A table of one of the files."""

    path: str
    sheet: Sheet
    table: Table
    day_first: bool | None = None

    @cached_property
    def period(self) -> Period | None:
        titles = lines_between(self.sheet, 1, self.table.box.first_row - 1)
        found = [period_of_file(self.path, name, titles, self.day_first) for name in ("", self.sheet.name)]
        return next((p for p in found if p and p.year and p.span != "year"), found[0] or found[1])

    @cached_property
    def leaves(self) -> set[str]:
        return {loosened(with_period_marked(c.header_path[-1])[0]) for c in self.table.columns if c.header_path}

    def likeness(self, other: "Sample") -> float:
        return len(self.leaves & other.leaves) / max(len(self.leaves | other.leaves), 1)

    def values(self, column: Column) -> list[str | None]:
        table = self.table
        slots = np.flatnonzero(~table.record_is_derived) * len(table.columns) + table.columns.index(column)
        values: list[str | None] = table.values.take(slots).to_pylist()
        return values

    def has_values(self, column: Column) -> bool:
        slots = np.arange(self.table.columns.index(column), len(self.table.values), len(self.table.columns))
        return bool(pc.count(self.table.values.take(slots)).as_py())


@dataclass(eq=False)
class Sighting:
    """A column of one sample, with its header as a pattern's levels."""

    sample: Sample
    column: Column
    levels: tuple[str, ...]
    depth: int = 1  # of the levels that tell it from its neighbours
    is_unpivoted: bool = False

    @property
    def short(self) -> str:
        return loosened("/".join(self.levels[-self.depth :]))

    @property
    def is_number(self) -> bool:
        return self.column.data_type.startswith(("BIGINT", "DECIMAL", "DOUBLE"))


@dataclass(eq=False)
class DraftColumn:
    seen: list[Sighting]
    is_guessed: bool = False  # some of its spellings were joined by their place alone
    name: str = ""

    @property
    def headers(self) -> list[str]:
        """As many levels as every file has in common, and no fewer than each needs."""
        paths = [tuple(map(loosened, reversed(one.levels))) for one in self.seen]
        shared = len(os.path.commonprefix(paths))  # noqa: RUF071 - by level
        spelled = (" / ".join(one.levels[-max(shared, one.depth) :]) for one in self.seen)
        return list({loosened(text): text for text in reversed(list(spelled))}.values())[::-1]

    @property
    def type(self) -> str:
        filled = [one for one in self.seen if one.sample.has_values(one.column)] or self.seen
        types = Counter(one.column.data_type for one in filled)
        if 2 * types["VARCHAR"] >= len(filled) or (types["VARCHAR"] and filled[0].column.is_row_label):
            return "VARCHAR"
        del types["VARCHAR"]  # a slip in one file is for the feed to reject
        decimals = [match for name in types if (match := _DECIMAL.fullmatch(name))]
        if decimals and "DOUBLE" not in types:
            return f"DECIMAL({max(int(m[1]) for m in decimals)},{max(2, *(int(m[2]) for m in decimals))})"
        return next((name for name in ("DOUBLE", "TIMESTAMP", "INTERVAL") if name in types), types.most_common()[0][0])


@dataclass
class Draft:
    file_count: int
    files: list[str]
    columns: list[DraftColumn]
    sheets: list[str] = field(default_factory=list)
    every: str | None = None
    one_per: str | None = None
    shares_periods: bool = False  # files that are no restatements of each other have one period
    key: list[str] = field(default_factory=list)
    fills_sheet: bool = False


def draft_feed(files: Sequence[Sequence[Sample]]) -> Draft:
    """`files` holds the tables of each file, the latest file last."""
    headed = [own for tables in files if (own := [sample for sample in tables if sample.leaves])]
    if not headed:
        raise UsageError("No table with headers was found in these files, so no feed can be drafted from them.")
    samples = _main_tables(headed)
    columns = _named(_aligned([_sightings(sample) for sample in samples]))
    draft = Draft(len(samples), _file_globs([sample.path for sample in samples]), columns)
    draft.every, draft.one_per, draft.shares_periods = _rhythm(samples)
    by_path = {tables[0].path: tables for tables in headed}
    alike = [{t.sheet.name for t in by_path[s.path] if t.likeness(s) > 0.99} for s in samples]
    draft.fills_sheet = any(len(names) > 1 for names in alike)
    if not draft.fills_sheet and any(len({t.sheet.name for t in tables}) > 1 for tables in headed):
        draft.sheets = _sheet_globs([sample.sheet.name for sample in samples])
    draft.key = _likely_key([column for column in columns if len(column.seen) == len(samples)])
    return draft


def _main_tables(files: Sequence[Sequence[Sample]]) -> list[Sample]:
    """The large table that most of the files have, in each file that has it."""

    def worth(model: Sample) -> float:
        found = sum(max(model.likeness(sample) for sample in tables) for tables in files)
        return found * math.log(2 + len(model.table.values))

    largest = [sorted(tables, key=lambda s: -len(s.table.values))[:_TABLES_TRIED] for tables in files[-3:]]
    model = max((sample for tables in reversed(largest) for sample in tables), key=worth)
    chosen = [max(tables, key=lambda s: (model.likeness(s), s.sheet.name == model.sheet.name)) for tables in files]
    return [sample for sample in chosen if model.likeness(sample) >= 0.15]


def _sightings(sample: Sample) -> list[Sighting]:
    marked = {id(c): [(level, *with_period_marked(level)) for level in c.header_path] for c in sample.table.columns}
    shapes = {key: tuple(dated for _, dated, _ in levels) for key, levels in marked.items()}
    counts = Counter(shapes.values())
    found: list[Sighting] = []
    for column in sample.table.columns:
        shape = shapes[id(column)]
        runs_across = counts[shape] > 2 and PERIOD in "".join(shape)
        if runs_across:
            shape = tuple(level for at, level in enumerate(shape) if level != PERIOD or PERIOD not in shape[at + 1 :])
        levels = marked[id(column)]
        own = tuple(
            dated if period and is_own_period(period, sample.period) else text for text, dated, period in levels
        )
        if column.header_path or (column.is_row_label and not found):
            found.append(Sighting(sample, column, shape if runs_across else own or ("",), is_unpivoted=runs_across))
    found = [
        one for at, one in enumerate(found) if not one.is_unpivoted or one.levels not in [o.levels for o in found[:at]]
    ]
    paths = [(tuple(map(loosened, one.levels)), one.is_number) for one in found]
    ends = Counter((path[-depth:], kind) for path, kind in paths for depth in range(1, len(path) + 1))
    for one, (path, kind) in zip(found, paths, strict=True):
        one.depth = next((n for n in range(1, len(path)) if ends[path[-n:], kind] == 1), len(path))
    if any(one.is_unpivoted for one in found):  # a row's total would stand beside each of its periods
        return [one for one in found if one.is_unpivoted or not one.column.is_derived]
    return [one for one, path in zip(found, paths, strict=True) if paths.count(path) == 1]


def _aligned(tables: Sequence[Sequence[Sighting]]) -> list[DraftColumn]:
    """Equal headers first, then like ones, then a new header between the neighbours of a lost one."""
    columns: list[DraftColumn] = []
    for sightings in tables:
        homes: dict[Sighting, DraftColumn] = {}
        for is_same in _has_its_path, _has_its_end, _is_respelled:
            free = [column for column in columns if column not in homes.values()]
            for one in sightings:
                rivals = [] if one in homes else [column for column in free if is_same(one, column)]
                rivals = [column for column in rivals if column.seen[-1].is_number == one.is_number] or rivals
                if len(rivals) == 1:
                    homes[one] = rivals[0]
                    free.remove(rivals[0])
        own = [None, *(homes.get(one, one) for one in sightings), None]
        known = [None, *columns, None]
        lost = {(known[at], known[at + 2]): column for at, column in enumerate(columns) if column not in own}
        for at, one in enumerate(sightings):
            column = lost.get((own[at], own[at + 2]))  # type: ignore[arg-type]
            if column and one not in homes and _may_be_renamed(one, column):
                homes[one], column.is_guessed = column, True
        for one in sightings:
            if one in homes:
                homes[one].seen.append(one)
            else:
                columns.append(DraftColumn([one]))
    return columns


def _has_its_path(one: Sighting, column: DraftColumn) -> bool:
    return loosened("/".join(one.levels)) in {loosened("/".join(other.levels)) for other in column.seen}


def _has_its_end(one: Sighting, column: DraftColumn) -> bool:
    return one.short in {other.short for other in column.seen}


def _may_be_renamed(one: Sighting, column: DraftColumn) -> bool:
    last = column.seen[-1]
    is_dated = any(with_period_marked(level)[1] for level in (*one.levels, *last.levels))
    return one.is_number == last.is_number and one.is_unpivoted == last.is_unpivoted and not is_dated


def _is_respelled(one: Sighting, column: DraftColumn) -> bool:
    last = column.seen[-1]
    is_like = SequenceMatcher(None, one.short, last.short).ratio() >= _RESPELLED
    is_near = abs(one.column.line - last.column.line) <= 1
    return is_like and is_near and _may_be_renamed(one, column)


def _named(columns: list[DraftColumn]) -> list[DraftColumn]:
    taken: set[str] = set()
    for column in columns:
        first = column.seen[0]
        words = slug(column.headers[0].replace(PERIOD, " "))
        stem = first.column.name if PERIOD not in column.headers[0] and words else words
        stem = stem or ("value" if first.is_number else "label")
        column.name = next(name for no in range(1, len(columns) + 2) if (name := _numbered(stem, no)) not in taken)
        taken.add(column.name)
    return columns


def _numbered(stem: str, number: int) -> str:
    return stem if number == 1 else f"{stem}_{number}"


def _file_globs(paths: Sequence[str]) -> list[str]:
    """By the words that all the names share, or else all the folders."""
    for parts, shape in (
        ((PurePosixPath(p).stem for p in paths), "**/*{}*"),
        (map(os.path.dirname, paths), "**/*{}*/**"),
    ):
        names = [re.findall(r"[^\W\d_]{2,}", CALENDAR_WORD.sub(" ", part.lower())) for part in parts]
        shared = [
            word for word in dict.fromkeys(names[0]) if not _RESENT.fullmatch(word) and all(word in n for n in names)
        ]
        is_ordered = all([word for word in dict.fromkeys(name) if word in shared] == shared for name in names)
        if shared:
            return [shape.format("*".join(shared[:4]) if is_ordered else max(shared, key=len))]
    return sorted({f"**/*{PurePosixPath(path).suffix.lower()}" for path in paths})


def _sheet_globs(names: Sequence[str]) -> list[str]:
    globs = []
    for name in names:
        marked = with_period_marked(name)[0].replace(PERIOD, "*").strip()
        globs.append(re.sub(r"[\s_\-.]*\*[\s_\-.]*", "*", marked))
    return [] if "*" in globs else list(dict.fromkeys(globs))


def _rhythm(samples: Sequence[Sample]) -> tuple[str | None, str | None, bool]:
    """`every`, `one_per`, and whether `every` is left out because it would drop some of these files."""
    periods = [sample.period for sample in samples if sample.period and sample.period.year]
    if 2 * len(periods) <= len(samples):
        return None, None, False
    span = Counter(period.span for period in periods).most_common(1)[0][0]
    days = sorted({day for period in periods if (day := period.first_day)})
    if span == "day" and len(days) > 1:
        step = min((later - earlier).days for earlier, later in pairwise(days))
        rhythms = ("year", 360), ("quarter", 85), ("month", 26), ("week", 6), ("day", 0)
        span = next(
            name  # type: ignore[misc]
            for name, least in rhythms
            if step >= least and len({Period.around(day, name) for day in days}) == len(days)  # type: ignore[arg-type]
        )
    if span == "half" or (len(days) == 1 and span in ("day", "year") and len(samples) == 1):
        return None, None, False
    names: dict[Period | None, set[tuple[str, ...]]] = {}
    in_folder: dict[tuple[Period | None, str], set[tuple[str, ...]]] = {}
    for sample in samples:
        period, file = sample.period and sample.period.coarsened(span), PurePosixPath(sample.path)
        names.setdefault(period, set()).add(_own_words(sample.path))
        in_folder.setdefault((period, file.parent.name), set()).add(_own_words(file.name))
    if all(len(own) == 1 for period, own in names.items() if period):
        return span, None, False
    if all(len(own) == 1 and folder and _own_words(folder) for (period, folder), own in in_folder.items() if period):
        return span, "{branch}/*", False
    return None, None, True


def _own_words(path: str) -> tuple[str, ...]:
    """What tells a file from another of its period, unless that one is its restatement."""
    text = re.sub(r"\(\d\)|(?<![^\W_])(?:v|rev|version)[ _]?\d+", " ", path, flags=re.IGNORECASE)
    while PERIOD in (marked := with_period_marked(text)[0]):
        text = marked.replace(PERIOD, " ")
    words = [word for word in timeless_words(text) if not _RESENT.fullmatch(word)]
    return *words, *re.findall(r"\d+", text)


def _likely_key(columns: Sequence[DraftColumn]) -> list[str]:
    """The fewest of the first row labels that no file repeats. Dates and long lists do so only by chance."""
    labels = [c for c in columns if all(one.column.is_row_label for one in c.seen)][:3]
    if any(column.type in ("DATE", "TIMESTAMP") for column in labels[:1]) and len(labels) > 1:
        return []
    for count in range(1, len(labels) + 1):
        by_file = zip(*(column.seen for column in labels[:count]), strict=True)
        keys = [list(zip(*(one.sample.values(one.column) for one in seen), strict=True)) for seen in by_file]
        if all(len(set(own)) == len(own) > 1 for own in keys):
            return [column.name for column in labels[:count]]
    return []
