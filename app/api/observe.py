"""Gives every request an id, a line in the log and a count."""

import logging
import re
import time
from contextlib import nullcontext
from http import HTTPMethod
from urllib.parse import quote
from uuid import uuid4

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.core.logs import request_id
from app.core.metrics import IN_FLIGHT, REQUEST_SECONDS, REQUESTS

log = logging.getLogger("app.access")

_PLAIN_ID = re.compile(r"[\w.:=-]{1,128}", re.ASCII)
_PROBES = {"/health", "/ready", "/metrics"}
_SWITCHED = 101
_CLIENT_LEFT = 499  # as nginx logs it


class Observe:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        given = Headers(scope=scope).get("x-request-id", "")
        id = given if _PLAIN_ID.fullmatch(given) else uuid4().hex
        request_id.set(id)
        start, status = time.perf_counter(), None

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"].endswith(("http.response.start", "websocket.accept")):
                status = message.get("status", _SWITCHED)
                MutableHeaders(scope=message)["x-request-id"] = id
            await send(message)

        is_direct = scope.get("method") == "POST" and not scope["path"].endswith("/jobs")
        try:
            with IN_FLIGHT.track_inprogress() if is_direct else nullcontext():
                await self._app(scope, receive, send_with_id)
        except Exception:
            status = status or 500
            raise
        finally:
            _record(scope, status or _CLIENT_LEFT, time.perf_counter() - start)


def _record(scope: Scope, status: int, seconds: float) -> None:
    # Labels come from fixed sets, or any caller could make series without end.
    route = getattr(scope.get("route"), "path", "other")
    method = scope.get("method", "GET")  # as a socket's handshake is
    method = method if method in HTTPMethod.__members__ else "other"
    REQUESTS.labels(method, route, status).inc()
    REQUEST_SECONDS.labels(route).observe(seconds)
    if route in _PROBES and status in (200, 503):
        return
    # The query is left out: it can hold a key, a prompt or a file's name.
    fields = {"method": method, "path": quote(scope["path"]), "status": status}
    log.info("request", extra={"fields": fields | {"seconds": round(seconds, 3)}})
