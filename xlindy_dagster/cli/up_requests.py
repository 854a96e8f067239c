"""What `xlindy up` asks of the Dagster UI that it started, through its GraphQL API."""

import json
from http.client import HTTPConnection, HTTPException

from xlindy_dagster.cli.up_processes import HOST

_PATIENCE = 120


def cancel_run(port: int, run_id: str) -> None:
    """For a run whose process has gone. It would stay "started", and hold a place in the queue."""
    _mutate(port, "terminateRun(runId: $given, terminatePolicy: MARK_AS_CANCELED_IMMEDIATELY)", run_id)


def reload_location(port: int, name: str) -> bool:
    return _mutate(port, "reloadRepositoryLocation(repositoryLocationName: $given)", name)


def _mutate(port: int, mutation: str, given: str) -> bool:
    """Whether it was answered."""
    body = {"query": f"mutation($given: String!) {{ {mutation} {{ __typename }} }}", "variables": {"given": given}}
    connection = HTTPConnection(HOST, port, timeout=_PATIENCE)
    try:
        connection.request("POST", "/graphql", json.dumps(body), {"Content-Type": "application/json"})
        return connection.getresponse().status == 200
    except (OSError, HTTPException):
        return False
    finally:
        connection.close()
