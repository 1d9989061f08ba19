"""Hears a speaker hesitate: in "um" or "uh", one voiced sound is held unchanged."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from app.audio.voice import CHUNK, MAYBE_SPEECH, Chunks

_HANN = np.hanning(CHUNK).astype(np.float32)
_BINS = slice(3, 100)  # 100 Hz to 3 kHz, where a vowel is
_HELD_CHUNKS = 14
# Of each chunk's spectrum to their mean. One window in twelve of read speech passes it too.
_LIKENESS = 0.815
_BELOW_PEAK = 25  # decibels


def held_likeness(chunks: Chunks) -> float:
    """How steady the steadiest half second of speech is, from -1 to 1."""
    if len(chunks) < _HELD_CHUNKS:
        return -1.0
    spectra = abs(np.fft.rfft(chunks.samples * _HANN)[:, _BINS]) ** 0.5
    decibels = 10 * np.log10((spectra**4).sum(axis=1) + 1e-12)
    spectra -= spectra.mean(axis=1, keepdims=True)
    spectra /= np.linalg.norm(spectra, axis=1, keepdims=True) + 1e-12
    spectra *= ((chunks.voice > MAYBE_SPEECH) & (decibels > decibels.max() - _BELOW_PEAK))[:, None]
    runs = sliding_window_view(spectra, _HELD_CHUNKS, axis=0)  # [runs, bins, chunks]
    means = runs.mean(axis=2)
    means /= np.linalg.norm(means, axis=1, keepdims=True) + 1e-12
    return float((means[:, None] @ runs).min(axis=2).max())


def has_hesitation(chunks: Chunks) -> bool:
    return held_likeness(chunks) > _LIKENESS
