"""Workbooks on a Dask cluster. All input travels with the work, so the workers need no shared disk."""

import hashlib
import multiprocessing
import pickle
import threading
import time
import warnings
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from importlib.metadata import version
from typing import Any

from xlindy_dagster.errors import UsageError, XlindyError
from xlindy_dagster.ingestion.executors import submitted_ahead
from xlindy_dagster.ingestion.local_executor import Worker
from xlindy_dagster.ingestion.work import Context, Task
from xlindy_dagster.settings import Limits
from xlindy_dagster.warehouse.landing import Landing

SECONDS_TO_CONNECT = 10.0
SECONDS_WITHOUT_WORKERS = 60.0
_POLL_SECONDS = 2.0


class DaskExecutor:
    def __init__(self, address: str, limits: Limits) -> None:
        try:
            import distributed
        except ImportError as error:
            raise UsageError(
                "The setting dask_address needs Dask. Install xlindy-dagster[dask], or unset it to work locally."
            ) from error
        self._dask: Any = distributed
        self._address, self._limits = address, limits

    def run(self, context: Context, tasks: Iterable[Task]) -> Iterator[Landing]:
        with self._connect() as client:
            # A task and not scattered data: the scheduler can then make it again when its worker dies.
            shared = _submit(client, bytes, pickle.dumps(context))
            release = version("xlindy-dagster")

            def submit(task: Task) -> Any:
                # Pickled here, or Dask would search each object for futures.
                return _submit(client, process_on_worker, release, shared, pickle.dumps(task), self._limits)

            for task, future in submitted_ahead(tasks, submit, max(sum(client.nthreads().values()), 1)):
                yield self._result(client, task, future)

    def _connect(self) -> Any:
        try:
            return self._dask.Client(self._address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError) as error:
            raise XlindyError(
                f"No Dask scheduler answers at {self._address}: {error}. Start it, or change the setting dask_address."
            ) from error

    def _result(self, client: Any, task: Task, future: Any) -> Landing:
        try:
            landing: Landing = pickle.loads(self._await(client, future))
        except self._dask.KilledWorker:
            return task.landing.crashed("was lost with each Dask worker that tried it.")
        except XlindyError:
            raise
        except (CancelledError, OSError) as error:
            raise self._gave_up(f"was lost ({error})") from error
        except Exception as error:
            hint = "Its scheduler and workers need this release of xlindy-dagster, and the same plug-ins"
            raise self._gave_up(f"cannot do the work ({type(error).__name__}: {error}). {hint}") from error
        return landing

    def _await(self, client: Any, future: Any) -> Any:
        """Dask itself would wait for ever for a worker to join."""
        had_workers_at = time.monotonic()
        while True:
            try:
                return future.result(timeout=_POLL_SECONDS)
            except TimeoutError:
                if client.nthreads():
                    had_workers_at = time.monotonic()
                elif time.monotonic() - had_workers_at > SECONDS_WITHOUT_WORKERS:
                    raise self._gave_up(f"has had no worker for {SECONDS_WITHOUT_WORKERS:g} s") from None

    def _gave_up(self, reason: str) -> XlindyError:
        return XlindyError(f"The Dask cluster at {self._address} {reason}. The next run reads what has not landed.")


def _submit(client: Any, function: Any, *arguments: object) -> Any:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # a large file; that is the way it has to go
        return client.submit(function, *arguments, pure=False)


_of_thread = threading.local()


def process_on_worker(release: str, context: bytes, task: bytes, limits: Limits) -> bytes:
    """Each of Dask's threads keeps a child process for the work, since a thread cannot be ended at a limit."""
    if (own := version("xlindy-dagster")) != release:
        raise XlindyError(f"A Dask worker has xlindy-dagster {own}, not {release}. Install the same release on all.")
    key = hashlib.sha256(context).digest(), limits
    if getattr(_of_thread, "key", None) != key:
        if hasattr(_of_thread, "child"):
            _of_thread.child.close()
        # Dask marks its workers as daemons, which may have no children. These end by themselves when it does.
        multiprocessing.current_process().daemon = False
        _of_thread.key = None
        _of_thread.child = Worker(pickle.loads(context), limits)
        _of_thread.key = key
    return pickle.dumps(_of_thread.child.process(pickle.loads(task)))
