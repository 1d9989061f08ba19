"""What the pipeline needs of a model family."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from app.audio import SAMPLE_RATE
from app.audio.windows import WindowShape
from app.core.arrays import Floats
from app.core.options import Options
from app.core.stage_times import StageTimes
from app.core.transcript import Decoding
from app.engines.attempts import Encoded, Outcome, Plan
from app.timing.timed_word import TimedWord


@dataclass(frozen=True, eq=False)
class Excerpt:
    """One window's audio, and what to do with it."""

    samples: Floats
    """16 kHz mono, no longer than the engine's `windows` allow."""
    options: Options
    language: str | None
    """None asks for detection."""
    previous_text: str = ""
    words: tuple[str, ...] | None = None
    """Time exactly these words, each with its leading space if it has one, and decode nothing."""
    plan: Plan | None = None
    """Without one, or in an engine that has only one way to decode, there is one greedy attempt."""
    wants_language_odds: bool = False
    """For the plan, even though the language is given."""
    phrases: tuple[tuple[float, float], ...] = ()
    """Starts and ends, in seconds. The plan is given each one's language odds."""
    live_seconds: int | None = None
    """Set for live audio, which cannot wait: the least length at which to encode it."""
    times: StageTimes = field(default_factory=StageTimes)

    @property
    def seconds(self) -> float:
        return len(self.samples) / SAMPLE_RATE


@dataclass(frozen=True)
class Recognition:
    words: list[TimedWord]
    """In order, on the window's clock, not overlapping, each longer than zero."""
    language: str
    language_probability: float = 1.0
    decoding: Decoding = field(default_factory=Decoding)
    outcome: Outcome | None = None
    """The one that the plan kept, if the engine ran a plan."""
    encoded: Encoded = field(default_factory=Encoded)


class Engine(Protocol):
    name: str
    windows: WindowShape
    lanes: int
    """How many calls of `recognise` at once keep the hardware busy. One more may be made."""
    batch_size: int
    uses_cpu: bool
    writes_capitals: bool
    options: frozenset[str]
    """The fields of Options that it honours. A request that sets any other is refused."""

    def accept(self, options: Options, aligning: bool) -> str:
        """Name the method that will time words, or raise InvalidOption for what cannot be done."""

    def warm_up(self, samples: Floats) -> None:
        """Run every stage of inference once."""

    def release_memory(self) -> None:
        """Give back what is only held in reserve. Called after memory has run out."""

    def batch_key(self, excerpt: Excerpt) -> Hashable:
        """Excerpts with equal keys can share a batch without changing each other's results."""

    def recognise(self, excerpts: Sequence[Excerpt]) -> list[Recognition]: ...
