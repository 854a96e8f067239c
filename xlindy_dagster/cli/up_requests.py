"""What `xlindy up` asks of the Dagster UI that it started, through its GraphQL API."""

import json
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException

from xlindy_dagster.cli.up_processes import HOST

_PATIENCE = 120


def cancel_run(port: int, run_id: str) -> None:
    """For a run whose process has gone. It would stay "started", and hold a place in the queue."""
    _mutate(port, "terminateRun(runId: $given, terminatePolicy: MARK_AS_CANCELED_IMMEDIATELY)", run_id)


def reload_location(port: int, name: str) -> None:
    _mutate(port, "reloadRepositoryLocation(repositoryLocationName: $given)", name)


def _mutate(port: int, mutation: str, given: str) -> None:
    """Nothing is lost if it fails: runs do not wait for a dead one, and the UI notices a new code server itself."""
    body = {"query": f"mutation($given: String!) {{ {mutation} {{ __typename }} }}", "variables": {"given": given}}
    with suppress(OSError, HTTPException), closing(HTTPConnection(HOST, port, timeout=_PATIENCE)) as connection:
        connection.request("POST", "/graphql", json.dumps(body), {"Content-Type": "application/json"})
        connection.getresponse().read()
