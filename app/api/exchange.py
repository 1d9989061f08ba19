"""Runs a task for as long as its client stays, and answers with its result or its events."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import AsyncExitStack, aclosing
from pathlib import Path
from typing import Annotated

import anyio
from fastapi import Depends, Request, Response
from fastapi.sse import KEEPALIVE_COMMENT, EventSourceResponse
from starlette.requests import HTTPConnection

from app.api.connection import while_connected
from app.api.errors import NoModel, error_event
from app.api.forms import Upload, receive_body, receive_form
from app.core.errors import SaidwhenError
from app.core.metrics import record_task
from app.core.options import Fields
from app.core.stage_times import timed
from app.core.task import Done, Event, Task, until_done
from app.core.transcript import Transcript
from app.worker.models import Models

_PING_SECONDS = 15  # proxies drop a connection that is quiet for 30 or 60


def models_of(request: HTTPConnection) -> Models:
    models: Models | None = request.app.state.models
    if models is None:
        raise NoModel("This server holds no model (--api-only). Send the file to POST /jobs.")
    return models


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

    async def receive_body(self, header: bytes) -> Path:
        """For a body that is the file itself. `header` is put before it."""
        path = await self._resources.enter_async_context(receive_body(self._request, header))
        self._seconds["upload"] = time.perf_counter() - self._start
        return path

    async def reply(
        self, task: Task, model: str | None, respond: Callable[[Transcript], Response]
    ) -> Response:
        """`respond` runs on a thread: hours of speech take a while to format."""
        done = await while_connected(self._request, until_done(self._events(task, model)))
        response = await asyncio.to_thread(timed("format", [done.times])(respond), done.transcript)
        self._seconds |= done.times.seconds
        response.headers["Server-Timing"] = self._server_timing()
        return response

    async def stream(
        self, task: Task, model: str | None, encode: Callable[[Event], bytes]
    ) -> Response:
        """Waits for the first event, so that a bad file or option still gets its 4xx."""
        events = await self._resources.enter_async_context(aclosing(self._events(task, model)))
        first = await while_connected(self._request, events.asend(None))
        body = await self._resources.enter_async_context(aclosing(_encoded(first, events, encode)))
        headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        return EventSourceResponse(body, headers=headers | {"Server-Timing": self._server_timing()})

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


async def _encoded(
    event: Event, rest: AsyncGenerator[Event], encode: Callable[[Event], bytes]
) -> AsyncGenerator[bytes]:
    """FastAPI sends pings only for a route that always streams, and ours do so if asked."""
    while not isinstance(event, Done):
        yield encode(event)
        coming = asyncio.create_task(rest.asend(None))
        try:
            while not (await asyncio.wait([coming], timeout=_PING_SECONDS))[0]:
                yield KEEPALIVE_COMMENT
            event = coming.result()
        except SaidwhenError as error:
            yield error_event(error)
            return
        finally:
            if coming.cancel():  # `rest` cannot be closed while it is still being waited on
                with anyio.CancelScope(shield=True):
                    await asyncio.wait([coming])
    yield await asyncio.to_thread(encode, event)
