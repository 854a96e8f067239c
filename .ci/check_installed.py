"""Uses an installed xlindy as a new user would: `python check_installed.py DROP_FOLDER`, away from the checkout."""

import importlib.util
import json
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

import duckdb

XLINDY = str(Path(sys.executable).with_name("xlindy"))


def asset_names(port: int) -> set[str]:
    question = json.dumps({"query": "{ assetNodes { assetKey { path } } }"}).encode()
    request = urllib.request.Request(f"http://127.0.0.1:{port}/graphql", question, {"Content-Type": "application/json"})
    with suppress(OSError), urllib.request.urlopen(request, timeout=30) as answer:
        return {node["assetKey"]["path"][-1] for node in json.load(answer)["data"]["assetNodes"]}
    return set()


def main(drop: str) -> None:
    assert not any(map(importlib.util.find_spec, ["assets", "resources"])), "the wheel claims a top-level name"
    subprocess.run([XLINDY, "ingest", drop], check=True)
    with duckdb.connect("xlindy.duckdb", read_only=True) as con:
        assert con.execute("SELECT count(*) FROM lagerbestand").fetchall() == [(4,)]

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen([XLINDY, "up", drop, "--port", str(port)], start_new_session=True) as up:
        try:
            deadline = time.monotonic() + 180
            while "tuples" not in asset_names(port):
                assert up.poll() is None and time.monotonic() < deadline, "xlindy up serves no assets"
                time.sleep(1)
        finally:
            up.terminate()
    print("The installed package ingests and serves.")


if __name__ == "__main__":
    main(sys.argv[1])
