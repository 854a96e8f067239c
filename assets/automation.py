"""The job, and the sensors and schedule that start it. A tick only decides whether there is work."""

import json
import time
from dataclasses import replace
from typing import Any, TypeAlias

import dagster as dg

from xlindy_dagster.assets.backlog import Backlog
from xlindy_dagster.assets.cron import checked_cron, local_timezone
from xlindy_dagster.assets.ledger import ask_for_scan, scan_owed, settle_scan
from xlindy_dagster.assets.stages import stages
from xlindy_dagster.assets.turns import JOB_NAME, is_a_run_under_way
from xlindy_dagster.errors import XlindyError
from xlindy_dagster.ingestion.changes import find_changes
from xlindy_dagster.ingestion.waiting import waiting_batches
from xlindy_dagster.resources.settings import RESOURCES, settings_of
from xlindy_dagster.settings import Settings
from xlindy_dagster.util.ids import digest
from xlindy_dagster.warehouse.connection import writing

Tick: TypeAlias = dg.RunRequest | dg.SkipReason
_HOURLY = "0 * * * *"
_TICK_WAIT = 1.0  # for the warehouse; the next tick is never far off
_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 30, 900
_BUSY = dg.SkipReason("A run is under way. What it leaves is picked up after it.")

ingest_workbooks = dg.define_asset_job(
    JOB_NAME,
    selection=dg.AssetSelection.assets(stages).without_checks(),  # evaluated all the same, for each workbook
    description="Without partitions: a batch of whatever is new, changed or corrected. With them: those, again.",
)


def sensors(settings: Settings) -> list[dg.SensorDefinition]:
    def sensor(name: str, tick: Any, is_on: bool, description: str) -> dg.SensorDefinition:
        def evaluate(context: dg.SensorEvaluationContext) -> Tick:
            current = _tick_settings(context)
            try:
                result: Tick = _BUSY if is_a_run_under_way(context.instance, current) else tick(context, current)
            except XlindyError as error:
                return dg.SkipReason(str(error))
            return result

        return dg.SensorDefinition(
            name=name,
            evaluation_fn=evaluate,
            job=ingest_workbooks,
            description=description,
            minimum_interval_seconds=max(settings.sensor_seconds, 1),
            default_status=dg.DefaultSensorStatus.RUNNING if is_on else dg.DefaultSensorStatus.STOPPED,
            required_resource_keys=set(RESOURCES),
        )

    follows = "Follows corrections, batches that wait for the warehouse, and what other xlindy commands commit."
    return [
        sensor("drop_folder_sensor", _folder_tick, not settings.schedule, "Ingests new and changed files."),
        sensor("warehouse_sensor", _warehouse_tick, True, follows),
    ]


def schedule(settings: Settings) -> dg.ScheduleDefinition:
    return dg.ScheduleDefinition(
        name="drop_folder_schedule",
        execution_fn=_schedule_tick,
        job=ingest_workbooks,
        description="Ingests new and changed files at set times.",
        cron_schedule=checked_cron(settings.schedule or _HOURLY),
        execution_timezone=local_timezone(),
        default_status=dg.DefaultScheduleStatus.RUNNING if settings.schedule else dg.DefaultScheduleStatus.STOPPED,
        required_resource_keys=set(RESOURCES),
    )


def _tick_settings(context: dg.SensorEvaluationContext | dg.ScheduleEvaluationContext) -> Settings:
    return replace(settings_of(context.resources), wait=_TICK_WAIT)


def _folder_tick(context: dg.SensorEvaluationContext, settings: Settings) -> Tick:
    changes = find_changes([settings.drop_folder], settings)
    if changes.jobs:
        work = [(job.workbook_id, job.stamp) for job in changes.jobs[: settings.batch_size]]
        return _request_unless_it_keeps_failing(context, work, _request("files are new or changed", scans_folder=True))
    context.update_cursor(None)
    return dg.SkipReason(f"Files unchanged: {len(changes.unchanged):,}. Being written: {len(changes.unsettled):,}.")


def _schedule_tick(context: dg.ScheduleEvaluationContext) -> Tick:
    settings = _tick_settings(context)
    try:
        if not find_changes([settings.drop_folder], settings).jobs:
            return dg.SkipReason("No file is new or changed.")
    except XlindyError as error:
        return dg.SkipReason(str(error))
    ask_for_scan(context.instance)
    return _BUSY if is_a_run_under_way(context.instance, settings) else _request("scheduled", scans_folder=True)


def _warehouse_tick(context: dg.SensorEvaluationContext, settings: Settings) -> Tick:
    if owed := scan_owed(context.instance):
        if settings.drop_folder.exists() and find_changes([settings.drop_folder], settings).jobs:
            return _folder_tick(context, settings)
        settle_scan(context.instance, owed)
    if batches := waiting_batches(settings):
        _require_writable(settings)
        reasons, work = ["batches can be committed"], [batch.name for batch in batches]
    else:
        backlog = Backlog.of(context.instance, settings)
        reasons = backlog.reasons
        if backlog.unapplied_corrections:
            _require_writable(settings)
        work = [*reasons, backlog.corrections_stamp, *(backlog.stamps[i] for i in backlog.unreported[:1])]
    if reasons:
        return _request_unless_it_keeps_failing(context, work, _request(", ".join(reasons), scans_folder=False))
    context.update_cursor(None)
    return dg.SkipReason("Dagster is up to date with the warehouse.")


def _require_writable(settings: Settings) -> None:
    """Raises, naming the holder, for as long as a run would be in vain."""
    with writing(settings.db, settings.wait):
        pass


def _request(reason: str, scans_folder: bool) -> dg.RunRequest:
    return dg.RunRequest(
        run_config={
            "ops": {stages.op.name: {"config": {"scan_folder": scans_folder}}},
            "loggers": {"terminal": {}},
        },
        tags={"xlindy/reason": reason},
    )


def _request_unless_it_keeps_failing(context: dg.SensorEvaluationContext, work: object, request: Tick) -> Tick:
    """The same work again means that its run died or could not start. The first retry is at once, later ones slower."""
    last = json.loads(context.cursor or "{}")
    tries = last["tries"] if last.get("work") == digest(work) else 0
    if tries >= 2:
        pause = min(_FIRST_RETRY_SECONDS * 2 ** (tries - 2), _LONGEST_RETRY_SECONDS)
        if time.time() < last["at"] + pause:
            return dg.SkipReason(f"The last {tries} runs left this work undone. The next starts within {pause} s.")
    context.update_cursor(json.dumps({"work": digest(work), "tries": tries + 1, "at": time.time()}))
    return request
