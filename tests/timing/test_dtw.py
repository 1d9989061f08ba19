from itertools import combinations_with_replacement

import numpy as np
import pytest

from app.timing.dtw import dtw, paths_with_pauses, spread_out
from app.timing.standard import median_filter, trim_to_sound


def double_loop(cost):
    rows, frames = cost.shape
    total = np.full((rows + 1, frames + 1), np.inf)
    total[0, 0] = 0
    for i in range(rows):
        for j in range(frames):
            total[i + 1, j + 1] = cost[i, j] + min(total[i, j], total[i, j + 1], total[i + 1, j])
    entries, at = [0] * rows, (rows, frames)
    while at != (0, 0):
        i, j = at
        entries[i - 1] = j - 1
        at = min([(i - 1, j - 1), (i - 1, j), (i, j - 1)], key=total.__getitem__)
    return entries


@pytest.mark.parametrize("seed", range(40))
def test_dtw_equals_a_double_loop(seed):
    random = np.random.default_rng(seed)
    cost = random.normal(size=random.integers(1, 40, 2)).astype(np.float32)
    assert dtw(cost).tolist() == double_loop(cost)


def test_dtw_finds_a_path_planted_in_noise():
    random = np.random.default_rng(0)
    lengths = random.integers(1, 20, 100)
    rows = np.repeat(np.arange(100), lengths)
    cost = random.uniform(0.5, 1, (100, len(rows)))
    cost[rows, np.arange(len(rows))] = 0
    assert dtw(cost).tolist() == (np.cumsum(lengths) - lengths).tolist()


@pytest.mark.parametrize("seed", range(20))
def test_the_path_with_pauses_is_the_best_of_all(seed):
    random = np.random.default_rng(seed)
    padded_words, padded_pause = random.normal(size=(2, 5, 11)), random.normal(size=(2, 11))
    words, pause = padded_words[1, :3, :8], padded_pause[1, :8]

    def score(spans):
        gains = sum((words[n] - pause)[start:end].sum() for n, (start, end) in enumerate(spans))
        return gains - 0.7 * (spans[1:, 0] > spans[:-1, 1]).sum()

    every = (np.reshape(edges, (3, 2)) for edges in combinations_with_replacement(range(9), 6))
    best = max((spans for spans in every if (spans[:, 1] > spans[:, 0]).all()), key=score)
    paths = paths_with_pauses(padded_words, padded_pause, np.array([5, 3]), np.array([11, 8]), 0.7)
    assert paths[1, :3].tolist() == best.tolist()


def test_spreading_orders_bad_spans_and_leaves_good_ones():
    good = np.array([[0.1, 0.5], [0.5, 0.9]])
    assert np.allclose(spread_out(good, 1, 0.02), good)
    spans = spread_out(np.random.default_rng(0).uniform(-1, 3, (30, 2)), 2, 0.02)
    assert (np.diff([0, *spans.ravel(), 2]) > -1e-9).all()
    assert (np.diff(spans) > 0.0199).all()


@pytest.mark.parametrize("width", [3, 7])
def test_median_filter(width):
    values, lengths = np.random.default_rng(0).normal(size=(2, 3, 4, 30)), np.array([30, 9, 29])
    filtered = median_filter(values, lengths, width)
    for window, length in enumerate(lengths):
        padded = np.pad(
            values[:, window, :, :length], [(0, 0), (0, 0), (width // 2,) * 2], "reflect"
        )
        expected = np.median(np.lib.stride_tricks.sliding_window_view(padded, width, 2), axis=3)
        assert np.array_equal(filtered[:, window, :, :length], expected)


def test_trimming_drops_the_pause_that_a_word_swallowed():
    levels = np.full(200, -60.0)
    levels[10:52] = levels[120:150] = -20
    trimmed = trim_to_sound(np.array([[0, 0.5], [0.5, 1.7]]), levels)
    assert np.allclose(trimmed, [[0.1, 0.5], [1.2, 1.5]])
