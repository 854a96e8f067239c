"""Values are worked out by hand from the definitions in the paper of Ferilli and others."""

import random
import re

import numpy as np
import pytest

from xlindy_dagster.evaluation.family_scores import cluster_scores, pair_scores
from xlindy_dagster.families.clause_similarity import Comparison, formula, similarity
from xlindy_dagster.families.clauses import Atom, Clause
from xlindy_dagster.families.medoids import k_medoids


def clause(text):
    head, *body = (Atom(name, tuple(terms.split(","))) for name, terms in re.findall(r"(\w+)\((.*?)\)", text))
    return Clause(head, tuple(body))


FIRST = clause("h(a) :- p(a,b), p(a,c), r(b,c), q(c,d), big(b), red(b), small(c)")
SECOND = clause("h(x) :- p(x,y), r(y,z), big(y), blue(y)")


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [((0, 0, 0), 1 / 2), ((0, 3, 0), 4 / 5), ((2, 0, 2), 1 / 4), ((1, 2, 3), (3 / 5 + 3 / 7) / 2)],
)
def test_formula(sizes, expected):
    assert formula(*sizes) == pytest.approx(expected)


def test_alpha_weights_one_item():
    assert (formula(1, 2, 3, alpha=1), formula(1, 2, 3, alpha=0)) == pytest.approx((3 / 5, 3 / 7))


def test_object_similarity_adds_properties_and_roles():
    # b and y share big and have one property more each; both are second in p and first in r.
    assert Comparison(FIRST, SECOND).object_similarity("b", "y") == pytest.approx(2 / 4 + 3 / 4)


def test_roles_count_each_occurrence():
    # Neither has a property. a is first in p twice, x once.
    assert Comparison(FIRST, SECOND).object_similarity("a", "x") == pytest.approx(1 / 2 + (2 / 4 + 2 / 3) / 2)


STAR_OF_P = 7 / 12 + (13 / 12 + 5 / 4) / 2  # the stars of p(a,b) and p(x,y) are {p, r} and {r}
# Those of r(b,c) and r(y,z) are {p, p, q} and {p}. c is small and has three roles, z is bare and has one of them.
STAR_OF_R = 8 / 15 + (5 / 4 + (5 / 12 + 8 / 15)) / 2


def test_star_similarity():
    comparison = Comparison(FIRST, SECOND)
    assert comparison.star_similarity(0, 0) == pytest.approx(STAR_OF_P)
    assert comparison.star_similarity(2, 1) == pytest.approx(STAR_OF_R)


def test_graph_is_stratified_from_the_head():
    assert FIRST.strata == ((0, 1), (2, 3))
    assert FIRST.paths == ((0, 2), (1, 2), (1, 3))


def test_path_intersection_ends_where_terms_conflict():
    comparison = Comparison(FIRST, SECOND)
    assert comparison.intersection((0, 2), (0, 1)) == ((0, 0), (2, 1))
    # p(a,c) makes c stand for y, so b cannot in r(b,c).
    assert comparison.intersection((1, 2), (0, 1)) == ((1, 0),)


def test_path_similarity():
    assert Comparison(FIRST, SECOND).path_similarity((0, 2), (0, 1)) == pytest.approx(
        3 / 4 + (STAR_OF_P + STAR_OF_R) / 2
    )


def test_generalisation_follows_the_most_similar_paths():
    assert str(Comparison(FIRST, SECOND).generalisation) == "h(a) :- p(a, b), r(b, c), big(b)."


def test_clause_similarity():
    atoms, terms = (5 / 10 + 5 / 7) / 2, (4 / 6 + 4 / 5) / 2  # 4 of 8 and 5 atoms; 3 of 4 and 3 terms
    expected = atoms * terms + (STAR_OF_P + STAR_OF_R) / 2
    assert Comparison(FIRST, SECOND).clause_similarity() == pytest.approx(expected)
    assert similarity(FIRST, SECOND) == pytest.approx(expected / 4)


def test_object_identity_keeps_two_terms_from_becoming_one():
    two, one = clause("h(a) :- p(a,b), q(a,c)"), clause("h(x) :- p(x,y), q(x,y)")
    assert len(Comparison(two, one).generalisation.body) == 1


def test_heads_must_match():
    with pytest.raises(ValueError, match="heads"):
        Comparison(FIRST, clause("g(a) :- p(a,b)"))


def random_clause(rng):
    terms, body = ["t0"], {}
    for _ in range(rng.randint(0, 12)):
        known, other = rng.choice(terms), rng.choice([*terms, f"t{len(terms)}"])
        terms += [other] * (other not in terms)
        pair = rng.sample([known, other], 2)
        body[Atom(rng.choice("pqr"), tuple(pair))] = body[Atom(rng.choice("uvw"), (other,))] = None
    return Clause(Atom("h", ("t0",)), tuple(body))


def renamed(original, rng):
    names = dict(zip(original.terms, map(str, rng.sample(range(100), len(original.terms))), strict=True))
    head, *body = (Atom(a.predicate, tuple(map(names.get, a.terms))) for a in (original.head, *original.body))
    return Clause(head, tuple(body))


def test_similarity_is_symmetric_bounded_and_blind_to_names():
    rng = random.Random(5)
    for _ in range(200):
        a, b = random_clause(rng), random_clause(rng)
        assert 0 < similarity(a, b) < 1
        assert similarity(a, b) == similarity(b, a) == similarity(renamed(a, rng), renamed(b, rng))


def test_generalisation_maps_one_to_one_into_both_clauses():
    rng = random.Random(6)
    for _ in range(200):
        a, b = random_clause(rng), random_clause(rng)
        comparison = Comparison(a, b)
        common, forward = comparison.generalisation, comparison.association.forward
        assert set(common.body) <= set(a.body)
        assert {Atom(atom.predicate, tuple(map(forward.get, atom.terms))) for atom in common.body} <= set(b.body)
        assert len(set(forward.values())) == len(forward)


def test_k_medoids_finds_groups_on_a_line():
    points = np.array([0, 1, 2, 50, 51, 100, 102, 103])
    clusters = k_medoids(abs(points[:, None] - points).astype(float), 3)
    assert sorted(points[clusters == k].tolist() for k in range(3)) == [[0, 1, 2], [50, 51], [100, 102, 103]]


def test_k_medoids_leaves_no_cluster_empty_among_copies():
    assert set(k_medoids(np.zeros((4, 4)), 3)) == {0, 1, 2}
    with pytest.raises(ValueError, match="cannot be split"):
        k_medoids(np.zeros((2, 2)), 3)


def test_cluster_scores_give_the_figures_of_the_papers_table():
    # Its classes hold 52, 75, 95 and 131 documents, and its clusters 65, 65, 105 and 118.
    counts = {"EE": 52, "SS": 64, "JJ": 95, "MM": 115, "SM": 3, "SE": 8, "ME": 5, "MS": 1, "MJ": 10}
    truth, clusters = zip(*(pair for pair, count in counts.items() for _ in range(count)), strict=True)
    assert cluster_scores(truth, clusters) == (91.6, 93.3, 92.4)


def test_pair_scores_let_sheets_without_a_family_stand_alone():
    assert pair_scores("aaabb", ["x", "x", None, None, "x"]) == (33.3, 25.0, 28.6)
