"""Why something failed, in words for Dagster's log, which holds no cell value unless `previews` is set."""

import re
import traceback

from xlindy_dagster.errors import UsageError, WarehouseBusyError, XlindyError
from xlindy_dagster.settings import Settings

# Our messages hold what a file or a library said in brackets, in quotation marks, or after the name of its error.
_BRACKETED = re.compile(r" \((?!(?:PID|exit code) -?\d+\))(?:(\w+(?:Error|Exception)):)?.*\)", re.DOTALL)
_QUOTED = re.compile(r"""(?<!\w)(?<!sheet )['"“].*['"”](?!\w)""", re.DOTALL)
_AFTER_ERROR = re.compile(r"(?<=Error): .*", re.DOTALL)


def failure_of(path: str, error: str | None, settings: Settings) -> str:
    """Names the file first, and then what `cause_of` says."""
    cause = cause_of(path, error, settings)
    return f"{path}{'' if cause[:1].islower() else ':'} {cause}"


def cause_of(path: str, error: str | None, settings: Settings) -> str:
    cause = str(error).removeprefix(f"{path} ")
    return cause if settings.previews else _without_values(cause)


def explained(error: Exception, settings: Settings) -> str:
    """What ended a run."""
    if isinstance(error, XlindyError):
        is_harmless = settings.previews or isinstance(error, UsageError | WarehouseBusyError)
        return str(error) if is_harmless else _without_values(str(error))
    if settings.previews:
        return "".join(traceback.format_exception(error))
    what = f"{type(error).__name__}: {error.strerror}" if isinstance(error, OSError) else type(error).__name__
    frames = "".join(traceback.format_tb(error.__traceback__))
    return f"The run met a fault ({what}). Its message may quote a cell: the setting previews shows it.\n{frames}"


def _without_values(message: str) -> str:
    message = _BRACKETED.sub(lambda found: f" ({found[1]})" if found[1] else "", message)
    return _QUOTED.sub("…", _AFTER_ERROR.sub(".", message))
