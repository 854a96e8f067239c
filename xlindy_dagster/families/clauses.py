"""Linked Datalog clauses, and the views of them that similarity is built on. Knows nothing of spreadsheets."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

# A multiset as the set of (element, occurrence), so that intersecting two is one set operation.
Bag: TypeAlias = frozenset[tuple[Hashable, int]]
_Form: TypeAlias = tuple[tuple[str, tuple[int, ...]], ...]


def bag(elements: Iterable[Hashable]) -> Bag:
    return frozenset((element, n) for element, count in Counter(elements).items() for n in range(count))


class Atom(NamedTuple):
    predicate: str
    terms: tuple[str, ...]

    @property
    def signature(self) -> tuple[str, int]:
        return self.predicate, len(self.terms)

    def __str__(self) -> str:
        return f"{self.predicate}({', '.join(self.terms)})"


def _form(atoms: Iterable[Atom]) -> _Form:
    numbers: dict[str, int] = {}
    return tuple((atom.predicate, tuple(numbers.setdefault(t, len(numbers)) for t in atom.terms)) for atom in atoms)


@dataclass(frozen=True)
class Clause:
    head: Atom
    body: tuple[Atom, ...]  # no atom twice

    def __str__(self) -> str:
        return f"{self.head} :- {', '.join(map(str, self.body))}."

    def __len__(self) -> int:
        return 1 + len(self.body)

    @cached_property
    def terms(self) -> tuple[str, ...]:
        """In order of first appearance."""
        return tuple(dict.fromkeys(term for atom in (self.head, *self.body) for term in atom.terms))

    @cached_property
    def relations(self) -> tuple[Atom, ...]:
        """The body's atoms of two terms or more. Stars, strata and paths refer to them by index."""
        return tuple(atom for atom in self.body if len(atom.terms) > 1)

    @cached_property
    def properties(self) -> dict[str, frozenset[str]]:
        """The unary predicates that hold of each term."""
        found = defaultdict(list)
        for atom in self.body:
            if len(atom.terms) == 1:
                found[atom.terms[0]].append(atom.predicate)
        return {term: frozenset(found[term]) for term in self.terms}

    @cached_property
    def roles(self) -> dict[str, Bag]:
        """The argument positions that each term takes in relations."""
        found = defaultdict(list)
        for atom in self.relations:
            for position, term in enumerate(atom.terms):
                found[term].append((atom.signature, position))
        return {term: bag(found[term]) for term in self.terms}

    @cached_property
    def stars(self) -> tuple[Bag, ...]:
        """For each relation, the predicates of the other relations that share a term with it."""
        return tuple(
            bag(self.relations[other].signature for other in self._touching(atom) if other != index)
            for index, atom in enumerate(self.relations)
        )

    @cached_property
    def strata(self) -> tuple[tuple[int, ...], ...]:
        """The levels of the associated graph below the head: each holds the relations first reached from the last."""
        levels: list[tuple[int, ...]] = []
        reached: set[int] = set()
        level = self._touching(self.head)
        while level:
            levels.append(tuple(sorted(level)))
            reached |= level
            level = {other for index in level for other in self._touching(self.relations[index])} - reached
        return tuple(levels)

    @cached_property
    def paths(self) -> tuple[tuple[int, ...], ...]:
        """Every way from the head to a leaf of the associated graph, without the head."""
        finished = []
        growing: list[tuple[int, ...]] = [(index,) for level in self.strata[:1] for index in level]
        for level in self.strata[1:]:
            longer = []
            for path in growing:
                children = sorted(self._touching(self.relations[path[-1]]).intersection(level))
                longer += [(*path, child) for child in children]
                if not children:
                    finished.append(path)
            growing = longer
        return tuple(finished + growing)

    def path_form(self, path: Iterable[int]) -> _Form:
        """Two paths map onto each other for as long as their forms are equal."""
        return _form([self.head, *(self.relations[index] for index in path)])[1:]

    @cached_property
    def form(self) -> _Form:
        """The clause with its terms numbered: equal for clauses that differ only in the names of terms."""
        return _form((self.head, *self.body))

    @cached_property
    def _relations_of(self) -> dict[str, set[int]]:
        found: dict[str, set[int]] = {term: set() for term in self.terms}
        for index, atom in enumerate(self.relations):
            for term in atom.terms:
                found[term].add(index)
        return found

    def _touching(self, atom: Atom) -> set[int]:
        return {index for term in atom.terms for index in self._relations_of[term]}
