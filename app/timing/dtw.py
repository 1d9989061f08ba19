"""Monotonic paths through a matrix of rows by frames: one Python step a row, none a frame."""

import numpy as np

from app.core.arrays import Floats, Ints


def dtw(cost: Floats) -> Ints:
    """The frame at which the cheapest corner-to-corner path enters each row.

    The path steps right, down or diagonally.
    """
    rows, frames = cost.shape
    running = np.cumsum(cost, axis=1, dtype=np.float64)
    before = running - cost
    total = np.full((rows + 1, frames + 1), np.inf)  # with a border above and to the left
    total[0, 0] = 0
    entry_cost = np.empty((rows, frames))
    for row in range(rows):
        entry_cost[row] = np.minimum(total[row, 1:], total[row, :-1]) - before[row]
        total[row + 1, 1:] = running[row] + np.minimum.accumulate(entry_cost[row])

    entries = np.empty(rows, np.int64)
    frame = frames - 1
    for row in reversed(range(rows)):
        frame = entries[row] = int(entry_cost[row, : frame + 1].argmin())
        if total[row, frame] <= total[row, frame + 1]:
            frame -= 1
    return entries


def paths_with_pauses(
    words: Floats, pause: Floats, counts: Ints, lengths: Ints, pause_cost: float
) -> Ints:
    """Each word's first frame and the frame after its last, [windows, words, 2], on each window's
    best-scoring path through pause, word, pause, ..., pause.

    `words` is [windows, words, frames] and `pause` is [windows, frames]. Of these, a window has
    `counts` words and `lengths` frames; the rest is padding. Every word takes a frame at least, so
    there must be as many frames as words. A pause may be skipped; one between words costs
    `pause_cost`.
    """
    windows, most, frames = words.shape
    starting = np.empty((most, windows, frames + 1))
    ending = np.empty_like(starting)
    ending[:, :, 0] = -np.inf
    running, arrival = np.zeros((2, windows, frames + 1))
    for word in range(most):
        # Scores are taken relative to the pause, so that pausing adds nothing to a path.
        np.cumsum(words[:, word] - pause, axis=1, dtype=np.float64, out=running[:, 1:])
        starting[word] = arrival - running
        ending[word, :, 1:] = running[:, 1:] + np.maximum.accumulate(starting[word, :, :-1], axis=1)
        arrival = np.maximum(ending[word], np.maximum.accumulate(ending[word], axis=1) - pause_cost)

    def best_before(scores: Floats, limits: Ints) -> Ints:
        best: Ints = np.where(np.arange(frames + 1) < limits[:, None], scores, -np.inf).argmax(1)
        return best

    spans, each = np.empty((windows, most, 2), np.int64), np.arange(windows)
    start = lengths
    for word in reversed(range(most)):
        end = best_before(ending[word], start + 1)
        touches_next = ending[word, each, start] >= ending[word, each, end] - pause_cost
        end = np.where(touches_next & (word < counts - 1), start, end)
        start = np.where(word < counts, best_before(starting[word], end), start)
        spans[:, word, 0], spans[:, word, 1] = start, end
    return spans


def spread_out(spans: Floats, duration: float, shortest: float) -> Floats:
    """The nearest [n, 2] spans that are in order, inside the audio, and none too short."""
    shortest = min(shortest, duration / len(spans))
    reserved = shortest * ((np.arange(spans.size) + 1) // 2)
    slack = np.clip(spans.ravel() - reserved, 0, duration - reserved[-1])
    forward = np.maximum.accumulate(slack)
    backward = np.minimum.accumulate(slack[::-1])[::-1]
    ordered: Floats = (forward + backward) / 2 + reserved
    return ordered.reshape(-1, 2)
