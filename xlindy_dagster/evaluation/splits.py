"""Sheets held out in turn, and models that are trained without them."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from xlindy_dagster.corpus.labelled import FOLDS, LabelledSheet
from xlindy_dagster.errors import UsageError
from xlindy_dagster.models.model import Model, ModelPart
from xlindy_dagster.settings import Settings
from xlindy_dagster.training.detector import CrossFitting
from xlindy_dagster.training.parts import fit_part


@dataclass(frozen=True, eq=False)
class Split:
    name: str  # also the folder that keeps its model
    held_out: Sequence[LabelledSheet]  # those that it scores
    training: Sequence[LabelledSheet]
    withheld: Sequence[LabelledSheet]  # the sheets that only the other splits train on
    labeller_from: "Split | None" = None  # a split that holds out more still, whose labeller this one shares


def by_fold(scored: Sequence[LabelledSheet], training: Sequence[LabelledSheet]) -> list[Split]:
    return [
        _split(str(fold), scored, training, {s.group for s in [*scored, *training] if s.fold == fold})
        for fold in range(FOLDS)
    ]


def publisher(labelled: LabelledSheet) -> str:
    """The file name's first word."""
    return re.split(r"[\W_]", Path(labelled.file).name)[0].lower()


def by_publisher(dataset: str, scored: Sequence[LabelledSheet], training: Sequence[LabelledSheet]) -> list[Split]:
    """Five folds, with each publisher of one dataset whole in one of them.

    They share a labeller that saw none of the dataset, if there can be one.
    """
    own = [s for s in scored if s.dataset == dataset]
    if not own:
        raise UsageError(f"No folder given is named {dataset!r}, so its publishers cannot be left out.")
    whole = _split(dataset, own, training, {s.group for s in own})
    shared = whole if any(s.roles is not None for s in whole.training) else None
    folds, sizes = {s.group: s.fold for s in training}, [0] * FOLDS
    for name, size in Counter(map(publisher, own)).most_common():
        fold = sizes.index(min(sizes))
        sizes[fold] += size
        folds |= {s.group: fold for s in own if publisher(s) == name}
    groups = [{group for group in folds if folds[group] == fold} for fold in range(FOLDS)]
    return [_split(f"{dataset}-{fold}", own, training, groups[fold], shared) for fold in range(FOLDS)]


def _split(
    name: str,
    scored: Sequence[LabelledSheet],
    training: Sequence[LabelledSheet],
    groups: Collection[str],
    labeller_from: Split | None = None,
) -> Split:
    held_out, withheld = ([s for s in sheets if s.group in groups] for sheets in (scored, training))
    return Split(name, held_out, [s for s in training if s.group not in groups], withheld, labeller_from)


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

    splits: Sequence[Split]
    folder: Path | None = None
    on_training: Callable[[str], None] = lambda message: None
    seed: int = 0  # of the detector's scorer
    reused: list[Path] = field(default_factory=list)
    _parts: dict[tuple[str, str], bytes] = field(default_factory=dict)

    def model(self, split: Split, parts: Sequence[str]) -> Model:
        return Model({name: self._part(split, name) for name in parts})

    @cached_property
    def cross_fitting(self) -> CrossFitting:
        """What the detectors of all splits are made from, and one that learns from every sheet."""
        labellers = [self.model(split, ["cell_labels"]) for split in self.splits]
        return CrossFitting.of([split.withheld for split in self.splits], labellers)

    def _part(self, split: Split, name: str) -> bytes:
        if name == "cell_labels" and split.labeller_from:
            return self._part(split.labeller_from, name)
        if (split.name, name) not in self._parts:
            kept_as = f"{split.name}-seed-{self.seed}" if self.seed and name == "extracted_tables" else split.name
            path = self.folder / kept_as / f"{name}.npz" if self.folder else None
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
        labeller = self.model(split, ["cell_labels"]) if name == "region_reviser" else Model()
        self.on_training(f"Training {name} for split {split.name}")
        if name == "extracted_tables":
            return self.cross_fitting.part(without=self.splits.index(split), seed=self.seed)
        return fit_part(name, split.training, labeller)
