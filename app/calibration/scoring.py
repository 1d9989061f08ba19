"""Compares recognised words and their times with a reference."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import Levenshtein

from app.core.arrays import Floats
from app.text.sounds import comparable

TOLERANCE_SECONDS = 0.05


def reference_spans(
    words: Sequence[str], reference: Sequence[str], spans: Floats, exact: bool = True
) -> Floats:
    """Each word's true [start, end], or NaN where the reference has no such word.

    Matching goes by letters, so that it does not matter how either side cuts Chinese, or
    "open-minded", into words. Unless `exact`, a misheard word in the right place matches too.
    """
    ours, theirs = ([comparable(word) for word in side] for side in (words, reference))
    our_text, their_text = (" ".join(side) for side in (ours, theirs))
    partner = np.full(len(our_text) + 1, -1)
    for tag, first, after, their_first, their_after in Levenshtein.opcodes(our_text, their_text):
        if tag in ("equal", "replace"):
            partner[first:after] = np.arange(their_first, their_after)

    def extents(side: list[str]) -> list[tuple[int, int]]:
        afters = np.cumsum([len(word) + 1 for word in side]) - 1
        return [(after - len(word), after - 1) for word, after in zip(side, afters, strict=True)]

    starts = {first: span[0] for (first, _), span in zip(extents(theirs), spans, strict=True)}
    ends = {last: span[1] for (_, last), span in zip(extents(theirs), spans, strict=True)}
    found = np.full((len(words), 2), np.nan)
    for word, (first, last) in enumerate(extents(ours)):
        their_first, their_last = partner[first], partner[last]
        same = their_text[their_first : their_last + 1].replace(" ", "") == ours[word]
        if ours[word] and their_first in starts and their_last in ends and (same or not exact):
            found[word] = starts[their_first], ends[their_last]
    return found


@dataclass(frozen=True)
class Accuracy:
    within: float
    """The share of errors within the tolerance."""
    mean_seconds: float

    @classmethod
    def of(cls, errors: Floats) -> Accuracy:
        sizes = abs(errors[~np.isnan(errors)])
        return cls(float((sizes <= TOLERANCE_SECONDS + 1e-6).mean()), float(sizes.mean()))

    def __str__(self) -> str:
        return f"{self.within:.1%}, {self.mean_seconds * 1000:.1f} ms"
