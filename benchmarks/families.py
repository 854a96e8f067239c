"""How long families take: grouping a folder, and placing one more sheet among many.

    python benchmarks/families.py folder PATH    every workbook under PATH, through `ingest`, into a new warehouse
    python benchmarks/families.py scale [N]      N generated workbooks in one family, and again in families of ten
    python benchmarks/families.py thresholds SET...   pair F1 on half of the templates, with thresholds from the others

Times are CPU seconds spent in `describe_sheet` and `update_families`. Reading and extraction are not counted.
"""

import json
import random
import statistics
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

import click

from xlindy_dagster.corpus.labelled import read_labelled_folder
from xlindy_dagster.evaluation.family_scores import group, pair_scores
from xlindy_dagster.families import describe_sheet, likeness, placement
from xlindy_dagster.families.description import describe
from xlindy_dagster.families.naming import Origin
from xlindy_dagster.ingestion.runs import ingest
from xlindy_dagster.pipeline import Pipeline
from xlindy_dagster.settings import Settings
from xlindy_dagster.stages.cells import read_workbook
from xlindy_dagster.util import ids
from xlindy_dagster.warehouse import commit
from xlindy_dagster.warehouse.connection import reading, writing
from xlindy_dagster.warehouse.landing import Landing
from xlindy_dagster.warehouse.rows import RowWriter
from xlindy_dagster.warehouse.stored import load_labels, load_sheet

FAMILY_SIZE = 10
LATECOMERS = 5
DESCRIBED = 300  # sheets of a folder that `describe_sheet` is timed on
COMMON_HEADERS = ["Units", "Cost", "Price", "Margin", "Returns", "Stock", "Weight", "Tax", "Freight", "Discount"]
# Each word that begins with "Zz" is replaced: those in the last three rows anew for every workbook.
TEMPLATE = b"""Zza report,,,,,
,,,,,
Zzb,Zzc,Zzd,Zze,Zzf,Zzg
Zzh,12,340,56,7800,91
Zzi,23,450,67,8900,12
Zzj,34,560,78,9100,23
"""


@contextmanager
def metered() -> Iterator[dict[str, list[float]]]:
    """The CPU time of each update of the families, and of each comparison of two sheets."""
    calls: dict[str, list[float]] = defaultdict(list)

    def timed(module: Any, name: str) -> Any:
        function: Callable[..., Any] = getattr(module, name)

        def wrapper(*arguments: Any) -> Any:
            start = time.process_time()
            result = function(*arguments)
            calls[name].append(time.process_time() - start)
            return result

        return patch.object(module, name, wrapper)

    with timed(commit, "update_families"), timed(placement, "text_likeness"):
        yield calls


def summary(calls: dict[str, list[float]], db: Path) -> str:
    with reading(db) as con:
        sheets, families = con.execute("SELECT count(*), count(DISTINCT family) FROM sheets").fetchall()[0]
    return (
        f"{sheets:,} sheets, {families:,} families: {sum(calls['update_families']):.2f} s in "
        f"{len(calls['update_families'])} commits, {len(calls['text_likeness']):,} comparisons"
    )


def describing_time(db: Path) -> float:
    """The mean for a sheet. Ingestion describes in its workers, so it is done again here from the stored cells."""
    pipeline, seconds = Pipeline(Settings()), []
    with reading(db) as con:
        for (sheet_id,) in con.execute(f"SELECT sheet_id FROM sheets ORDER BY 1 LIMIT {DESCRIBED}").fetchall():
            analysis = pipeline.analyse(load_sheet(con, sheet_id), load_labels(con, sheet_id))
            start = time.process_time()
            describe_sheet(analysis)
            seconds.append(time.process_time() - start)
    return statistics.mean(seconds)


@cache
def template_rows() -> str:
    landing = Landing("WORKBOOK", "", "", "workbooks", 0, None)
    writer = RowWriter(landing)
    writer.add_sheet("SHEET", Pipeline(Settings()).analyse(read_workbook(TEMPLATE, Settings().limits).sheets[0]))
    writer.finish()
    return json.dumps(landing.rows).replace(landing.rows["extracted_tables"][0]["table_id"], "TABLE")


def generated(layout: int, issue: int) -> Landing:
    """A workbook's result without its cells, which families never read. All layouts draw on a few common headers."""

    def words(generator: random.Random, count: int) -> list[str]:
        syllables = [consonant + vowel for consonant in "bcdfgklmnprstv" for vowel in "aeiou"]
        return ["".join(generator.choices(syllables, k=4)).title() for _ in range(count)]

    fixed = random.Random(layout)
    chosen = [*words(fixed, 4), *fixed.sample(COMMON_HEADERS, 3), *words(random.Random(f"{layout} {issue}"), 3)]
    path = f"{chosen[0]}_{issue:05}.csv"
    text = template_rows()
    for letter, word in zip("abcdefghij", chosen, strict=True):
        text = text.replace(f"Zz{letter}", word).replace(f"zz{letter}", word.lower())
    for placeholder in "WORKBOOK", "SHEET", "TABLE":
        text = text.replace(placeholder, ids.digest(placeholder, path))
    file = {"root": "", "location": path, "size": 0, "mtime_ns": 0, "ctime_ns": 0, "attempted_recipe": ""}
    return Landing(ids.digest("WORKBOOK", path), "", path, "workbooks", 0, path, file, rows=json.loads(text))


def land(db: Path, numbers: range, layouts: int) -> dict[str, list[float]]:
    settings = Settings(db=db)
    with metered() as calls, writing(db) as con:
        for start in range(0, len(numbers), settings.batch_size):
            batch = numbers[start : start + settings.batch_size]
            commit.commit(con, [generated(number % layouts, number) for number in batch], settings)
    return calls


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
def folder(paths: tuple[Path, ...]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        db = Path(scratch, "families.duckdb")
        with metered() as calls:
            ingest(paths, Settings(db=db, workers=1))
        click.echo(f"{summary(calls, db)}; describing takes {1000 * describing_time(db):.1f} ms a sheet")


@main.command()
@click.argument("count", default=10_000, type=click.IntRange(FAMILY_SIZE))
def scale(count: int) -> None:
    for title, layouts in ("one family", 1), (f"families of {FAMILY_SIZE}", count // FAMILY_SIZE):
        with tempfile.TemporaryDirectory() as scratch:
            db = Path(scratch, "families.duckdb")
            click.echo(f"{title}: {summary(land(db, range(count), layouts), db)}")
            late = [land(db, range(number, number + 1), layouts) for number in range(count, count + LATECOMERS)]
            seconds = statistics.median(sum(calls["update_families"]) for calls in late)
            comparisons = max(len(calls["text_likeness"]) for calls in late)
            click.echo(f"  one more: {seconds:.3f} s (median of {LATECOMERS}), at most {comparisons} comparisons")


@main.command()
@click.argument("folders", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
def thresholds(folders: tuple[Path, ...]) -> None:
    """Each set's templates are dealt into two halves. A half is grouped by the thresholds best on all other halves."""
    pipeline = Pipeline(Settings())
    sets = {}
    for path in folders:
        sheets = sorted(read_labelled_folder(path), key=lambda sheet: sheet.file)
        sets[path.name] = [
            (s.family, describe(pipeline.analyse(s.sheet)), Origin.of(s.file, s.sheet.name)) for s in sheets
        ]
    for line in held_out_scores(sets):
        click.echo(line)


def held_out_scores(sets: dict[str, list[Any]]) -> Iterator[str]:
    grid = [
        replace(likeness.RULES, threshold=t, link=t - gap) for t in (0.5, 0.55, 0.6, 0.65) for gap in (0.05, 0.15, 0.25)
    ]
    found: dict[tuple[Any, int], dict[str, list[Any]]] = defaultdict(dict)
    for name, sheets in sets.items():
        by_size = [family for family, _ in Counter(sheet[0] for sheet in sheets).most_common()]
        for half in 0, 1:
            truth, descriptions, origins = zip(*(s for s in sheets if s[0] in set(by_size[half::2])), strict=True)
            for rules in grid:
                with patch.object(likeness, "RULES", rules), patch.object(placement, "RULES", rules):
                    families = group(descriptions, origins, placement.Placer())
                found[rules, half][name] = [(t, f and (half, f)) for t, f in zip(truth, families, strict=True)]

    def f1(pairs: list[Any]) -> float:
        return pair_scores(*zip(*pairs, strict=True)).overall

    chosen = [max(grid, key=lambda rules: sum(map(f1, found[rules, 1 - half].values()))) for half in (0, 1)]
    yield "Chosen: " + "; ".join(f"threshold {rules.threshold:.2f}, link {rules.link:.2f}" for rules in chosen)
    for name in sets:
        yield f"{name}: pair F1 {f1([pair for half in (0, 1) for pair in found[chosen[half], half][name]])}"


if __name__ == "__main__":
    main()
