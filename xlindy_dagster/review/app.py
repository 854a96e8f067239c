"""The review page as a Starlette application."""

import importlib
import json
import socket
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, get_type_hints

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from xlindy_dagster.errors import UsageError, WarehouseBusyError, XlindyError
from xlindy_dagster.review.guard import Guard
from xlindy_dagster.review.open_sheets import NotFoundError, OutdatedError
from xlindy_dagster.review.queue_calls import QueueCalls
from xlindy_dagster.review.report_calls import ReportCalls
from xlindy_dagster.review.sheet_calls import ConflictError, SheetCalls
from xlindy_dagster.review.workplace import Workplace
from xlindy_dagster.settings import Settings
from xlindy_dagster.util.validation import validated

Endpoint = Callable[[Request], Awaitable[Response]]

_STATIC = Path(__file__).parent / "static"
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_STATUSES: dict[type[Exception], int] = {
    UsageError: 400,
    NotFoundError: 404,
    OutdatedError: 409,
    ConflictError: 409,
    WarehouseBusyError: 503,
}


def create_app(settings: Settings) -> Starlette:
    workplace = Workplace(settings)
    # Each public method of these takes one dataclass, read from a JSON body, and runs in a thread.
    groups = SheetCalls(workplace), QueueCalls(workplace), ReportCalls(workplace)
    calls = {name: getattr(group, name) for group in groups for name in vars(type(group)) if not name.startswith("_")}
    # A route for each file, so that no part of a request ever becomes a path.
    files = [file for file in sorted(_STATIC.iterdir()) if file.suffix in _MEDIA_TYPES]
    routes = [
        Route("/", _file(_STATIC / "index.html")),
        *(Route(f"/static/{file.name}", _file(file)) for file in files),
        *(Route(f"/api/{name}", _call(call), methods=["POST"]) for name, call in calls.items()),
    ]
    guard = Middleware(Guard, review_url=settings.review_url)
    return Starlette(routes=routes, middleware=[guard], exception_handlers={XlindyError: _explain})


def serve(settings: Settings, listener: socket.socket) -> None:
    # Arrow imports pandas on first use, which would double the time that the first sheet takes to open.
    importlib.import_module("pandas")
    config = uvicorn.Config(
        create_app(settings), log_level="warning", ws="none", lifespan="off", timeout_graceful_shutdown=3
    )
    uvicorn.Server(config).run([listener])


def _file(path: Path) -> Endpoint:
    async def endpoint(request: Request) -> Response:
        return Response(path.read_bytes(), media_type=_MEDIA_TYPES[path.suffix])

    return endpoint


def _call(function: Callable[[Any], Any]) -> Endpoint:
    kind = get_type_hints(function)["asked"]

    async def endpoint(request: Request) -> Response:
        try:
            body = json.loads(await request.body())
            json.dumps(body, ensure_ascii=False).encode()  # half a surrogate pair could be neither queried nor saved
            asked = validated(kind, body)
        except (RecursionError, ValueError) as error:
            raise UsageError(f"That cannot be done: {error}.") from error
        answer = await run_in_threadpool(function, asked)
        return answer if isinstance(answer, Response) else JSONResponse(answer)

    return endpoint


async def _explain(request: Request, error: Exception) -> Response:
    return JSONResponse({"error": str(error), "name": type(error).__name__}, _STATUSES.get(type(error), 422))
