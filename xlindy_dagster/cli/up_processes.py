"""The child processes of `xlindy up`: started together, watched, and stopped with all that they started."""

import ctypes
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Self

import psutil

from xlindy_dagster.errors import XlindyError

HOST = "127.0.0.1"
_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
_SECONDS_TO_STOP = 8.0
_POLL_SECONDS = 0.2
_PR_SET_PDEATHSIG = 1
_RUN_SCRIPT = (
    "import sys, importlib.metadata as m; sys.exit(m.entry_points(group='console_scripts')[{script!r}].load()())"
)


class StopRequestedError(Exception):
    """The user asked to stop."""


class Services:
    """Leaving the context stops them all. Inside it, a stop signal ends the waiting methods, and so the context."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self._children: dict[str, subprocess.Popen[bytes]] = {}
        self._is_stopping = False

    def __enter__(self) -> Self:
        # A shell starts background jobs with INT ignored, which children would inherit. HUP stays so for nohup.
        wanted = [s for s in _STOP_SIGNALS if s.name != "SIGHUP" or signal.getsignal(s) != signal.SIG_IGN]
        self._former_handlers = {number: signal.signal(number, self._on_signal) for number in wanted}
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> bool:
        self._stop_all()
        for number, handler in self._former_handlers.items():
            signal.signal(number, handler)
        return isinstance(error, StopRequestedError)

    def start(self, name: str, script: str, *arguments: str) -> None:
        # By entry point, since this environment's scripts may not be on PATH. -P keeps the user's folder off sys.path.
        self._children[name] = subprocess.Popen(
            [sys.executable, "-P", "-c", _RUN_SCRIPT.format(script=script), *arguments],
            env=self._environment,
            stdin=subprocess.DEVNULL,
            preexec_fn=_die_with_parent if sys.platform == "linux" else None,
        )

    def stop(self, *names: str) -> None:
        for child in map(self._children.pop, names):
            child.terminate()
            with suppress(subprocess.TimeoutExpired):
                child.wait(_SECONDS_TO_STOP)
            child.kill()
            child.wait()

    def wait_for_port(self, port: int) -> None:
        while not is_listening(port):
            self._pause()

    def pause(self, seconds: float) -> None:
        for _ in range(round(seconds / _POLL_SECONDS)):
            self._pause()

    def _on_signal(self, _number: int, _frame: object) -> None:
        self._is_stopping = True

    def _pause(self) -> None:
        time.sleep(_POLL_SECONDS)
        ended = [(name, child.returncode) for name, child in self._children.items() if child.poll() is not None]
        if self._is_stopping:
            raise StopRequestedError
        for name, status in ended:
            raise XlindyError(f"The {name} ended with status {status}, so all was stopped. Its messages are above.")

    def _stop_all(self) -> None:
        descendants = psutil.Process().children(recursive=True)
        for process in descendants:
            with suppress(psutil.Error):
                process.terminate()
        deadline = time.monotonic() + _SECONDS_TO_STOP
        while any(map(_is_alive, descendants)) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        # A commit is one transaction, so killing a run loses nothing.
        for process in {*descendants, *psutil.Process().children(recursive=True)}:
            with suppress(psutil.Error):
                process.kill()
        for child in self._children.values():
            child.wait()


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _die_with_parent() -> None:
    """So that `kill -9` of `xlindy up` leaves no daemon behind to compete with the next one."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))


def is_listening(port: int) -> bool:
    with socket.socket() as client:
        client.settimeout(1)
        return client.connect_ex((HOST, port)) == 0


def claimable_port(port: int) -> int | None:
    """`port` if a server could bind it now, else None. For 0, one that the system picks."""
    try:
        with socket.create_server((HOST, port)) as server:
            return int(server.getsockname()[1])
    except OSError:
        return None


def any_free_port(*taken: int) -> int:
    while (port := claimable_port(0)) in taken:
        pass
    if port is None:
        raise XlindyError(f"No port can be opened on {HOST}.")
    return port
