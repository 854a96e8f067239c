"""Which corrections fall on a sheet. Its own comes before its family's, and an approval stands beside either."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from xlindy_dagster import families
from xlindy_dagster.corrections.anchoring import header_score, to_markup
from xlindy_dagster.corrections.folder import Corrections
from xlindy_dagster.corrections.grid import Grids, fingerprint
from xlindy_dagster.corrections.markup import UNMARKED, differences, final_labels, marked_labels, tidy, to_edits
from xlindy_dagster.corrections.model import Anchors, Correction, LabelMark, Markup, MisfitError, Scope
from xlindy_dagster.corrections.words import plain_text, steady_texts
from xlindy_dagster.geometry import Box
from xlindy_dagster.pipeline import Corrector, SheetAnalysis, SheetEdits
from xlindy_dagster.problems import Problem


@dataclass(frozen=True)
class Membership:
    """When text alone makes a sheet one of a family. Its layout is no sure guide, as it changes with the model."""

    min_texts: int = 2
    min_share: float = 0.75


MEMBERSHIP = Membership()


@dataclass
class Standing:
    """What the corrections make of one sheet."""

    markup: Markup = field(default_factory=Markup)
    applied: dict[Scope, str] = field(default_factory=dict)  # ids
    approved: tuple[Box, ...] = ()
    problems: list[Problem] = field(default_factory=list)


def corrector_for(corrections: Corrections, source: str, path: str) -> Corrector | None:
    """What corrects the sheets of this workbook, or None if nothing can."""
    return partial(correct, corrections, source, path) if corrections.candidates(path) else None


def correct(corrections: Corrections, source: str, path: str, analysis: SheetAnalysis) -> SheetEdits | None:
    matcher = SheetMatcher(corrections, source, path, analysis)
    standing = matcher.standing()
    if not standing.applied:
        return SheetEdits(problems=standing.problems) if standing.problems else None
    applied, of_family = list(standing.applied.values()), None
    if "family" not in standing.applied:
        # The sheet's own correction takes the family's place, but the family's relation goes by the family's names.
        family = matcher.family_standing()
        of_family = family.markup
        if any(column.name for table in of_family.tables or () for column in table.columns):
            applied.append(family.applied["family"])
    edits = to_edits(analysis, standing.markup, standing.approved, of_family)
    return replace(edits, applied=applied, problems=standing.problems)


def has_layout(correction: Correction, layout: str | None) -> bool:
    try:
        return layout is not None and any(families.same_family(own, layout) for own in correction.family.layouts)
    except ValueError:
        # A layout that was damaged by hand. The header texts still find the family.
        return False


class SheetMatcher:
    """`analysis` is the sheet as the models alone see it."""

    def __init__(self, corrections: Corrections, source: str, path: str, analysis: SheetAnalysis) -> None:
        self.corrections, self.source, self.analysis = corrections, source, analysis
        self.candidates = corrections.candidates(path)
        self.sheet = analysis.sheet
        self.grids = Grids(self.sheet)

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.sheet)

    @cached_property
    def _layout(self) -> str | None:
        return families.describe_sheet(self.analysis)

    @cached_property
    def _plain_texts(self) -> set[str]:
        return set(map(plain_text, self.sheet.strings))

    def own(self, scope: Scope) -> Iterator[tuple[str, Correction]]:
        """The corrections or approvals that name this sheet."""
        for correction_id, correction in self.candidates.items():
            is_named = correction.scope == scope and correction.sheet == self.sheet.name
            if is_named and self.corrections.is_from(correction, self.source, self.fingerprint):
                yield correction_id, correction

    def standing(self) -> Standing:
        standing = Standing()
        if not self._take_first(standing, list(self.own("sheet"))):
            self._take_first(standing, self._of_family())
        for correction_id, approval in self.own("approval"):
            if approval.fingerprint == self.fingerprint and approval.cells:
                # With nothing else to go by, the sheet stays as it was approved, under any later model.
                if standing.applied or self._take_first(standing, [(correction_id, approval)]):
                    standing.applied["approval"] = correction_id
                    standing.approved = tuple(table.range for table in approval.cells.tables or ())
                break
        return standing

    def family_standing(self) -> Standing:
        """Under the family's correction that fits this sheet, be it overridden by the sheet's own."""
        standing = Standing()
        self._take_first(standing, self._of_family())
        return standing

    def family_in_force(self) -> str | None:
        return self.family_standing().applied.get("family")

    def _take_first(self, standing: Standing, candidates: list[tuple[str, Correction]]) -> bool:
        """A family has a correction for each shape that it has had, so only a sheet that none fits has a problem."""
        problems = []
        for correction_id, correction in candidates:
            try:
                standing.markup = self._place(correction)
            except MisfitError as error:
                message = (
                    f"The correction {correction_id}.toml no longer fits sheet {self.sheet.name!r} and is not "
                    f"applied: {error}. Correct the sheet again in the review page."
                )
                problems.append(Problem("correction_does_not_fit", message, severity="error"))
            else:
                standing.applied[correction.scope] = correction_id
                return True
        standing.problems += problems
        return False

    def _place(self, correction: Correction) -> Markup:
        if correction.cells is not None and correction.fingerprint in (None, self.fingerprint):
            return self._as_seen(tidy(self.sheet, correction.cells), correction)
        if correction.anchors is None:
            raise MisfitError("the sheet's cells have changed")
        return to_markup(self.analysis, correction.anchors, self.grids)

    def _as_seen(self, markup: Markup, correction: Correction) -> Markup:
        marks = [LabelMark(box, label) for label, boxes in correction.seen.items() for box in boxes]
        seen = marked_labels(self.sheet, marks)
        now = final_labels(self.sheet, self.analysis.predicted.labels, markup)
        return replace(
            markup, labels=differences(self.sheet, np.where(seen == UNMARKED, now, seen), now) + markup.labels
        )

    def _of_family(self) -> list[tuple[str, Correction]]:
        """Those of this sheet's family, the closest first."""
        ranked = []
        for correction_id, correction in self.candidates.items():
            if correction.scope == "family" and correction.anchors and len(self.sheet):
                share = self._share_of_texts(correction.anchors)
                is_origin = correction.fingerprint == self.fingerprint
                if is_origin or share >= MEMBERSHIP.min_share or has_layout(correction, self._layout):
                    ranked.append((not is_origin, -share, correction_id))
        return [(correction_id, self.candidates[correction_id]) for _, _, correction_id in sorted(ranked)]

    def _share_of_texts(self, anchors: Anchors) -> float:
        texts = steady_texts(anchors.known_texts)
        share = len(texts & self._plain_texts) / len(texts) if len(texts) >= MEMBERSHIP.min_texts else 0.0
        if share < MEMBERSHIP.min_share or not anchors.tables:
            return share
        return float(np.mean([header_score(self.grids, rule) for rule in anchors.tables]))
