"""What crosses into and out of a live session. Times are seconds from its first sample."""

from dataclasses import dataclass, field
from typing import ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

from app.core import logs
from app.core.options import Fields, Options
from app.core.task import Priority
from app.core.transcript import Word

MOST_CHANNELS = 8
PAUSE_SECONDS = 0.5
"""After which all words are settled. Sooner would cut phrases, and cost words."""
OPTIONS = frozenset(
    {"language", "languages", "task", "prompt", "keywords", "chinese_script", "channels"}
)
"""The fields of Options that a session honours."""
_SAMPLE_BYTES = {"s16le": 2, "f32le": 4, "s32le": 4, "mulaw": 1, "alaw": 1}


class AudioFormat(Fields):
    encoding: Literal["s16le", "f32le", "s32le", "mulaw", "alaw"] | None = None
    """Of bare samples. When absent: a stream that describes itself, such as WebM, Ogg or WAV."""
    sample_rate: int = Field(16_000, ge=4000, le=384_000)
    """Of bare samples."""
    channel_count: int = Field(1, ge=1, le=MOST_CHANNELS)
    """Of bare samples, which are interleaved."""

    @property
    def sample_bytes(self) -> int:
        """Of one bare sample of one channel."""
        return _SAMPLE_BYTES[self.encoding or ""]


@dataclass(frozen=True)
class LiveTask:
    """Starts a session. Sent to one that is running, it changes its settings."""

    options: Options = field(default_factory=Options)
    audio: AudioFormat = field(default_factory=AudioFormat)
    turn_seconds: float = PAUSE_SECONDS
    """The pause that ends a speaker's turn."""
    request_id: str | None = field(default_factory=logs.request_id.get)
    priority: ClassVar = Priority.LIVE
    is_patient: ClassVar = False


type Command = Literal["flush", "discard", "end"]
"""Settle every word now; forget what is unsettled; settle every word and stop."""
type Input = bytes | Command | LiveTask


class _Event(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class Listening(_Event):
    type: Literal["ready"] = "ready"
    model: str


class SpeechStarted(_Event):
    type: Literal["speech"] = "speech"
    start: float
    channel: int | None = None


class Words(_Event):
    type: Literal["partial", "final"]
    """A partial replaces the one before it. A final takes its place, and never changes."""
    text: str = ""
    """With any space that goes before it, so that the finals' texts join up."""
    words: list[Word] = []
    language: str | None = None
    channel: int | None = None
    heard: float
    """How far the audio had come."""
    ends: Literal["turn", "flush", "discard"] | None = None
    """Set on the final that closes a turn or answers a command. That may have no words."""


class Clock(_Event):
    """How much of the input has been dealt with."""

    seconds: float
    size: int


class Ended(_Event):
    type: Literal["done"] = "done"
    duration: float
    channels: int


type LiveEvent = Listening | SpeechStarted | Words | Clock | Ended


def size_of(item: Input) -> int:
    """Each message counts for something, so that a flood of tiny ones is held back too."""
    return 256 + (len(item) if isinstance(item, bytes) else 0)
