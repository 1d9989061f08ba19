"""From the frames on which a model emitted tokens to the times at which words were said.

These models emit a token for a frame or two somewhere inside its sound, so a word's tokens span
less than the word. Words grow until they meet, and then give back what is silent.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from app.audio import SAMPLE_RATE
from app.audio.mel import levels
from app.core.arrays import Floats
from app.text.pieces import Piece
from app.text.punctuation import is_punctuation
from app.timing.dtw import spread_out
from app.timing.standard import trim_to_sound
from app.timing.timed_word import TimedWord

_LONGEST_LEAD_SECONDS = 0.12  # of a word before its first token
_LONGEST_TAIL_SECONDS = 0.25  # and after its last
_SHORTEST_PAUSE_SECONDS = 0.12  # less is the closure of a stop consonant
_SHORTEST_WORD_SECONDS = 0.02


@dataclass(frozen=True)
class EmittedWord:
    pieces: list[Piece]
    spans: Floats
    """[pieces, 2]: when each was emitted, in seconds."""

    @property
    def core(self) -> tuple[float, float]:
        """Without punctuation, which may be emitted long after the word."""
        spoken = [i for i, piece in enumerate(self.pieces) if not is_punctuation(piece.text)] or [0]
        return self.spans[spoken[0], 0], self.spans[spoken[-1], 1]


def word_spans(cores: Floats, samples: Floats) -> Floats:
    """[words, 2], in order and inside the audio."""
    duration = len(samples) / SAMPLE_RATE
    starts, ends = spread_out(cores, duration, _SHORTEST_WORD_SECONDS).T
    meetings = (ends[:-1] + starts[1:]) / 2
    starts = np.maximum(starts - _LONGEST_LEAD_SECONDS, np.append(0, meetings))
    ends = np.minimum(ends + _LONGEST_TAIL_SECONDS, np.append(meetings, duration))
    spans = trim_to_sound(np.stack([starts, ends], axis=1), levels(samples))
    joined = spans[1:, 0] - spans[:-1, 1] < _SHORTEST_PAUSE_SECONDS
    spans[1:, 0][joined] = spans[:-1, 1][joined] = meetings[joined]
    return spread_out(spans, duration, _SHORTEST_WORD_SECONDS)


def time_words(words: list[EmittedWord], samples: Floats, token_times: bool) -> list[TimedWord]:
    if not words or not len(samples):
        return []
    spans = word_spans(np.array([word.core for word in words]), samples)
    timed = []
    for word, (start, end) in zip(words, spans.tolist(), strict=True):
        pieces = word.pieces
        if token_times:
            meetings = (word.spans[:-1, 1] + word.spans[1:, 0]) / 2
            edges = pairwise([start, *meetings.tolist(), end])
            pieces = [replace(p, start=a, end=b) for p, (a, b) in zip(pieces, edges, strict=True)]
        text = "".join(piece.text for piece in pieces)
        timed.append(TimedWord(text, start, end, tuple(pieces)).shifted(0, start, end))
    return timed
