"""Deepgram's query, and what it means in ours."""

import re
from typing import Any, Literal

from pydantic import ConfigDict, Field

from app.core.errors import InvalidOption
from app.core.live import AudioFormat, LiveTask
from app.core.options import Fields, Options

_DEEPGRAM_MODEL = re.compile(r"(?:nova|enhanced|general|phonecall|meeting|flux|whisper)(?:-.*)?")
_BOOST = re.compile(r":-?[\d.]+$")
_ENCODINGS = {"linear16": "s16le", "linear32": "s32le", "mulaw": "mulaw", "alaw": "alaw"}
_CONTAINED = ("ogg-opus", "flac", "opus")


class ListenQuery(Fields):
    # Frameworks send many options unasked, and most are about style.
    model_config = ConfigDict(extra="ignore")

    model: str | None = None
    """Deepgram's own names mean the first of those that `/v1/models` lists."""
    language: str | None = None
    """Detected when absent."""
    encoding: str | None = None
    """linear16, linear32, mulaw or alaw, for bare samples."""
    sample_rate: int = 16_000
    channels: int = 1
    multichannel: bool = False
    keyterm: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()
    diarize: bool = False
    diarize_model: str | None = None
    filler_words: bool = False
    utterances: bool = False
    paragraphs: bool = False
    interim_results: bool = False
    vad_events: bool = False
    endpointing: float | Literal["false", "False", "true", "True"] = 0
    utterance_end_ms: float | None = Field(None, ge=0)
    callback: str | None = None
    """Refused: a request never makes this server call out."""
    redact: tuple[str, ...] = ()
    """Refused, since nothing would be redacted."""

    @property
    def served_model(self) -> str | None:
        return None if self.model is None or _DEEPGRAM_MODEL.fullmatch(self.model) else self.model

    def options(self, is_live: bool) -> Options:
        wants_speakers = self.diarize or bool(self.diarize_model)
        if self.callback:
            raise InvalidOption(
                "callback: send the file to POST /jobs, with a webhook.", "callback"
            )
        if set(map(str.lower, self.redact)) - {"false", ""}:
            raise InvalidOption("redact: this server redacts nothing.", "redact")
        if wants_speakers and is_live:
            raise InvalidOption("diarize: this is for files. Live, use multichannel.", "diarize")
        values: dict[str, Any] = {
            "language": self.language,
            "keywords": [*self.keyterm, *(_BOOST.sub("", it) for it in self.keywords)],
            "channels": "separate" if self.multichannel else "mix",
            "diarize": wants_speakers,
        }
        return Options.parse(values | {"verbatim": self.filler_words and not is_live})

    def audio(self) -> AudioFormat:
        if self.encoding and self.encoding not in (*_ENCODINGS, *_CONTAINED):
            reason = f"send {', '.join(_ENCODINGS)}, or leave it out and send a container."
            raise InvalidOption(f"encoding: {reason}", "encoding")
        shape = {"sample_rate": self.sample_rate, "channel_count": self.channels}
        return AudioFormat.parse(shape | {"encoding": _ENCODINGS.get(self.encoding or "")})

    def live_task(self) -> LiveTask:
        milliseconds = self.endpointing if isinstance(self.endpointing, float | int) else 0
        return LiveTask(self.options(is_live=True), self.audio(), milliseconds / 1000)
