"""The rows of a table, or its columns, as the solver sees them; and the readings that it may give one."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from xlindy_dagster.stages.tuples.totals.scorer import Cue, Trait, line_odds
from xlindy_dagster.stages.tuples.totals.sums import Amounts
from xlindy_dagster.util.arrays import Bools, Ints


class Kind(IntEnum):
    """How a total stands in the stack."""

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
    parts: list[int] = field(default_factory=list)  # in order
    digits: float = 0  # in which it agrees with its parts, less those that a search among many would find anyway
    signs: list[int] | None = None
    function: str = "sum"
    skipped: list[int] = field(default_factory=list)  # among its parts, and counted in one of them


class Tops(NamedTuple):
    """The latest lines that are in no total yet, the nearest first."""

    lines: list[int]
    live: list[int]  # those that a sum may take in
    kinds: dict[int, Kind]  # of those that are no data
    is_all: bool  # no earlier ones are left


@dataclass(eq=False)
class Lines:
    """Arrays run over all the rows, or all the columns, of the grid."""

    entries: Ints  # those that take part, in order
    amounts: Amounts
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

    def __post_init__(self) -> None:
        self.is_worded = self.has(Cue.SAYS_TOTAL, Cue.HAS_TOTAL, Cue.DECLARED, Cue.TOLD_DERIVED)
        self.is_result, self.is_balance = self.has(Cue.SAYS_RESULT), self.has(Cue.SAYS_BALANCE, Cue.ONLY_BALANCE)
        self.is_bold = self.has(Cue.BOLD)
        self.stands_out = self.is_worded | self.is_result | self.is_bold | self.has(Cue.RULED, Cue.SHOUTED, Cue.UNNAMED)
        # By more than its place, or the classifier's word, which itself rests on sums.
        hints = self.has(Cue.SAYS_ALL, Cue.SAYS_STATISTIC, Cue.LACKS_FIELDS, Cue.IN_DOUBLE)
        self.is_marked = self.stands_out | self.is_balance | hints
        self.odds = line_odds(self.cues, self.is_marked, len(self.entries))

    @cached_property
    def has_minors(self) -> bool:
        return bool(self.is_minor.any() or self.parents.max() >= 0)

    def has(self, *cues: Cue) -> Bools:
        found = np.zeros(len(self.parents), bool)
        for cue in self.cues.keys() & cues:
            found |= self.cues[cue]
        return found

    def digits(self, line: int, parts: list[int], signs: list[int] | None = None) -> float:
        values = self.amounts.addends.take(parts, axis=0)
        return self.amounts.digits(line, values * np.array(signs)[:, None] if signs else values, self.needs_proof)

    @cached_property
    def counterparts(self) -> dict[int, list[int]]:
        """For a line with "total" in one label of several, the lines that differ from it in that label alone."""
        found: dict[int, list[int]] = {}
        for col in np.flatnonzero(self.says_total[self.entries].any(axis=0)).tolist():
            groups, others = defaultdict(list), np.delete(self.keys[self.entries], col, axis=1)
            for line, key in zip(self.entries.tolist(), others.tolist(), strict=True) if others.any() else ():
                groups[tuple(key)].append(line)
            for key, group in groups.items():
                totals = [line for line in group if self.says_total[line, col]]
                if len(totals) == 1 and len(group) > 2 and any(key):
                    found.setdefault(totals[0], [line for line in group if line != totals[0]])
        return found
