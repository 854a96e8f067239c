"""The Dagster code location."""

import dagster as dg

from xlindy_dagster.assets.automation import ingest_workbooks, schedule, sensors
from xlindy_dagster.assets.shared import corrections, families
from xlindy_dagster.assets.stages import drop_folder, stages
from xlindy_dagster.resources.settings import RESOURCES
from xlindy_dagster.resources.terminal import terminal
from xlindy_dagster.settings import load_settings

_settings = load_settings()

defs = dg.Definitions(
    assets=[drop_folder, corrections, stages, families],
    jobs=[ingest_workbooks],
    sensors=sensors(_settings),
    schedules=[schedule(_settings)],
    resources=RESOURCES,
    loggers={"terminal": terminal, "console": dg.colored_console_logger},
    # Workbooks fan out inside a step. A process for each step would only add its start-up time.
    executor=dg.in_process_executor,
)
