"""The settings of an OpenAI transcription session, and what they mean in ours."""

from typing import Any, Literal

from pydantic import ConfigDict, Field

from app.core.live import AudioFormat, LiveTask
from app.core.options import Fields, Options

_ENCODINGS = {"audio/pcm": "s16le", "audio/pcmu": "mulaw", "audio/pcma": "alaw"}
_TELEPHONE_RATE = 8000
_CLIENT_COMMITS = ("gpt-live-transcribe", "gpt-realtime-whisper")


class _Settings(Fields):
    model_config = ConfigDict(extra="allow")  # such as noise_reduction, which is only echoed


class Format(_Settings):
    type: Literal["audio/pcm", "audio/pcmu", "audio/pcma"] = "audio/pcm"
    rate: int = 24_000


class Transcription(_Settings):
    model: str | None = None
    language: str | None = None
    languages: list[str] | None = None
    prompt: str | None = None
    keywords: list[str] | None = None


class TurnDetection(_Settings):
    type: Literal["server_vad", "semantic_vad"] = "server_vad"
    prefix_padding_ms: int | None = 300
    silence_duration_ms: int | None = Field(500, ge=0)


class Input(_Settings):
    format: Format = Format()
    transcription: Transcription | None = Transcription()
    turn_detection: TurnDetection | None = TurnDetection()

    def updated(self, changes: dict[str, Any]) -> Input:
        """What is left out keeps its value."""
        values = self.model_dump(exclude_unset=True)
        for name, value in changes.items():
            old = values.get(name)
            values[name] = (
                old | value if isinstance(old, dict) and isinstance(value, dict) else value
            )
        return Input.parse(values)

    @property
    def turns(self) -> TurnDetection | None:
        """OpenAI's newest models detect none, so their clients commit without saying so."""
        model = self.transcription.model if self.transcription else None
        is_unasked = "turn_detection" not in self.model_fields_set
        return None if is_unasked and model in _CLIENT_COMMITS else self.turn_detection

    def task(self) -> LiveTask:
        wanted = (self.transcription or Transcription()).model_dump(
            include={"language", "languages", "prompt", "keywords"}, exclude_none=True
        )
        rate = self.format.rate if self.format.type == "audio/pcm" else _TELEPHONE_RATE
        audio = AudioFormat.parse({"encoding": _ENCODINGS[self.format.type], "sample_rate": rate})
        milliseconds = (self.turns and self.turns.silence_duration_ms) or 0
        return LiveTask(Options.parse(wanted), audio, milliseconds / 1000)
