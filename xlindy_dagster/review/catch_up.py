"""Bringing the warehouse up to date with the corrections after a save.

It runs in a process of its own: ingestion forks workers, which is not safe among a server's threads, and the page
stays quick while a large family is run again.
"""

import json
import os
import subprocess
import sys
import threading
from dataclasses import replace

from xlindy_dagster.errors import WarehouseBusyError, XlindyError
from xlindy_dagster.review.sheet_view import Json
from xlindy_dagster.settings import Settings, as_environment, load_settings

_LOOK_SECONDS = 2.0


class CatchUp:
    """`status["state"]` is idle, working, waiting (for the warehouse), done or failed."""

    def __init__(self, settings: Settings) -> None:
        self.status: Json = {"state": "idle"}
        self._environment = {**os.environ, **as_environment(settings), "XLINDY_CONFIG": os.devnull}
        self._lock = threading.Lock()
        self._is_wanted = self._is_running = False

    def request(self) -> None:
        with self._lock:
            self._is_wanted = True
            if not self._is_running:
                self._is_running, self.status = True, {"state": "working"}
                threading.Thread(target=self._work, daemon=True).start()

    def _work(self) -> None:
        outcome: Json = {}
        while True:
            with self._lock:
                if not self._is_wanted:
                    self._is_running, self.status = False, outcome
                    return
                self._is_wanted = False
            outcome = self._run_once()

    def _run_once(self) -> Json:
        outcome = _failed("The warehouse could not be updated. The terminal of `xlindy review` has the cause.")
        command = [sys.executable, "-P", "-m", __name__]
        with subprocess.Popen(command, env=self._environment, stdout=subprocess.PIPE, text=True) as child:
            for line in child.stdout or ():
                report = json.loads(line) if line.startswith('{"state"') else self.status
                if report["state"] in ("done", "failed"):
                    outcome = report
                else:
                    self.status = report
        return outcome


def _failed(message: str) -> Json:
    return {"state": "failed", "message": message}


def _apply_when_free(settings: Settings) -> Json:
    from xlindy_dagster.ingestion.runs import apply_corrections, commit_waiting
    from xlindy_dagster.warehouse.connection import writing

    server = os.getppid()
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


if __name__ == "__main__":
    print(json.dumps(_apply_when_free(replace(load_settings(), wait=5 * _LOOK_SECONDS))), flush=True)
