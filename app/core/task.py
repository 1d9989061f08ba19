"""What an interface asks of the pipeline, and the events that come back."""

from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path

from app.core import logs
from app.core.options import Options
from app.core.stage_times import StageTimes
from app.core.transcript import Segment, Transcript


class Priority(IntEnum):
    """Whose windows go first: the lowest number."""

    LIVE = 0
    DIRECT = 1
    """Someone is waiting for the reply."""
    JOB = 2
    """It takes the time that the others leave."""


@dataclass(frozen=True)
class KnownSpeaker:
    name: str
    recording: bytes
    """A few seconds of the voice, in any format."""


@dataclass(frozen=True)
class Task:
    path: Path
    options: Options = field(default_factory=Options)
    text: str | None = None
    """The user's own text, to be aligned in place of a transcript."""
    raw_pcm: bool = False
    """The file is headerless 16 kHz mono s16le."""
    language_only: bool = False
    """Hear only a few places, to find the language."""
    sends_sound: bool = False
    known_speakers: tuple[KnownSpeaker, ...] = ()
    priority: Priority = Priority.DIRECT
    is_patient: bool = False
    """It waits for a worker that is being replaced."""
    request_id: str | None = field(default_factory=logs.request_id.get)


@dataclass(frozen=True)
class Progress:
    seconds_done: float
    seconds_total: float | None
    """What the file's header claims, if it does."""


@dataclass(frozen=True)
class Sound:
    """The audio as it was heard, for playing back."""

    opus: bytes


@dataclass(frozen=True)
class Done:
    transcript: Transcript
    times: StageTimes


# The first event is a Progress, sent once the options and file are found good. The last is Done.
Event = Progress | Sound | Segment | Done


async def until_done(
    events: AsyncGenerator[Event], on_progress: Callable[[Progress], None] = lambda _: None
) -> Done:
    async with aclosing(events):
        async for event in events:
            if isinstance(event, Progress):
                on_progress(event)
    assert isinstance(event, Done)
    return event
