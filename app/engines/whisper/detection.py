"""Reads language odds off the encodings: for whole windows, and for their phrases."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from app.core.arrays import DeviceArray, Ints, namespace
from app.engines.attempts import Encoded
from app.engines.whisper.decoding import Row
from app.engines.whisper.runtimes.base import FULL_FRAMES, Runtime
from app.timing.standard import FRAME_SECONDS

_PHRASE_FRAMES = 200  # read from each phrase. The cost of detection goes by the frames.


def describe(rows: Sequence[Row], runtime: Runtime) -> None:
    """Sets each row's `encoded`."""
    able = rows if runtime.is_multilingual else []
    whole = [row for row in able if row.excerpt.wants_language_odds or not row.excerpt.language]
    phrases = [phrase for row in able if row.excerpt.phrases for phrase in _phrase_states(row)]
    odds = runtime.detect_languages([row.states for row in whole]) if whole else []
    of_rows = dict(zip(whole, odds, strict=True))
    of_phrases = iter(runtime.detect_languages(phrases) if phrases else [])
    for row in rows:
        phrase_odds = list(islice(of_phrases, len(row.excerpt.phrases)))
        row.encoded = Encoded(of_rows.get(row, {}), phrase_odds, len(row.states) < FULL_FRAMES)


def _phrase_states(row: Row) -> DeviceArray:
    """[phrases, frames, width]"""
    frames = np.stack([_middle_frames(*span) for span in row.excerpt.phrases])
    return row.states[namespace(row.states).asarray(frames.clip(0, len(row.states) - 1))]


def _middle_frames(start: float, end: float) -> Ints:
    """A short phrase is repeated. Frames that follow one another say far more than as many spread
    over a long one."""
    frames = np.arange(int(start / FRAME_SECONDS), int(end / FRAME_SECONDS))
    return np.resize(frames[max(len(frames) - _PHRASE_FRAMES, 0) // 2 :], _PHRASE_FRAMES)
