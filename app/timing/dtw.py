"""Monotonic paths through a matrix of rows by frames: one Python step a row, none a frame."""

import numpy as np

from app.arrays import Floats, Ints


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


def path_with_pauses(words: Floats, pause: Floats, pause_cost: float) -> Ints:
    """Each word's first frame and the frame after its last, [words, 2], on the best-scoring path
    through pause, word, pause, ..., pause.

    `words` is [words, frames] and `pause` is [frames]. Every word takes a frame at least, so there
    must be as many frames as words. A pause may be skipped; one between words costs `pause_cost`.
    """
    count, frames = words.shape
    # Scores are taken relative to the pause, so that pausing adds nothing to a path.
    running = np.zeros((count, frames + 1))
    np.cumsum(words - pause, axis=1, dtype=np.float64, out=running[:, 1:])
    starting = np.empty((count, frames + 1))
    ending = np.full((count, frames + 1), -np.inf)
    arrival = np.zeros(frames + 1)
    for word in range(count):
        starting[word] = arrival - running[word]
        ending[word, 1:] = running[word, 1:] + np.maximum.accumulate(starting[word, :-1])
        arrival = np.maximum(ending[word], np.maximum.accumulate(ending[word]) - pause_cost)

    spans = np.empty((count, 2), np.int64)
    start = frames
    for word in reversed(range(count)):
        end = int(ending[word, : start + 1].argmax())
        if word < count - 1 and ending[word, start] >= ending[word, end] - pause_cost:
            end = start
        start = int(starting[word, :end].argmax())
        spans[word] = start, end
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
