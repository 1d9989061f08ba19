"""Deepgram's live messages."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from app.api.deepgram.query import ListenQuery
from app.api.deepgram.replies import Json, alternative, metadata, model_facts
from app.api.errors import error_body
from app.core.errors import InvalidOption, SaidwhenError
from app.core.live import Clock, Ended, Input, Listening, LiveEvent, SpeechStarted, Words
from app.core.options import Options


class Deepgram:
    def __init__(self, query: ListenQuery, request_id: str) -> None:
        self._query, self._request_id = query, request_id
        self.task = query.live_task()
        self._channels = query.channels if query.multichannel else 1
        self._digest = hashlib.sha256()
        self._about: Json = {}
        self._settled_until: dict[int, float] = defaultdict(float)
        self._last_word_ends: dict[int, float] = {}
        """For each channel that is quiet, and is owed an UtteranceEnd."""
        self._unreported: dict[int, float] = {}

    def inputs(self, message: bytes | Json) -> Iterator[Input | Json]:
        if isinstance(message, bytes):
            self._digest.update(message)
            yield message or "end"
        elif (kind := message.get("type")) == "Finalize":
            yield "flush"
        elif kind == "CloseStream":
            yield "end"
        elif kind == "Configure":
            keywords = message.get("keyterms", self.task.options.keywords)
            options = Options.parse(self.task.options.model_dump() | {"keywords": keywords or ()})
            yield replace(self.task, options=options)
            yield {"type": "ConfigureSuccess", "request_id": self._request_id}
        elif kind != "KeepAlive":
            raise InvalidOption("type: send KeepAlive, Finalize, Configure or CloseStream.", "type")

    def replies(self, event: LiveEvent) -> Iterator[Json]:
        if isinstance(event, Listening):
            id, facts = model_facts(event.model)
            self._about = {"request_id": self._request_id, "model_uuid": id, "model_info": facts}
        elif isinstance(event, SpeechStarted):
            self._last_word_ends.pop(event.channel or 0, None)
            if self._query.vad_events:
                yield {
                    "type": "SpeechStarted",
                    "channel": self._index(event.channel),
                    "timestamp": event.start,
                }
        elif isinstance(event, Words) and (event.type == "final" or self._query.interim_results):
            yield self._results(event)
        elif isinstance(event, Clock) and self._query.utterance_end_ms is not None:
            for channel, end in list(self._last_word_ends.items()):
                if 1000 * (event.seconds - end) >= self._query.utterance_end_ms:
                    del self._last_word_ends[channel], self._unreported[channel]
                    yield {
                        "type": "UtteranceEnd",
                        "channel": self._index(channel),
                        "last_word_end": end,
                    }
        elif isinstance(event, Ended):
            digest = self._digest.hexdigest()
            yield {"type": "Metadata"} | metadata(
                self._request_id, digest, event.duration, event.channels
            )

    def _index(self, channel: int | None) -> list[int]:
        self._channels = max(self._channels, (channel or 0) + 1)
        return [channel or 0, self._channels]

    def _results(self, event: Words) -> Json:
        channel, is_final = event.channel or 0, event.type == "final"
        start, end = self._settled_until[channel], event.heard
        if is_final and event.words:
            end = self._unreported[channel] = event.words[-1].end or end
        if is_final:
            self._settled_until[channel] = end = max(end, start)
        if event.ends and channel in self._unreported:
            self._last_word_ends[channel] = self._unreported[channel]
        best = alternative(event.text, event.words)
        return {
            "type": "Results",
            "channel_index": self._index(channel),
            "start": start,
            "duration": round(max(end - start, 0), 3),
            "is_final": is_final,
            "speech_final": event.ends == "turn"
            and str(self._query.endpointing).lower() != "false",
            "from_finalize": event.ends == "flush",
            "channel": {
                "alternatives": [best | ({"languages": [event.language]} if event.language else {})]
            },
            "metadata": self._about,
        }

    def failure(self, error: SaidwhenError) -> Json:
        return {
            "type": "Error",
            "variant": error_body(error).error.code,
            "description": error.message,
        }
