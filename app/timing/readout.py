"""Calibrated word times: a fitted read-out of many attention heads.

First every word, and the pause, gets a score in every frame, and the best monotonic path places
the words. Then a second small network looks closely at each edge and moves it, on a 10 ms grid.
"""

from dataclasses import dataclass

import numpy as np

from app.arrays import DeviceArray, Floats, Ints, namespace, softmax, to_host
from app.timing.dtw import dtw, path_with_pauses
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


@dataclass(frozen=True)
class Readout:
    probe: Floats
    word: Stack
    pause: Stack
    edge: Stack

    def place(self, evidence: Evidence) -> tuple[Ints, DeviceArray]:
        """Each word's frames, [words, 2], and what surrounds each of these edges,
        [features, 2 * words, 2 * REACH]."""
        words, frames = evidence.word_features(), evidence.frame_features(self.probe)
        xp = namespace(words)
        scores = xp.concatenate([forward(self.word, words)[-1][0], forward(self.pause, frames)[-1]])
        on_host = to_host(scores)
        spans = path_with_pauses(on_host[:-1], on_host[-1], _PAUSE_COST)

        count, length = words.shape[1:]
        wanted = xp.asarray(spans.reshape(-1, 1) + np.arange(-REACH, REACH))
        near = wanted.clip(0, length - 1)
        following = (xp.arange(2 * count)[:, None] + 1) // 2
        chances = 2 * softmax(scores, axis=0)
        around = [frames[:, near], chances[-1:, near], (wanted != near)[None].astype("float32")]
        for neighbour in (following - 1, following):
            word = neighbour.clip(0, count - 1)
            exists = word == neighbour
            around += [words[:, word, near] * exists, chances[word, near][None] * exists]
        return spans, xp.concatenate(around)

    def word_times(self, evidence: Evidence) -> Floats:
        """[words, 2] in seconds. Neighbours may overlap a little."""
        spans, around = self.place(evidence)
        edges = np.arange(spans.size)
        chances = softmax(edge_scores(to_host(forward(self.edge, around)[-1]), edges % 2), axis=1)
        # The median makes the expected error least.
        running = chances.cumsum(axis=1)
        step = (running < 0.5).sum(axis=1)
        median = step + 0.5 - (running[edges, step] - 0.5) / chances[edges, step]
        times: Floats = (spans.ravel() - REACH) * FRAME_SECONDS + median * STEP_SECONDS

        between = times[1:-1].reshape(-1, 2)  # a view: each word's end and the next one's start
        touching = between[:, 1] - between[:, 0] < _SHORTEST_PAUSE_SECONDS
        between[touching] = between[touching].mean(axis=1, keepdims=True)
        return times.reshape(-1, 2)

    def token_times(self, evidence: Evidence, spans: Floats) -> Floats:
        """When each token starts, and the last one ends, by DTW inside each word."""
        xp, heads = namespace(evidence.shares), len(evidence.shares)
        weights = xp.asarray(self.word[0][:, 0, :heads].sum(axis=0))
        scores = to_host(xp.tensordot(weights, xp.sqrt(evidence.shares), 1))
        times = np.zeros(len(scores))
        for (first, after), (start, end) in zip(evidence.tokens, spans, strict=True):
            times[first:] = start
            frames = slice(int(start / FRAME_SECONDS), int(end / FRAME_SECONDS) + 1)
            inside = scores[first:after, frames]
            if inside.size:
                # With no cost below zero, the path gains nothing by wandering.
                times[first:after] += dtw(inside.max() - inside) * FRAME_SECONDS
            times[after:] = end
        return times
