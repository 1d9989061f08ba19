"""Every failure as a status and one body: `{"error": {message, type, param, code}}`."""

import asyncio
import logging
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import (
    RequestValidationError,
    ValidationException,
    WebSocketRequestValidationError,
)
from fastapi.responses import JSONResponse
from fastapi.sse import EventSourceResponse, format_sse_event
from pydantic import BaseModel, ConfigDict
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.core import errors
from app.core.errors import SaidwhenError
from app.core.logs import request_id

log = logging.getLogger(__name__)


class Forbidden(SaidwhenError):
    """The request comes from a web page that may not use this server."""


class NoModel(SaidwhenError):
    """This server only takes jobs."""


_STATUSES: dict[type, tuple[int, str]] = {
    errors.InvalidOption: (400, "invalid_option"),
    errors.InvalidMedia: (400, "invalid_media"),
    NoModel: (400, "api_only"),
    errors.Unauthorized: (401, "invalid_api_key"),
    Forbidden: (403, "forbidden"),
    errors.NotFound: (404, "not_found"),
    errors.Stalled: (408, "upload_stalled"),
    errors.TooLarge: (413, "too_large"),
    errors.Busy: (429, "queue_full"),
    SaidwhenError: (500, "internal_error"),
    errors.SetupError: (503, "unavailable"),
    errors.Unavailable: (503, "unavailable"),
    errors.DiskFull: (507, "disk_full"),
}
# OpenAI's SDKs upload again after any 5xx, unless told that it will not help.
_NO_RETRY = {"x-should-retry": "false"}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "2"},
    500: _NO_RETRY,
    503: {"Retry-After": "5"},
    507: _NO_RETRY,
}

_SHUTTING_DOWN = "The server shut down before this request was done. Send it again."


class Problem(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    message: str
    """The cause and, where there is one, the way out."""
    type: str
    """`invalid_request_error` for a 4xx, `server_error` for a 5xx."""
    param: str | None
    """The field at fault."""
    code: str


class ErrorBody(BaseModel):
    error: Problem


ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": ErrorBody, "description": "A bad option, file or key, or a limit passed."},
    "5XX": {"model": ErrorBody, "description": "The worker stopped, or the disk is full."},
}


def _status(error: SaidwhenError) -> tuple[int, str]:
    return next(_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES)


def _body(status: int, code: str, message: str, param: str | None = None) -> ErrorBody:
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return ErrorBody(error=Problem(message=message, type=kind, param=param, code=code))


def _response(status: int, body: ErrorBody) -> Response:
    return Response(body.model_dump_json(), status, _HEADERS.get(status), "application/json")


def error_body(error: SaidwhenError) -> ErrorBody:
    return _body(*_status(error), error.message, error.param)


def error_event(error: SaidwhenError) -> bytes:
    return format_sse_event(event="error", data_str=error_body(error).model_dump_json())


def error_response(error: SaidwhenError) -> Response:
    return _response(_status(error)[0], error_body(error))


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(SaidwhenError)
    async def ours(request: HTTPConnection, error: SaidwhenError) -> Response:
        if not request.url.path.endswith("/v1/listen"):
            return error_response(error)
        status, code = _status(error)  # Deepgram's clients look for these fields
        theirs = {"err_code": code, "err_msg": error.message, "request_id": request_id.get()}
        return JSONResponse(error_body(error).model_dump() | theirs, status, _HEADERS.get(status))

    @app.exception_handler(RequestValidationError)
    @app.exception_handler(WebSocketRequestValidationError)
    async def bad_parameter(request: HTTPConnection, error: ValidationException) -> Response:
        response: Response = await ours(request, _invalid_option(error))
        return response

    @app.exception_handler(HTTPException)
    async def by_status(_: Request, error: HTTPException) -> Response:
        status = error.status_code
        response = _response(status, _body(status, HTTPStatus(status).name.lower(), error.detail))
        response.headers.update(error.headers or {})
        return response

    app.add_middleware(_LastResort)


def _invalid_option(error: ValidationException) -> errors.InvalidOption:
    path, reason = errors.first_problem(error.errors())
    name = path[:2][-1]  # the first step is "query" or "header"
    return errors.InvalidOption(f"{name}: {reason}", name)


class _LastResort:
    """Inside the other middleware, unlike Starlette's, so that its replies get their headers."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        answer: Headers | None = None

        async def noting_send(message: Message) -> None:
            nonlocal answer
            if message["type"] == "http.response.start":
                answer = Headers(raw=message["headers"])
            await send(message)

        error: SaidwhenError
        try:
            return await self._app(scope, receive, noting_send)
        except ClientDisconnect:
            return
        except asyncio.CancelledError:  # uvicorn's, once the time to drain is up
            error = errors.Unavailable(_SHUTTING_DOWN)
        except Exception:
            log.exception("A request failed.")
            error = SaidwhenError("The request failed; the server's log says why.")
        if answer is None:
            await error_response(error)(scope, receive, send)
        elif answer.get("content-type", "").startswith(EventSourceResponse.media_type):
            await send({"type": "http.response.body", "body": error_event(error)})
