"""Which of a family's recurring tables a new table is."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from xlindy_dagster.families.likeness import overlap
from xlindy_dagster.families.naming import Origin, telling
from xlindy_dagster.families.shapes import Shape, TableColumn
from xlindy_dagster.text.periods import timeless_words
from xlindy_dagster.text.slugs import slug

FORMAT_VERSION = 1


@dataclass(frozen=True)
class StackRules:
    """The overlap of columns that makes two tables one, by how much else says that they are the same report."""

    with_name_and_title: float = 0.55  # one of three columns renamed and another added
    one_for_one: float = 0.5  # with both too: one of two columns renamed
    with_some_sign: float = 0.76  # one of five renamed
    with_no_sign: float = 0.9  # and no title that says otherwise
    only_added_or_missing: float = 0.75  # takes no column for another, so needs no sign
    same_title: float = 0.9  # overlaps of the titles' words
    like_title: float = 0.5
    recent_stacks: int = 50  # compared column by column; older ones are found by an exact match
    recent_shapes: int = 20
    tables_a_sheet: int = 200  # each may become a view, and is held against all the others


RULES = StackRules()


class SheetTable(NamedTuple):
    table_id: str
    ordinal: int  # on its sheet, from 1
    title: str | None
    shape: Shape
    former_stack: str | None = None  # before it was sent or analysed again


@dataclass(eq=False)
class Stack:
    """A table that may recur. The fields before `shapes` describe its first member."""

    stack_id: str
    family_id: str
    sheet_id: str
    origin: Origin
    title: str  # its words, without numbers and months
    ordinal: int  # 0 when it was alone on its sheet
    replaces: str | None  # the stack that this table was in before a correction or a new model changed its columns
    shapes: dict[Shape, int] = field(default_factory=dict)  # numbered as they came, from 1
    recurs: bool = False
    kept_apart: list[str] = field(default_factory=list)  # measures that the user says are no renames

    @property
    def number_in_family(self) -> int:
        return int(self.stack_id.rpartition("/")[2])

    def number(self, shape: Shape) -> int:
        return self.shapes.setdefault(shape, len(self.shapes) + 1)

    def to_json(self) -> str:
        shapes = [(shape.columns, shape.is_transposed) for shape in self.shapes]
        return json.dumps(vars(self) | {"version": FORMAT_VERSION, "shapes": shapes}, separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> "Stack":
        stored = json.loads(text)
        del stored["version"]
        shapes = {
            Shape(tuple(TableColumn(name, tuple(path), *rest) for name, path, *rest in columns), is_transposed): number
            for number, (columns, is_transposed) in enumerate(stored["shapes"], 1)
        }
        return cls(**stored | {"shapes": shapes, "origin": Origin(*stored["origin"])})


def table_words(stack: Stack, family: str) -> str:
    """What tells the name of a stack's relation from those of the family's others; empty for the usual lone table."""
    if not stack.ordinal and stack.number_in_family == 1:
        return ""
    words = stack.title.split() if stack.ordinal else telling(f"{stack.origin.file} {stack.origin.sheet}".split())
    own = slug(" ".join(word for word in words if word not in family.split("_")), 24)
    return own or (f"table_{stack.ordinal}" if stack.ordinal else "")


class FamilyStacks:
    """A family's stacks, oldest first. No two tables of one sheet share a stack."""

    def __init__(self, family_id: str, stacks: Sequence[Stack] = ()) -> None:
        self.family_id, self.stacks = family_id, list(stacks)
        self._by_measures: dict[frozenset[str], dict[Stack, None]] = {}
        for stack in self.stacks:
            for shape in stack.shapes:
                self._by_measures.setdefault(shape.measures, {})[stack] = None

    def assign(self, sheet_id: str, origin: Origin, tables: Sequence[SheetTable]) -> list[Stack]:
        """The stack of each table, new if none fits."""
        offers = [
            (rank, index, stack) for index, table in enumerate(tables) for rank, stack in self._offers(table, origin)
        ]
        chosen: dict[int, Stack] = {}
        taken: set[Stack] = set()
        for _, index, stack in sorted(offers, key=lambda offer: offer[:2]):
            if index not in chosen and stack not in taken:
                chosen[index] = stack
                taken.add(stack)
        for index, table in enumerate(tables):
            if index not in chosen:
                chosen[index] = self._start(sheet_id, origin, table, is_alone=len(tables) == 1)
            stack = chosen[index]
            stack.recurs |= stack.sheet_id != sheet_id
            stack.number(table.shape)
            self._by_measures.setdefault(table.shape.measures, {})[stack] = None
        return [chosen[index] for index in range(len(tables))]

    def _offers(self, table: SheetTable, origin: Origin) -> list[tuple[tuple[float | str, ...], Stack]]:
        """The stacks that would take the table, each with a rank that is lower for a better fit."""
        exact = self._by_measures.get(table.shape.measures, {})
        title = frozenset(timeless_words(table.title or ""))
        offers: list[tuple[tuple[float | str, ...], Stack]] = []
        for stack in dict.fromkeys([*exact, *self.stacks[-RULES.recent_stacks :]]):
            theirs = frozenset(stack.title.split())
            titles = overlap(title, theirs) if title and theirs else None
            if stack not in exact:
                columns = _column_overlap(table.shape, stack, titles, origin.resembles(stack.origin))
            else:  # among tables with the same columns on one sheet, the title is all that tells them apart
                columns = 0.0 if len(exact) > 1 and stack.ordinal and titles == 0 else 1.0
            if columns:
                fit = columns + (0.5 if titles is None else titles) / 2
                distance = abs(table.ordinal - max(stack.ordinal, 1))
                offers.append(((-fit, stack.stack_id != table.former_stack, distance, stack.stack_id), stack))
        return offers

    def _start(self, sheet_id: str, origin: Origin, table: SheetTable, is_alone: bool) -> Stack:
        number = self.stacks[-1].number_in_family + 1 if self.stacks else 1
        title = " ".join(timeless_words(table.title or "")[:20])
        ordinal = 0 if is_alone else table.ordinal
        stack_id = f"{self.family_id}/{number:06}"
        replaces = table.former_stack if (table.former_stack or "").startswith(f"{self.family_id}/") else None
        self.stacks.append(Stack(stack_id, self.family_id, sheet_id, origin, title, ordinal, replaces))
        return self.stacks[-1]


def _column_overlap(shape: Shape, stack: Stack, titles: float | None, is_named_alike: bool) -> float:
    """With the closest shape of the stack, or 0 if that is too little."""
    recent = [other.measures for other in islice(reversed(stack.shapes), RULES.recent_shapes)]
    closest = max(recent, key=lambda measures: overlap(shape.measures, measures))
    found = overlap(shape.measures, closest)
    if is_named_alike and (titles is None or titles >= RULES.same_title):
        needed = RULES.one_for_one if len(shape.measures ^ closest) <= 2 else RULES.with_name_and_title
    elif shape.measures < closest or closest < shape.measures:
        needed = RULES.only_added_or_missing
    elif titles is not None and titles >= (RULES.like_title if is_named_alike else RULES.same_title):
        needed = RULES.with_some_sign
    else:
        needed = RULES.with_no_sign if titles is None else 1.0
    return found if found >= needed else 0.0
