"""When the schedule ticks."""

import dagster as dg
import tzlocal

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
    try:
        return str(tzlocal.reload_localzone())
    except (LookupError, ValueError) as error:
        raise UsageError(f"This machine's time zone is unknown ({error}). Set TZ, as in TZ=Europe/Berlin.") from error
