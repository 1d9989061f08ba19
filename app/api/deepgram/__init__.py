"""Deepgram's `/v1/listen`, as a socket and for a file, so that its clients only change the URL."""

import hashlib
import struct
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response, WebSocket
from fastapi.responses import JSONResponse

from app.api.deepgram.dialect import Deepgram
from app.api.deepgram.query import ListenQuery
from app.api.deepgram.replies import prerecorded
from app.api.exchange import OpenExchange
from app.api.sockets import converse
from app.core import logs
from app.core.errors import InvalidOption
from app.core.live import AudioFormat
from app.core.task import Task
from app.core.transcript import Transcript

router = APIRouter(prefix="/v1", tags=["Deepgram"])
sockets = APIRouter(prefix="/v1")

_BODY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_WAV_CODES = {"s16le": 1, "s32le": 1, "alaw": 6, "mulaw": 7}


def _wav_header(audio: AudioFormat) -> bytes:
    """Makes bare samples a file, of unstated length."""
    if not audio.encoding:
        return b""
    code, size = _WAV_CODES[audio.encoding], audio.sample_bytes
    step, rate = size * audio.channel_count, audio.sample_rate
    shape = struct.pack(
        "<IHHIIHH", 16, code, audio.channel_count, rate, rate * step, step, 8 * size
    )
    return b"RIFF\xff\xff\xff\xffWAVEfmt " + shape + b"data\xff\xff\xff\xff"


@router.post("/listen", openapi_extra={"requestBody": {"required": True, "content": _BODY}})
async def listen_to_file(
    request: Request, exchange: OpenExchange, query: Annotated[ListenQuery, Query()]
) -> Response:
    """The body is the recording. As a WebSocket, this path takes live audio."""
    if request.headers.get("content-type", "").startswith("application/json"):
        raise InvalidOption("url: this server fetches nothing. Send the audio as the body.", "url")
    options, header = query.options(is_live=False), _wav_header(query.audio())
    path = await exchange.receive_body(header)

    def respond(transcript: Transcript) -> Response:
        with path.open("rb") as file:
            file.seek(len(header))
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return JSONResponse(prerecorded(transcript, query, logs.request_id.get() or "", digest))

    return await exchange.reply(Task(path, options), query.served_model, respond)


@sockets.websocket("/listen")
async def listen(socket: WebSocket, query: Annotated[ListenQuery, Query()]) -> None:
    dialect = Deepgram(query, logs.request_id.get() or "")
    await converse(socket, dialect.task, query.served_model, dialect)
