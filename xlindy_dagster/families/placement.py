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
from xlindy_dagster.families.likeness import RULES, Names, is_linked, is_near_copy, settle, text_likeness
from xlindy_dagster.families.naming import Origin, Shared, family_name, unused_name

# Together these bound the work of placing a sheet, however many came before.
BUCKET_SIZE = 16
CANDIDATES = 12
OF_ONE_FAMILY = 6  # among the candidates, so that a large family hides no other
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


_Scored = list[tuple[Exemplar, float]]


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


def _are_linked(a: Exemplar, b: Exemplar) -> bool:
    """Other sheets of one recurring workbook share its wording, and two called "Sheet1" share nothing by that."""
    if a.origin.sheet != b.origin.sheet and a.origin.file == b.origin.file:
        return False
    names = a.origin.compare(b.origin) if a.origin.is_telling else Names.UNTELLING
    return is_linked(a.description, b.description, names)


def _digest(parts: tuple[object, ...]) -> int:
    return int.from_bytes(hashlib.blake2s(ascii(parts).encode(), digest_size=7).digest())


@dataclass
class Placer:
    """Works on the part of the index that its sheets' keys touch. The outcome depends only on their order."""

    buckets: defaultdict[int, list[Exemplar]] = field(default_factory=lambda: defaultdict(list))
    families: dict[str, Family] = field(default_factory=dict)  # by id; at least those of the exemplars at hand
    taken_names: set[str] = field(default_factory=set)
    merged: dict[str, str] = field(default_factory=dict)  # for a family that is no more, the one that it went into
    # Another measure to go by, with its threshold, for comparing methods.
    measure: tuple[Callable[[Description, Description], float], float] | None = None
    comparisons: int = 0

    def place(self, sheet: Exemplar, former: Exemplar | None = None, is_same_file: bool = False) -> Placement:
        """`former` stood for the sheet before it was sent or analysed again."""
        if former and self.settled(former).family_id and former.family_id:
            score = text_likeness(sheet.description, former.description)
            if is_same_file and not former.members and is_near_copy(former.description, sheet.description):
                return Placement(self._keep(former), score, [])
            if is_same_file or score >= RULES.still_member:
                return self._join(sheet, former.family_id, [(former, score)])
        candidates = self._candidates(sheet)
        matches, links = self._matches(sheet, candidates)
        sizes: Counter[str | None] = Counter()
        for exemplar in candidates:
            sizes[exemplar.family_id] += exemplar.members
        large = {family_id for family_id, size in sizes.items() if family_id and size >= RULES.large_family}
        # A sheet that is of one family, and linked to another, shows that they are one. Two links alone do not.
        linked = [match for match in links if match[0].family_id and (matches or match[0].family_id in large)]
        if known := [exemplar.family_id for exemplar, _ in matches + linked if exemplar.family_id]:
            pooled = [match for match in links if matches and not match[0].family_id and large.intersection(known)]
            family_id = self._merge(set(known if matches else known[:1]))
            return self._join(sheet, family_id, [(self.settled(e), score) for e, score in matches + linked + pooled])
        if not matches:
            return Placement(self._keep(sheet), None, [])
        return self._join(sheet, self._found(matches[0][0], sheet), matches)

    def settled(self, exemplar: Exemplar) -> Exemplar:
        """With the family that its own has gone into."""
        exemplar.family_id = self.merged.get(exemplar.family_id or "", exemplar.family_id)
        return exemplar

    def _merge(self, family_ids: set[str]) -> str:
        winner = min(family_ids, key=lambda family_id: (len(family_id), family_id))  # "sales" before "sales_2"
        if losers := family_ids - {winner}:
            self.merged |= dict.fromkeys([*losers, *(old for old, new in self.merged.items() if new in losers)], winner)
        return winner

    def release(self, exemplar: Exemplar) -> None:
        """One of the sheets that it stands for has gone."""
        exemplar.members -= 1
        if not exemplar.members:
            for key in exemplar.keys:
                if exemplar in self.buckets[key]:
                    self.buckets[key].remove(exemplar)

    def _candidates(self, sheet: Exemplar) -> list[Exemplar]:
        hits = Counter(chain.from_iterable(self.buckets[key] for key in sheet.keys))
        seen: Counter[str | None] = Counter()
        ranks = {}
        for exemplar in sorted(hits, key=lambda exemplar: (-hits[exemplar], exemplar.exemplar_id)):
            seen[self.settled(exemplar).family_id] += 1
            ranks[exemplar] = bool(exemplar.family_id) and seen[exemplar.family_id] > OF_ONE_FAMILY
        return sorted(ranks, key=ranks.__getitem__)[:CANDIDATES]

    def _matches(self, sheet: Exemplar, candidates: list[Exemplar]) -> tuple[_Scored, _Scored]:
        """Those that are alike, and those that are only linked, each with the best first."""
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
        found = sorted(scores.items(), key=lambda match: -match[1])
        near = [] if self.measure else [match for match in found if RULES.link - RULES.margin <= match[1] < threshold]
        return [match for match in found if match[1] >= threshold], [m for m in near if _are_linked(sheet, m[0])]

    def _found(self, first: Exemplar, second: Exemplar) -> str:
        shared = Shared.of(first.description).narrowed(second.description)
        name = unused_name(family_name(first.origin, second.origin, shared), self.taken_names)
        self.taken_names.add(name)
        self.families[name] = Family(name, shared)
        return name

    def _join(self, sheet: Exemplar, family_id: str, matches: _Scored) -> Placement:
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
