"""Reads language odds off the encodings: for whole windows, and for their phrases."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np

from app.core.arrays import Ints
from app.engines.attempts import Encoded
from app.engines.whisper.decoding import Row
from app.engines.whisper.runtimes.base import FULL_FRAMES, Runtime
from app.timing.standard import FRAME_SECONDS

_PHRASE_FRAMES = 200  # read from each phrase. The cost of detection goes by the frames.


def describe(rows: Sequence[Row], runtime: Runtime[Any], is_multilingual: bool) -> None:
    """Sets each row's `encoded`."""
    able = rows if is_multilingual else []
    whole = [row for row in able if row.excerpt.wants_language_odds or not row.excerpt.language]
    odds = runtime.detect_languages([row.encoding for row in whole]) if whole else []
    of_rows = dict(zip(whole, odds, strict=True))
    phrased = [row.encoding for row in able for _ in row.excerpt.phrases]
    frames = [
        _middle_frames(*span).clip(0, len(row.encoding.states) - 1)
        for row in able
        for span in row.excerpt.phrases
    ]
    of_phrases = iter(runtime.detect_languages(phrased, frames) if phrased else [])
    for row in rows:
        phrase_odds = list(islice(of_phrases, len(row.excerpt.phrases)))
        is_shortened = len(row.encoding.states) < FULL_FRAMES
        row.encoded = Encoded(of_rows.get(row, {}), phrase_odds, is_shortened)


def _middle_frames(start: float, end: float) -> Ints:
    """A short phrase is repeated. Frames that follow one another say far more than as many spread
    over a long one."""
    frames = np.arange(int(start / FRAME_SECONDS), int(end / FRAME_SECONDS))
    return np.resize(frames[max(len(frames) - _PHRASE_FRAMES, 0) // 2 :], _PHRASE_FRAMES)
