"""Predictions for many labelled sheets, by one model or by one for each split."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from tqdm import tqdm

from xlindy_dagster import plugins
from xlindy_dagster.corpus.labelled import LabelledSheet
from xlindy_dagster.errors import UsageError
from xlindy_dagster.evaluation.predictions import Prediction, Predictor, measures_of
from xlindy_dagster.evaluation.splits import Split, SplitModels, needed_parts
from xlindy_dagster.models.model import Model
from xlindy_dagster.settings import Settings


@dataclass(frozen=True)
class Plan:
    settings: Settings
    detectors: Sequence[str]
    measures: Collection[str]

    def measures_on(self, sheets: Sequence[LabelledSheet]) -> set[str]:
        return {measure for sheet in sheets for measure in measures_of(sheet, self.measures)}


def predict_with_model(plan: Plan, sheets: Sequence[LabelledSheet], model: Model | None = None) -> list[Prediction]:
    sheets = [sheet for sheet in sheets if measures_of(sheet, plan.measures)]
    if not sheets:
        return []
    model = model or Model.load(plan.settings.model)
    predictor = Predictor(plan.settings, model, plan.detectors, plan.measures_on(sheets))
    return [predictor.predict(sheet) for sheet in tqdm(sheets, unit="sheet", leave=False, disable=None)]


def predict_held_out(
    plan: Plan, splits: Sequence[Split], models: SplitModels, say: Callable[[str], None]
) -> list[Prediction]:
    """No part of a sheet's model is the shipped one, or was fitted on the sheet's group."""
    _check_plugins(plan, say)
    predictions = []
    for split in splits:
        parts = needed_parts(plan.settings, plan.detectors, plan.measures_on(split.held_out))
        predictions += predict_with_model(plan, split.held_out, models.model(split, parts))
    if models.reused:
        say(f"Used {len(models.reused)} model parts found in {models.folder}. Delete them if the labels have changed.")
    return predictions


def _check_plugins(plan: Plan, say: Callable[[str], None]) -> None:
    """A mistyped name should not wait for minutes of training."""
    named: dict[plugins.PluginKind, Sequence[str]] = {
        "classifiers": [plan.settings.classifier],
        "revisers": plan.settings.revisers,
        "detectors": plan.detectors,
    }
    for kind, names in named.items():
        installed = plugins.working(kind) if names else {}
        for name in names:
            if name not in installed:
                raise UsageError(f"There is no {kind[:-1]} named {name!r}. Installed: {', '.join(installed)}.")
            if not installed[name].__module__.startswith("xlindy_dagster."):
                say(f"Warning: the {kind[:-1]} {name!r} is not built in, so it is not trained anew for each split.")
