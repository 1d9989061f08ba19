"""Forced alignment with a CTC model: the likeliest path that spells the given words.

The path chooses among all the ways to cut a word into tokens, so no tokenizer is needed. Case,
accents and punctuation are ignored on both sides, since a user's need not be the model's.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from app.core.arrays import Floats, Ints
from app.engines.onnx.timing import EmittedWord
from app.text.pieces import Piece
from app.text.sounds import comparable

# A letter that the model cannot write, such as a digit, stands for any sound, at this cost a frame.
_WILDCARD_COST = 0.5


@dataclass(frozen=True)
class _Step:
    """One token on the path."""

    letters: range
    first_frame: int
    after_frame: int


class Aligner:
    def __init__(self, spellings: Sequence[str], frame_seconds: float) -> None:
        self._frame_seconds = frame_seconds
        self._tokens: dict[str, list[int]] = defaultdict(list)
        """By their letters. Under "" are blank, space and punctuation, which may come anywhere."""
        for token, spelling in enumerate(spellings):
            self._tokens[comparable(spelling)].append(token)
        self._longest = max(map(len, self._tokens))

    def align(self, words: Sequence[str], log_probs: Floats) -> list[EmittedWord]:
        """One for each word, or none if there are too few frames for them."""
        # A word of signs alone, such as "%", is one unknown letter.
        places = [[i for i, c in enumerate(word) if comparable(c)] or [0] for word in words]
        letters = [
            [comparable(word[i]) or "?" for i in where]
            for word, where in zip(words, places, strict=True)
        ]
        spelled = self._spellings(letters)
        known = {key for row in spelled for key in row if key in self._tokens}
        columns = {key: self._chance_of(key, log_probs) for key in known}
        anything = log_probs.max(axis=1) - _WILDCARD_COST
        scores = np.full((len(log_probs), len(spelled), self._longest), -np.inf, np.float32)
        for letter, row in enumerate(spelled):
            for length, key in enumerate(row):
                if key in columns or not length:
                    scores[:, letter, length] = columns.get(key, anything)
        blank = self._chance_of("", log_probs)
        steps = _best_path(scores, blank)
        if not steps:
            return []

        def piece(text: str, step: _Step) -> Piece:
            frames = slice(step.first_frame, step.after_frame)
            key = spelled[step.letters[-1]][len(step.letters) - 1]
            if key not in columns:  # as likely as it is that anything was said
                return Piece(text, (), max(1 - float(np.exp(blank[frames].min())), 0))
            tokens = self._tokens[key]
            token = tokens[int(log_probs[frames, tokens].max(axis=0).argmax())]
            return Piece(text, (token,), min(float(np.exp(columns[key][frames].max())), 1))

        aligned, first = [], 0
        for word, where in zip(words, places, strict=True):
            own = [step for step in steps if 0 <= step.letters[0] - first < len(where)]
            cuts = pairwise([0, *(where[step.letters[0] - first] for step in own[1:]), len(word)])
            pieces = [piece(word[a:b], step) for (a, b), step in zip(cuts, own, strict=True)]
            frames = np.array([(step.first_frame, step.after_frame) for step in own])
            aligned.append(EmittedWord(pieces, frames * self._frame_seconds))
            first += len(where)
        return aligned

    def _chance_of(self, key: str, log_probs: Floats) -> Floats:
        """In each frame, the log-probability of any token that is spelled so."""
        return np.asarray(np.logaddexp.reduce(log_probs[:, self._tokens[key]], axis=1))

    def _spellings(self, words: list[list[str]]) -> list[list[str]]:
        """For each letter, the stretches of its word that end with it, shortest first."""
        return [
            ["".join(word[first : last + 1]) for first in range(last, -1, -1)[: self._longest]]
            for word in words
            for last in range(len(word))
        ]


def _best_path(scores: Floats, blank: Floats) -> list[_Step]:
    """Viterbi. `scores[frame, i, n]` is that of the token of n + 1 letters ending with letter i."""
    frames, letters, longest = scores.shape
    origins = np.maximum(np.arange(letters)[:, None] - np.arange(longest), 0)
    # The best scores so far: inside each token, and with just so many letters behind.
    inside = np.full((letters, longest), -np.inf)
    behind = np.append(0, np.full(letters, -np.inf))
    entered = np.empty(scores.shape, bool)
    lengths: Ints = np.empty((frames, letters), np.int64)  # of the token left last; 0 for a blank
    for frame in range(frames):
        entering = behind[origins]
        entered[frame] = entering > inside
        inside = np.maximum(entering, inside) + scores[frame]
        behind += blank[frame]
        leaving = inside.max(axis=1)
        lengths[frame] = np.where(leaving > behind[1:], inside.argmax(axis=1) + 1, 0)
        np.maximum(behind[1:], leaving, out=behind[1:])
    if behind[-1] == -np.inf:
        return []

    steps, frame = [], frames - 1
    while letters:
        if length := int(lengths[frame, letters - 1]):
            first = int(np.flatnonzero(entered[: frame + 1, letters - 1, length - 1])[-1])
            steps.append(_Step(range(letters - length, letters), first, frame + 1))
            frame, letters = first, letters - length
        frame -= 1
    return steps[::-1]
