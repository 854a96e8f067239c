"""Bringing the warehouse up to date with the corrections after a save.

It runs in a process of its own: ingestion forks workers, which is not safe among a server's threads, and the page
stays quick while a large family is run again. That process works once for each line of its input, and ends with it.
"""

import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from typing import Any

from xlindy_dagster.errors import WarehouseBusyError, XlindyError
from xlindy_dagster.settings import Settings, as_environment, load_settings

Status = dict[str, Any]

_LOOK_SECONDS = 2.0


class CatchUp:
    """`status["state"]` is idle, working, waiting (for the warehouse), done or failed."""

    def __init__(self, settings: Settings) -> None:
        self.status: Status = {"state": "idle"}
        self.finished = 0  # the requests that have been dealt with
        self._requested = 0
        self._environment = {**os.environ, **as_environment(settings), "XLINDY_CONFIG": os.devnull}
        self._lock = threading.Lock()
        self._child: subprocess.Popen[bytes] | None = None

    @property
    def is_running(self) -> bool:
        return self._requested > self.finished

    def request(self) -> int:
        """The number that `finished` will reach."""
        with self._lock:
            if not self.is_running:
                self.status = {"state": "working"}
                threading.Thread(target=self._work, daemon=True).start()
            self._requested += 1
            return self._requested

    def _work(self) -> None:
        updated = 0
        while True:
            with self._lock:
                taken = self._requested
            outcome = self._run_once()
            updated += outcome.get("workbooks", 0)
            with self._lock:
                self.finished = taken
                if taken == self._requested:
                    self.status = outcome | {"workbooks": updated}
                    return

    def _run_once(self) -> Status:
        with suppress(OSError):
            if self._child is None or self._child.poll() is not None:
                command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
                self._child = subprocess.Popen(command, env=self._environment, stdin=pipe, stdout=pipe, bufsize=0)
            if self._child.stdin and self._child.stdout:
                self._child.stdin.write(b"\n")
                for line in self._child.stdout:
                    report = json.loads(line) if line.startswith(b'{"state"') else self.status
                    if report["state"] in ("done", "failed"):
                        return report
                    self.status = report
            self._child.wait()
        return _failed("The warehouse could not be updated. The terminal of `xlindy review` has the cause.")


def _failed(message: str) -> Status:
    return {"state": "failed", "message": message}


def _apply_when_free(settings: Settings, server: int) -> Status:
    from xlindy_dagster.ingestion.runs import apply_corrections, commit_waiting
    from xlindy_dagster.warehouse.connection import writing

    while os.getppid() == server:
        try:
            with writing(settings.db, _LOOK_SECONDS):
                pass
            print(json.dumps({"state": "working"}), flush=True)
            commit_waiting(settings)
            outcomes = apply_corrections(settings)
        except WarehouseBusyError as error:
            print(json.dumps({"state": "waiting", "message": str(error)}), flush=True)
            continue
        except XlindyError as error:
            return _failed(str(error))
        if failures := [outcome.error for outcome in outcomes if outcome.state == "failed"]:
            return _failed(str(failures[0]))
        if all(outcome.state != "waiting" for outcome in outcomes):
            return {"state": "done", "workbooks": len(outcomes)}
    sys.exit()


def _serve() -> None:
    settings, server = replace(load_settings(), wait=5 * _LOOK_SECONDS), os.getppid()
    while os.read(0, 1):
        print(json.dumps(_apply_when_free(settings, server)), flush=True)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt, BrokenPipeError):  # the server has been stopped
        _serve()
