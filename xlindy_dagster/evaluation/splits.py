"""Sheets held out in turn, and models that are trained without them."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from xlindy_dagster.corpus.labelled import FOLDS, LabelledSheet
from xlindy_dagster.errors import UsageError
from xlindy_dagster.models.model import Model, ModelPart
from xlindy_dagster.settings import Settings
from xlindy_dagster.training.parts import fit_part


@dataclass(frozen=True)
class Split:
    name: str  # also the folder that keeps its model
    held_out: Sequence[LabelledSheet]
    training: Sequence[LabelledSheet]
    labeller_from: "Split | None" = None  # a split that holds out more still, whose labeller this one shares


def by_fold(scored: Sequence[LabelledSheet], training: Sequence[LabelledSheet]) -> list[Split]:
    return [
        Split(str(fold), [s for s in scored if s.fold == fold], [s for s in training if s.fold != fold])
        for fold in range(FOLDS)
    ]


def publisher(labelled: LabelledSheet) -> str:
    """The file name's first word."""
    return re.split(r"[\W_]", Path(labelled.file).name)[0].lower()


def by_publisher(dataset: str, scored: Sequence[LabelledSheet], training: Sequence[LabelledSheet]) -> list[Split]:
    """A split for each publisher of one dataset. They share a labeller that saw none of it, if there can be one."""
    own = [s for s in scored if s.dataset == dataset]
    if not own:
        raise UsageError(f"No folder given is named {dataset!r}, so its publishers cannot be left out.")
    whole = _without(dataset, own, training)
    shared = whole if any(s.roles is not None for s in whole.training) else None
    return [
        _without(f"{dataset}-{name}", [s for s in own if publisher(s) == name], training, shared)
        for name in sorted({publisher(s) for s in own})
    ]


def _without(
    name: str, held_out: Sequence[LabelledSheet], training: Sequence[LabelledSheet], labeller_from: Split | None = None
) -> Split:
    groups = {s.group for s in held_out}
    return Split(name, held_out, [s for s in training if s.group not in groups], labeller_from)


def needed_parts(settings: Settings, detectors: Collection[str], measures: Collection[str]) -> list[str]:
    """The model parts that these measures depend on."""
    labels, detects = bool(set(measures) - {"gold-tables"}), bool(set(measures) - {"roles"})
    needs = {
        "cell_labels": labels and settings.classifier != "rules",
        "region_reviser": labels and "regions" in settings.revisers,
        "extracted_tables": detects and "learned" in detectors,
        "genetic": detects and "genetic" in detectors,
    }
    return [part for part, is_needed in needs.items() if is_needed]


@dataclass
class SplitModels:
    """Trains each part of each split's model once. With a folder, parts are kept there and used again."""

    folder: Path | None = None
    on_training: Callable[[str], None] = lambda message: None
    reused: list[Path] = field(default_factory=list)
    _parts: dict[tuple[str, str], bytes] = field(default_factory=dict)
    _labellers: dict[str, Model] = field(default_factory=dict)

    def model(self, split: Split, parts: Sequence[str]) -> Model:
        return Model({name: self._part(split, name) for name in parts})

    def _part(self, split: Split, name: str) -> bytes:
        if name == "cell_labels" and split.labeller_from:
            return self._part(split.labeller_from, name)
        if (split.name, name) not in self._parts:
            path = self.folder / split.name / f"{name}.npz" if self.folder else None
            try:
                if path and path.is_file():
                    content = path.read_bytes()
                    self.reused.append(path)
                else:
                    content = self._fit(split, name).to_bytes()
                    if path:
                        Model({name: content}).save(path.parent)
            except OSError as error:
                raise UsageError(f"The fold model {path} cannot be kept or read: {error.strerror}.") from error
            self._parts[split.name, name] = content
        return self._parts[split.name, name]

    def _fit(self, split: Split, name: str) -> ModelPart:
        if not split.training:
            raise UsageError(f"With split {split.name} held out, no sheet is left to train on. Add --train-on FOLDER.")
        labeller = Model()
        if name in ("extracted_tables", "region_reviser"):
            source = split.labeller_from or split
            labeller = self._labellers.setdefault(source.name, self.model(source, ["cell_labels"]))
        self.on_training(f"Training {name} for split {split.name}")
        return fit_part(name, split.training, labeller)
