"""Similarity of first-order clauses. Knows nothing of spreadsheets.

The method is that of Ferilli, Basile, Biba and Esposito, "Automatic Document Organization Exploiting FOL
Similarity-based Techniques". Numbers in parentheses are its equations.
"""

from collections.abc import Hashable, Iterable, Sequence
from functools import cache, cached_property

from xlindy_dagster.families.clauses import Atom, Clause

EVEN = 0.5  # the weight that favours neither item
_CLAUSE_RANGE = 4.0  # a product of two values below 1, plus a mean of star similarities below 3


def formula(only_first: int, shared: int, only_second: int, alpha: float = EVEN) -> float:
    """(1): strictly between 0 and 1, and 0.5 when nothing is known of either item."""
    return (shared + 1) * (alpha / (shared + only_first + 2) + (1 - alpha) / (shared + only_second + 2))


def _mean(values: Sequence[float]) -> float:
    return sum(values) / len(values) if values else 0.0


def _common_length(a: Sequence[object], b: Sequence[object]) -> int:
    length = 0
    for mine, theirs in zip(a, b, strict=False):
        if mine != theirs:
            break
        length += 1
    return length


class Association:
    """A one-to-one map between the terms of two clauses, as object identity demands."""

    def __init__(self) -> None:
        self.forward: dict[str, str] = {}
        self.backward: dict[str, str] = {}

    def extend(self, pairs: Iterable[tuple[str, str]]) -> bool:
        """Take on all the pairs, or none if one conflicts."""
        added = []
        for first, second in pairs:
            if first not in self.forward and second not in self.backward:
                self.forward[first], self.backward[second] = second, first
                added.append(first)
            elif self.forward.get(first) != second:
                for term in added:
                    del self.backward[self.forward.pop(term)]
                return False
        return True

    def match(self, first: Atom, second: Atom) -> bool:
        return (
            first.predicate == second.predicate
            and len(first.terms) == len(second.terms)
            and self.extend(zip(first.terms, second.terms, strict=True))
        )


class Comparison:
    """Two clauses side by side. Relations and paths are given as in `Clause.relations` and `Clause.paths`."""

    def __init__(self, first: Clause, second: Clause, alpha: float = EVEN) -> None:
        if not Association().match(first.head, second.head):
            raise ValueError(f"The heads {first.head} and {second.head} do not match.")
        self.first, self.second, self.alpha = first, second, alpha
        self._objects: dict[tuple[str, str], float] = {}
        self._stars: dict[tuple[int, int], float] = {}

    def object_similarity(self, a: str, b: str) -> float:
        """(2): characteristic plus relational similarity, between 0 and 2."""
        if (known := self._objects.get((a, b))) is None:
            characteristic = self._overlap(self.first.properties[a], self.second.properties[b])
            known = self._objects[a, b] = characteristic + self._overlap(self.first.roles[a], self.second.roles[b])
        return known

    def star_similarity(self, a: int, b: int) -> float:
        """(3), between 0 and 3."""
        if (known := self._stars.get((a, b))) is None:
            objects = list(map(self.object_similarity, self.first.relations[a].terms, self.second.relations[b].terms))
            known = self._stars[a, b] = self._overlap(self.first.stars[a], self.second.stars[b]) + _mean(objects)
        return known

    def intersection(self, a: Sequence[int], b: Sequence[int]) -> tuple[tuple[int, int], ...]:
        """The longest beginnings of two paths that map onto each other, as pairs of relations."""
        length = _common_length(self.first.path_form(a), self.second.path_form(b))
        return tuple(zip(a[:length], b, strict=False))

    def path_similarity(self, a: Sequence[int], b: Sequence[int]) -> float:
        """(4), between 0 and 4."""
        pairs = self.intersection(a, b)
        return self._sizes(len(a), len(pairs), len(b)) + self._mean_star_similarity(pairs)

    @cached_property
    def association(self) -> Association:
        """Path intersections, most similar first, each kept if it agrees with those before it."""
        best: dict[tuple[tuple[int, int], ...], float] = {}
        stars = cache(self._mean_star_similarity)
        their_paths = [(b, self.second.path_form(b)) for b in self.second.paths]
        for a in self.first.paths:
            form_a = self.first.path_form(a)
            for b, form_b in their_paths:
                if length := _common_length(form_a, form_b):
                    pairs = tuple(zip(a[:length], b, strict=False))
                    score = self._sizes(len(a), length, len(b)) + stars(pairs)
                    if score > best.get(pairs, 0.0):
                        best[pairs] = score
        ranked = sorted(best, key=lambda pairs: -round(best[pairs], 9))
        association = self._heads()
        mine, theirs = self.first.relations, self.second.relations
        for pairs in ranked:
            association.extend(pair for i, j in pairs for pair in zip(mine[i].terms, theirs[j].terms, strict=True))
        # A path that conflicts only near its leaf still has atoms to give, and the generalisation must be least.
        for i, j in dict.fromkeys(pair for pairs in ranked for pair in pairs):
            association.match(mine[i], theirs[j])
        return association

    @cached_property
    def generalisation(self) -> Clause:
        """The atoms of the first clause that the association carries onto atoms of the second."""
        theirs = set(self.second.body)
        return Clause(self.first.head, tuple(atom for atom in self.first.body if self._image(atom) in theirs))

    def clause_similarity(self) -> float:
        """The paper's *formulae similitudo*, between 0 and 4."""
        first, second, common = self.first, self.second, self.generalisation
        atoms = self._sizes(len(first), len(common), len(second))
        terms = self._sizes(len(first.terms), len(common.terms), len(second.terms))
        stars = [
            self.star_similarity(first.relations.index(atom), second.relations.index(self._image(atom)))
            for atom in common.relations
        ]
        return atoms * terms + _mean(stars)

    def _image(self, atom: Atom) -> Atom:
        forward = self.association.forward
        return Atom(atom.predicate, tuple(forward.get(term, "") for term in atom.terms))

    def _heads(self) -> Association:
        association = Association()
        association.forward.update(zip(self.first.head.terms, self.second.head.terms, strict=True))
        association.backward.update(zip(self.second.head.terms, self.first.head.terms, strict=True))
        return association

    def _mean_star_similarity(self, pairs: tuple[tuple[int, int], ...]) -> float:
        return _mean([self.star_similarity(i, j) for i, j in pairs])

    def _overlap(self, a: frozenset[Hashable], b: frozenset[Hashable]) -> float:
        return self._sizes(len(a), len(a & b), len(b))

    def _sizes(self, first: int, shared: int, second: int) -> float:
        return formula(first - shared, shared, second - shared, self.alpha)


def similarity(first: Clause, second: Clause, alpha: float = EVEN) -> float:
    """Clause similarity scaled to lie between 0 and 1."""
    # The generalisation breaks ties by position, so the pair is put in one order to make the result symmetric.
    if second.form < first.form:
        first, second, alpha = second, first, 1 - alpha
    return Comparison(first, second, alpha).clause_similarity() / _CLAUSE_RANGE
