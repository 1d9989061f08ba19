"""What Whisper's engine needs of a library that runs the network."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from app.core.arrays import DeviceArray, Floats

FULL_FRAMES = 1500
"""Of the encoder's output, for a whole window."""

Head = tuple[int, int]
"""A decoder layer, and a head within it."""


@dataclass(frozen=True)
class Search:
    most_tokens: int
    temperature: float = 0.0
    beams: int = 1
    """At temperature 0."""
    samples: int = 1
    """Above it. The likeliest is returned."""


@dataclass(frozen=True)
class Decoded:
    tokens: list[int]
    probabilities: list[float] | None
    """One for each token, if the runtime has them at little cost. Otherwise `score` gives them."""
    log_prob: float
    """Of the whole sequence."""
    no_speech_prob: float


class Runtime(Protocol):
    """`states` holds each window's encoding, [frames, width]."""

    xp: Any
    """NumPy or CuPy: whichever holds the states."""
    mel_bands: int
    is_multilingual: bool
    alignment_heads: list[Head]

    def encode(self, mels: Iterable[Floats]) -> list[DeviceArray]:
        """From mels of one size, [bands, steps]."""

    def detect_languages(self, states: Sequence[DeviceArray]) -> list[dict[str, float]]:
        """Each language's probability. The states are of one length."""

    def decode(
        self, states: Sequence[DeviceArray], prompts: Sequence[list[int]], search: Search
    ) -> list[Decoded]:
        """The states are of one length, and so are the prompts."""

    def score(
        self,
        states: Sequence[DeviceArray],
        prompts: Sequence[list[int]],
        texts: Sequence[list[int]],
    ) -> list[list[float]]:
        """The probability of each token of each text."""
