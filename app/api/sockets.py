"""Runs a live session over a WebSocket. A protocol only translates, as a `Dialect`."""

import asyncio
import json
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import aclosing, contextmanager, suppress
from typing import Any, Protocol

from fastapi import WebSocket, WebSocketDisconnect

from app.api.auth import chosen_subprotocol
from app.api.exchange import models_of
from app.api.settings import ServerSettings
from app.core import metrics
from app.core.errors import Busy, InvalidMedia, InvalidOption, SaidwhenError, Stalled, Unavailable
from app.core.live import Clock, Ended, Input, Listening, LiveEvent, LiveTask, Words

_CLOSING_SECONDS = 10  # for sessions to settle their words when the server stops
# WebSocket's own codes for a close.
_NORMAL, _CLIENTS_FAULT, _SERVERS_FAULT, _TRY_AGAIN = 1000, 1008, 1011, 1013


class Dialect(Protocol):
    def inputs(self, message: bytes | dict[str, Any]) -> Iterable[Input | dict[str, Any]]:
        """What a client's message means. A dict is a reply, which is sent at once."""

    def replies(self, event: LiveEvent) -> Iterable[dict[str, Any]]: ...

    def failure(self, error: SaidwhenError) -> dict[str, Any]:
        """The last message of a session that failed."""


class Sessions:
    """Counts a server's sessions, and ends them when it stops."""

    def __init__(self, limit: int) -> None:
        self._limit, self._count = limit, 0
        self.is_stopping = asyncio.Event()

    @contextmanager
    def place(self) -> Iterator[None]:
        if self.is_stopping.is_set():
            raise Unavailable("The server is stopping.")
        if self._count >= self._limit:
            raise Busy(f"The server already has {self._limit} live sessions. Try again shortly.")
        self._count += 1
        try:
            with metrics.LIVE_SESSIONS.track_inprogress():
                yield
        finally:
            self._count -= 1

    async def drain(self) -> None:
        self.is_stopping.set()
        with suppress(TimeoutError):
            async with asyncio.timeout(_CLOSING_SECONDS):
                while self._count:
                    await asyncio.sleep(0.05)


def _parsed(text: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(message := json.loads(text), dict):
            return message
    raise InvalidOption("A text message has to be a JSON object.")


class _Conversation:
    def __init__(self, socket: WebSocket, dialect: Dialect) -> None:
        self._socket, self._dialect = socket, dialect
        self._settings: ServerSettings = socket.app.state.settings
        self._is_accepted = asyncio.Event()
        self._error: SaidwhenError | None = None
        self._partials: dict[int | None, Words] = {}

    async def _send(self, messages: Iterable[dict[str, Any]]) -> None:
        try:
            async with asyncio.timeout(self._settings.stall_seconds):
                for message in messages:
                    await self._socket.send_json(message)
        except TimeoutError, RuntimeError:  # it reads nothing, or has closed
            raise WebSocketDisconnect from None

    async def _receive(self) -> bytes | dict[str, Any]:
        seconds = self._settings.stall_seconds
        receiving = asyncio.ensure_future(self._socket.receive())
        stopping = asyncio.ensure_future(self._socket.app.state.sessions.is_stopping.wait())
        try:
            done, _ = await asyncio.wait(
                [receiving, stopping], timeout=seconds, return_when=asyncio.FIRST_COMPLETED
            )
        finally:
            receiving.cancel()
            stopping.cancel()
        if stopping in done:
            raise Unavailable("The server is stopping. Connect again.")
        if not done:
            raise Stalled(f"Nothing came for {seconds:g} s. Send audio, or keep the session alive.")
        if (message := receiving.result())["type"] == "websocket.disconnect":
            raise WebSocketDisconnect
        data: bytes | None = message.get("bytes")
        return _parsed(message["text"]) if data is None else data

    async def _inputs(self) -> AsyncIterator[Input]:
        """A client's fault ends the input, so that the words heard so far still settle."""
        await self._is_accepted.wait()
        try:
            while True:
                for item in self._dialect.inputs(await self._receive()):
                    if isinstance(item, dict):
                        await self._send([item])
                    elif item == "end":
                        return
                    else:
                        yield item
        except SaidwhenError as error:
            self._error = error

    async def run(self, task: LiveTask, model: str | None) -> None:
        models, counted = models_of(self._socket), 0.0
        await asyncio.wrap_future(models.started)
        try:
            async with aclosing(models.listen(task, self._inputs(), model)) as events:
                async for event in events:
                    if isinstance(event, Listening):  # only now, so that a bad option gets its 4xx
                        await self._socket.accept(chosen_subprotocol(self._socket))
                        self._is_accepted.set()
                    elif isinstance(event, Words):
                        self._partials[event.channel] = event
                    elif isinstance(event, Clock):
                        metrics.LIVE_SECONDS.inc(event.seconds - counted)
                        counted = event.seconds
                    if not (self._error and isinstance(event, Ended)):
                        await self._send(self._dialect.replies(event))
        except SaidwhenError as error:
            if not self._is_accepted.is_set():
                raise
            self._error = error
        await self._close()

    async def _close(self) -> None:
        code = _NORMAL
        if error := self._error:
            for last in self._partials.values():
                if last.type == "partial" and last.words:  # the worker died with these unsettled
                    await self._send(
                        self._dialect.replies(last.model_copy(update={"type": "final"}))
                    )
            await self._send([self._dialect.failure(error)])
            code = (
                _CLIENTS_FAULT
                if isinstance(error, InvalidOption | InvalidMedia | Stalled)
                else _SERVERS_FAULT
            )
            code = _TRY_AGAIN if isinstance(error, Busy | Unavailable) else code
        await self._socket.close(code)


async def converse(socket: WebSocket, task: LiveTask, model: str | None, dialect: Dialect) -> None:
    with socket.app.state.sessions.place(), suppress(WebSocketDisconnect):
        await _Conversation(socket, dialect).run(task, model)
