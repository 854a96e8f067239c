"""Telling Dagster what is in the warehouse, partition by partition.

The events are yielded by hand: a step's own outputs could only turn all of a run's partitions green, or none.
"""

import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import AssetCheckEvaluationTargetMaterializationData
from dagster._core.events import AssetMaterializationPlannedData

from xlindy_dagster.assets import metadata
from xlindy_dagster.assets.backlog import Backlog
from xlindy_dagster.assets.checks import NO_DRIFT, WORKBOOK_CHECKS, Verdict, judge_drift
from xlindy_dagster.assets.partitions import PARTITIONS_NAME, partition_key
from xlindy_dagster.ingestion.jobs import STAGES
from xlindy_dagster.settings import Settings
from xlindy_dagster.warehouse.connection import reading
from xlindy_dagster.warehouse.summaries import WorkbookSummary, columns_of, summarise

Event: TypeAlias = dg.AssetMaterialization | dg.AssetObservation | dg.AssetCheckEvaluation
_FAILURES_NAMED = 10


class Report:
    """One run's events. Each must have been yielded to Dagster before the next is asked for."""

    def __init__(self, context: dg.AssetExecutionContext, settings: Settings) -> None:
        self._context, self._settings = context, settings
        self._errors: list[str] = []

    def committed(self, first_stages: Mapping[str, str], backlog: Backlog) -> Iterator[Event]:
        """Workbooks as the warehouse has them, each from the given stage on."""
        if not first_stages:
            return
        with reading(self._settings.db, self._settings.wait) as con:
            found = summarise(con, list(first_stages))
            schemas = {stage: metadata.schema_value(columns_of(con, stage)) for stage in STAGES}
        workbooks = {partition_key(i, found[i].path): found[i] for i in first_stages if i in found}
        self._context.instance.add_dynamic_partitions(PARTITIONS_NAME, list(workbooks))
        landed = {key: workbook for key, workbook in workbooks.items() if workbook.status == "ingested"}
        for stage in STAGES:
            keys = [key for key, workbook in landed.items() if stage in _from(first_stages[workbook.workbook_id])]
            for key in keys:
                shown = metadata.stage_metadata(stage, landed[key], self._settings)
                if key == keys[-1]:  # the same for all, and the UI takes it from the latest event
                    shown["dagster/column_schema"] = schemas[stage]
                yield dg.AssetMaterialization(stage, partition=key, metadata=shown)
        yield from self.checks(landed)
        if landed:
            tables = sum(len(workbook.tables) for workbook in landed.values())
            self._context.log.info(f"Workbooks materialised: {len(landed):,}. Tables in them: {tables:,}.")
        for key, workbook in workbooks.items():
            if key not in landed:
                yield from self.failed(key, first_stages[workbook.workbook_id], str(workbook.error))
        backlog.ledger.workbooks |= {i: backlog.stamps[i] for i in found if i in backlog.stamps}

    def checks(self, workbooks: Mapping[str, WorkbookSummary]) -> Iterator[Event]:
        targets = {asset: self._latest(asset, list(workbooks)) for asset in {check.asset for check in WORKBOOK_CHECKS}}
        for check in WORKBOOK_CHECKS:
            verdicts = {key: check.judge(workbook) for key, workbook in workbooks.items()}
            # Failures last, since the UI's overview shows a check's latest result.
            for key, verdict in sorted(verdicts.items(), key=lambda item: not item[1].passed):
                yield _evaluation(check.spec, verdict, check.severity, targets[check.asset].get(key), key)

    def failed(self, key: str, first_stage: str, error: str) -> Iterator[Event]:
        """Dagster shows as failed what a failed run planned and did not materialise."""
        context = self._context
        context.instance.add_dynamic_partitions(PARTITIONS_NAME, [key])
        context.log.error(error)
        self._errors.append(error)
        step = context.op_execution_context.op.name
        for stage in _from(first_stage):
            plan = AssetMaterializationPlannedData(dg.AssetKey(stage), partition=key)
            event = dg.DagsterEvent.build_asset_materialization_planned_event(context.job_name, step, plan)
            context.instance.report_dagster_event(event, context.run.run_id, logging.DEBUG)
        yield dg.AssetObservation(first_stage, partition=key, metadata={"error": error})

    def corrections(self, backlog: Backlog) -> Iterator[Event]:
        if backlog.ledger.corrections != backlog.corrections_stamp:
            yield dg.AssetMaterialization("corrections", metadata=metadata.corrections_metadata(backlog.corrections))
            backlog.ledger.corrections = backlog.corrections_stamp

    def families(self, backlog: Backlog) -> Iterator[Event]:
        """Every commit brings the families up to date, so they need no step of their own."""
        yield dg.AssetMaterialization("families", metadata=metadata.families_metadata(backlog.families))
        target = self._latest("families", [None]).get(None)
        yield _evaluation(NO_DRIFT, judge_drift(backlog.families), dg.AssetCheckSeverity.WARN, target, None)
        backlog.ledger.families = backlog.families_stamp

    def raise_if_any_failed(self) -> None:
        if self._errors:
            named = "\n".join(self._errors[:_FAILURES_NAMED])
            summary = f"Workbooks that did not land: {len(self._errors):,}. No other is affected."
            raise dg.Failure(f"{summary}\n{named}", allow_retries=False)

    def _latest(self, asset: str, keys: Sequence[str | None]) -> dict[str | None, dg.EventLogRecord]:
        """The materialisation that a check of each partition refers to."""
        wanted = dg.AssetRecordsFilter(dg.AssetKey(asset), asset_partitions=[key for key in keys if key] or None)
        latest: dict[str | None, dg.EventLogRecord] = {}
        cursor, has_more = None, True
        while has_more and len(latest) < len(keys):
            records, cursor, has_more = self._context.instance.fetch_materializations(wanted, len(keys), cursor)
            for record in records:
                latest.setdefault(record.partition_key, record)
        return latest


def _from(stage: str) -> Sequence[str]:
    return STAGES[STAGES.index(stage) :]


def _evaluation(
    spec: dg.AssetCheckSpec,
    verdict: Verdict,
    severity: dg.AssetCheckSeverity,
    target: dg.EventLogRecord | None,
    key: str | None,
) -> dg.AssetCheckEvaluation:
    refers_to = None
    if target is not None:
        refers_to = AssetCheckEvaluationTargetMaterializationData(
            storage_id=target.storage_id, run_id=target.run_id, timestamp=target.timestamp
        )
    return dg.AssetCheckEvaluation(
        asset_key=spec.asset_key,
        check_name=spec.name,
        passed=verdict.passed,
        metadata=verdict.metadata,
        target_materialization_data=refers_to,
        severity=severity,
        description=verdict.description,
        partition=key,
    )
