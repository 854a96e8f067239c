"""What keeps other web sites out of a server that has no log-in."""

from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_LARGEST_BODY = 16 << 20
_RESPONSE_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}


class Guard:
    """Answers only under a loopback name or that of `review_url`, and takes writes only from its own page."""

    def __init__(self, app: ASGIApp, review_url: str) -> None:
        self.app, self.url = app, urlsplit(review_url)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS)
            await send(message)

        refusal = self._refusal(scope["method"], Headers(scope=scope)) if scope["type"] == "http" else None
        app = JSONResponse({"error": refusal[1]}, refusal[0]) if refusal else self.app
        await app(scope, receive, send_with_headers)

    def _refusal(self, method: str, headers: Headers) -> tuple[int, str] | None:
        host = headers.get("host", "").lower()
        if not self._is_own(host):
            return 403, "The review page does not answer under this host name. The setting review_url can allow one."
        if method in ("GET", "HEAD"):
            return None
        proxied = f"{self.url.scheme}://{self.url.netloc}" if self.url.hostname not in _LOOPBACK else None
        is_own_origin = headers.get("origin") in (None, f"http://{host}", proxied)
        if not is_own_origin or headers.get("sec-fetch-site", "same-origin") != "same-origin":
            return 403, "Another site may not write to the review page."
        # No other site can send this type without asking first, and nothing here says yes.
        if headers.get("content-type", "").split(";")[0].strip() != "application/json":
            return 415, "The body must be JSON."
        length = headers.get("content-length", "")
        if not length.isdecimal() or int(length) > _LARGEST_BODY:
            return 413, "The body is too large, or gives no length."
        return None

    def _is_own(self, host: str) -> bool:
        name, _, port = host.rpartition(":")
        name = (name if port.isdecimal() else host).strip("[]")
        return name in (*_LOOPBACK, self.url.hostname)
