"""Scores gathered into tables, for people as Markdown and for programs as JSON."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TypeAlias

from xlindy_dagster.corpus.labelled import LabelledSheet
from xlindy_dagster.evaluation import scores
from xlindy_dagster.evaluation.predictions import Prediction
from xlindy_dagster.evaluation.scores import Row
from xlindy_dagster.evaluation.statistics import survey

Report: TypeAlias = dict[str, list[Row]]  # by measure
Pools: TypeAlias = Mapping[str, Collection[str]]  # datasets to score as one, by the name of the whole

FORMAT_VERSION = 1
TITLES = {
    "roles": "Roles: F1",
    "tables": "Tables from predicted labels",
    "gold-tables": "Tables from gold labels",
    "candidates": "Tables that are among the candidates",
    "confidence": "Boxes by their confidence",
    "review": "Boxes that need review",
    "tuples": "Tuples",
    "statistics": "Statistics",
}


def score_predictions(predictions: Sequence[Prediction], detectors: Sequence[str], pools: Pools) -> Report:
    report: Report = {measure: [] for measure in TITLES}
    for dataset, members in _pooled(predictions, pools):
        if labelled := [(p.labelled, p.labels) for p in members if p.labels is not None]:
            report["roles"].append({"dataset": dataset, **scores.role_scores(labelled)})
        report["candidates"] += [{"dataset": dataset, **row} for row in _candidate_rows(members)]
        for detector in detectors:
            key: Row = {"dataset": dataset, "detector": detector}
            for measure in "tables", "gold-tables":
                report[measure] += [key | row for row in _table_rows(members, detector, measure == "gold-tables")]
            found = [(p.labelled.tables or [], p.tables[detector]) for p in members if detector in p.tables]
            if found and dataset in ("(all)", *pools):
                report["confidence"] += [key | row for row in scores.confidence_rows(found)]
            if flags := [(p.labelled.tables or [], p.needs_review[detector]) for p in members if p.needs_review]:
                report["review"].append(key | scores.review_scores(flags))
            if tuples := [(p.labelled.record["tuples"], p.tuples[detector]) for p in members if p.tuples]:
                report["tuples"].append(key | scores.tuple_scores(tuples))
    return {
        measure: rows if measure == "confidence" else _without_repeated_pools(rows)
        for measure, rows in report.items()
        if rows
    }


def _pooled(predictions: Sequence[Prediction], pools: Pools) -> Iterator[tuple[str, list[Prediction]]]:
    datasets = sorted({p.labelled.dataset for p in predictions})
    for name, members in [*((name, [name]) for name in datasets), *pools.items(), ("(all)", datasets)]:
        yield name, [p for p in predictions if p.labelled.dataset in members]


def _without_repeated_pools(rows: list[Row]) -> list[Row]:
    """With one dataset, all of them pooled says nothing more."""
    single = [row for row in rows if row["dataset"] != "(all)"]
    return single if len({row["dataset"] for row in single}) == 1 else rows


def _candidate_rows(predictions: Sequence[Prediction]) -> Iterator[Row]:
    """The recall that a perfect choice would have."""
    for sheets, fewest in ("all", 1), ("multi", 2):
        errors = [
            scores.least_error(true, p.candidates)
            for p in predictions
            if p.candidates is not None and len(p.labelled.tables or []) >= fewest
            for true in p.labelled.tables or []
        ]
        if errors:
            recalls = {
                f"eob{most}_recall": scores.percent(sum(e <= most for e in errors), len(errors)) for most in (2, 0)
            }
            yield {"sheets": sheets, "true": len(errors), **recalls}


def _table_rows(predictions: Sequence[Prediction], detector: str, is_from_gold: bool) -> Iterator[Row]:
    results = []
    for prediction in predictions:
        found = (prediction.tables_from_gold if is_from_gold else prediction.tables).get(detector)
        if found is not None:
            true = prediction.labelled.tables or []
            counts = scores.count_tables(prediction.labelled.sheet, true, [table.box for table in found])
            results.append((("no table", "single", "multi")[min(len(true), 2)], true, found, counts))
    for sheets in "all", "single", "multi", "no table":
        if chosen := [result for result in results if sheets in ("all", result[0])]:
            yield {
                "sheets": sheets,
                **scores.table_scores(sum((counts for *_, counts in chosen), Counter())),
                "confident_half_exact": scores.confident_half_exact((true, found) for _, true, found, _ in chosen),
            }


def statistics_rows(sheets: Sequence[LabelledSheet]) -> list[Row]:
    """A row a statistic, a column a dataset."""
    datasets = sorted({s.dataset for s in sheets})
    surveys = {dataset: survey(s for s in sheets if s.dataset == dataset) for dataset in datasets}
    names = dict.fromkeys(name for found in sorted(surveys.values(), key=len, reverse=True) for name in found)
    return [{"statistic": name, **{dataset: found.get(name) for dataset, found in surveys.items()}} for name in names]


def as_markdown(report: Report) -> str:
    return "\n\n".join(f"## {TITLES.get(name, name.capitalize())}\n\n{_table(rows)}" for name, rows in report.items())


def _table(rows: Sequence[Row]) -> str:
    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [names, *(["" if row.get(name) is None else str(row[name]) for name in names] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
