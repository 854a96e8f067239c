"""`xlindy evaluate`: accuracy on labelled folders."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from xlindy_dagster.cli.options import config_option
from xlindy_dagster.errors import UsageError
from xlindy_dagster.settings import Settings, load_settings

if TYPE_CHECKING:
    from xlindy_dagster.corpus.labelled import LabelledSheet
    from xlindy_dagster.evaluation.predictions import Prediction
    from xlindy_dagster.evaluation.report import Report

MEASURES = ("roles", "tables", "gold-tables", "candidates", "review", "tuples", "families", "statistics")
TRAINING_SCORE_WARNING = (
    "Warning: no sheet was held out. If the model was trained on these sheets, as the shipped one was on the "
    "project's corpus, these scores are not its accuracy. Use --cross-validate for that."
)
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command("evaluate")
@click.argument("folders", nargs=-1, required=True, type=_FOLDER)
@click.option("--measure", "measures", multiple=True, type=click.Choice(MEASURES), help="Repeatable.  [default: all]")
@click.option("--detector", "detectors", multiple=True, metavar="NAME", help="Repeat it to compare detectors.")
@click.option("--reviser", "revisers", multiple=True, metavar="NAME", help="Repeat it to run revisers in turn.")
@click.option("--classifier", metavar="NAME", help="The cell classifier.")
@click.option("--model", type=_FOLDER, help="A model made by `xlindy train`.")
@click.option("--cross-validate", is_flag=True, help="Score each of five folds with a model trained on the others.")
@click.option("--leave-out-publisher", metavar="DATASET", help="Score this folder, one file-name prefix at a time.")
@click.option("--train-on", multiple=True, type=_FOLDER, help="Train on this folder too, without scoring it.")
@click.option(
    "--fold-models",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep each fold's model here, and use the parts that are here already.",
)
@click.option("--fold", "folds", multiple=True, type=click.IntRange(0, 4), help="Score only this fold. Repeatable.")
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Of the scorer of each fold's detector.")
@click.option("--pool", "pools", multiple=True, metavar="NAME=A,B", help="Also score these folders as one.")
@click.option(
    "--predictions",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Write the first detector's predictions here, in the format of labels.jsonl.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@config_option
def command(
    folders: Sequence[Path],
    measures: Sequence[str],
    detectors: Sequence[str],
    cross_validate: bool,
    leave_out_publisher: str | None,
    train_on: Sequence[Path],
    fold_models: Path | None,
    folds: Sequence[int],
    seed: int,
    pools: Sequence[str],
    predictions: Path | None,
    as_json: bool,
    config: Path | None,
    **flags: Any,
) -> None:
    """Score roles, tables, tuples and families on labelled FOLDERS.

    A folder holds labels.jsonl and files/, or such folders, or workbooks with the annotation tool's hidden sheets.
    """
    from xlindy_dagster.corpus.folders import expand_folders, read_folder
    from xlindy_dagster.corpus.supplement import read_supplement
    from xlindy_dagster.evaluation import report, splits
    from xlindy_dagster.evaluation.runs import Plan, predict_held_out, predict_with_model

    is_held_out = cross_validate or leave_out_publisher is not None
    if cross_validate and leave_out_publisher is not None:
        raise UsageError("Give either --cross-validate or --leave-out-publisher.")
    if (train_on or fold_models or seed) and not is_held_out:
        raise UsageError("--seed, --train-on and --fold-models need --cross-validate or --leave-out-publisher.")
    if folds and leave_out_publisher is not None:
        raise UsageError("--fold cannot be used with --leave-out-publisher, which has folds of its own.")
    if flags["model"] and is_held_out:
        raise UsageError("--model cannot be used when sheets are held out, since the model is then trained anew.")
    if predictions and not predictions.parent.is_dir():
        raise UsageError(f"--predictions: there is no folder {predictions.parent}.")
    settings = load_settings(config, **{name: value or None for name, value in flags.items()})
    plan = Plan(settings, list(dict.fromkeys(detectors or [settings.detector])), measures or MEASURES)
    scored_folders = expand_folders(folders)
    pooled = _parse_pools(pools, [folder.name for folder in scored_folders])

    read = {folder: read_folder(folder) for folder in expand_folders([*folders, *train_on])}
    sheets = [sheet for folder in scored_folders for sheet in read[folder] if not folds or sheet.fold in folds]
    if is_held_out:
        training = [sheet for found in read.values() for sheet in found]
        training += read_supplement(read, training)
        if leave_out_publisher is None:
            chosen = splits.by_fold(sheets, training)
        else:
            chosen = splits.by_publisher(leave_out_publisher, sheets, training)
            sheets = [sheet for split in chosen for sheet in split.held_out]
        results = predict_held_out(plan, chosen, splits.SplitModels(chosen, fold_models, _say, seed), _say)
    else:
        results = predict_with_model(plan, sheets)
        if results:
            _say(TRAINING_SCORE_WARNING)

    scores = report.score_predictions(results, plan.detectors, pooled)
    if "families" in plan.measures:
        scores |= _score_families(settings, sheets)
    if "statistics" in plan.measures:
        scores["statistics"] = report.statistics_rows(sheets)
    if is_held_out and "families" in scores:
        _say("Families are scored on each folder whole, with the usual model. No sheet is held out for them.")
    if not scores:
        raise UsageError(f"These folders have no labels for {' or '.join(plan.measures)}.")
    if as_json:
        click.echo(json.dumps({"format_version": report.FORMAT_VERSION, "is_held_out": is_held_out, **scores}))
    else:
        click.echo(report.as_markdown(scores))
    if predictions:
        _write_predictions(predictions, results, plan.detectors[0])


def _say(message: str) -> None:
    click.echo(message, err=True)


def _parse_pools(pools: Sequence[str], datasets: Sequence[str]) -> dict[str, list[str]]:
    parsed = {}
    for pool in pools:
        name, _, members = pool.partition("=")
        parsed[name] = members.split(",")
        if not name or not set(parsed[name]) <= set(datasets):
            raise UsageError(f"--pool {pool} must read NAME=A,B with folders from among {', '.join(datasets)}.")
    return parsed


def _score_families(settings: Settings, sheets: Sequence["LabelledSheet"]) -> "Report":
    """Each dataset is grouped whole, with the model of the settings."""
    labelled = [sheet for sheet in sheets if sheet.family is not None]
    if not labelled:
        return {}
    from xlindy_dagster.evaluation.family_scores import family_report
    from xlindy_dagster.pipeline import Pipeline

    pipeline = Pipeline(settings)
    datasets = sorted({sheet.dataset for sheet in labelled})
    return {
        "families": [
            {"dataset": d, **family_report([s for s in labelled if s.dataset == d], pipeline)} for d in datasets
        ]
    }


def _write_predictions(path: Path, predictions: Sequence["Prediction"], detector: str) -> None:
    try:
        path.write_text("".join(json.dumps(p.as_record(detector)) + "\n" for p in predictions), encoding="utf-8")
    except OSError as error:
        raise UsageError(f"{path} cannot be written: {error.strerror}.") from error
