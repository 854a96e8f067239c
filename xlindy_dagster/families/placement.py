"""The incremental flow: a sheet joins the family that it is most like, or waits in the pool for its like."""

import hashlib
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, combinations
from typing import NamedTuple

from xlindy_dagster.families.description import Description
from xlindy_dagster.families.likeness import RULES, is_near_copy, settle, text_likeness
from xlindy_dagster.families.naming import Origin, Shared, family_name, unused_name

# Together these bound the work of placing a sheet, however many came before.
BUCKET_SIZE = 16
CANDIDATES = 12
CLOSE_CALLS = 2  # candidates whose clauses are compared


@dataclass(eq=False)
class Exemplar:
    """A layout that later sheets are compared with. It stands for its own sheet and for near-copies of it."""

    exemplar_id: int
    sheet_id: str
    origin: Origin
    layout: str
    family_id: str | None = None  # None in the pool
    members: int = 0

    @classmethod
    def of(cls, sheet_id: str, origin: Origin, layout: str, former: "Exemplar | None" = None) -> "Exemplar":
        """`former` may live on for other sheets, so a changed sheet must not come by its id again."""
        if former and former.layout == layout and former.sheet_id == sheet_id:
            return cls(former.exemplar_id, sheet_id, origin, layout)
        return cls(_digest((sheet_id, layout, former and former.exemplar_id)), sheet_id, origin, layout)

    @cached_property
    def description(self) -> Description:
        return Description.from_json(self.layout)

    @cached_property
    def keys(self) -> list[int]:
        return index_keys(self.description, self.origin)


@dataclass
class Family:
    name: str
    shared: Shared


class Placement(NamedTuple):
    exemplar: Exemplar  # the one that stands for the sheet
    likeness: float | None  # to the sheet that it was matched with
    drawn_in: list[tuple[Exemplar, float]]  # pool sheets that it brought into its family


def index_keys(description: Description, origin: Origin) -> list[int]:
    """Sheets that are alike share some of these. The lowest hashes of a set are a sample that like sets agree on."""

    def hashed(texts: Iterable[str]) -> list[int]:
        return sorted(zlib.crc32(text.encode(errors="replace")) for text in texts)

    headers = hashed(description.heading_keys | description.column_keys)
    words, phrases = hashed(description.words), hashed(description.phrase_keys)
    samples = [
        *((1, header) for header in headers[:6]),
        *((2, *pair) for pair in combinations(headers[:5], 2)),
        *((3, *pair) for pair in combinations(words[:4], 2)),
        *((4, *pair) for pair in combinations(phrases[:3], 2)),
        (5, *headers),
        (6, *words, *phrases),
        (7, *hashed([" ".join(origin)])),
    ]
    return list(dict.fromkeys(map(_digest, samples)))


def _digest(parts: tuple[object, ...]) -> int:
    return int.from_bytes(hashlib.blake2s(ascii(parts).encode(), digest_size=7).digest())


@dataclass
class Placer:
    """Works on the part of the index that its sheets' keys touch. The outcome depends only on their order."""

    buckets: defaultdict[int, list[Exemplar]] = field(default_factory=lambda: defaultdict(list))
    families: dict[str, Family] = field(default_factory=dict)  # by id; at least those of the exemplars at hand
    taken_names: set[str] = field(default_factory=set)
    # Another measure to go by, with its threshold, for comparing methods.
    measure: tuple[Callable[[Description, Description], float], float] | None = None
    comparisons: int = 0

    def place(self, sheet: Exemplar, former: Exemplar | None = None, is_same_file: bool = False) -> Placement:
        """`former` stood for the sheet before it was sent or analysed again."""
        if former and former.family_id:
            score = text_likeness(sheet.description, former.description)
            if is_same_file and not former.members and is_near_copy(former.description, sheet.description):
                return Placement(self._keep(former), score, [])
            if is_same_file or score >= RULES.still_member:
                return self._join(sheet, former.family_id, [(former, score)])
        matches = self._matches(sheet)
        if not matches:
            return Placement(self._keep(sheet), None, [])
        known = next((exemplar.family_id for exemplar, _ in matches if exemplar.family_id), None)
        return self._join(sheet, known or self._found(matches[0][0], sheet), matches)

    def release(self, exemplar: Exemplar) -> None:
        """One of the sheets that it stands for has gone."""
        exemplar.members -= 1
        if not exemplar.members:
            for key in exemplar.keys:
                if exemplar in self.buckets[key]:
                    self.buckets[key].remove(exemplar)

    def _matches(self, sheet: Exemplar) -> list[tuple[Exemplar, float]]:
        """The best first."""
        hits = Counter(chain.from_iterable(self.buckets[key] for key in sheet.keys))
        candidates = sorted(hits, key=lambda exemplar: (-hits[exemplar], exemplar.exemplar_id))[:CANDIDATES]
        self.comparisons += len(candidates)
        mine = sheet.description
        if self.measure:
            measure, threshold = self.measure
            scores = {other: measure(mine, other.description) for other in candidates}
        else:
            threshold = RULES.threshold
            scores = {
                other: text_likeness(mine, other.description, sheet.origin.compare(other.origin))
                for other in candidates
            }
            ranked = sorted(scores, key=lambda other: -scores[other])
            has_clear_family = any(other.family_id and scores[other] >= threshold + RULES.margin for other in ranked)
            for other in ranked[:CLOSE_CALLS]:
                if not (has_clear_family and other.family_id):
                    scores[other] = settle(mine, other.description, scores[other])
        return sorted((match for match in scores.items() if match[1] >= threshold), key=lambda match: -match[1])

    def _found(self, first: Exemplar, second: Exemplar) -> str:
        shared = Shared.of(first.description).narrowed(second.description)
        name = unused_name(family_name(first.origin, second.origin, shared), self.taken_names)
        self.taken_names.add(name)
        self.families[name] = Family(name, shared)
        return name

    def _join(self, sheet: Exemplar, family_id: str, matches: list[tuple[Exemplar, float]]) -> Placement:
        drawn_in = [match for match in matches if match[0].family_id is None]
        family = self.families[family_id]
        for member in sheet, *(exemplar for exemplar, _ in drawn_in):
            member.family_id = family_id
            family.shared = family.shared.narrowed(member.description)
        closest, score = next(match for match in matches if match[0].family_id == family_id)
        if closest.members and is_near_copy(closest.description, sheet.description):
            closest.members += 1
            return Placement(closest, score, drawn_in)
        return Placement(self._keep(sheet), score, drawn_in)

    def _keep(self, sheet: Exemplar) -> Exemplar:
        sheet.members = 1
        for key in sheet.keys:
            if len(self.buckets[key]) < BUCKET_SIZE:
                self.buckets[key].append(sheet)
        return sheet
