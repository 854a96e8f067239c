"""Turning the edits to a sheet into files of the corrections folder."""

from contextlib import suppress
from dataclasses import replace
from typing import Literal

from xlindy_dagster import families
from xlindy_dagster.corrections.anchoring import to_anchors
from xlindy_dagster.corrections.corrector import SheetMatcher
from xlindy_dagster.corrections.folder import (
    load_corrections,
    new_id,
    remove_correction,
    source_keys,
    write_correction,
)
from xlindy_dagster.corrections.markup import label_marks, table_marks, tidy, to_edits
from xlindy_dagster.corrections.merging import merged
from xlindy_dagster.corrections.model import Correction, Family, Markup, MisfitError, Scope
from xlindy_dagster.errors import UsageError
from xlindy_dagster.geometry import Box
from xlindy_dagster.pipeline import Pipeline, SheetAnalysis
from xlindy_dagster.stage_results import Label
from xlindy_dagster.util.access import private_as

_MAX_SEEN_RANGES = 300


class SheetDesk:
    """Previews and saves for one sheet. `analysis` is the sheet as the models alone see it."""

    def __init__(self, pipeline: Pipeline, source: str, path: str, analysis: SheetAnalysis) -> None:
        self.pipeline, self.source, self.path, self.analysis = pipeline, source, path, analysis
        self._last = Markup(), analysis

    def matcher(self) -> SheetMatcher:
        corrections = load_corrections(self.pipeline.settings.corrections_folder)
        return SheetMatcher(corrections, self.source, self.path, self.analysis)

    def preview(self, markup: Markup) -> SheetAnalysis:
        """The last one is kept, since a save follows its own preview."""
        last_markup, corrected = self._last
        if markup != last_markup:
            corrected = self.pipeline.correct(self.analysis, to_edits(self.analysis, markup))
            self._last = markup, corrected
        return corrected

    def rebased(self, markup: Markup, base: Markup) -> Markup:
        """Edits that began when `base` was saved, on top of what is saved now."""
        saved = tidy(self.analysis.sheet, self.matcher().standing().markup)
        if saved == base or markup == base:
            return markup if saved == base else saved
        return merged(*(self._pinned(one)[0] for one in (base, saved, markup)))

    def save(self, markup: Markup, scope: Literal["sheet", "family"]) -> str:
        """Replace what is in force on the sheet in this scope, and return the correction's id."""
        matcher = self.matcher()
        markup, corrected = self._pinned(markup)
        superseded = [correction_id for correction_id, _ in (*matcher.own("sheet"), *matcher.own("approval"))]
        if scope == "family":
            correction = self._for_family(matcher, markup, corrected)
            correction_id = matcher.family_in_force() or new_id(correction)
        else:
            correction = self._by_address(matcher, "sheet", markup, corrected)
            # Without anchors it still holds for these cells, and raises a problem once they change.
            with suppress(MisfitError):
                correction = replace(correction, anchors=to_anchors(self.analysis, markup))
            correction_id = new_id(correction)
        self._write(matcher, correction_id, correction, superseded)
        return correction_id

    def approve(self) -> str:
        """Approve the sheet as the saved corrections leave it, for as long as its cells stay the same."""
        matcher = self.matcher()
        approval = self._by_address(matcher, "approval", *self._pinned(matcher.standing().markup))
        self._write(matcher, new_id(approval), approval, [found for found, _ in matcher.own("approval")])
        return new_id(approval)

    def remove(self, scope: Scope) -> None:
        matcher = self.matcher()
        ids = [matcher.family_in_force()] if scope == "family" else [found for found, _ in matcher.own(scope)]
        # An approval would go on holding the sheet in its corrected shape.
        for correction_id in filter(None, [*ids, *(found for found, _ in matcher.own("approval"))]):
            remove_correction(matcher.corrections.folder, correction_id)

    def _pinned(self, markup: Markup) -> tuple[Markup, SheetAnalysis]:
        """The markup with the boxes that the user saw, and the sheet under it."""
        markup = tidy(self.analysis.sheet, markup)
        if markup.tables is None:
            markup = replace(markup, tables=table_marks(self.preview(markup)))
        tables = (replace(t, confidence=t.confidence and round(t.confidence, 3)) for t in markup.tables or ())
        markup = replace(markup, tables=tuple(tables))
        return markup, self.preview(markup)

    def _made_here(self, matcher: SheetMatcher, scope: Scope, markup: Markup) -> Correction:
        source, folder = source_keys(matcher.corrections.folder, self.source)
        return Correction(scope, self.path, self.analysis.sheet.name, source, folder, matcher.fingerprint, markup)

    def _by_address(self, matcher: SheetMatcher, scope: Scope, markup: Markup, corrected: SheetAnalysis) -> Correction:
        marks = label_marks(corrected.sheet, corrected.layout.labels.labels)
        seen: dict[Label, tuple[Box, ...]] = {}
        for mark in marks if len(marks) <= _MAX_SEEN_RANGES else ():
            seen[mark.label] = (*seen.get(mark.label, ()), mark.range)
        return replace(self._made_here(matcher, scope, markup), seen=seen)

    def _for_family(self, matcher: SheetMatcher, markup: Markup, corrected: SheetAnalysis) -> Correction:
        try:
            anchors = to_anchors(self.analysis, markup)
        except MisfitError as error:
            raise UsageError(
                f"These edits cannot be carried to other files: {error}. Change them, or save them for this sheet only."
            ) from error
        layouts = dict.fromkeys(filter(None, map(families.describe_sheet, (self.analysis, corrected))))
        made_here = self._made_here(matcher, "sheet", markup)
        return replace(
            made_here,
            scope="family",
            source=None,
            folder=None,
            cells=None,
            anchors=anchors,
            family=Family(tuple(layouts)),
        )

    def _write(self, matcher: SheetMatcher, correction_id: str, correction: Correction, superseded: list[str]) -> None:
        with private_as(self.pipeline.settings.db):
            write_correction(matcher.corrections.folder, correction_id, correction)
        for other in superseded:
            if other != correction_id:
                remove_correction(matcher.corrections.folder, other)
