"""What the calibrated read-out looks at, for each 20 ms frame of a window."""

from dataclasses import dataclass

import numpy as np

from app.arrays import DeviceArray, Floats, Ints, namespace
from app.audio.mel import HOP, band_levels, levels

_BANDS = 10


@dataclass(frozen=True)
class Evidence:
    shares: DeviceArray
    """[heads, tokens + 1, frames]: each row's share of the attention that a frame gets."""
    mass: DeviceArray
    """[heads, frames]: how much attention each frame gets at all."""
    states: DeviceArray
    """[frames, width]: the encoder's output."""
    sound: Floats
    """[features, frames]"""
    tokens: Ints
    """[words, 2]: each word's first token, and the one after its last."""

    @classmethod
    def gather(
        cls, attention: DeviceArray, states: DeviceArray, samples: Floats, tokens: Ints
    ) -> "Evidence":
        """`attention` is [heads, tokens + 1, frames]; its row k predicts token k. It is used up."""
        frames = attention.shape[2]
        attention *= 1 / (attention.sum(axis=2, keepdims=True) + 1e-30)
        mass = attention.sum(axis=1)
        attention *= 1 / (mass[:, None] + 1e-12)
        return cls(attention, mass, states[:frames], sound_features(samples, frames), tokens)

    def word_features(self) -> DeviceArray:
        """[2 * heads, words, frames]: the share of a word's rows, then of the row after them."""
        xp = namespace(self.shares)
        rows = np.arange(self.shares.shape[1])
        inside = (self.tokens[:, :1] <= rows) & (rows < self.tokens[:, 1:])
        shares = self.shares.astype("float32", copy=False)
        features = xp.concatenate(
            [xp.asarray(inside, "float32") @ shares, shares[:, xp.asarray(self.tokens[:, 1])]]
        )
        return xp.sqrt(features, out=features)

    def frame_features(self, probe: Floats) -> DeviceArray:
        """[features, frames]. `probe` reads pauses and word edges off the encoder's output."""
        xp = namespace(self.shares)
        weights = xp.asarray(probe)
        probed = self.states.astype("float32", copy=False) @ weights[:-1] + weights[-1]
        mass = xp.minimum(2 * xp.sqrt(self.mass), 2)
        return xp.concatenate([xp.asarray(self.sound), probed.T, mass])


def sound_features(samples: Floats, frames: int) -> Floats:
    """Loudness by band, overall and above the noise, and spectral change, for both 10 ms halves of
    each frame. All are relative to the window's loud parts, in bels, and scaled to about 1."""
    samples = np.pad(samples, (0, 2 * HOP))[: 2 * HOP * frames]
    bands = band_levels(samples, _BANDS)
    band_peaks = np.percentile(bands, 95, axis=1, keepdims=True)
    # The floors make digital silence, and a telephone's missing bands, look like quiet ones.
    bands = np.maximum(bands, band_peaks.max() - 6.5)
    band_peaks = np.maximum(band_peaks, band_peaks.max() - 3.5)
    level = levels(samples) / 10
    peak = np.percentile(level, 95)
    level = np.maximum(level, peak - 6)
    floor = np.percentile(level, 5)
    padded = np.pad(bands, [(0, 0), (1, 1)], "edge")
    features = np.vstack(
        [
            (bands - band_peaks) / 2 + 0.7,
            (level - peak) / 2 + 0.7,
            2 * np.clip((level - floor) / max(peak - floor, 1), 0, 1.2) - 1,
            2 * abs(padded[:, 2:] - padded[:, :-2]).mean(axis=0),
        ]
    )
    return features.reshape(-1, frames, 2).transpose(2, 0, 1).reshape(-1, frames).astype(np.float32)
