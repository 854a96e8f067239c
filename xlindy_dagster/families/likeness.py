"""How alike two sheets are: their fixed text decides clear cases, and their clauses the close ones."""

from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from xlindy_dagster.families.clause_similarity import similarity
from xlindy_dagster.families.description import Description


@dataclass(frozen=True)
class LikenessRules:
    header_weight: float = 0.40
    word_weight: float = 0.35
    phrase_weight: float = 0.25
    same_name_bonus: float = 0.20  # for file and sheet names that differ only in numbers and months
    other_name_penalty: float = 0.10  # for names with no word in common, where each has a header of its own
    telling_headers: int = 3  # this many, all equal, are one layout whatever else differs
    threshold: float = 0.55
    link: float = 0.40  # enough between two families, whose members vary more than any pair
    large_family: int = 4  # and between a lone sheet and a family of this many
    linking_headers: int = 2  # twice as many between sheets whose names have no word in common
    margin: float = 0.05  # the most that the clauses add or take away
    neutral_clause_similarity: float = 0.70
    clause_weight: float = 1.0
    near_copy: float = 0.7  # of phrases, with the same titles and headers
    still_member: float = 0.25  # a changed sheet less like its old self than this is another report


RULES = LikenessRules()


class Names(Enum):
    """What the file and sheet names of two sheets say."""

    ALIKE = "alike"
    SIMILAR = "mostly alike"
    UNTELLING = "neither alike nor unlike"
    UNLIKE = "unlike"


class Evidence(NamedTuple):
    """Overlaps from 0 to 1."""

    headers: float
    words: float
    phrases: float


def overlap(a: frozenset[str], b: frozenset[str], doubt: int = 0) -> float:
    """Dice's coefficient. `doubt` marks small sets down, which agree by chance."""
    return 2 * len(a & b) / (len(a) + len(b) + doubt) if a and b else 0.0


def evidence(a: Description, b: Description) -> Evidence:
    headers = overlap(a.heading_keys, b.heading_keys, 1)
    if len(a.column_keys & b.column_keys) > 1:  # a lone "Date" is all that is left of many a misread table
        headers = max(headers, overlap(a.column_keys, b.column_keys, 1))
    return Evidence(headers, overlap(a.words, b.words, 2), overlap(a.phrase_keys, b.phrase_keys, 2))


def text_likeness(a: Description, b: Description, names: Names = Names.UNTELLING) -> float:
    found = evidence(a, b)
    score = RULES.header_weight * found.headers + RULES.word_weight * found.words + RULES.phrase_weight * found.phrases
    if names is Names.ALIKE:
        score += RULES.same_name_bonus
    elif names is Names.UNLIKE and a.heading_keys - b.heading_keys and b.heading_keys - a.heading_keys:
        score -= RULES.other_name_penalty
    if a.heading_keys == b.heading_keys and a.column_keys == b.column_keys:
        is_telling = len(a.heading_keys) >= RULES.telling_headers
        if is_telling or (
            a.words == b.words and (names in (Names.ALIKE, Names.SIMILAR) or a.phrase_keys == b.phrase_keys)
        ):
            score = max(score, RULES.threshold + RULES.margin)
    return max(0.0, min(score, 1.0))


def is_linked(a: Description, b: Description, names: Names) -> bool:
    """A link rests on headers, or on names: reports on one company share much other text."""
    headers = max(len(a.heading_keys & b.heading_keys), len(a.column_keys & b.column_keys))
    needed = 0 if names is Names.ALIKE else RULES.linking_headers * (2 if names is Names.UNLIKE else 1)
    return headers >= needed and text_likeness(a, b, names) >= RULES.link


def is_near_copy(a: Description, b: Description) -> bool:
    """Whether one would teach a family that has the other nothing new."""
    if a.words != b.words or a.column_keys != b.column_keys:
        return False
    return a.phrase_keys == b.phrase_keys or overlap(a.phrase_keys, b.phrase_keys) >= RULES.near_copy


def clause_likeness(a: Description, b: Description) -> float:
    return similarity(a.clause, b.clause)


def settle(a: Description, b: Description, by_text: float) -> float:
    """The final likeness. Clauses are compared only where they could change the verdict."""
    if not RULES.threshold - RULES.margin <= by_text < RULES.threshold + RULES.margin:
        return by_text
    shift = RULES.clause_weight * (clause_likeness(a, b) - RULES.neutral_clause_similarity)
    return by_text + max(-RULES.margin, min(shift, RULES.margin))


def likeness(a: Description, b: Description, names: Names = Names.UNTELLING) -> float:
    return settle(a, b, text_likeness(a, b, names))


def is_alike(a: Description, b: Description) -> bool:
    return likeness(a, b) >= RULES.threshold
