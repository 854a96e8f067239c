"""The Dagster instance of `xlindy up`."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dagster as dg
import filelock

from xlindy_dagster.assets.turns import fail_abandoned_runs
from xlindy_dagster.errors import UsageError, XlindyError
from xlindy_dagster.settings import Settings

_NO_TELEMETRY = """\
# Written once by `xlindy up`, and yours to edit.
telemetry:
  enabled: false
nux:
  enabled: false
"""
_FOR_A_NEW_INSTANCE = """\
event_log_storage:
  module: xlindy_dagster.resources.event_log
  class: EventLog
  config:
    home: {home}
run_queue:
  dequeue_interval_seconds: 1
  max_concurrent_runs: 2
python_logs:
  python_log_level: INFO
retention:
  sensor:
    purge_after_days:
      skipped: 1
"""


@contextmanager
def claimed_instance(settings: Settings) -> Iterator[Path]:
    """The instance's folder, set up and named in the environment. Dagster allows one daemon an instance."""
    home = Path(os.environ.get("DAGSTER_HOME") or settings.state_folder / "dagster").expanduser().resolve()
    os.environ.update(DAGSTER_HOME=str(home), DAGSTER_DISABLE_TELEMETRY="1")
    lock = filelock.FileLock(home / "xlindy-up.lock")
    try:
        _configure(home)
        lock.acquire(blocking=False)
    except filelock.Timeout as error:
        raise XlindyError(f"Another `xlindy up` is using the Dagster instance in {home}. Stop it first.") from error
    except OSError as error:
        raise UsageError(f"The Dagster instance cannot be kept in {home}: {error.strerror}.") from error
    try:
        _clear_up_after_last_time(home, settings)
        yield home
    finally:
        lock.release()


def _configure(home: Path) -> None:
    home.mkdir(parents=True, exist_ok=True)
    if not any((home / name).exists() for name in ("dagster.yaml", "dagster.yml")):
        is_new = not any(home.iterdir())
        rest = _FOR_A_NEW_INSTANCE.format(home=json.dumps(str(home), ensure_ascii=False)) if is_new else ""
        (home / "dagster.yaml").write_text(_NO_TELEMETRY + rest, encoding="utf-8", errors="replace")


def _clear_up_after_last_time(home: Path, settings: Settings) -> None:
    """Opening the instance also creates its tables, which the services would otherwise race to do."""
    try:
        with dg.DagsterInstance.from_config(str(home)) as instance:
            fail_abandoned_runs(instance, settings, seconds_to_start=0)
    except Exception as error:  # bad YAML, a missing storage package, an unreachable database
        raise XlindyError(f"The Dagster instance in {home} cannot be opened. See its dagster.yaml. {error}") from error
