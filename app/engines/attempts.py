"""How the pipeline steers decoding: it names each attempt, and is told what came of it.

A plan is a generator, which the engine runs while it still holds the window's encoding. So the
decisions are all made in pipeline/repair.py, and yet a second attempt costs no second encoding.
"""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from enum import Enum, auto

from app.core.transcript import Decoding


@dataclass(frozen=True)
class Encoded:
    """What is known of a window before any text."""

    language_odds: dict[str, float]
    """Empty unless they were asked for, and the model knows several languages."""
    is_shortened: bool
    """It was encoded at less than the model's full length, to save time."""


@dataclass(frozen=True)
class Attempt:
    language: str
    language_probability: float = 1.0
    temperature: float = 0.0
    beams: int = 1
    pace: float = 1.0
    """The fastest speech to allow for, as a share of the fastest that there is."""


@dataclass(frozen=True)
class Outcome:
    attempt: Attempt
    tokens: tuple[int, ...]
    decoding: Decoding
    cut_off: bool = False
    """It ran out of tokens, as a loop does."""


class Verdict(Enum):
    ENCODE_IN_FULL = auto()
    """And then run the plan anew."""
    NO_WORDS = auto()


type Steps = Generator[Attempt, Outcome, Outcome | Verdict]
"""Yields attempts, is sent their outcomes, and returns the one to keep."""
type Plan = Callable[[Encoded], Steps]
