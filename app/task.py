"""What an interface asks of the pipeline, and the events that come back."""

from dataclasses import dataclass, field
from pathlib import Path

from app.options import Options
from app.transcript import Segment, Transcript


@dataclass(frozen=True)
class Task:
    path: Path
    options: Options = field(default_factory=Options)
    text: str | None = None
    """The user's own text, to be aligned in place of a transcript."""
    raw_pcm: bool = False
    """The file is headerless 16 kHz mono s16le."""
    language_only: bool = False
    """Stop once the language is known."""
    background: bool = False
    """Give way to requests that someone is waiting for."""


@dataclass(frozen=True)
class Progress:
    seconds_done: float
    seconds_total: float | None
    """What the file's header claims, if it does."""


@dataclass
class Usage:
    """Where a task's time went. Stages overlap across cores; a batch's time is shared out."""

    seconds: dict[str, float] = field(default_factory=dict)
    batch_sizes: list[int] = field(default_factory=list)

    def add(self, stage: str, seconds: float) -> None:
        self.seconds[stage] = self.seconds.get(stage, 0.0) + seconds


@dataclass(frozen=True)
class Done:
    transcript: Transcript
    usage: Usage


# The first event is a Progress, sent once the options and file are found good. The last is Done.
Event = Progress | Segment | Done
