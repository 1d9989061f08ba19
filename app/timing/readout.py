"""Calibrated word times: a fitted read-out of many attention heads.

First every word, and the pause, gets a score in every frame, and the best monotonic path places
the words. Then a second small network looks closely at each edge and moves it, on a 10 ms grid.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from app.core.arrays import DeviceArray, Floats, Ints, namespace, softmax, to_host, unpadded
from app.timing.dtw import dtw, paths_with_pauses
from app.timing.evidence import Evidence
from app.timing.layers import Stack, forward
from app.timing.standard import FRAME_SECONDS

REACH = 10
"""Frames on each side of an edge within which it may be moved."""
STEP_SECONDS = FRAME_SECONDS / 2

_PAUSE_COST = 2.0
_SHORTEST_PAUSE_SECONDS = 0.03


def edge_scores(output: Floats, is_end: Ints) -> Floats:
    """[edges, steps] from the edge network's [start or end x half of frame, edges, frames]."""
    edges = len(is_end)
    chosen = output.reshape(2, 2, edges, -1)[is_end, :, np.arange(edges)]
    return chosen.transpose(0, 2, 1).reshape(edges, -1)


def _join_touching(spans: Floats) -> Floats:
    """A word ends where the next starts, unless there is room for a pause between them."""
    edges = spans.ravel()
    between = edges[1:-1].reshape(-1, 2)  # a view: each word's end and the next one's start
    touching = between[:, 1] - between[:, 0] < _SHORTEST_PAUSE_SECONDS
    between[touching] = between[touching].mean(axis=1, keepdims=True)
    return edges.reshape(-1, 2)


def _token_times(scores: Floats, tokens: Ints, spans: Floats) -> Floats:
    times = np.zeros(len(scores))
    for (first, after), (start, end) in zip(tokens, spans, strict=True):
        times[first:] = start
        frames = slice(int(start / FRAME_SECONDS), int(end / FRAME_SECONDS) + 1)
        inside = scores[first:after, frames]
        if inside.size:
            # With no cost below zero, the path gains nothing by wandering.
            times[first:after] += dtw(inside.max() - inside) * FRAME_SECONDS
        times[after:] = end
    return times


@dataclass(frozen=True)
class Readout:
    probe: DeviceArray
    word: Stack
    pause: Stack
    edge: Stack

    def on(self, xp: Any) -> Readout:
        """With its weights where `xp` keeps its arrays."""
        stacks = (list(map(xp.asarray, stack)) for stack in (self.word, self.pause, self.edge))
        return Readout(xp.asarray(self.probe), *stacks)

    def place(self, evidence: Evidence) -> tuple[Ints, DeviceArray]:
        """The frames of all the windows' words, [words, 2], and what surrounds each of these
        edges, [features, 2 * words, 2 * REACH]."""
        words, frames = evidence.word_features(), evidence.frame_features(self.probe)
        xp, extent, counts = namespace(words), evidence.extent, evidence.word_counts
        of_words = forward(self.word, words, extent.real_frames[:, None])[-1][0]
        of_pause = forward(self.pause, frames, extent.real_frames)[-1][0]
        scores = xp.concatenate([of_words, of_pause[:, None]], axis=1)
        on_host, real = to_host(scores), unpadded(counts)
        spans = paths_with_pauses(
            on_host[:, :-1], on_host[:, -1], counts, extent.frames, _PAUSE_COST
        )[real]
        scores[:, :-1] += xp.asarray(np.where(real, 0, -np.inf)[:, :, None], "float32")
        chances = 2 * softmax(scores, axis=1)

        # A row for each edge: its window, its word, and the frames around it.
        window, word = (index.repeat(2)[:, None] for index in real.nonzero())
        wanted = spans.reshape(-1, 1) + np.arange(-REACH, REACH)
        near = wanted.clip(0, extent.frames[window] - 1)
        at_window, at_frame = xp.asarray(window), xp.asarray(near)
        around = [
            frames[:, at_window, at_frame],
            chances[:, -1][at_window, at_frame][None],
            xp.asarray(wanted != near, "float32")[None],
        ]
        following = word + np.arange(len(word))[:, None] % 2
        for neighbour in (following - 1, following):
            nearest = neighbour.clip(0, counts[window] - 1)
            at_word, exists = xp.asarray(nearest), xp.asarray(nearest == neighbour)
            around.append(words[:, at_window, at_word, at_frame] * exists)
            around.append(chances[at_window, at_word, at_frame][None] * exists)
        return spans, xp.concatenate(around)

    def word_times(self, evidence: Evidence) -> list[Floats]:
        """For each window, [words, 2] in seconds. Neighbours may overlap a little."""
        spans, around = self.place(evidence)
        edges = np.arange(spans.size)
        chances = softmax(edge_scores(to_host(forward(self.edge, around)[-1]), edges % 2), axis=1)
        # The median makes the expected error least.
        running = chances.cumsum(axis=1)
        step = (running < 0.5).sum(axis=1)
        median = step + 0.5 - (running[edges, step] - 0.5) / chances[edges, step]
        times = (spans - REACH) * FRAME_SECONDS + median.reshape(-1, 2) * STEP_SECONDS
        return list(map(_join_touching, np.split(times, evidence.word_counts.cumsum()[:-1])))

    def token_times(self, evidence: Evidence, spans: list[Floats]) -> list[Floats]:
        """For each window, when each token starts and the last one ends: DTW inside each word."""
        xp, heads, extent = namespace(evidence.shares), len(evidence.shares), evidence.extent
        weights = self.word[0][:, 0, :heads].sum(axis=0)
        scores = to_host(xp.tensordot(weights, xp.sqrt(evidence.shares), 1))
        real = extent.crop(scores)
        return list(map(_token_times, real, evidence.tokens, spans, strict=True))
