"""How well sheets are grouped into layout families, in percent."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from xlindy_dagster.corpus.labelled import LabelledSheet
from xlindy_dagster.families.description import Description, describe
from xlindy_dagster.families.likeness import clause_likeness, likeness
from xlindy_dagster.families.medoids import k_medoids
from xlindy_dagster.families.naming import Origin
from xlindy_dagster.families.placement import Exemplar, Placer
from xlindy_dagster.pipeline import Pipeline

# The threshold for the clauses alone, chosen on fuste and enron-families.
CLAUSE_THRESHOLD = 0.73
MIN_CLUSTERED_FAMILY = 4
MAX_CLUSTERED_SHEETS = 400  # k-medoids compares every pair

Measure = Callable[[Description, Description], float]


class Scores(NamedTuple):
    precision: float
    recall: float
    overall: float  # F1 for pairs, purity for clusters


def family_report(sheets: Sequence[LabelledSheet], pipeline: Pipeline) -> dict[str, float | int | None]:
    """The incremental flow with the number of families not given, then k-medoids on the larger families with it.

    `clause_` figures use the first-order similarity alone.
    """
    ordered = sorted(sheets, key=lambda sheet: sheet.file)
    truth = [sheet.family for sheet in ordered]
    descriptions = [describe(pipeline.analyse(sheet.sheet)) for sheet in ordered]
    origins = [Origin.of(sheet.file, sheet.sheet.name) for sheet in ordered]
    pairs = pair_scores(truth, group(descriptions, origins, Placer()))
    by_clauses = pair_scores(truth, group(descriptions, origins, Placer(measure=(clause_likeness, CLAUSE_THRESHOLD))))
    report: dict[str, float | int | None] = {"sheets": len(ordered)}
    report |= zip(("pair_precision", "pair_recall", "pair_f1"), pairs, strict=True)
    report["clause_pair_f1"] = by_clauses.overall

    sizes = Counter(truth)
    large = [index for index, family in enumerate(truth) if sizes[family] >= MIN_CLUSTERED_FAMILY]
    large = large[:MAX_CLUSTERED_SHEETS]
    classes = [truth[index] for index in large]
    members = [descriptions[index] or Description() for index in large]
    report["k"] = k = len(set(classes))
    for prefix, measure in ("", likeness), ("clause_", clause_likeness):
        scores = cluster_scores(classes, _clusters(members, measure, k)) if k > 1 else (None, None, None)
        report |= zip((f"{prefix}{name}" for name in ("precision", "recall", "purity")), scores, strict=True)
    return report


def group(descriptions: Sequence[Description | None], origins: Sequence[Origin], placer: Placer) -> list[str | None]:
    """Each sheet's family when they arrive in this order, as in a warehouse."""
    exemplars = [
        placer.place(Exemplar.of(str(index), origin, description.to_json())).exemplar if description else None
        for index, (description, origin) in enumerate(zip(descriptions, origins, strict=True))
    ]
    return [placer.settled(exemplar).family_id if exemplar else None for exemplar in exemplars]


def pair_scores(truth: Sequence[Hashable], found: Sequence[Hashable]) -> Scores:
    """Over the pairs of sheets that share a family. A sheet found in none (None) stands alone."""

    def pairs(families: Iterable[Hashable]) -> int:
        return sum(size * (size - 1) // 2 for size in Counter(families).values())

    placed = [(true, family) for true, family in zip(truth, found, strict=True) if family is not None]
    hits, made, wanted = pairs(placed), pairs(family for _, family in placed), pairs(truth)
    return Scores(_percent(hits, made), _percent(hits, wanted), _percent(2 * hits, made + wanted))


def cluster_scores(truth: Sequence[Hashable], clusters: Sequence[Hashable]) -> Scores:
    """Each cluster is held against its best-matching class. Precision and recall are means over the clusters."""
    class_sizes, cluster_sizes = Counter(truth), Counter(clusters)
    best: dict[Hashable, tuple[Hashable, int]] = {}
    for (cluster, true), shared in Counter(zip(clusters, truth, strict=True)).most_common():
        best.setdefault(cluster, (true, shared))
    return Scores(
        _percent(sum(shared / cluster_sizes[cluster] for cluster, (_, shared) in best.items()), len(best)),
        _percent(sum(shared / class_sizes[true] for true, shared in best.values()), len(best)),
        _percent(sum(shared for _, shared in best.values()), len(truth)),
    )


def _clusters(descriptions: Sequence[Description], measure: Measure, k: int) -> list[int]:
    distances = np.zeros((len(descriptions), len(descriptions)))
    for i, j in combinations(range(len(descriptions)), 2):
        distances[i, j] = distances[j, i] = 1 - measure(descriptions[i], descriptions[j])
    return [int(cluster) for cluster in k_medoids(distances, k)]


def _percent(part: float, whole: float) -> float:
    return round(100 * part / whole, 1) if whole else 0.0
