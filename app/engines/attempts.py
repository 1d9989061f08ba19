"""How the pipeline steers decoding: it names each attempt, and is told what came of it.

A plan is a generator, which the engine runs while it still holds the window's encoding. So the
decisions are all made in pipeline/repair, and yet a second attempt costs no second encoding.
"""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from enum import Enum, auto

from app.core.transcript import Decoding


@dataclass(frozen=True)
class Encoded:
    """What is known of a window before any text."""

    language_odds: dict[str, float] = field(default_factory=dict)
    """Empty unless they were asked for, and the model knows several languages."""
    phrase_odds: list[dict[str, float]] = field(default_factory=list)
    """Rougher ones, for each of the excerpt's phrases."""
    is_shortened: bool = False
    """It was encoded at less than the model's full length, to save time."""


@dataclass(frozen=True)
class Attempt:
    language: str
    language_probability: float = 1.0
    temperature: float = 0.0
    beams: int = 1
    pace: float = 1.0
    """The fastest speech to allow for, as a multiple of a quick speaker's."""
    style: str = ""
    """Text for the model to take after. It goes before any prompt."""
    prefix: str = ""
    """What the text has to begin with."""
    draft: str = ""
    """A guess at the rest, which can save time."""


@dataclass(frozen=True)
class Outcome:
    attempt: Attempt
    text: str
    """A plan may return an outcome with another text, which is then timed in its place."""
    decoding: Decoding
    cut_off: bool = False
    """It ran out of tokens, as a loop does."""
    repeats: bool = False
    """Its last tokens were repeating when it ran out. They have been cut to one turn."""


class Verdict(Enum):
    ENCODE_IN_FULL = auto()
    """And then run the plan anew."""
    NO_WORDS = auto()


type Steps = Generator[Attempt, Outcome, Outcome | Verdict]
"""Yields attempts, is sent their outcomes, and returns the one to keep."""
type Plan = Callable[[Encoded], Steps]
