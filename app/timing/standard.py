"""Whisper's standard word times: DTW through the mean of a few cross-attention heads."""

from collections.abc import Iterable

import numpy as np

from app.core.arrays import DeviceArray, Floats, Ints, namespace, to_host
from app.timing.dtw import dtw
from app.timing.extent import Extent

FRAME_SECONDS = 0.02
MEDIAN_FILTER_WIDTH = 7

_LEVEL_SECONDS = 0.01
_FLOOR_REACH = 150  # levels on each side among which the noise floor is sought
_AUDIBLE_SHARE = 0.2  # of the way from the floor to the peak, in decibels
_PAUSE_LEVELS = 12  # longer than the closure of a stop consonant


def median_filter(values: DeviceArray, lengths: Ints, width: int) -> DeviceArray:
    """Along the frames of [heads, windows, rows, frames], reflecting at each window's own ends."""
    xp, frames, reach = namespace(values), values.shape[-1], width // 2
    if frames <= reach:
        return values
    padded = xp.concatenate([values[..., reach:0:-1], values, values[..., :reach]], axis=3)
    last, steps = reach + lengths[:, None] - 1, np.arange(1, reach + 1)
    windows, by_frame = xp.arange(len(lengths))[:, None], padded.transpose(1, 3, 0, 2)
    by_frame[windows, xp.asarray(last + steps)] = by_frame[windows, xp.asarray(last - steps)]
    # A sorting network over whole arrays is many times faster than sorting each frame's few values.
    shifted = [padded[..., shift : shift + frames] for shift in range(width)]
    for settled in range(reach + 1):
        for i in range(width - 1 - settled):
            pair = shifted[i : i + 2]
            shifted[i : i + 2] = xp.minimum(*pair), xp.maximum(*pair)
    return shifted[reach]


def mean_attention(layers: Iterable[DeviceArray], extent: Extent) -> list[Floats]:
    """Each window's [rows, frames], from each layer's [heads, windows, rows, frames]. One layer is
    held at a time."""
    real = extent.real_rows[:, :, None]
    weight = real / real.sum(axis=1, keepdims=True)
    total: DeviceArray = 0
    heads = 0
    for attention in layers:
        centred = attention - (attention * weight).sum(axis=2, keepdims=True)
        deviation = (centred * centred * weight).sum(axis=2, keepdims=True) ** 0.5
        scaled = centred * (real / (deviation + 1e-20))
        total += median_filter(scaled, extent.frames, MEDIAN_FILTER_WIDTH).sum(axis=0)
        heads += len(attention)
    return extent.crop(to_host(total / heads))


def row_times(layers: Iterable[DeviceArray], extent: Extent) -> list[Floats]:
    """When each row is entered: the end of its input token, the start of the one it predicts."""
    return [dtw(-matrix) * FRAME_SECONDS for matrix in mean_attention(layers, extent)]


def trim_to_sound(spans: Floats, levels: Floats) -> Floats:
    """Shrink each [start, end] to its main stretch of sound. `levels` is decibels per 10 ms."""
    trimmed = spans.copy()
    edges: Ints = np.rint(spans / _LEVEL_SECONDS).astype(np.int64)
    for word, (first, after) in enumerate(edges):
        around = levels[max(first - _FLOOR_REACH, 0) : after + _FLOOR_REACH]
        floor, peak = np.percentile(around, [5, 98])
        floor = max(floor, peak - 60)  # digital silence would put the floor out of reach
        excess = levels[first:after] - (floor + _AUDIBLE_SHARE * (peak - floor))
        audible = np.flatnonzero(excess > 0)
        if len(audible):
            stretches = np.split(audible, np.flatnonzero(np.diff(audible) > _PAUSE_LEVELS) + 1)
            main = max(stretches, key=lambda stretch: float(excess[stretch].sum()))
            trimmed[word] = (first + np.array([main[0], main[-1] + 1])) * _LEVEL_SECONDS
    return trimmed
