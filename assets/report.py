"""Telling Dagster what is in the warehouse, partition by partition.

Most events are yielded by hand: a step's own outputs could only turn all of a run's partitions green, or none.
Dagster shows as red what a failed run planned and did not materialise.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import dagster as dg

from xlindy_dagster.assets import metadata
from xlindy_dagster.assets.backlog import Backlog, check_name
from xlindy_dagster.assets.causes import cause_of, failure_of
from xlindy_dagster.assets.checks import check_key, unaccounted_cells
from xlindy_dagster.assets.feeds import feed_metadata
from xlindy_dagster.assets.installation import Installation
from xlindy_dagster.assets.ledger import Ledger
from xlindy_dagster.assets.partitions import Partitions, keys_of_run, workbook_id_of
from xlindy_dagster.assets.verdicts import Finding, Verdict
from xlindy_dagster.ingestion.jobs import STAGES, Outcome
from xlindy_dagster.resources.terminal import NEWS
from xlindy_dagster.settings import Settings
from xlindy_dagster.warehouse.connection import reading
from xlindy_dagster.warehouse.summaries import WorkbookSummary, columns_of, summarise

Event: TypeAlias = "dg.AssetMaterialization | dg.MaterializeResult[Any] | dg.AssetObservation | dg.AssetCheckEvaluation"
DATA_VERSION_TAG = "dagster/data_version"
_FAILURES_NAMED = 10


class Report:
    """One run's events. Each must have been yielded to Dagster before the next is asked for."""

    def __init__(self, context: dg.AssetExecutionContext, installation: Installation, settings: Settings) -> None:
        self.context, self.installation, self.settings = context, installation, settings
        self.planned = {workbook_id_of(key): key for key in keys_of_run(context)}
        self.selected = [stage for stage in STAGES if installation.key(stage) in context.selected_asset_keys]
        self.settled: set[str] = set()  # the workbooks that are green, or red with their reason
        self.will_fail = False
        self._materialised: set[dg.AssetKey] = set()
        self._errors: list[str] = []

    def backlog(self) -> Backlog:
        return Backlog(self.context.instance, self.installation, self.settings)

    def committed(self, stages: Mapping[str, Sequence[str]], backlog: Backlog) -> Iterator[Event]:
        """These stages of these workbooks, as the warehouse has them."""
        if not stages:
            return
        with reading(self.settings.db, self.settings.wait) as con:
            found = summarise(con, list(stages))
            schemas = {stage: metadata.schema_value(columns_of(con, stage)) for stage in STAGES}
        backlog.partitions.register({i: found[i].path for i in stages if i in found}, backlog.paths.values())
        keys = backlog.partitions.key_by_id
        landed = {i: found[i] for i in stages if i in found and found[i].status == "ingested"}
        for stage in STAGES:
            shown = {
                i: metadata.stage_metadata(stage, x, self.settings) for i, x in landed.items() if stage in stages[i]
            }
            if shown:  # the same for all, and the UI takes it from the latest event
                shown[next(reversed(shown))]["dagster/column_schema"] = schemas[stage]
                yield from self._materialise(stage, shown, keys)
        self.settled |= landed.keys()
        self.count_cells(landed.values(), backlog)
        if landed:
            tables = sum(len(workbook.tables) for workbook in landed.values())
            self.context.log.info(f"Workbooks materialised: {len(landed):,}. Tables in them: {tables:,}.", extra=NEWS)
        for workbook_id, workbook in found.items():
            if workbook_id not in landed:
                yield from self.failed(workbook_id, workbook.path, workbook.error, backlog.partitions)
        backlog.ledger.workbooks |= {i: backlog.commits[i].stamp for i in found if i in backlog.commits}

    def _materialise(self, stage: str, shown: dict[str, metadata.Metadata], keys: Mapping[str, str]) -> Iterator[Event]:
        asset = self.installation.key(stage)
        self._materialised.add(asset)
        # Without an output Dagster would skip the steps that follow in this run, such as a user's own.
        is_whole = stage in self.selected and bool(self.planned) and self.planned.keys() <= shown.keys()
        is_output = is_whole and self.context.job_name != self.installation.job_name
        for workbook_id, entries in shown.items():
            if is_output and workbook_id in self.planned:
                self.context.add_asset_metadata(entries, asset, self.planned[workbook_id])
            else:
                yield dg.AssetMaterialization(asset, partition=keys[workbook_id], metadata=entries)
        if is_output:
            yield dg.MaterializeResult(asset_key=asset)

    def count_cells(self, workbooks: Collection[WorkbookSummary], backlog: Backlog) -> None:
        counted = backlog.ledger.unaccounted | {x.workbook_id: unaccounted_cells(x) for x in workbooks}
        backlog.ledger.unaccounted = {i: faults for i, faults in counted.items() if faults and i in backlog.commits}

    def failed(self, workbook_id: str, path: str, error: str | None, partitions: Partitions) -> Iterator[Event]:
        message = failure_of(path, error, self.settings)
        self.context.log.error(message, extra=NEWS)
        self._errors.append(message)
        self.will_fail = True
        if key := partitions.key_by_id.get(workbook_id):
            shown = {"error": message, "status": "failed"} | metadata.file_metadata(workbook_id, path, self.settings)
            yield from self._observe(key, shown)

    def waiting(self, outcomes: Sequence[Outcome]) -> Iterator[Event]:
        """Red for now. Struck from the ledger, they are reported whole later. The warehouse may be locked."""
        partitions = Partitions(self.context.instance, self.installation)
        for outcome in outcomes:
            yield from self.failed(outcome.workbook_id, outcome.path, outcome.error, partitions)
        if outcomes:
            ledger = Ledger.load(self.context.instance, self.installation, self.settings, {}, ())
            for outcome in outcomes:
                ledger.workbooks.pop(outcome.workbook_id, None)
            ledger.save(self.settings)
            findings = [Finding("error", cause_of(x.path, x.error, self.settings), x.path) for x in outcomes]
            yield Verdict(findings).evaluation(check_key(self.installation, "every_file_landed"), self.settings)

    def _observe(self, key: str, shown: metadata.Metadata) -> Iterator[Event]:
        self.settled.add(workbook_id_of(key))
        for stage in self.selected if workbook_id_of(key) in self.planned else self.selected[:1]:
            yield dg.AssetObservation(self.installation.key(stage), partition=key, metadata=shown)

    def corrections(self, backlog: Backlog) -> Iterator[Event]:
        if backlog.ledger.corrections != backlog.corrections_stamp:
            shown = metadata.corrections_metadata(backlog.corrections, self.settings)
            yield dg.AssetMaterialization(self.installation.key("corrections"), metadata=shown)
            backlog.ledger.corrections = backlog.corrections_stamp

    def downstream(self, backlog: Backlog) -> Iterator[Event]:
        """Every commit brings the families and the feeds up to date, so they need no step of their own."""
        ledger, families = backlog.ledger, self.installation.key("families")
        has_news = self.installation.key("tuples") in self._materialised or backlog.families_stamp != ledger.families
        if has_news or not ledger.token or self._is_stranded(families):
            shown = metadata.families_metadata(backlog.families, self.settings)
            yield dg.AssetMaterialization(families, metadata=shown, tags=ledger.tags())
            ledger.families = backlog.families_stamp
            self._materialised.add(families)
        changed = backlog.changed_feeds
        for name, state in backlog.feeds.items():
            key = self.installation.key("feeds", name)
            if name in changed or (self._is_stranded(key) and not state.error):
                shown = feed_metadata(state, self.installation)
                yield dg.AssetMaterialization(key, metadata=shown, tags={DATA_VERSION_TAG: state.stamp})
                ledger.feeds[name] = state.stamp
                self._materialised.add(key)

    def _is_stranded(self, asset: dg.AssetKey) -> bool:
        """Whether its own step in this run will not start. It would turn red, though it is current."""
        is_planned = asset in (self.context.run.asset_selection or [asset])
        return self.will_fail and is_planned and self.context.job_name != self.installation.job_name

    def checks(self, backlog: Backlog) -> Iterator[Event]:
        """A result holds for one materialisation, so it is given again after each."""
        told, landed = backlog.ledger.checks, check_key(self.installation, "every_file_landed")
        for key, verdict in backlog.verdicts.items():
            is_asked = key == landed or key in self.context.selected_asset_check_keys
            if is_asked or key.asset_key in self._materialised or told.get(check_name(key)) != verdict.stamp:
                yield verdict.evaluation(key, self.settings)
                told[check_name(key)] = verdict.stamp

    def end(self, fault: str | None = None) -> Iterator[Event]:
        """Fails the run if a workbook did not land, or for a fault of the run as a whole."""
        if fault:
            self.context.log.error(fault, extra=NEWS)
        elif self._errors:
            summary = f"Workbooks that did not land: {len(self._errors):,}. No other is affected."
            fault = "\n".join([summary, *self._errors[:_FAILURES_NAMED]])
        else:
            return
        for workbook_id in self.planned.keys() - self.settled:
            yield from self._observe(self.planned[workbook_id], {"error": fault, "status": "failed"})
        raise dg.Failure(fault, allow_retries=False)


def from_stage(stage: str) -> Sequence[str]:
    return STAGES[STAGES.index(stage) :]
