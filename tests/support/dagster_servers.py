"""Real servers for a test: each in its own process group, on free ports, and gone afterwards."""

import json
import os
import signal
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress

import psutil

PATIENCE = 900  # seconds; a loaded machine takes minutes to start a run


class Server:
    def __init__(self, process, log):
        self.process, self._log = process, log

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    def wait_for(self, condition):
        """What `condition` gives, once that is true."""
        deadline = time.monotonic() + PATIENCE
        while True:
            with suppress(OSError):  # not listening yet
                if result := condition():
                    return result
            assert self.process.poll() is None, self.output
            assert time.monotonic() < deadline, self.output
            time.sleep(0.3)

    def stop(self, number):
        """Signal the first process only. Its exit status, and those of its descendants that outlive it."""
        descendants = psutil.Process(self.process.pid).children(recursive=True)
        self.process.send_signal(number)
        status = self.process.wait(PATIENCE)
        deadline = time.monotonic() + 10
        while (alive := list(filter(_is_alive, descendants))) and time.monotonic() < deadline:
            time.sleep(0.1)
        return status, alive

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


def _is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@contextmanager
def serving(command, log, **options):
    with log.open("wb") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        server = Server(subprocess.Popen(list(map(str, command)), start_new_session=True, **streams, **options), log)
    try:
        yield server
    finally:
        server.kill()


def fetch(url, body=None):
    request = urllib.request.Request(url, body, {"Content-Type": "application/json"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as response:
        return response.read()


def graphql(port, query, **variables):
    body = json.dumps({"query": query, "variables": variables}).encode()
    answer = json.loads(fetch(f"http://127.0.0.1:{port}/graphql", body))
    assert "errors" not in answer, answer
    (result,) = answer["data"].values()
    return result
