"""Where speech is best cut."""

from dataclasses import dataclass

import numpy as np

from app.audio.voice import MAYBE_SPEECH, SURELY_SPEECH, Chunks, chunks_in, smoothed
from app.core.arrays import Floats

HALF_PAUSE = chunks_in(0.5)  # a pause of twice this is as good a place to cut as any
_DIP_CHUNKS = 5  # as long as the dip between two words
_LOUD_PERCENTILE = 90
_DEEPEST_DIP = 30  # decibels below the loud parts; any quieter is no better
_QUIET_DIP = 15
_LOUDNESS_WEIGHT = 0.5  # beside 1 for voice at the cut, and 1 for voice around it


@dataclass(frozen=True)
class Pauses:
    """For each chunk, how well it suits a cut."""

    voice: Floats
    dip: Floats
    """Decibels below the loud parts."""
    badness: Floats

    @classmethod
    def of(cls, chunks: Chunks) -> Pauses:
        decibels = chunks.decibels()
        dip = np.percentile(decibels, _LOUD_PERCENTILE) - smoothed(decibels, _DIP_CHUNKS)
        quietness = dip.clip(0, _DEEPEST_DIP) / _DEEPEST_DIP
        voice = smoothed(chunks.voice, _DIP_CHUNKS)
        # Long pauses are preferred, since they end sentences.
        around = smoothed(chunks.voice, 2 * HALF_PAUSE + 1)
        return cls(voice, dip, voice + around - _LOUDNESS_WEIGHT * quietness)

    def is_pause(self, at: int) -> bool:
        is_quiet = self.voice[at] < SURELY_SPEECH and self.dip[at] > _QUIET_DIP
        return bool(is_quiet or self.voice[at] < MAYBE_SPEECH < self.voice.mean())
