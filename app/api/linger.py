"""Lets a refusal reach a client that is still uploading.

Most clients read nothing until they have sent everything. If the connection closes first, they
see a reset in place of the 401, 413 or 429. So the reply goes out at once, and the connection
stays open while the rest of the body is thrown away.
"""

import asyncio
from contextlib import suppress

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_IDLE_SECONDS = 5
_LONGEST_SECONDS = 900


class Linger:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        unread = "transfer-encoding" in headers or headers.get("content-length", "0") != "0"

        async def noting_receive() -> Message:
            nonlocal unread
            message = await receive()
            unread = message.get("more_body", False)
            return message

        async def lingering_send(message: Message) -> None:
            if unread and message["type"] == "http.response.start":
                MutableHeaders(scope=message)["connection"] = "close"
            elif unread and not message.get("more_body"):
                await send({**message, "more_body": True})
                with suppress(TimeoutError):
                    async with asyncio.timeout(_LONGEST_SECONDS):
                        while unread:
                            await asyncio.wait_for(noting_receive(), _IDLE_SECONDS)
                message = {"type": "http.response.body"}
            await send(message)

        await self._app(scope, noting_receive, lingering_send)
