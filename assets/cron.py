"""When the schedule ticks."""

import os
import zoneinfo
from contextlib import suppress
from pathlib import Path

import dagster as dg

from xlindy_dagster.errors import UsageError


def checked_cron(cron: str) -> str:
    try:
        dg.ScheduleDefinition(name="trial", job_name="trial", cron_schedule=cron)
    except dg.DagsterInvalidDefinitionError as error:
        raise UsageError(
            f"The schedule {cron!r} is not a cron expression. Give five fields: minute, hour, day of the month, "
            "month and day of the week, as in '0 6 * * 1-5'."
        ) from error
    return cron


def local_timezone() -> str:
    """Cron times are this machine's, as in crontab. Left alone, Dagster would take them for UTC."""
    named = os.environ.get("TZ", "").removeprefix(":") or str(Path("/etc/localtime").resolve())
    with suppress(OSError, ValueError, zoneinfo.ZoneInfoNotFoundError):
        return zoneinfo.ZoneInfo(named.rpartition("zoneinfo/")[2]).key
    return "UTC"
