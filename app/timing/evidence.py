"""What the calibrated read-out looks at, for each 20 ms frame of a batch of windows."""

from dataclasses import dataclass

import numpy as np

from app.audio.mel import HOP, band_levels, levels
from app.core.arrays import DeviceArray, Floats, Ints, namespace, stack_padded
from app.timing.extent import Extent

_BANDS = 10


@dataclass(frozen=True)
class Evidence:
    shares: DeviceArray
    """[heads, windows, rows, frames]: each row's share of the attention that a frame gets."""
    mass: DeviceArray
    """[heads, windows, frames]: how much attention each frame gets at all."""
    states: DeviceArray
    """[windows, frames, width]: the encoder's output."""
    sounds: list[Sound]
    tokens: list[Ints]
    """For each window, [words, 2]: each word's first token, and the one after its last."""
    extent: Extent

    @classmethod
    def gather(
        cls,
        attention: DeviceArray,
        states: DeviceArray,
        sounds: list[Sound],
        tokens: list[Ints],
        extent: Extent,
    ) -> Evidence:
        """`attention` is [heads, windows, rows, frames], and is used up."""
        attention *= extent.real_frames[:, None]
        attention *= extent.real_rows[:, :, None] / (attention.sum(axis=3, keepdims=True) + 1e-30)
        mass = attention.sum(axis=2)
        attention *= 1 / (mass[:, :, None] + 1e-12)
        states = states[:, : attention.shape[3]]
        return cls(attention, mass, states, sounds, tokens, extent)

    @property
    def word_counts(self) -> Ints:
        return np.array([len(words) for words in self.tokens])

    def word_features(self) -> DeviceArray:
        """[2 * heads, windows, words, frames]: the share of a word's rows, then of the next row."""
        xp = namespace(self.shares)
        tokens, rows = stack_padded(self.tokens), np.arange(self.shares.shape[2])
        inside = (tokens[..., :1] <= rows) & (rows < tokens[..., 1:])
        shares = self.shares.astype("float32", copy=False)
        windows, after = xp.arange(len(tokens))[:, None], xp.asarray(tokens[..., 1])
        features = xp.concatenate(
            [xp.asarray(inside, "float32") @ shares, shares[:, windows, after]]
        )
        return xp.sqrt(features, out=features)

    def frame_features(self, probe: DeviceArray) -> DeviceArray:
        """[features, windows, frames]. `probe` reads pauses and word edges off the encoding."""
        xp = namespace(self.shares)
        windows, frames, width = self.states.shape
        states = self.states.astype("float32", copy=False).reshape(-1, width)
        probed = (states @ probe[:-1] + probe[-1]).T.reshape(-1, windows, frames)
        mass = xp.minimum(2 * xp.sqrt(self.mass), 2)
        sound = xp.asarray(stack_padded([it.features for it in self.sounds])).transpose(1, 0, 2)
        return xp.concatenate([sound, probed * self.extent.real_frames, mass])


@dataclass(frozen=True)
class Sound:
    """Of one window."""

    bands: Floats
    """[bands, steps of 10 ms], in bels."""
    features: Floats
    """[features, frames]"""

    @classmethod
    def of(cls, samples: Floats, frames: int) -> Sound:
        samples = np.pad(samples, (0, 2 * HOP))[: 2 * HOP * frames]
        bands = band_levels(samples, _BANDS)
        return cls(bands, _sound_features(bands, levels(samples) / 10, frames))


def _sound_features(bands: Floats, level: Floats, frames: int) -> Floats:
    """Loudness by band, overall and above the noise, and spectral change, for both 10 ms halves of
    each frame. All are relative to the window's loud parts, in bels, and scaled to about 1."""
    band_peaks = np.percentile(bands, 95, axis=1, keepdims=True)
    # The floors make digital silence, and a telephone's missing bands, look like quiet ones.
    bands = np.maximum(bands, band_peaks.max() - 6.5)
    band_peaks = np.maximum(band_peaks, band_peaks.max() - 3.5)
    peak = np.percentile(level, 95)
    level = np.maximum(level, peak - 6)
    floor = np.percentile(level, 5)
    padded = np.pad(bands, [(0, 0), (1, 1)], "edge")
    features = np.vstack(
        [
            (bands - band_peaks) / 2 + 0.7,
            (level - peak) / 2 + 0.7,
            2 * np.clip((level - floor) / np.maximum(peak - floor, 1), 0, 1.2) - 1,
            2 * abs(padded[:, 2:] - padded[:, :-2]).mean(axis=0),
        ]
    )
    return features.reshape(-1, frames, 2).transpose(2, 0, 1).reshape(-1, frames).astype(np.float32)
