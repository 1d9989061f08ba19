"""Words on the file's own clock."""

from dataclasses import dataclass, field, replace
from math import inf

from app.core.transcript import Decoding
from app.text.script_words import Role
from app.timing.timed_word import TimedWord

SHORTEST_SECONDS = 0.002
"""A word that is cut any shorter would have no length once its times are rounded."""


@dataclass(frozen=True)
class Detection:
    language: str
    probability: float
    seconds: float
    """Of speech."""


@dataclass(frozen=True, slots=True)
class HeardWord:
    timed: TimedWord
    language: str | None
    decoding: Decoding
    spoken: bool = True
    """False for a word of a user's text that is not in the audio; its times mean nothing."""
    role: Role = Role.SPEECH
    opens_paragraph: bool = False

    def between(self, earliest: float, latest: float) -> HeardWord:
        start, end = max(self.timed.start, earliest), min(self.timed.end, latest)
        if (start, end) == (self.timed.start, self.timed.end):
            return self
        return replace(self, timed=self.timed.shifted(0, start, end))


@dataclass(frozen=True)
class Heard:
    """What came of one window."""

    words: list[HeardWord] = field(default_factory=list)
    detections: list[Detection] = field(default_factory=list)
    is_unsure: bool = False
    """It may be sung words, or may be what the model makes of music."""


def following(end: float, words: list[HeardWord]) -> list[HeardWord]:
    """The words that follow one ending at `end`. Overlapping windows both hear those before it."""
    return [word.between(end, inf) for word in words if word.timed.middle > end + SHORTEST_SECONDS]


def in_order(words: list[HeardWord]) -> list[HeardWord]:
    return sorted(words, key=lambda word: word.timed.start)
