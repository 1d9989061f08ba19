"""Drops a client that has stopped reading its reply, which would keep its place and its memory."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_PART_BYTES = 1 << 16


def _parts(message: Message) -> Iterator[Message]:
    """The server takes any one message whole, and waits for the client only at the next."""
    body, at = message.get("body", b""), 0
    while len(body) - at > _PART_BYTES:
        yield {**message, "body": body[at : (at := at + _PART_BYTES)], "more_body": True}
    yield {**message, "body": body[at:]} if at else message


class ReplyDeadline:
    def __init__(self, app: ASGIApp, stall_seconds: float) -> None:
        self._app = app
        self._stall_seconds = stall_seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def timely_send(message: Message) -> None:
            for part in _parts(message):
                try:
                    async with asyncio.timeout(self._stall_seconds):
                        await send(part)
                except TimeoutError:
                    raise ClientDisconnect from None

        with suppress(ClientDisconnect):
            await self._app(scope, receive, timely_send)
