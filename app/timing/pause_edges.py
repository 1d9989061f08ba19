"""Moves word edges that lie beside a pause in to where the word's sound begins or ends.

Aligners, and so a read-out fitted to their labels, put such edges some 45 ms out in the pause.
"""

import numpy as np

from app.core.arrays import Bools, Floats

_STEP_SECONDS = 0.01
_SHORTEST_PAUSE_SECONDS = 0.03
_FEWEST_PAUSE_STEPS = 10  # from which the background is measured
# In decibels.
_TILT = 6  # the highest band is raised by this and the lowest lowered, since hisses are weak
_ABOVE_BACKGROUND = 4  # of its loud moments, so that music's notes do not pass
_BELOW_PEAK = 40
_HIDDEN_RANGE = 10  # a background this far above a word's weakest sounds hides them all
# The furthest that an edge moves, in seconds: where weak sounds can be heard, and where not.
_REACH = 0.1, 0.05
_HISS_REACH = 0.05, 0.025  # a telephone, too, hides an "f" or an "s"


def _background(decibels: Floats, spans: Floats) -> Floats:
    """[bands]"""
    times = (np.arange(decibels.shape[1]) + 0.5) * _STEP_SECONDS
    in_pause = np.searchsorted(spans.ravel(), times) % 2 == 0
    if in_pause.sum() < _FEWEST_PAUSE_STEPS:
        return np.asarray(np.percentile(decibels, 5, axis=1))
    return np.asarray(np.percentile(decibels[:, in_pause], 90, axis=1))


def tighten(spans: Floats, bands: Floats, hisses: Bools) -> Floats:
    """`spans` is [words, 2], in order. `bands` is [bands, steps], in bels. `hisses` is [words, 2]:
    whether the word may start, and may end, with a hiss."""
    decibels = 10 * bands + np.linspace(-_TILT, _TILT, len(bands))[:, None]
    least = _background(decibels, spans) + _ABOVE_BACKGROUND
    standing_out = np.where(decibels > least[:, None], decibels, -np.inf).max(axis=0)
    loudest, typical_least = decibels.max(axis=0), float(np.median(least))
    is_pause = np.r_[True, spans[1:, 0] - spans[:-1, 1] >= _SHORTEST_PAUSE_SECONDS, True]
    steps = np.rint(spans / _STEP_SECONDS).astype(np.int64)
    tight = spans.copy()
    for word in np.flatnonzero(is_pause[:-1] | is_pause[1:]):
        first, after = steps[word]
        weakest = loudest[first:after].max(initial=-np.inf) - _BELOW_PEAK
        heard = first + np.flatnonzero(standing_out[first:after] > weakest)
        if not len(heard):
            continue
        hidden = (typical_least - weakest) / _HIDDEN_RANGE
        reach = [np.interp(hidden, (0, 1), _HISS_REACH if it else _REACH) for it in hisses[word]]
        start, end = spans[word]
        if is_pause[word]:
            tight[word, 0] = min(max(heard[0] * _STEP_SECONDS, start), start + reach[0])
        if is_pause[word + 1]:
            tight[word, 1] = max(min((heard[-1] + 1) * _STEP_SECONDS, end), end - reach[1])
    return tight
