"""OpenAI's fields, and what they mean in ours. What cannot be honoured is refused."""

import json
import re
from base64 import b64decode
from contextlib import suppress
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from app.api.forms import part_of
from app.core.errors import InvalidOption
from app.core.options import Options
from app.core.task import KnownSpeaker
from app.formats import FormatOptions
from app.formats.options import Name

_OPENAI_MODEL = re.compile(r"whisper-1|gpt-(.+-)?transcribe(-.+)?", re.DOTALL)
_REFERENCES = "known_speaker_references"
_CHUNKING_KEY = re.compile(r"chunking_strategy\[(\w+)\]")
# Some clients spell out OpenAI's defaults, which asks for no more than `auto` does.
_UNTUNED_VAD = {
    "type": "server_vad",
    "prefix_padding_ms": "300",
    "silence_duration_ms": "200",
    "threshold": "0.5",
}


class TranscriptionForm(FormatOptions, Options):
    model: str | None = None
    """One of those that `/v1/models` lists. OpenAI's own names, such as `whisper-1` and
    `gpt-transcribe`, mean the first."""
    response_format: Literal["json", "text", "srt", "verbose_json", "vtt", "diarized_json"] = "json"
    """The form of the reply."""
    timestamp_granularities: tuple[Literal["word", "segment"], ...] = ("segment",)
    """Which times `verbose_json` gives."""
    include: tuple[Literal["logprobs"], ...] = ()
    """`logprobs` adds each token's log-probability to `json` and to a stream."""
    chunking_strategy: Literal["auto"] = "auto"
    """Audio is always cut at pauses. `server_vad` is taken too, but cannot be tuned."""
    known_speaker_names: tuple[Name, ...] = Field((), max_length=4)
    """With `diarized_json`: what to call the voices of the references."""
    known_speaker_references: tuple[str, ...] = Field((), max_length=4, repr=False)
    """2 to 10 s of each known speaker, as a data URL."""
    stream: bool = False
    """Send `transcript.text.delta` events, then `transcript.text.done`."""

    @model_validator(mode="before")
    @classmethod
    def _in_our_terms(cls, given: dict[str, Any]) -> dict[str, Any]:
        if given.get("response_format") == "diarized_json":
            given = given | {"diarize": True}
        keys = {name: key[1] for name in given if (key := _CHUNKING_KEY.fullmatch(name))}
        values = {name: value for name, value in given.items() if name not in keys}
        _check_untuned({key: given[name] for name, key in keys.items()})
        if values.get("chunking_strategy", "").startswith("{"):
            _check_untuned(_json_object(values.pop("chunking_strategy")))
        return values

    @model_validator(mode="after")
    def _format_can_hold_it(self) -> Self:
        format = self.response_format
        if "word" in self.timestamp_granularities and format != "verbose_json":
            name, needs = "timestamp_granularities", "verbose_json"
        elif self.include and not (format == "json" or self.stream):
            name, needs = "include", "json"
        elif self.stream and format not in ("json", "text", "diarized_json"):
            name, needs = "stream", "json, text or diarized_json (/transcribe streams times too)"
        elif self.known_speaker_names and not self.diarize:
            name, needs = "known_speaker_names", "diarized_json"
        else:
            return self
        raise InvalidOption(f"{name}: this needs response_format={needs}.", name)

    @staticmethod
    def means_default(model: str) -> bool:
        return _OPENAI_MODEL.fullmatch(model) is not None

    @property
    def served_model(self) -> str | None:
        return None if self.model is None or self.means_default(self.model) else self.model

    def known_speakers(self) -> tuple[KnownSpeaker, ...]:
        names, references = self.known_speaker_names, self.known_speaker_references
        if len(names) != len(references):
            reason = f"there are {len(references)} for {len(names)} known_speaker_names."
            raise InvalidOption(f"{_REFERENCES}: {reason}", _REFERENCES)
        if not all(names) or len(set(names)) < len(names):
            raise InvalidOption(
                "known_speaker_names: give each a name of its own.", "known_speaker_names"
            )
        return tuple(map(KnownSpeaker, names, map(_from_data_url, references), strict=True))

    def options(self) -> Options:
        changes: dict[str, object] = {"task": self.task}
        if self.temperature == (0,):  # to OpenAI, 0 means "fall back as needed"
            changes["temperature"] = Options().temperature
        if self.include:
            changes["token_times"] = True
        return self.with_needs(part_of(self, Options).model_copy(update=changes))


class TranslationForm(TranscriptionForm):
    task: Literal["translate"] = "translate"


def _json_object(text: str) -> dict[str, object]:
    try:
        return dict(json.loads(text))
    except ValueError, RecursionError:
        raise InvalidOption("chunking_strategy: not valid JSON.", "chunking_strategy") from None


def _check_untuned(vad: dict[str, Any]) -> None:
    if any(str(value) != _UNTUNED_VAD.get(key) for key, value in vad.items()):
        raise InvalidOption(
            "chunking_strategy: voice detection cannot be tuned. Send `auto`, or turn it off with "
            "vad=false.",
            "chunking_strategy",
        )


def _from_data_url(url: str) -> bytes:
    kind, _, data = url.partition(";base64,")
    with suppress(ValueError):
        if kind.startswith("data:") and data:
            return b64decode(data)
    raise InvalidOption(f"{_REFERENCES}: send each as data:audio/wav;base64,…", _REFERENCES)
