"""`/live`: our own WebSocket, in the API's own types."""

from collections.abc import Iterator
from typing import Annotated, Any

from fastapi import APIRouter, Query, WebSocket
from pydantic import Field

from app.api.errors import error_body
from app.api.forms import part_of
from app.api.sockets import Dialect, converse
from app.core import live
from app.core.errors import InvalidOption, SaidwhenError
from app.core.live import AudioFormat, Clock, Input, LiveEvent, LiveTask
from app.core.options import Options

router = APIRouter()


class LiveQuery(AudioFormat, Options):
    model: str | None = None
    turn_seconds: float = Field(live.PAUSE_SECONDS, ge=0, le=60)


class Native(Dialect):
    def inputs(self, message: bytes | dict[str, Any]) -> Iterator[Input]:
        if isinstance(message, bytes):
            yield message
        elif (kind := message.get("type")) in ("flush", "discard", "end"):
            yield kind
        elif kind != "keepalive":
            raise InvalidOption("type: send flush, discard, keepalive or end.", "type")

    def replies(self, event: LiveEvent) -> Iterator[dict[str, Any]]:
        if not isinstance(event, Clock):
            yield event.model_dump(exclude_none=True)

    def failure(self, error: SaidwhenError) -> dict[str, Any]:
        return {"type": "error"} | error_body(error).model_dump()


@router.websocket("/live")
async def listen(socket: WebSocket, query: Annotated[LiveQuery, Query()]) -> None:
    for name in query.model_fields_set & Options.model_fields.keys() - live.OPTIONS:
        if name in socket.query_params:
            raise InvalidOption(f"{name}: this is for files, and not for live audio.", name)
    task = LiveTask(part_of(query, Options), part_of(query, AudioFormat), query.turn_seconds)
    await converse(socket, task, query.model, Native())
