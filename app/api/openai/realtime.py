"""OpenAI's `/v1/realtime`, for transcription sessions. Only settled words are sent."""

from base64 import b64decode
from collections.abc import Iterator
from typing import Any
from uuid import uuid4

from fastapi import APIRouter, WebSocket

from app.api.errors import error_body
from app.api.openai import realtime_session
from app.api.openai.form import TranscriptionForm
from app.api.sockets import converse
from app.core.errors import InvalidOption, SaidwhenError
from app.core.live import Input, Listening, LiveEvent, SpeechStarted, Words

router = APIRouter(prefix="/v1")

type Json = dict[str, Any]

_BUFFER = "input_audio_buffer"
_TRANSCRIPTION = "conversation.item.input_audio_transcription"
_SHORTEST_COMMIT_SECONDS = 0.1


def _id(kind: str) -> str:
    return f"{kind}_{uuid4().hex[:20]}"


def _event(type: str, **fields: Any) -> Json:
    return {"type": type, "event_id": _id("event"), **fields}


def _error(error: SaidwhenError, **changes: Any) -> Json:
    return _event("error", error=error_body(error).error.model_dump() | changes)


class Realtime:
    def __init__(self) -> None:
        self._id, self._settings = _id("sess"), realtime_session.Input()
        self.task = self._settings.task()
        self._item, self._text = _id("item"), ""
        self._previous_item: str | None = None
        self._received = self._committed = self._item_start = 0.0

    def _session(self, kind: str) -> Json:
        settings = self._settings.model_dump()
        facts = {
            "id": self._id,
            "type": "transcription",
            "object": "realtime.transcription_session",
        }
        return _event(kind, session=facts | {"audio": {"input": settings}})

    def inputs(self, message: bytes | Json) -> Iterator[Input | Json]:
        """A bad message gets an error, and the session goes on."""
        if isinstance(message, bytes):
            raise InvalidOption(f"Send audio in {_BUFFER}.append, as base64.")
        try:
            yield from self._meaning(message)
        except InvalidOption as error:
            yield _error(error, event_id=message.get("event_id"))
        except AttributeError, KeyError, TypeError, ValueError:
            yield _error(
                InvalidOption("The event lacks a field, or has a bad one."),
                event_id=message.get("event_id"),
            )

    def _meaning(self, message: Json) -> Iterator[Input | Json]:
        if (kind := message["type"]) == f"{_BUFFER}.append":
            data, audio = b64decode(message["audio"], validate=True), self.task.audio
            self._received += len(data) / audio.sample_rate / audio.sample_bytes
            yield data
        elif (
            kind == f"{_BUFFER}.commit"
            and self._received - self._committed < _SHORTEST_COMMIT_SECONDS
        ):
            error = InvalidOption("The buffer holds less than 100 ms of audio.")
            yield _error(error, code=f"{_BUFFER}_commit_empty", event_id=message.get("event_id"))
        elif kind in (f"{_BUFFER}.commit", f"{_BUFFER}.clear"):
            self._committed = self._received
            yield "flush" if kind.endswith("commit") else "discard"
        elif kind == "session.update":
            if message["session"].get("type", "transcription") != "transcription":
                raise InvalidOption("session.type: only transcription is served.", "session.type")
            settings = self._settings.updated(message["session"].get("audio", {}).get("input", {}))
            self.task, self._settings = settings.task(), settings
            yield self.task
            yield self._session("session.updated")
        else:
            raise InvalidOption("type: a transcription session takes no such event.", "type")

    def replies(self, event: LiveEvent) -> Iterator[Json]:
        turns, item = self._settings.turns, {"item_id": self._item}
        if isinstance(event, Listening):
            yield self._session("session.created")
        elif isinstance(event, SpeechStarted) and turns:
            start = max(round(1000 * event.start) - (turns.prefix_padding_ms or 0), 0)
            yield _event(f"{_BUFFER}.speech_started", audio_start_ms=start, **item)
        elif isinstance(event, Words) and event.type == "final":
            if delta := event.text if self._text else event.text.lstrip():
                self._text += delta
                yield _event(f"{_TRANSCRIPTION}.delta", content_index=0, delta=delta, **item)
            if event.ends == "turn" and turns:
                self._committed = max(self._committed, event.heard)
                yield _event(
                    f"{_BUFFER}.speech_stopped", audio_end_ms=round(1000 * event.heard), **item
                )
            if event.ends == "discard":
                yield _event(f"{_BUFFER}.cleared")
            elif event.ends == "flush" or (event.ends and turns):
                yield from self._completion(event.heard)
            else:
                return
            self._item, self._text, self._item_start = _id("item"), "", event.heard

    def _completion(self, end: float) -> Iterator[Json]:
        item, previous, self._previous_item = self._item, self._previous_item, self._item
        yield _event(f"{_BUFFER}.committed", item_id=item, previous_item_id=previous)
        message = {
            "id": item,
            "type": "message",
            "role": "user",
            "content": [{"type": "input_audio"}],
        }
        yield _event("conversation.item.added", item=message, previous_item_id=previous)
        usage = {"type": "duration", "seconds": round(end - self._item_start, 3)}
        yield _event(
            f"{_TRANSCRIPTION}.completed",
            item_id=item,
            content_index=0,
            transcript=self._text,
            usage=usage,
        )

    def failure(self, error: SaidwhenError) -> Json:
        return _error(error)


@router.websocket("/realtime")
async def realtime(socket: WebSocket, model: str | None = None) -> None:
    is_ours = model and not (model.startswith("gpt-") or TranscriptionForm.means_default(model))
    dialect = Realtime()
    await converse(socket, dialect.task, model if is_ours else None, dialect)
