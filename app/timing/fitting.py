"""Fits a Readout to windows whose word times are known."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from app.core.arrays import Floats, Ints, softmax
from app.timing.evidence import Evidence
from app.timing.layers import Stack, backward, forward, new_stack
from app.timing.readout import REACH, STEP_SECONDS, Readout, edge_scores
from app.timing.standard import FRAME_SECONDS

_PAUSE, _UNKNOWN = -1, -2
_TILE_WORDS, _TILE_FRAMES = 8, 64
# More steps or wider layers fit the few speakers there are, and do worse on new ones.
_PATH_STEPS, _EDGE_STEPS = 2500, 2400
_EDGE_WIDTH = 12
_EDGE_OFFSET_SECONDS = 0.03


@dataclass(frozen=True)
class Example:
    evidence: Evidence
    """Of one window."""
    spans: Floats
    """[words, 2]: the true times, NaN for words that the reference lacks."""

    @property
    def frame_times(self) -> Floats:
        return (np.arange(int(self.evidence.extent.frames[0])) + 0.5) * FRAME_SECONDS

    def frame_labels(self) -> Ints:
        """Each frame's word, or that it is a pause or unknown."""
        times = self.frame_times
        labels = np.full(len(times), _UNKNOWN)
        pauses = np.concatenate([[0], self.spans.ravel(), [np.inf]]).reshape(-1, 2)
        for label, (start, end) in [*((_PAUSE, span) for span in pauses), *enumerate(self.spans)]:
            labels[(start <= times) & (times < end)] = label
        return labels


def head_merits(example: Example) -> Floats:
    """For each head, how much more it says of the word being spoken than of the others."""
    features, labels = example.evidence.word_features()[:, 0], example.frame_labels()
    frames = np.flatnonzero(labels >= 0)
    margins = features[:, labels[frames], frames] - features.mean(axis=1)[:, frames]
    merits: Floats = margins.sum(axis=1).reshape(2, -1).max(axis=0)
    return merits


def _descend(
    stack: Stack, gradients: Callable[[], Stack], steps: int, rate: float, decay: float
) -> None:
    """Adam, in place, with a rate that falls to zero."""
    means, squares = ([np.zeros_like(kernel) for kernel in stack] for _ in range(2))
    for step in range(1, steps + 1):
        size = rate * min(step / 30, 1) * (1 - step / steps)
        for kernel, gradient, mean, square in zip(stack, gradients(), means, squares, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            kernel -= size * (mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-8) + decay * kernel)


def _fit_probe(examples: Sequence[Example]) -> Floats:
    """Ridge regression from the encoder's output to: a pause, just before a word, just into one."""
    width = examples[0].evidence.states.shape[2] + 1
    gram, moments = np.zeros((width, width)), np.zeros((width, 3))
    for example in examples:
        labels = example.frame_labels()
        since_start = (example.frame_times[:, None] - example.spans[:, 0]) / _EDGE_OFFSET_SECONDS
        bumps = [np.nansum(np.exp(-((since_start - at) ** 2) / 2), axis=1) for at in (-1, 1)]
        targets = 3 * np.stack([labels == _PAUSE, *bumps], axis=1)
        states = np.pad(
            example.evidence.states[0].astype(np.float32), [(0, 0), (0, 1)], constant_values=1
        )
        known = labels != _UNKNOWN
        gram += states[known].T @ states[known]
        moments += states[known].T @ targets[known].astype(np.float32)
    ridge = 1e-3 * gram.diagonal().mean() * np.eye(width)
    return np.linalg.solve(gram + ridge, moments).astype(np.float32)


def _fit_path(examples: Sequence[Example], probe: Floats, random: Generator) -> tuple[Stack, Stack]:
    """In each frame of a tile, a softmax over the nearest words and the pause."""
    tiles = []
    for example in examples:
        words = example.evidence.word_features()[:, 0]
        frames, labels = example.evidence.frame_features(probe)[:, 0], example.frame_labels()
        spare_words, last_start = words.shape[1] - _TILE_WORDS, len(labels) - _TILE_FRAMES
        words = np.pad(words, [(0, 0), (0, max(-spare_words, 0)), (0, 0)])
        for start in [*range(0, last_start, _TILE_FRAMES), last_start] if last_start >= 0 else []:
            span = slice(start, start + _TILE_FRAMES)
            middle = (labels[: span.start + _TILE_FRAMES // 2]).max(initial=0)
            first = int(np.clip(middle + 1 - _TILE_WORDS // 2, 0, max(spare_words, 0)))
            truth = labels[span] == np.append(first + np.arange(_TILE_WORDS), _PAUSE)[:, None]
            tile = words[:, first : first + _TILE_WORDS, span].copy()
            tiles.append((tile, frames[:, span], truth))

    word = new_stack([len(tiles[0][0]), 1], [5], random)
    pause = new_stack([len(tiles[0][1]), 8, 1], [1, 7], random)

    def gradients() -> Stack:
        words, frames, truths = zip(
            *(tiles[i] for i in random.integers(len(tiles), size=16)), strict=True
        )
        of_words, of_pause = forward(word, np.stack(words, 1)), forward(pause, np.stack(frames, 1))
        scores = np.concatenate([of_words[-1][0], of_pause[-1][0][:, None]], axis=1)
        truth = np.stack(truths)
        slope = (
            (softmax(scores, axis=1) - truth) * truth.any(axis=1, keepdims=True) / truth[:, 0].size
        )
        return backward(word, of_words, slope[None, :, :-1]) + backward(
            pause, of_pause, slope[None, :, -1]
        )

    _descend(word + pause, gradients, _PATH_STEPS, rate=0.02, decay=0)
    return word, pause


def _fit_edges(examples: Sequence[Example], readout: Readout, random: Generator) -> Stack:
    """For each edge that the path placed, a softmax over the 10 ms steps around it."""
    steps = np.arange(4 * REACH)
    found = []
    for example in examples:
        spans, around = readout.place(example.evidence)
        true_steps = (example.spans - (spans - REACH) * FRAME_SECONDS).ravel() / STEP_SECONDS
        usable = np.flatnonzero((true_steps > 0) & (true_steps < steps[-1]))
        found.append((around[:, usable].transpose(1, 0, 2), true_steps[usable], usable % 2))
    inputs, true_steps, is_end = map(np.concatenate, zip(*found, strict=True))
    centre = inputs.mean(axis=(0, 2), dtype=np.float64).astype(np.float32)
    inputs -= centre[:, None]
    edge = new_stack([len(centre), *[_EDGE_WIDTH] * 3, 4], [1, 5, 5, 3], random)

    def gradients() -> Stack:
        batch = random.integers(len(inputs), size=64)
        values = forward(edge, np.ascontiguousarray(inputs[batch].transpose(1, 0, 2)))
        truth = softmax(-((steps - true_steps[batch, None]) ** 2) / 2)
        error = (softmax(edge_scores(values[-1], is_end[batch])) - truth) / len(batch)
        slope = np.zeros((2, 2, len(batch), 2 * REACH), np.float32)
        slope[is_end[batch], :, np.arange(len(batch))] = error.reshape(len(batch), -1, 2).swapaxes(
            1, 2
        )
        return backward(edge, values, slope.reshape(values[-1].shape))

    _descend(edge, gradients, _EDGE_STEPS, rate=0.006, decay=0.05)
    edge[0][0, :, -1] -= edge[0][0, :, :-1] @ centre  # so that inputs need no centring
    return edge


def fit(examples: Sequence[Example], random: Generator) -> Readout:
    probe = _fit_probe(examples)
    readout = Readout(probe, *_fit_path(examples, probe, random), edge=[])
    return replace(readout, edge=_fit_edges(examples, readout, random))
