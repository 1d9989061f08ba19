"""Spectral features, one frame every 10 ms."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from app.audio import SAMPLE_RATE
from app.core.arrays import Floats

HOP = 160
_FFT = 400
_HANN = np.hanning(_FFT + 1)[:-1].astype(np.float32)
_SHORT_HANN = np.hanning(256).astype(np.float32)


@cache
def _filters(size: int, bands: int) -> Floats:
    """[frequencies, bands]: triangles of equal area on Slaney's scale, linear up to 1 kHz."""
    mels = np.linspace(0, 15 + 27 * np.log(SAMPLE_RATE / 2000) / np.log(6.4), bands + 2)
    corners = np.where(mels < 15, mels * 1000 / 15, 1000 * 6.4 ** ((mels - 15) / 27))
    hertz = np.fft.rfftfreq(size, 1 / SAMPLE_RATE)
    triangles = [
        np.interp(hertz, three, [0, 2 / (three[2] - three[0]), 0])
        for three in sliding_window_view(corners, 3)
    ]
    return np.stack(triangles, axis=1, dtype=np.float32)


def _log_bands(padded: Floats, window: Floats, bands: int) -> Floats:
    spectrum = np.fft.rfft(sliding_window_view(padded, len(window))[::HOP] * window)
    power = spectrum.real**2 + spectrum.imag**2
    logs: Floats = np.log10(np.maximum(power @ _filters(len(window), bands), 1e-10))
    return logs


def log_mel(samples: Floats, bands: int, frames: int) -> Floats:
    """Whisper's input, [bands, frames], for the samples followed by silence."""
    padded = np.pad(np.pad(samples, (0, _FFT)), (_FFT // 2, 0), mode="reflect")
    heard = _log_bands(padded, _HANN, bands)[:frames]
    floor = np.maximum(heard.max() - 8, -10)
    mel = np.full((bands, frames), floor, np.float32)
    mel[:, : len(heard)] = np.maximum(heard, floor).T
    return (mel + 4) / 4


def levels(samples: Floats) -> Floats:
    """Decibels of each 10 ms, with rumble filtered out and consonants brought up."""
    emphasised = np.append(samples[:1], samples[1:] - 0.9 * samples[:-1])
    steps = np.pad(emphasised, (0, -len(samples) % HOP)).reshape(-1, HOP)
    decibels: Floats = 10 * np.log10((steps**2).mean(axis=1) + 1e-14)
    return decibels


def band_levels(samples: Floats, bands: int) -> Floats:
    """[bands, steps]: bels in each band, over a short window centred on each 10 ms."""
    steps = -(-len(samples) // HOP)
    lead = (len(_SHORT_HANN) - HOP) // 2
    padded = np.pad(samples, (lead, len(_SHORT_HANN)))
    return _log_bands(padded, _SHORT_HANN, bands)[:steps].T
