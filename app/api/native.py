"""saidwhen's own endpoints."""

import asyncio
import json
from base64 import b64encode
from dataclasses import asdict
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.sse import format_sse_event

from app.api.apart import converted
from app.api.exchange import Exchange, OpenExchange
from app.api.fields import ConvertForm, TranscribeForm
from app.api.forms import Upload, form_body, part_of, receive_form
from app.api.replies import rendered, text_content
from app.core.errors import InvalidOption
from app.core.options import Options
from app.core.task import Done, Event, Progress, Sound, Task
from app.core.transcript import Transcript
from app.formats import MEDIA_TYPES, read_transcript, render
from app.formats.names import named_channel
from app.formats.script import Script, as_text, read_script

router = APIRouter(tags=["transcription"])

MAX_RESULT_BYTES = 64 << 20


class DirectForm(TranscribeForm):
    sound: bool = False
    """Add a `sound` event to the stream: the audio as it was heard, as Ogg Opus in base64."""


class SavedForm(ConvertForm):
    text: bytes = b""
    """The subtitles that the result was aligned to, if they are to keep their cues."""


class AlignForm(DirectForm):
    text: bytes
    """What is said: plain text, Markdown, SRT, VTT or ASS, as a field or a file."""


def _responses(events: bool) -> dict[int | str, dict[str, Any]]:
    content = text_content(MEDIA_TYPES, events)
    return {200: {"model": Transcript, "description": "The result.", "content": content}}


_RESULT_OR_EVENTS = _responses(events=True)


@router.post("/transcribe", responses=_RESULT_OR_EVENTS, openapi_extra=form_body(DirectForm))
async def transcribe(exchange: OpenExchange) -> Response:
    """What was said, as sentences and words, each with its start and end."""
    return await _answer(exchange, await exchange.receive(DirectForm), None)


@router.post("/align", responses=_RESULT_OR_EVENTS, openapi_extra=form_body(AlignForm))
async def align(exchange: OpenExchange) -> Response:
    """When each word of your own text was said. A word that was not spoken has null times.

    Subtitles given as `text` come back with the same cues, retimed, in any subtitle format.
    """
    upload = await exchange.receive(AlignForm)
    return await _answer(exchange, upload, await asyncio.to_thread(read_script, upload.fields.text))


@router.post(
    "/convert",
    responses=_responses(events=False),
    openapi_extra=form_body(SavedForm, about="A JSON result, as saved."),
)
async def convert(request: Request) -> Response:
    """A saved JSON result in another format. No model is used."""
    async with receive_form(request, SavedForm, max_bytes=MAX_RESULT_BYTES) as upload:
        data = await asyncio.to_thread(upload.path.read_bytes)
        text = await asyncio.to_thread(as_text, upload.fields.text)
        return await converted(request, read_transcript, data, upload.fields, text or None)


async def _answer(exchange: Exchange, upload: Upload[Any], script: Script | None) -> Response:
    form: DirectForm = upload.fields
    options = form.with_needs(part_of(form, Options), [form.format])
    task = Task(upload.path, options, script.text if script else None, sends_sound=form.sound)
    if form.sound and not form.stream:
        raise InvalidOption("sound: this needs stream=true.", "sound")
    if not form.stream:
        return await exchange.reply(
            task, form.model, lambda done: rendered(done, form.format, form, script)
        )
    if form.format != "json":
        message = "format: a stream is JSON. Leave format out, and send its result to /convert."
        raise InvalidOption(message, "format")
    return await exchange.stream(task, form.model, partial(_encode, form))


def _encode(form: TranscribeForm, event: Event) -> bytes:
    if isinstance(event, Progress):
        return format_sse_event(event="progress", data_str=json.dumps(asdict(event)))
    if isinstance(event, Sound):
        return format_sse_event(
            event="sound", data_str=json.dumps({"opus": b64encode(event.opus).decode()})
        )
    if isinstance(event, Done):
        return format_sse_event(event="done", data_str=render(event.transcript, "json", form))
    if any(form.speaker_names) and not form.diarize:
        event = named_channel(event, form.speaker_names)
    return format_sse_event(event="segment", data_str=event.model_dump_json())
