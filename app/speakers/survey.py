"""Listens to a stream once, and keeps only what is needed to tell its speakers apart later.

pyannote's segmentation model says where there is speech, overlap and a change of voice. Which
voice is which it knows only within its 10 s, and not reliably. So speech is cut into short pieces
of one voice, and each is embedded. An hour leaves about 5 MB.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from app.audio import SAMPLE_RATE
from app.audio.voice import smoothed
from app.core.arrays import Floats, Ints, runs_of
from app.speakers.embedding import embed
from app.speakers.models import SpeakerModels

_FRAME = 270  # samples
_LEAD = 360  # samples before the first frame
_WINDOW = 10 * SAMPLE_RATE
FRAME_SECONDS, LEAD_SECONDS = _FRAME / SAMPLE_RATE, _LEAD / SAMPLE_RATE
STEP = 294
"""Frames from one window to the next: half of one."""

# The model's seven classes, as which of three voices are heard.
_CLASSES = np.array(
    [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], np.float32
)
_RISING = np.hamming(2 * STEP)[:STEP, None].astype(np.float32)  # a window is surest in its middle
_CHANGE_REACH = 6  # frames on each side
_CHANGE_ODDS = 0.25
_LONGEST_PIECE, _SHORTEST_PIECE = round(4 / FRAME_SECONDS), round(0.25 / FRAME_SECONDS)
_STEPS_AT_ONCE = 4


def blend(earlier: Floats | None, later: Floats) -> Floats:
    """One step's values, from those of the two windows that hold it: [frames, columns]."""
    if earlier is None:
        return later[:STEP]
    weight = _RISING / (_RISING + _RISING[::-1])
    return earlier[STEP:] * (1 - weight) + later[:STEP] * weight


def _voices_and_change(activity: Floats) -> Floats:
    """[frames, 2]. At a change, one voice rises as another falls."""
    padded = np.pad(activity, [(_CHANGE_REACH, _CHANGE_REACH), (0, 0)], "edge")
    rise = padded[2 * _CHANGE_REACH :] - padded[: -2 * _CHANGE_REACH]
    change = np.minimum(rise.clip(min=0).sum(axis=1), (-rise).clip(min=0).sum(axis=1))
    return np.stack([activity.sum(axis=1), change], axis=1)


def _cut(samples: Floats, voices: Floats, change: Floats) -> Iterator[tuple[int, int]]:
    """Stretches of one voice, cut at changes and then at their quietest points."""
    frames = samples[_LEAD : _LEAD + len(voices) * _FRAME].reshape(-1, _FRAME)
    energy = smoothed((frames * frames).sum(axis=1), 7)
    is_single = abs(voices - 1) < 0.5
    for first, after in runs_of(change > _CHANGE_ODDS):
        is_single[first + change[first:after].argmax()] = False
    least = _LONGEST_PIECE // 3
    for first, after in runs_of(is_single).tolist():
        while after - first > _LONGEST_PIECE:
            latest = min(first + _LONGEST_PIECE, after - least)
            at = first + least + int(energy[first + least : latest].argmin())
            yield first, at
            first = at
        yield first, after


class Survey:
    def __init__(self, models: SpeakerModels) -> None:
        self._models = models
        self.activities: list[Any] = []
        """For each window, [frames, 3]: how likely each of its own three voices is to be heard."""
        self.pieces: list[tuple[int, int]] = []
        """First frames, and those after the last."""
        self.vectors: list[Floats] = []
        self._held = np.zeros(0, np.float32)
        self._first = 0
        """The frame at which the held samples begin."""
        self._uncut = np.zeros((0, 2), np.float32)
        self._last_window: Floats | None = None

    def through(self, blocks: Iterable[Floats]) -> Iterator[Floats]:
        """The same blocks. Once they have all been taken, the survey is complete."""
        total = 0
        for block in blocks:
            self._held, total = np.concatenate([self._held, block]), total + len(block)
            while len(self._held) >= len(self._uncut) * _FRAME + _WINDOW:
                self._step()
            yield block
        self._held = np.pad(self._held, (0, _WINDOW + STEP * _FRAME))
        while len(self.activities) * STEP * _FRAME < total:
            self._step()
        self._embed_pieces(is_last=True)

    def _step(self) -> None:
        window = self._held[len(self._uncut) * _FRAME :][:_WINDOW]
        activity = np.zeros((2 * STEP, 3), np.float32)
        if window.any():
            model = self._models.segmentation
            [[scores]] = model.run(None, {model.get_inputs()[0].name: window[None, None]})
            activity = np.exp(scores[: 2 * STEP]) @ _CLASSES
        self.activities.append(activity.astype(np.float16))
        signs = _voices_and_change(activity)
        self._uncut = np.concatenate([self._uncut, blend(self._last_window, signs)])
        self._last_window = signs
        if len(self._uncut) >= _STEPS_AT_ONCE * STEP:
            self._embed_pieces(is_last=False)

    def _embed_pieces(self, is_last: bool) -> None:
        if not (done := len(self._uncut)):
            return
        for first, after in _cut(self._held, *self._uncut.T):
            if after == len(self._uncut) and not is_last:  # it goes on
                done = first
            elif after - first >= _SHORTEST_PIECE:
                samples = self._held[_LEAD + first * _FRAME : _LEAD + after * _FRAME]
                self.pieces.append((self._first + first, self._first + after))
                self.vectors.append(embed(self._models.embedding, samples))
        self._held, self._uncut = self._held[done * _FRAME :], self._uncut[done:]
        self._first += done

    def frames_of(self, spans: Floats) -> Ints:
        """For [n, 2] spans in seconds. Each has at least one frame."""
        count = len(self.activities) * STEP
        frames = np.rint((spans - LEAD_SECONDS) / FRAME_SECONDS).astype(int)
        firsts = frames[:, 0].clip(0, count - 1)
        return np.stack([firsts, frames[:, 1].clip(firsts + 1, count)], axis=1)
