"""`xlindy train`"""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from xlindy_dagster.cli.options import config_option, db_option
from xlindy_dagster.cli.output import counted
from xlindy_dagster.errors import UsageError

if TYPE_CHECKING:
    from xlindy_dagster.models.model import Model
    from xlindy_dagster.settings import Settings
    from xlindy_dagster.training.from_corrections import CorrectionReport

_PARTS = ("cell_labels", "extracted_tables", "genetic", "region_reviser")  # in the order of fitting
_METHODS = ("boosted", "random-forest", "logistic", "sgd")
_DEFAULT_CORPUS = Path("../shared/corpus")


def _sample_size(context: click.Context, parameter: click.Parameter, value: str | None) -> int | str | None:
    if value is None or value == "auto":
        return value
    if not value.isdecimal() or not int(value):
        raise click.BadParameter("must be a number of cells above 0, or auto.")
    return int(value)


@click.command("train")
@click.argument("corpus", nargs=-1, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), default="model", show_default=True, help="The model."
)
@click.option("--part", "parts", multiple=True, type=click.Choice(_PARTS), help="Fit only this. May be repeated.")
@click.option("--method", type=click.Choice(_METHODS), help="The cell classifier's algorithm.  [default: boosted]")
@click.option(
    "--under-sample", metavar="N|auto", callback=_sample_size, help="Learn from N data cells, or search for the best N."
)
@click.option("--select-features", is_flag=True, help="Drop features by recursive elimination.")
@click.option("--grid-search", is_flag=True, help="Search for the algorithm's best parameters.")
@click.option(
    "--from-corrections", is_flag=True, help="Learn from the warehouse's corrections, on top of the model in use."
)
@click.option(
    "--fold-models",
    type=click.Path(file_okay=False, path_type=Path),
    help="Fit the detector on labels from classifiers that have not seen the sheet, and keep those here.",
)
@db_option
@config_option
def command(
    corpus: Sequence[Path],
    out: Path,
    parts: Sequence[str],
    from_corrections: bool,
    fold_models: Path | None,
    db: Path | None,
    config: Path | None,
    **labeller_flags: Any,
) -> None:
    """Fit a model on labelled folders (by default ../shared/corpus), or on your corrections.

    A CORPUS holds labels.jsonl and files/, or workbooks with annotation sheets, or folders of the first kind.
    """
    from xlindy_dagster.settings import load_settings

    options = {name: value for name, value in labeller_flags.items() if value}
    if from_corrections and (corpus or parts or options or fold_models):
        raise UsageError("--from-corrections takes no CORPUS, and of the options only --out, --db and --config.")
    if options and parts and "cell_labels" not in parts:
        raise UsageError("The options given apply to the part cell_labels. Add --part cell_labels.")
    if not (from_corrections or corpus or _DEFAULT_CORPUS.is_dir()):
        raise UsageError("Name a labelled folder to train on, or learn from the review page with --from-corrections.")
    _check_writable(out)
    if from_corrections:
        _train_on_corrections(load_settings(config, db=db), out)
    else:
        _train_on_corpus(corpus or [_DEFAULT_CORPUS], parts, options, fold_models, out)
    click.echo(f"Saved in {out}. To use it, set model in xlindy.toml, or XLINDY_MODEL, to that folder.")


def _check_writable(out: Path) -> None:
    """Before minutes of training, not after."""
    try:
        tempfile.TemporaryFile(dir=next(folder for folder in (out, *out.parents) if folder.exists())).close()
    except OSError as error:
        raise UsageError(f"{out} cannot be written: {error.strerror}. Name another folder with --out.") from error


def _train_on_corpus(
    corpus: Sequence[Path], parts: Sequence[str], options: dict[str, Any], fold_models: Path | None, out: Path
) -> None:
    from xlindy_dagster.corpus.folders import expand_folders, read_folder
    from xlindy_dagster.corpus.supplement import read_supplement
    from xlindy_dagster.evaluation.splits import SplitModels, by_fold
    from xlindy_dagster.training.labeller import LabellerOptions
    from xlindy_dagster.training.parts import fit_part, has_labels_for

    folders = expand_folders(corpus)
    sheets = [sheet for folder in folders for sheet in read_folder(folder)]
    possible = [part for part in _PARTS if has_labels_for(part, sheets)]
    if lacking := [part for part in parts or _PARTS[:1] if part not in possible]:
        raise UsageError(f'These sheets lack the labels for {lacking[0]}. Add "roles" and "tables" to labels.jsonl.')
    click.echo(f"Read {counted(len(sheets), 'labelled sheet')}.")
    if supplement := read_supplement(folders, sheets):
        click.echo(f"Adding {counted(len(supplement), 'model-labelled sheet')} from the folders beside them.")
        sheets += supplement
    model = _existing_model(out)
    for part in _PARTS:
        if part not in possible and not parts:
            click.echo(f"Leaving out {part}: these sheets lack the labels for it.")
        elif part in (parts or _PARTS):
            click.echo(f"Fitting {part} ...")
            if part == "extracted_tables" and fold_models:
                fitted = SplitModels(by_fold(sheets, sheets), fold_models, click.echo).cross_fitting.part()
            else:
                fitted = fit_part(part, sheets, model, LabellerOptions(**options))
            model = model.with_part(part, fitted)
            model.save(out)
            if part == "cell_labels" and options.keys() - {"method"}:
                _show_recipe(model)
    click.echo("For its accuracy on unseen sheets, run `xlindy evaluate`.")


def _existing_model(out: Path) -> "Model":
    from xlindy_dagster.models.model import Model

    return Model.load(out if any(out.glob("*.npz")) else None)


def _show_recipe(model: "Model") -> None:
    header = model.part("cell_labels").header
    parameters = ", ".join(f"{name}={value}" for name, value in header["parameters"].items()) or "the defaults"
    features = len(header["passes"][-1]["inputs"])
    click.echo(f"  data cells: {header['data_cells'] or 'all'}; features: {features}; parameters: {parameters}")


def _train_on_corrections(settings: "Settings", out: Path) -> None:
    from xlindy_dagster.ingestion.runs import apply_corrections
    from xlindy_dagster.models.model import Model
    from xlindy_dagster.training.from_corrections import learn_corrections
    from xlindy_dagster.warehouse.connection import reading
    from xlindy_dagster.warehouse.correction_rows import corrected_sheets

    if settings.db.exists():
        apply_corrections(settings)
    with reading(settings.db, settings.wait) as con:
        sheets = corrected_sheets(con)
    if not sheets:
        raise UsageError(f"No sheet in {settings.db} has a correction. Make some with `xlindy review` first.")
    base = Model.load(settings.model)
    part, report = learn_corrections(sheets, base.part("cell_labels"))
    base.with_part("cell_labels", part).save(out)
    _show_report(report)


def _show_report(report: "CorrectionReport") -> None:
    held_out = "needs two corrected sheets" if report.wrong_held_out is None else f"{report.wrong_held_out:,}"
    click.echo(
        f"Learned from {counted(report.sheets, 'corrected sheet')} of {counted(report.cells, 'cell')}.\n"
        "Cells labelled differently from you:\n"
        f"  before: {report.wrong_before:,}\n"
        f"  after, each sheet held out of training: {held_out}\n"
        f"  after, on the sheets learned from (not a measure of accuracy): {report.wrong_after:,}\n"
        f"On unrelated generated sheets, {report.check_changed:,} of {report.check_cells:,} labels changed."
    )
    if not report.wrong_before:
        click.echo("No correction changes a cell's label, so the model is as it was. The corrections stay in force.")
    elif (report.wrong_held_out or 0) > report.wrong_before:
        click.echo("The held-out sheets got worse. Look for corrections that contradict each other before you use it.")
