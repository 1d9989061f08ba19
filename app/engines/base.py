"""What the pipeline needs of a model family."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from app.arrays import Floats
from app.audio.windows import WindowShape
from app.options import Options
from app.task import Usage
from app.timing.words import TimedWord
from app.transcript import Decoding


@dataclass(frozen=True, eq=False)
class Job:
    """One window to recognise."""

    samples: Floats
    """16 kHz mono, no longer than the engine's `windows` allow."""
    options: Options
    language: str | None
    """None asks for detection."""
    previous_text: str = ""
    words: tuple[str, ...] | None = None
    """Time exactly these words, each with its leading space if it has one, and decode nothing."""
    tentative: bool = False
    """Voice detection heard no speech here, so a poor result deserves no second try."""
    divisible: bool = False
    """If it comes back garbled, its halves are tried, which cures a loop sooner than any search."""
    usage: Usage = field(default_factory=Usage)


@dataclass(frozen=True)
class Recognition:
    words: list[TimedWord]
    """In order, on the window's clock, not overlapping, each longer than zero."""
    language: str
    language_probability: float = 1.0
    decoding: Decoding = field(default_factory=Decoding)
    garbled: bool = False
    """The text loops or was cut off, however it was decoded."""


class Engine(Protocol):
    name: str
    windows: WindowShape
    lanes: int
    """How many calls of `recognise` at once keep the hardware busy. One more may be made."""
    batch_size: int

    def accept(self, options: Options, aligning: bool) -> str:
        """Name the method that will time words, or raise InvalidOption for what cannot be done."""

    def warm_up(self, samples: Floats) -> None:
        """Run every stage of inference once."""

    def release_memory(self) -> None:
        """Give back what is only held in reserve. Called after memory has run out."""

    def batch_key(self, job: Job) -> Hashable:
        """Jobs with equal keys can share a batch without changing each other's results."""

    def recognise(self, jobs: Sequence[Job], alone: bool) -> list[Recognition]:
        """`alone` says that nothing else is running or queued, so every core is free."""
