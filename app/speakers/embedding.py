"""A stretch of one voice as a vector. Vectors of the same voice point the same way."""

from functools import cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from app.audio import SAMPLE_RATE
from app.audio.voice import audible
from app.core.arrays import Floats

# As in Kaldi, whose features these models were trained on.
_FRAME, _HOP, _FFT, _BANDS = 400, 160, 512, 80
_LOWEST_HERTZ = 20
_PRE_EMPHASIS = 0.97
_POVEY_WINDOW = (np.hanning(_FRAME) ** 0.85).astype(np.float32)


def unit(vectors: Floats) -> Floats:
    units: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return units


@cache
def _filters() -> Floats:
    """[frequencies, bands]: triangles of equal height, evenly spaced in mels."""
    mels = np.log1p(np.fft.rfftfreq(_FFT, 1 / SAMPLE_RATE) / 700)
    corners = np.linspace(np.log1p(_LOWEST_HERTZ / 700), mels[-1], _BANDS + 2)
    triangles = [np.interp(mels, three, [0, 1, 0]) for three in sliding_window_view(corners, 3)]
    return np.stack(triangles, axis=1, dtype=np.float32)


def _features(samples: Floats) -> Floats:
    frames = sliding_window_view(samples, _FRAME)[::_HOP]
    frames = frames - frames.mean(axis=1, keepdims=True)
    frames -= _PRE_EMPHASIS * np.pad(frames[:, :-1], [(0, 0), (1, 0)], "edge")
    spectrum = np.fft.rfft(frames * _POVEY_WINDOW, _FFT)
    power = (spectrum.real**2 + spectrum.imag**2) @ _filters()
    logs: Floats = np.log(np.maximum(power, np.finfo(np.float32).eps))
    return logs - logs.mean(axis=0)


def embed(model: Any, samples: Floats) -> Floats:
    features = _features(audible(samples))[None]
    return unit(model.run(None, {model.get_inputs()[0].name: features})[0][0])
