"""OpenAI's audio endpoints, so that its SDKs and what is built on them work unchanged."""

import asyncio
import time
from typing import Any

from fastapi import APIRouter, Request, Response

from app.api.exchange import Exchange, OpenExchange
from app.api.forms import form_body
from app.api.openai.form import TranscriptionForm, TranslationForm
from app.api.openai.replies import (
    Deltas,
    Diarized,
    Model,
    ModelList,
    Plain,
    Verbose,
    diarized,
    plain,
    verbose,
)
from app.api.replies import json_reply, rendered, text_content
from app.core.errors import NotFound
from app.core.task import Task
from app.core.transcript import Transcript
from app.formats import MEDIA_TYPES
from app.formats.names import named
from app.worker.models import Models

router = APIRouter(prefix="/v1", tags=["OpenAI"])

_STARTED = int(time.time())
_RESULT: dict[int | str, dict[str, Any]] = {
    200: {
        "model": Plain | Verbose | Diarized,
        "description": "The result.",
        "content": text_content(["txt", "srt", "vtt"], events=True),
    }
}


@router.post("/audio/transcriptions", responses=_RESULT, openapi_extra=form_body(TranscriptionForm))
async def create_transcription(exchange: OpenExchange) -> Response:
    """Takes OpenAI's fields, and the options of `/transcribe` too."""
    return await _answer(exchange, TranscriptionForm)


@router.post("/audio/translations", responses=_RESULT, openapi_extra=form_body(TranslationForm))
async def create_translation(exchange: OpenExchange) -> Response:
    """Speech in any language as English text. turbo was not trained for this."""
    return await _answer(exchange, TranslationForm)


@router.get("/models")
async def list_models(request: Request) -> ModelList:
    """The models served, the default first."""
    return ModelList(data=[Model(id=name, created=_STARTED) for name in await _names(request)])


@router.get("/models/{model:path}")
async def retrieve_model(request: Request, model: str) -> Model:
    """One model. Clients use this to check a name."""
    names = await _names(request)
    if model not in names and not (names and TranscriptionForm.means_default(model)):
        raise NotFound(f"There is no such model here. Served: {', '.join(names)}.", "model")
    return Model(id=model, created=_STARTED)


async def _names(request: Request) -> list[str]:
    models: Models | None = request.app.state.models
    if models is None:
        return list(request.app.state.settings.listed_models)
    await asyncio.wrap_future(models.started)
    return models.names


async def _answer(exchange: Exchange, kind: type[TranscriptionForm]) -> Response:
    upload = await exchange.receive(kind)
    form = upload.fields
    task = Task(upload.path, form.options(), known_speakers=form.known_speakers())
    if form.stream:
        return await exchange.stream(task, form.served_model, Deltas(form).encode)
    return await exchange.reply(task, form.served_model, lambda done: _respond(done, form))


def _respond(transcript: Transcript, form: TranscriptionForm) -> Response:
    if form.response_format == "json":
        return json_reply(plain(transcript, form))
    if form.response_format == "verbose_json":
        return json_reply(verbose(named(transcript, form.speaker_names), form))
    if form.response_format == "diarized_json":
        return json_reply(diarized(named(transcript, form.speaker_names), form))
    if form.response_format == "text":
        return Response(transcript.text + "\n", media_type=MEDIA_TYPES["txt"])
    return rendered(transcript, form.response_format, form)
