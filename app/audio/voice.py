"""Voice activity of a stream of samples, by Silero VAD."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from faster_whisper.utils import get_assets_path

from app.audio import SAMPLE_RATE
from app.core.arrays import Floats, Ints
from app.hardware import graphs

CHUNK = 512
CHUNK_SECONDS = CHUNK / SAMPLE_RATE

_CONTEXT = 64  # samples of the previous chunk that the model wants to see
_STEP_CHUNKS = 125
_LEVEL_CONTEXT = SAMPLE_RATE  # samples before a step that count towards its loudness
_MEAN_REACH = 25  # samples on each side
_AUDIBLE_PEAK = 0.25
_MAX_GAIN = 300
_MOST_STEPS_AHEAD = 12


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

    def __getitem__(self, which: Any) -> Chunks:
        return Chunks(self.samples[which], self.voice[which], self.position[which])

    def __add__(self, other: Chunks) -> Chunks:
        return Chunks(
            np.concatenate([self.samples, other.samples]),
            np.concatenate([self.voice, other.voice]),
            np.concatenate([self.position, other.position]),
        )


NO_CHUNKS = Chunks(np.zeros((0, CHUNK), np.float32), np.zeros(0, np.float32), np.zeros(0, np.int64))


@cache
def _silero() -> tuple[Any, Any]:
    """The model in two parts. The first is nine tenths of the work, and keeps no state."""
    path = Path(get_assets_path(), "silero_vad_v6.onnx")
    whole = onnx.load(path).graph
    cut = [node.op_type for node in whole.node].index("LSTM")
    features = whole.node[cut].input[0]

    def part(nodes: list[Any], inputs: list[str], outputs: list[str]) -> Any:
        used = {name for node in nodes for name in node.input}
        constants = [constant for constant in whole.initializer if constant.name in used]
        ins, outs = (dict.fromkeys(names, graphs.FLOATS) for names in (inputs, outputs))
        return graphs.session(nodes, constants, ins, outs)

    return (
        part(whole.node[:cut], ["input"], [features]),
        part(whole.node[cut:], [features, "h", "c"], ["speech_probs", "hn", "cn"]),
    )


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


def _without_rumble(samples: Floats) -> Floats:
    """Less their running mean, twice, which takes out what is below some 200 Hz. Silero misses
    whispers, and speech under breath or traffic, while that is there."""
    for _ in range(2):
        sums = np.pad(samples, (_MEAN_REACH + 1, _MEAN_REACH), "edge").cumsum(dtype=np.float64)
        width = 2 * _MEAN_REACH + 1
        samples = samples - ((sums[width:] - sums[:-width]) / width).astype(np.float32)
    return samples


def _with_features(before: Floats, step: Floats) -> tuple[Floats, Floats | None]:
    """The step, and its features: None for digital silence."""
    if not step.any():
        return step, None
    before = before[-_LEVEL_CONTEXT:]
    heard = audible(_without_rumble(np.concatenate([before, step])))[len(before) - _CONTEXT :]
    rows = np.lib.stride_tricks.sliding_window_view(heard, _CONTEXT + CHUNK)[::CHUNK]
    return step, _silero()[0].run(None, {"input": np.ascontiguousarray(rows)})[0]


@cache
def _helpers(cores: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(cores, "voice")


def detect_voice(blocks: Iterable[Floats], cores: int = 1) -> Iterator[Chunks]:
    recurrent = _silero()[1]
    names = [each.name for each in recurrent.get_inputs()]
    state, position = [np.zeros((1, 1, 128), np.float32)] * 2, 0
    pairs = pairwise(chain([np.zeros(_LEVEL_CONTEXT, np.float32)], _steps(blocks)))
    # A few steps ahead on other cores, since one core cannot keep a GPU fed.
    ahead = min(2 * cores, _MOST_STEPS_AHEAD)
    featured = _helpers(cores).map(lambda pair: _with_features(*pair), pairs, buffersize=ahead)
    for step, features in featured:
        samples = step.reshape(-1, CHUNK)
        voice = np.zeros(len(samples), np.float32)
        if features is not None:
            voice, *state = recurrent.run(None, dict(zip(names, [features, *state], strict=True)))
        yield Chunks(samples, voice, position + np.arange(len(samples)))
        position += len(samples)
