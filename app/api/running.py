"""Runs a task for as long as its client stays, and answers with its result or its events."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Coroutine, Iterable
from contextlib import AsyncExitStack, aclosing
from typing import Annotated, Any

from fastapi import Depends, Request, Response
from fastapi.sse import KEEPALIVE_COMMENT, format_sse_event
from pydantic import BaseModel
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from app.api.errors import SHUTTING_DOWN, NoModel, error_body
from app.api.forms import Upload, receive_form
from app.errors import SaidwhenError, Unavailable
from app.formats import MEDIA_TYPES, Format
from app.metrics import record_task
from app.options import Fields
from app.task import Done, Event, Task
from app.transcript import Transcript
from app.worker.models import Models

_EVENTS = "text/event-stream"
_PING_SECONDS = 15  # proxies drop a connection that is quiet for 30 or 60


def models_of(request: Request) -> Models:
    models: Models | None = request.app.state.models
    if models is None:
        raise NoModel("This server holds no model (--api-only). Send the file to POST /jobs.")
    return models


def json_reply(body: BaseModel) -> Response:
    return Response(body.model_dump_json(exclude_none=True), media_type=MEDIA_TYPES["json"])


def text_content(formats: Iterable[Format], events: bool = False) -> dict[str, Any]:
    """For OpenAPI: the types of a reply that is not JSON."""
    kinds = [MEDIA_TYPES[format].partition(";")[0] for format in formats if format != "json"]
    return {kind: {"schema": {"type": "string"}} for kind in kinds + events * [_EVENTS]}


class Exchange:
    """One request, from its upload to the last byte of its reply."""

    def __init__(self, request: Request, resources: AsyncExitStack) -> None:
        self._request = request
        self._resources = resources
        self._models = models_of(request)
        self._seconds: dict[str, float] = {}
        self._start = time.perf_counter()

    async def receive[Form: Fields](
        self, form: type[Form], file_field: str = "file"
    ) -> Upload[Form]:
        receiving = receive_form(self._request, form, file_field)
        upload = await self._resources.enter_async_context(receiving)
        self._seconds["upload"] = time.perf_counter() - self._start
        return upload

    async def reply(
        self, task: Task, model: str | None, respond: Callable[[Transcript], Response]
    ) -> Response:
        """`respond` runs on a thread: hours of speech take a while to format."""
        done = await _while_connected(self._request.receive, _last(self._events(task, model)))
        finished = time.perf_counter()
        response = await asyncio.to_thread(respond, done.transcript)
        self._seconds |= done.usage.seconds | {"format": time.perf_counter() - finished}
        response.headers["Server-Timing"] = self._server_timing()
        return response

    async def stream(
        self, task: Task, model: str | None, encode: Callable[[Event], bytes]
    ) -> Response:
        """Waits for the first event, so that a bad file or option still gets its 4xx."""
        events = await self._resources.enter_async_context(aclosing(self._events(task, model)))
        first = await _while_connected(self._request.receive, events.asend(None))
        stall_seconds = self._request.app.state.settings.stall_seconds
        response = _EventStream(first, events, encode, stall_seconds)
        response.headers["Server-Timing"] = self._server_timing()
        return response

    async def _events(self, task: Task, model: str | None) -> AsyncGenerator[Event]:
        if not self._models.started.done():
            await asyncio.wrap_future(self._models.started)
        async with aclosing(self._models.run(task, model)) as events:
            async for event in events:
                if isinstance(event, Done):
                    record_task(event)
                yield event

    def _server_timing(self) -> str:
        seconds = self._seconds | {"total": time.perf_counter() - self._start}
        return ", ".join(f"{stage};dur={1000 * spent:.1f}" for stage, spent in seconds.items())


async def _exchange(request: Request) -> AsyncIterator[Exchange]:
    async with AsyncExitStack() as resources:
        yield Exchange(request, resources)


OpenExchange = Annotated[Exchange, Depends(_exchange)]


async def _last(events: AsyncIterator[Event]) -> Done:
    async for event in events:
        last = event
    assert isinstance(last, Done)
    return last


async def _while_connected[T](receive: Receive, work: Coroutine[Any, Any, T]) -> T:
    """The body has been read, so the only message left to receive is that the client has gone."""
    working, leaving = asyncio.create_task(work), asyncio.ensure_future(receive())
    try:
        await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
    finally:
        leaving.cancel()
        if working.cancel():
            await asyncio.wait([working])
    if working.cancelled():
        raise ClientDisconnect
    return working.result()


class _EventStream(Response):
    def __init__(
        self,
        first: Event,
        rest: AsyncIterator[Event],
        encode: Callable[[Event], bytes],
        stall_seconds: float,
    ) -> None:
        headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        super().__init__(headers=headers, media_type=_EVENTS)
        del self.headers["content-length"]
        self._first, self._rest, self._encode = first, rest, encode
        self._stall_seconds = stall_seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def write(data: bytes, more: bool = True) -> None:
            try:
                async with asyncio.timeout(self._stall_seconds):
                    await send({"type": "http.response.body", "body": data, "more_body": more})
            except TimeoutError:  # a client that reads nothing must not keep its place
                raise ClientDisconnect from None

        async def ping() -> None:
            while True:
                await asyncio.sleep(_PING_SECONDS)
                await send(
                    {"type": "http.response.body", "body": KEEPALIVE_COMMENT, "more_body": True}
                )

        async def relay() -> None:
            await write(self._encode(self._first))
            async for event in self._rest:
                if isinstance(event, Done):
                    await write(await asyncio.to_thread(self._encode, event))
                else:
                    await write(self._encode(event))

        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        pinging, ending = asyncio.create_task(ping()), b""
        try:
            await _while_connected(receive, relay())
        except SaidwhenError as error:
            ending = _error_event(error)
        except asyncio.CancelledError:  # uvicorn's, once the time to drain is up
            ending = _error_event(Unavailable(SHUTTING_DOWN))
        finally:
            pinging.cancel()
        await write(ending, more=False)


def _error_event(error: SaidwhenError) -> bytes:
    return format_sse_event(event="error", data_str=error_body(error).model_dump_json())
