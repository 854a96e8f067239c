"""The job, and the sensors and schedule that start it."""

from collections.abc import Callable

import dagster as dg

from xlindy_dagster.assets.cron import checked_cron, local_timezone
from xlindy_dagster.assets.installation import Installation
from xlindy_dagster.assets.ticks import Tick
from xlindy_dagster.errors import XlindyError
from xlindy_dagster.settings import Settings

_HOURLY = "0 * * * *"


def automation(installation: Installation, settings: Settings) -> dg.Definitions:
    job = dg.define_asset_job(
        installation.job_name,
        # Each planned asset costs an event a workbook. The others, and the checks, are reported all the same.
        selection=dg.AssetSelection.assets(installation.key("workbooks")).without_checks(),
        description="Every stage. Without partitions: for what is new, changed or corrected. With them: for those.",
        executor_def=dg.in_process_executor,  # workbooks fan out inside the step
        run_tags={"dagster/retry_on_asset_or_op_failure": "false"},  # a broken file would only fail again
    )

    def sensor(name: str, look: Callable[[Tick], dg.RunRequest | str], is_on: bool, about: str) -> dg.SensorDefinition:
        def evaluate(context: dg.SensorEvaluationContext) -> dg.SensorResult:
            tick = Tick(context.instance, installation, context.resources, context.cursor)
            answer = _answer(look, tick)
            if isinstance(answer, str):
                return dg.SensorResult(skip_reason=answer, cursor=tick.cursor)
            return dg.SensorResult([answer], cursor=tick.cursor, asset_events=tick.arrivals)

        return dg.SensorDefinition(
            name=installation.name(name),
            evaluation_fn=evaluate,
            job=job,
            description=about,
            minimum_interval_seconds=max(settings.sensor_seconds, 1),
            default_status=dg.DefaultSensorStatus.RUNNING if is_on else dg.DefaultSensorStatus.STOPPED,
            required_resource_keys=set(installation.resources),
        )

    def on_schedule(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        tick = Tick(context.instance, installation, context.resources)
        answer = _answer(Tick.on_schedule, tick)
        for arrival in tick.arrivals:
            context.instance.report_runless_asset_event(arrival)
        return dg.SkipReason(answer) if isinstance(answer, str) else answer

    schedule = dg.ScheduleDefinition(
        name=installation.name("drop_folder_schedule"),
        execution_fn=on_schedule,
        job=job,
        description="Ingests new and changed files at set times.",
        cron_schedule=checked_cron(settings.schedule or _HOURLY),
        execution_timezone=local_timezone(),
        default_status=dg.DefaultScheduleStatus.RUNNING if settings.schedule else dg.DefaultScheduleStatus.STOPPED,
        required_resource_keys=set(installation.resources),
    )
    follows = "Follows corrections, feeds, batches that wait for the warehouse, and what other commands commit."
    sensors = [
        sensor("drop_folder_sensor", Tick.at_folder, not settings.schedule, "Ingests new and changed files."),
        sensor("warehouse_sensor", Tick.at_warehouse, True, follows),
    ]
    return dg.Definitions(jobs=[job], sensors=sensors, schedules=[schedule])


def _answer(look: Callable[[Tick], dg.RunRequest | str], tick: Tick) -> dg.RunRequest | str:
    try:
        return look(tick)
    except XlindyError as error:
        return str(error)
