"""Groups pieces of speech into voices, with no threshold for a user to tune."""

from dataclasses import dataclass
from itertools import batched

import numpy as np

from app.core.arrays import Floats, Ints
from app.speakers.embedding import unit

# Little speech gives a noisy mean, whose cosines with its own voice are low. Scaled up for that,
# they are above this for one voice.
_SAME_VOICE = 0.74
_NOISE_SECONDS = 3.0  # of speech, at which half of a mean is noise
_TRUSTED_SECONDS = 1.0  # a shorter piece joins a voice, but does not shape one
_LEAST_VOICE_SECONDS = 1.5
_BLOCK = 400  # pieces that are compared at once, so that time grows only with the length
_BLOCK_STRICTNESS = 0.1
_STRICTER = 0.03


@dataclass(frozen=True)
class Voices:
    sums: Floats
    """[voices, width]: of their pieces' vectors, each weighted by its length."""
    seconds: Floats

    def __len__(self) -> int:
        return len(self.seconds)

    def __getitem__(self, which: Ints) -> Voices:
        return Voices(self.sums[which], self.seconds[which])

    def scaled(self) -> Floats:
        return unit(self.sums) * np.sqrt(1 + _NOISE_SECONDS / self.seconds)[:, None]


def _merged(given: Voices, threshold: float) -> Voices:
    """The two most alike become one, for as long as they pass the threshold."""
    voices = Voices(given.sums.copy(), given.seconds.copy())
    scaled, is_left = voices.scaled(), np.ones(len(voices), bool)
    likeness = scaled @ scaled.T
    np.fill_diagonal(likeness, -np.inf)
    while True:
        kept, gone = divmod(int(likeness.argmax()), len(voices))
        if likeness[kept, gone] < threshold:
            return voices[np.flatnonzero(is_left)]
        voices.sums[kept] += voices.sums[gone]
        voices.seconds[kept] += voices.seconds[gone]
        is_left[gone], scaled[kept] = False, voices[np.array([kept])].scaled()
        likeness[kept] = likeness[:, kept] = np.where(is_left, scaled @ scaled[kept], -np.inf)
        likeness[kept, kept] = likeness[gone] = likeness[:, gone] = -np.inf


def _in_blocks(voices: Voices) -> Voices:
    if len(voices) <= _BLOCK:
        return voices
    blocks = batched(range(len(voices)), _BLOCK, strict=False)
    parts = [_merged(voices[np.array(it)], _SAME_VOICE + _BLOCK_STRICTNESS) for it in blocks]
    return Voices(*map(np.concatenate, zip(*((it.sums, it.seconds) for it in parts), strict=True)))


def cluster(vectors: Floats, seconds: Floats, least: int, most: int) -> Floats:
    """[voices, width]: a unit vector for each. There are fewer than `least` only if there is too
    little speech for so many."""
    pieces = Voices(vectors * seconds[:, None], seconds)
    is_trusted = seconds >= min(_TRUSTED_SECONDS, float(seconds.max()))
    seeds = _in_blocks(pieces[np.flatnonzero(is_trusted)])
    threshold = _SAME_VOICE
    while True:
        voices = _merged(seeds, threshold)
        count = max(int((voices.seconds >= _LEAST_VOICE_SECONDS).sum()), 1)
        if count >= least or len(voices) == len(seeds):
            break
        threshold += _STRICTER
    centres = unit(voices.sums[np.argsort(-voices.seconds)[: np.clip(count, least, most)]])
    for _ in range(2):
        nearest = (vectors @ centres.T).argmax(axis=1)
        sums = 1e-3 * centres
        np.add.at(sums, nearest, pieces.sums)
        centres = unit(sums)
    return centres
