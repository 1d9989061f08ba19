"""saidwhen's own endpoints."""

import asyncio
import json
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
from app.core.task import Done, Event, Progress, Task
from app.core.transcript import Transcript
from app.formats import MEDIA_TYPES, read_transcript, render
from app.formats.names import named_channel
from app.formats.script import Script, read_script

router = APIRouter(tags=["transcription"])

MAX_RESULT_BYTES = 64 << 20


class AlignForm(TranscribeForm):
    text: bytes
    """What is said: plain text, Markdown, SRT, VTT or ASS, as a field or a file."""


def _responses(events: bool) -> dict[int | str, dict[str, Any]]:
    content = text_content(MEDIA_TYPES, events)
    return {200: {"model": Transcript, "description": "The result.", "content": content}}


_RESULT_OR_EVENTS = _responses(events=True)


@router.post("/transcribe", responses=_RESULT_OR_EVENTS, openapi_extra=form_body(TranscribeForm))
async def transcribe(exchange: OpenExchange) -> Response:
    """What was said, as sentences and words, each with its start and end."""
    return await _answer(exchange, await exchange.receive(TranscribeForm), None)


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
    openapi_extra=form_body(ConvertForm, about="A JSON result, as saved."),
)
async def convert(request: Request) -> Response:
    """A saved JSON result in another format. No model is used."""
    async with receive_form(request, ConvertForm, max_bytes=MAX_RESULT_BYTES) as upload:
        data = await asyncio.to_thread(upload.path.read_bytes)
        return await converted(request, read_transcript, data, upload.fields)


async def _answer(exchange: Exchange, upload: Upload[Any], script: Script | None) -> Response:
    form: TranscribeForm = upload.fields
    task = Task(
        upload.path,
        form.with_needs(part_of(form, Options), [form.format]),
        script.text if script else None,
    )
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
    if isinstance(event, Done):
        return format_sse_event(event="done", data_str=render(event.transcript, "json", form))
    if any(form.speaker_names) and not form.diarize:
        event = named_channel(event, form.speaker_names)
    return format_sse_event(event="segment", data_str=event.model_dump_json())
