"""Voice activity of a stream of samples, by Silero VAD."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from faster_whisper.utils import get_assets_path
from faster_whisper.vad import SileroVADModel

from app.arrays import Floats, Ints
from app.audio import SAMPLE_RATE

CHUNK = 512
CHUNK_SECONDS = CHUNK / SAMPLE_RATE

_CONTEXT = 64  # samples of the previous chunk that the model wants to see
_STEP_CHUNKS = 125
_AUDIBLE_PEAK = 0.25
_MAX_GAIN = 300


@dataclass(frozen=True)
class Chunks:
    """Audio in steps of 32 ms, which need not have been next to each other in the file."""

    samples: Floats
    """[chunks, 512]"""
    voice: Floats
    """The probability of speech in each."""
    position: Ints
    """Where each is in the file, counted in chunks."""

    def __len__(self) -> int:
        return len(self.position)

    def __getitem__(self, which: Any) -> "Chunks":
        return Chunks(self.samples[which], self.voice[which], self.position[which])

    def __add__(self, other: "Chunks") -> "Chunks":
        return Chunks(
            np.concatenate([self.samples, other.samples]),
            np.concatenate([self.voice, other.voice]),
            np.concatenate([self.position, other.position]),
        )


NO_CHUNKS = Chunks(np.zeros((0, CHUNK), np.float32), np.zeros(0, np.float32), np.zeros(0, np.int64))


@cache
def _silero() -> Any:
    return SileroVADModel(str(Path(get_assets_path()) / "silero_vad_v6.onnx")).session


def audible(samples: Floats) -> Floats:
    """Quiet audio turned up, and overloaded audio down, to where models expect it."""
    peak = float(abs(samples).max(initial=1e-9))
    return samples * (1 / peak if peak > 2 else min(max(_AUDIBLE_PEAK / peak, 1), _MAX_GAIN))


def _steps(blocks: Iterable[Floats]) -> Iterator[Floats]:
    """The stream in equal steps, so that results do not depend on how the file was packed."""
    size, held = _STEP_CHUNKS * CHUNK, np.zeros(0, np.float32)
    for block in blocks:
        held = np.concatenate([held, block])
        while len(held) >= size:
            yield held[:size]
            held = held[size:]
    if len(held):
        yield np.pad(held, (0, -len(held) % CHUNK))


def detect_voice(blocks: Iterable[Floats]) -> Iterator[Chunks]:
    blank = dict.fromkeys("hc", np.zeros((1, 1, 128), np.float32))
    state, before, position = blank, np.zeros(_STEP_CHUNKS * CHUNK // 4, np.float32), 0
    for step in _steps(blocks):
        samples = step.reshape(-1, CHUNK)
        voice = np.zeros(len(samples), np.float32)
        if step.any():
            heard = audible(np.concatenate([before, step]))[len(before) - _CONTEXT :]
            rows = np.lib.stride_tricks.sliding_window_view(heard, _CONTEXT + CHUNK)[::CHUNK]
            voice, h, c = _silero().run(None, {"input": np.ascontiguousarray(rows), **state})
            state = {"h": h, "c": c}
        yield Chunks(samples, voice.ravel(), position + np.arange(len(samples)))
        before, position = step[-len(before) :], position + len(samples)
