"""Measures of roles, table boxes and tuples, in percent."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from xlindy_dagster.corpus.labelled import UNLABELLED, LabelledSheet
from xlindy_dagster.geometry import Box
from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stage_results import DetectedTable, Label
from xlindy_dagster.util.arrays import Ints

Row: TypeAlias = dict[str, str | int | float | None]
Tuples: TypeAlias = Mapping[str, Sequence[str]]  # a value cell's row and column labels, by its address

MIN_ROLE_CELLS = 20  # a rarer role is left out of the macro average
MIN_JACCARD = 0.9
CONFIDENCE_BANDS = (0, 0.3, 0.5, 0.7, 0.85, 0.95, 1)
TABLE_MEASURES = ("jaccard", "eob2", "eob0")


def percent(part: float, whole: float) -> float | None:
    return round(100 * part / whole, 1) if whole else None


def role_scores(results: Iterable[tuple[LabelledSheet, Ints]]) -> Row:
    """F1 for each label over the labelled cells, and the mean of those."""
    hits, found, true = np.zeros((3, len(Label)), int)
    for labelled, labels in results:
        if labelled.roles is not None:
            known = labelled.roles != UNLABELLED
            roles, guesses = labelled.roles[known], labels[known]
            hits += np.bincount(roles[roles == guesses], minlength=len(Label))
            found += np.bincount(guesses, minlength=len(Label))
            true += _true_counts(labelled, roles)
    row: Row = {}
    scores = []
    for label in Label:
        score = (
            percent(2 * int(hits[label]), int(found[label] + true[label])) if true[label] >= MIN_ROLE_CELLS else None
        )
        row[label.name.lower()] = score
        scores += [] if score is None else [score]
    return row | {"macro_f1": round(sum(scores) / len(scores), 1) if scores else None}


def _true_counts(labelled: LabelledSheet, roles: Ints) -> Ints:
    """A corpus's ranges hold only non-empty cells, so one that our reader lacks counts as a miss."""
    counts = np.bincount(roles, minlength=len(Label))
    for role, ranges in labelled.record.get("roles", {}).items():
        counts[Label[role.upper()]] = sum(Box.from_a1(reference).area for reference in ranges)
    return counts


def error_of_boundary(a: Box, b: Box) -> int:
    """Equation 6.5 of the thesis."""
    return max(abs(side - other) for side, other in zip(a, b, strict=True))


def least_error(box: Box, others: Iterable[Box]) -> float:
    """The error of boundary against the nearest box that it overlaps."""
    return min((error_of_boundary(box, other) for other in others if box.overlaps(other)), default=np.inf)


def jaccard(sheet: Sheet, a: Box, b: Box) -> float:
    """Equation 6.4 of the thesis: agreement in non-empty cells."""
    in_a, in_b = sheet.cells_in(a), sheet.cells_in(b)
    shared = len(np.intersect1d(in_a, in_b, assume_unique=True))
    return shared / max(len(in_a) + len(in_b) - shared, 1)


def count_tables(sheet: Sheet, true: Sequence[Box], found: Sequence[Box]) -> Counter[str]:
    """How many tables pair off one to one under each measure, best overlaps first."""
    pairs = sorted(
        (-shared / (a.area + b.area - shared), i, j)
        for i, a in enumerate(true)
        for j, b in enumerate(found)
        if (shared := a.shared_area(b))
    )
    taken: dict[str, tuple[set[int], set[int]]] = {measure: (set(), set()) for measure in TABLE_MEASURES}
    for _, i, j in pairs:
        error = error_of_boundary(true[i], found[j])
        passes = jaccard(sheet, true[i], found[j]) >= MIN_JACCARD, error <= 2, error == 0
        for (true_taken, found_taken), has_passed in zip(taken.values(), passes, strict=True):
            if has_passed and i not in true_taken and j not in found_taken:
                true_taken.add(i)
                found_taken.add(j)
    return Counter(true=len(true), found=len(found), **{measure: len(taken[measure][0]) for measure in taken})


def table_scores(counts: Counter[str]) -> Row:
    row: Row = {"true": counts["true"], "found": counts["found"]}
    row |= {f"{m}_recall": percent(counts[m], counts["true"]) for m in TABLE_MEASURES}
    return row | {f"{m}_f1": percent(2 * counts[m], counts["true"] + counts["found"]) for m in TABLE_MEASURES}


def confident_half_exact(results: Iterable[tuple[Sequence[Box], Sequence[DetectedTable]]]) -> float | None:
    """The share of exact boxes among the more confident half of those found. Ties go against."""
    ranked = sorted((-table.confidence, table.box in true) for true, found in results for table in found)
    half = [is_exact for _, is_exact in ranked[: len(ranked) - len(ranked) // 2]]
    return percent(sum(half), len(half))


def confidence_rows(results: Iterable[tuple[Sequence[Box], Sequence[DetectedTable]]]) -> list[Row]:
    """For each band of confidence, how often its boxes are right, and what a review of all up to its top would see."""
    boxes = [(table.confidence, least_error(table.box, true)) for true, found in results for table in found]
    confidences, errors = np.array(boxes).reshape(-1, 2).T
    bands = np.digitize(confidences, CONFIDENCE_BANDS[1:-1])
    return [
        {
            "confidence": f"{low} to {high}",
            "boxes": int(is_in.sum()),
            "mean": percent(float(confidences[is_in].sum()), int(is_in.sum())),
            "exact": percent(int((errors[is_in] == 0).sum()), int(is_in.sum())),
            "of_all_so_far": percent(int((bands <= band).sum()), len(bands)),
            "of_wrong_so_far": percent(int((errors[bands <= band] > 2).sum()), int((errors > 2).sum())),
        }
        for band, (low, high) in enumerate(pairwise(CONFIDENCE_BANDS))
        if (is_in := bands == band).any()
    ]


def review_scores(results: Iterable[tuple[Sequence[Box], Sequence[tuple[Box, bool]]]]) -> Row:
    """The share of boxes with `needs_review`: of all, and of those that are off by more than two cells."""
    boxes = [(is_flagged, least_error(box, true) > 2) for true, found in results for box, is_flagged in found]
    wrong = [is_flagged for is_flagged, is_wrong in boxes if is_wrong]
    return {
        "boxes": len(boxes),
        "flagged": percent(sum(is_flagged for is_flagged, _ in boxes), len(boxes)),
        "wrong": len(wrong),
        "wrong_flagged": percent(sum(wrong), len(wrong)),
    }


def tuple_scores(results: Iterable[tuple[Tuples, Tuples]]) -> Row:
    """Over the labelled value cells: F1 of their labels, and the share of cells whose words all agree."""
    counts: Counter[str] = Counter()
    for true, found in results:
        for cell, labels in true.items():
            wanted, given = _as_words(labels), _as_words(found.get(cell, ()))
            counts.update(cells=1, hits=len(wanted & given), labels=len(wanted) + len(given))
            counts["right"] += set().union(*wanted) == set().union(*given)
    return {
        "value_cells": counts["cells"],
        "label_f1": percent(2 * counts["hits"], counts["labels"]),
        "entries_right": percent(counts["right"], counts["cells"]),
    }


def _as_words(labels: Iterable[str]) -> set[tuple[str, ...]]:
    return {words for label in labels if (words := tuple(re.findall(r"[^\W_]+", label.lower())))}
