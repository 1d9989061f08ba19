"""Decoded frames of any rate, format and layout to blocks of 16 kHz mono."""

from collections.abc import Iterator
from typing import Any

import av
import numpy as np
from av.audio.frame import AudioFrame

from app.audio import SAMPLE_RATE
from app.core.arrays import Floats

_BLOCK_SECONDS = 2
_CHANNEL_WEIGHTS = {"FC": 2.0, "LFE": 0.1}  # a film's dialogue is in the centre
_INVERTED_CORRELATION = -0.5
_LOUDEST = 1e5


def _shape(frame: AudioFrame) -> tuple[int, str, str]:
    return frame.sample_rate, frame.format.name, frame.layout.name


def _alone(frame: AudioFrame, channel: int) -> AudioFrame:
    """Taken out first, or each channel's pass would hold and resample all the others too."""
    count = frame.layout.nb_channels
    samples: Any = frame.to_ndarray()
    if channel >= count:
        one: Any = np.full(frame.samples, 128 * (samples.dtype == np.uint8), samples.dtype)
    else:
        one = samples[channel] if frame.format.is_planar else samples[0, channel::count]
    alone = AudioFrame.from_ndarray(one[None].copy(), frame.format.name, "mono")
    alone.sample_rate = frame.sample_rate
    return alone


class MonoConverter:
    """Gives one channel, or the mix of all. The frames' shape may change at any point."""

    def __init__(self, channel: int | None, block_seconds: float = _BLOCK_SECONDS) -> None:
        self._channel, self._block_seconds = channel, block_seconds
        self._shape: tuple[int, str, str] | None = None

    def continues(self, frame: AudioFrame) -> bool:
        return _shape(frame) == self._shape

    def feed(self, frame: AudioFrame) -> Iterator[Floats]:
        if not self.continues(frame):
            yield from self.flush()
            self._shape = _shape(frame)
            # Frames last some 20 ms; converting each by itself costs more than decoding it.
            self._pending = av.AudioFifo()
            # By default it starts a thread a core, which only the garbage collector ends.
            self._resampler = av.AudioResampler("flt", rate=SAMPLE_RATE, threads=1)
            names = [channel.name for channel in frame.layout.channels]
            names = names if self._channel is None else names[:1]
            weights = np.array([_CHANNEL_WEIGHTS.get(name, 1.0) for name in names], np.float32)
            self._weights = weights / weights.sum()
            self._covariance = np.zeros((len(names), len(names)))
        frame.pts = None
        self._pending.write(frame if self._channel is None else _alone(frame, self._channel))
        if self._pending.samples > self._block_seconds * frame.sample_rate:
            yield from self._resample(self._pending.read())

    def flush(self) -> Iterator[Floats]:
        if self._shape:
            if self._pending.samples:
                yield from self._resample(self._pending.read())
            yield from self._resample(None)
            self._shape = None

    def _resample(self, frame: AudioFrame | None) -> Iterator[Floats]:
        for converted in self._resampler.resample(frame):
            samples: Floats = np.asarray(converted.to_ndarray(), np.float32)
            if not abs(samples).max(initial=0) < _LOUDEST:  # a float file may hold anything
                samples = np.nan_to_num(samples, posinf=0, neginf=0).clip(-_LOUDEST, _LOUDEST)
            yield self._mix(samples.reshape(-1, len(self._weights)))

    def _mix(self, samples: Floats) -> Floats:
        if samples.shape[1] == 1:
            return samples[:, 0].copy()
        # A channel wired the wrong way round would cancel the others, so it is turned back.
        self._covariance = 0.5 * self._covariance + samples.T @ samples
        power = self._covariance.diagonal()
        loudest = power.argmax()
        inverted = self._covariance[loudest] < _INVERTED_CORRELATION * np.sqrt(
            power * power[loudest]
        )
        mixed: Floats = samples @ np.where(inverted != inverted[0], -self._weights, self._weights)
        return mixed
