"""The Dagster instance of `xlindy up`."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import dagster as dg
import filelock

from xlindy_dagster.assets.turns import unfinished_runs
from xlindy_dagster.errors import UsageError, XlindyError
from xlindy_dagster.settings import Settings
from xlindy_dagster.util.access import narrow
from xlindy_dagster.util.files import replacing

LOCATION = "xlindy"
_NO_TELEMETRY = """\
# Written once by `xlindy up`, and yours to edit.
telemetry:
  enabled: false
nux:
  enabled: false
"""
_FOR_A_NEW_INSTANCE = """\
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
# The first release wrote this. Its class used the same files as Dagster's default.
_FORMER_EVENT_LOG = re.compile(
    rb"^event_log_storage:\s+module: xlindy_dagster\.resources\.event_log\r?\n(?: .*\n?)*", re.MULTILINE
)


@contextmanager
def claimed_instance(settings: Settings) -> Iterator[tuple[Path, list[str]]]:
    """The instance's folder, set up and named in the environment, and the ids of the runs that a kill left behind."""
    own = settings.state_folder / "dagster"
    home = Path(os.environ.get("DAGSTER_HOME") or own).expanduser().resolve()
    os.environ.update(DAGSTER_HOME=str(home), DAGSTER_DISABLE_TELEMETRY="1")
    lock = filelock.FileLock(home / "xlindy-up.lock")  # Dagster allows one daemon an instance
    try:
        _configure(home)
        narrow(own, settings.db)
        lock.acquire(blocking=False)
    except filelock.Timeout as error:
        raise XlindyError(f"Another `xlindy up` is using the Dagster instance in {home}. Stop it first.") from error
    except OSError as error:
        raise UsageError(f"The Dagster instance cannot be kept in {home}: {error.strerror}.") from error
    try:
        yield home, _abandoned_runs(home)
    finally:
        lock.release()


def cancel_run(host: str, port: int, run_id: str) -> None:
    """For a run whose process has gone, which would stay "started". Only the UI's GraphQL API offers this."""
    cancel = "terminateRun(runId: $id, terminatePolicy: MARK_AS_CANCELED_IMMEDIATELY)"
    body = {"query": f"mutation($id: String!) {{ {cancel} {{ __typename }} }}", "variables": {"id": run_id}}
    with suppress(OSError, HTTPException), closing(HTTPConnection(host, port, timeout=60)) as connection:
        connection.request("POST", "/graphql", json.dumps(body), {"Content-Type": "application/json"})
        connection.getresponse().read()


def is_at_rest() -> bool:
    """Whether the instance has no unfinished run of ours."""
    with dg.DagsterInstance.get() as instance:
        return not _our_unfinished_runs(instance)


def _our_unfinished_runs(instance: dg.DagsterInstance) -> list[dg.DagsterRun]:
    runs = [record.dagster_run for record in unfinished_runs(instance)]
    return [run for run in runs if run.tags.get("dagster/code_location") == LOCATION]


def _configure(home: Path) -> None:
    home.mkdir(parents=True, exist_ok=True)
    file = next((home / name for name in ("dagster.yaml", "dagster.yml") if (home / name).exists()), None)
    if file is None:
        rest = "" if any(home.iterdir()) else _FOR_A_NEW_INSTANCE
        (home / "dagster.yaml").write_text(_NO_TELEMETRY + rest, encoding="utf-8")
    elif _FORMER_EVENT_LOG.search(content := file.read_bytes()):
        with replacing(file.resolve()) as unfinished:
            unfinished.write_bytes(_FORMER_EVENT_LOG.sub(b"", content))
            shutil.copymode(file, unfinished)


def _abandoned_runs(home: Path) -> list[str]:
    """Opening the instance also creates its tables, which the services would otherwise race to do."""
    try:
        with dg.DagsterInstance.get() as instance:
            ours = _our_unfinished_runs(instance)
    except Exception as error:  # bad YAML, a missing storage package, an unreachable database
        raise XlindyError(f"The Dagster instance in {home} cannot be opened. See its dagster.yaml. {error}") from error
    return [run.run_id for run in ours if run.status != dg.DagsterRunStatus.QUEUED]
