"""The rows of a table, or its columns, as the solver sees them; and the readings that it may give one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np

from xlindy_dagster.stages.tuples.totals.sums import Precision, zeroed
from xlindy_dagster.util.arrays import Bools, Floats, Ints

NO_LINES: Ints = np.empty(0, np.int64)


class Cue(Enum):
    """What can be seen of a line before any sum is tried."""

    SAYS_TOTAL = auto()  # and nothing else
    HAS_TOTAL = auto()  # "Total assets", but also "Total Gas & Power"
    SAYS_ALL = auto()  # "All regions"
    SAYS_RESULT = auto()  # "Gross profit"
    SAYS_BALANCE = auto()  # "Opening balance"
    SAYS_STATISTIC = auto()  # "Average"
    SAYS_PART = auto()  # "of which", itself or by its heading
    NAMES_GROUP = auto()  # "Total North" after the rows of North
    DECLARED = auto()  # the total row of an Excel table
    TOLD_DERIVED = auto()  # by a user
    TOLD_DATA = auto()
    LABELLED = auto()  # derived, by the classifier
    BOLD = auto()
    RULED = auto()  # a border above its amounts
    SHOUTED = auto()
    UNNAMED = auto()
    LACKS_FIELDS = auto()  # that the rows around it have
    SET_OFF = auto()  # by a blank row
    AT_EDGE = auto()
    ONLY_BALANCE = auto()  # no entry, just a figure in the column of running balances
    IN_DOUBLE = auto()  # the lines come to just twice their one total, or thrice: some are subtotals
    NAMED_RECORD = auto()  # has a code and a name, say, as its neighbours do
    FULL_RECORD = auto()  # one of a list: dated, or of a kind that recurs
    LONE_NAME = auto()  # the one "Total" in the midst of full records


class Trait(Enum):
    """What can be seen of a line together with its parts."""

    FORMULA = auto()
    TYPED_OVER = auto()  # most cells beside the formula are typed in
    WHOLE = auto()  # the parts end where the layout has a boundary
    RAGGED = auto()  # they do not
    EVERYTHING = auto()  # they are all that comes before
    SINGLE = auto()
    MERE_PAIR = auto()  # two plain lines, and nothing but arithmetic to go on
    OF_TOTALS = auto()
    FOLLOWS_SUIT = auto()  # just such a total comes before
    HEADS = auto()  # the parts are its indented children
    LEADS = auto()
    UPSIDE_DOWN = auto()  # a result among the parts of a line before it
    SKIPS = auto()
    SIGNED = auto()
    NAMED_RESULT = auto()
    NEAR = auto()  # the sum misses by little
    ROUGH = auto()
    FAR = auto()
    UNKNOWN = auto()  # no parts were found

    def when(self, holds: object) -> list["Trait"]:
        return [self] if holds else []


class Kind(IntEnum):
    """How a line stands in the stack. Those from OPEN on add nothing to a later sum."""

    DATA = 0
    CLOSING = 1  # in place of the parts before it
    LEADING = 2  # in place of the parts after it
    BALANCE = 3
    OPEN = 4  # a total whose parts may yet follow
    INERT = 5


@dataclass(eq=False, slots=True)
class Derivation:
    """One way in which a line may be computed from others."""

    line: int
    kind: Kind
    traits: list[Trait]
    parts: Ints = field(default_factory=lambda: NO_LINES)
    span: int = 0  # the entries of the stack that it replaces
    digits: float = 0  # in which it agrees with its parts, less those that a search among many would find anyway
    signs: Ints | None = None
    function: str = "sum"
    skipped: Ints = field(default_factory=lambda: NO_LINES)  # within its span, and counted in one of its parts


class Tops(NamedTuple):
    """The latest lines that are in no total yet, the nearest first."""

    lines: Ints
    kinds: Ints
    is_all: bool  # no earlier ones are left


@dataclass(eq=False)
class Lines:
    """Arrays run over all the rows, or all the columns, of the grid."""

    entries: Ints  # those that take part, in order
    amounts: Floats  # in a few places of each
    precision: Precision
    is_additive: Bools  # for each of these places
    cues: Mapping[Cue, Bools]
    keys: Ints  # a row of labels for each
    says_total: Bools  # for each of these labels
    parents: Ints  # by the layout, or -1
    starts: Bools  # a gap or another parent comes between it and the entry before
    opens: Bools  # a heading or a new group does
    is_minor: Bools  # a rate among amounts, "of which", or struck out: a sum may pass over it
    formulas: Mapping[int, Derivation]
    statistics: Mapping[int, Sequence[str]]  # what its label may mean
    needs_proof: bool = False  # words alone make no total

    @cached_property
    def addends(self) -> Floats:
        return zeroed(self.amounts)

    def has(self, *cues: Cue) -> Bools:
        found = np.zeros(len(self.amounts), bool)
        for cue in cues:
            found |= self.cues.get(cue, False)
        return found

    @cached_property
    def is_worded(self) -> Bools:
        return self.has(Cue.SAYS_TOTAL, Cue.HAS_TOTAL, Cue.DECLARED, Cue.TOLD_DERIVED)

    @cached_property
    def is_marked(self) -> Bools:
        """By more than its place, or the classifier's word, which itself rests on sums."""
        hints = Cue.SAYS_ALL, Cue.SAYS_STATISTIC, Cue.LACKS_FIELDS, Cue.IN_DOUBLE
        return self.stands_out | self.is_balance | self.has(*hints)

    @cached_property
    def stands_out(self) -> Bools:
        return self.is_worded | self.has(Cue.SAYS_RESULT, Cue.BOLD, Cue.RULED, Cue.SHOUTED, Cue.UNNAMED)

    @cached_property
    def is_result(self) -> Bools:
        return self.has(Cue.SAYS_RESULT)

    @cached_property
    def is_balance(self) -> Bools:
        return self.has(Cue.SAYS_BALANCE, Cue.ONLY_BALANCE)

    @cached_property
    def counterparts(self) -> dict[int, Ints]:
        """For a line with "total" in one label of several, the lines that differ from it in that label alone."""
        found: dict[int, Ints] = {}
        entries = self.entries
        keys, says_total = self.keys[entries], self.says_total[entries]
        for col in np.flatnonzero(says_total.any(axis=0)).tolist() if keys.shape[1] > 1 else ():
            others = np.delete(keys, col, axis=1)
            order = np.lexsort(others.T)
            cuts = np.flatnonzero((np.diff(others[order], axis=0) != 0).any(axis=1)) + 1
            for group in np.split(order, cuts):
                is_total = says_total[group, col]
                if is_total.sum() == 1 and len(group) > 2 and others[group[0]].any():
                    found.setdefault(int(entries[group[is_total][0]]), entries[group[~is_total]])
        return found
