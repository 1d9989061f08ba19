"""What Whisper's engine needs of a library that runs the network."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Protocol

from app.core.arrays import DeviceArray, Floats, Ints

FULL_FRAMES = 1500
"""Of the encoder's output, for a whole window."""

Head = tuple[int, int]
"""A decoder layer, and a head within it."""


def by_layer(heads: Iterable[Head]) -> dict[int, list[int]]:
    groups = groupby(sorted(heads), lambda head: head[0])
    return {layer: [head for _, head in group] for layer, group in groups}


@dataclass(frozen=True, eq=False)
class Encoding:
    """Of one window. A runtime may keep more in it."""

    states: DeviceArray
    """[frames, width]"""


@dataclass(frozen=True)
class Prompt:
    tokens: list[int]
    """Any hints, and then the special tokens that start a text."""
    most_tokens: int
    """Of text, the prefix included."""
    prefix: Sequence[int] = ()
    """What the text has to begin with."""
    draft: Sequence[int] = ()
    """A guess at what follows the prefix. It can save time, and does not change the result."""


@dataclass(frozen=True)
class Search:
    temperature: float = 0.0
    beams: int = 1
    """At temperature 0."""
    samples: int = 1
    """Above it. The likeliest is returned."""


@dataclass(frozen=True)
class Decoded:
    tokens: list[int]
    """From the prefix on."""
    probabilities: list[float] | None
    """One for each token, if the runtime has them at little cost. Otherwise `score` gives them."""
    log_prob: float
    """Of the whole sequence."""
    no_speech_prob: float


class Runtime[E: Encoding](Protocol):
    """The prompts of one call have equally many `tokens`."""

    xp: Any
    """NumPy or CuPy: whichever holds the states."""
    mixes_lengths: bool
    """Whether the mels or encodings of one call may differ in length."""

    def encode(self, mels: Iterable[Floats]) -> list[E]:
        """From mels of [bands, steps]."""

    def detect_languages(
        self, encodings: Sequence[E], frames: Sequence[Ints] | None = None
    ) -> list[dict[str, float]]:
        """Each language's probability, going by all of each encoding or only by some frames."""

    def decode(
        self, encodings: Sequence[E], prompts: Sequence[Prompt], search: Search
    ) -> list[Decoded]: ...

    def score(self, encodings: Sequence[E], prompts: Sequence[Prompt]) -> list[list[float]]:
        """The probability of each token of each prefix. Here, lengths may differ."""

    def attention(
        self,
        encodings: Sequence[E],
        starts: Sequence[list[int]],
        texts: Sequence[list[int]],
        heads: Sequence[Head],
    ) -> Iterator[DeviceArray]:
        """[heads, windows, rows, frames] for each layer with some of `heads`, in sorted order.
        Row k predicts token k of the text that follows its start; the last row predicts its end."""
