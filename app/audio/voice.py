"""Voice activity of a stream of samples, by Silero VAD."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from faster_whisper.utils import get_assets_path

from app.audio import SAMPLE_RATE
from app.core.arrays import Bools, Floats, Ints
from app.hardware import graphs

CHUNK = 512
CHUNK_SECONDS = CHUNK / SAMPLE_RATE
# Probabilities of speech.
MAYBE_SPEECH = 0.3
SURELY_SPEECH = 0.7
PLAINLY_SPEECH = 0.9

_CONTEXT = 64  # samples of the previous chunk that the model wants to see
_STEP_CHUNKS = 125
_LEVEL_CONTEXT = SAMPLE_RATE  # samples before a step that count towards its loudness
_MEAN_REACH = 25  # samples on each side
_SOUND_ABOVE_FLOOR, _SOUND_BELOW_PEAK = 8, 25  # decibels
_UNEXPLAINED_CHUNKS = 10  # of sound without voice, in a step
_NO_STATE: list[Floats] = [np.zeros((1, 1, 128), np.float32)] * 2
_AUDIBLE_PEAK = 0.25
_MAX_GAIN = 300
_MOST_STEPS_AHEAD = 12
_MAX_LIVE_GAIN = 50
_PEAK_DECAY = 0.5 ** (CHUNK_SECONDS / 30)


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

    def decibels(self) -> Floats:
        levels: Floats = 10 * np.log10((self.samples**2).mean(axis=1) + 1e-12)
        return levels

    def __add__(self, other: Chunks) -> Chunks:
        return Chunks(
            np.concatenate([self.samples, other.samples]),
            np.concatenate([self.voice, other.voice]),
            np.concatenate([self.position, other.position]),
        )


NO_CHUNKS = Chunks(np.zeros((0, CHUNK), np.float32), np.zeros(0, np.float32), np.zeros(0, np.int64))


def chunks_in(seconds: float) -> int:
    return int(seconds / CHUNK_SECONDS)


def smoothed(values: Floats | Bools, width: int) -> Floats:
    padded = values.take(np.arange(-(width // 2), len(values) + width // 2), mode="clip")
    return np.convolve(padded, np.ones(width) / width, "valid")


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


def _rows(samples: Floats) -> Floats:
    """Each chunk with its context, as the model takes it."""
    return np.lib.stride_tricks.sliding_window_view(samples, _CONTEXT + CHUNK)[::CHUNK]


def _features(before: Floats, step: Floats) -> Floats:
    rows = _rows(audible(np.concatenate([before, step]))[len(before) - _CONTEXT :])
    features: Floats = _silero()[0].run(None, {"input": np.ascontiguousarray(rows)})[0]
    return features


def _voice(features: Floats, state: list[Floats]) -> tuple[Floats, list[Floats]]:
    recurrent = _silero()[1]
    names = [each.name for each in recurrent.get_inputs()]
    voice, *state = recurrent.run(None, dict(zip(names, [features, *state], strict=True)))
    return voice, state


def _without_rumble(samples: Floats) -> Floats:
    """Less their running mean, twice, which takes out what is below some 200 Hz."""
    width = 2 * _MEAN_REACH + 1
    for _ in range(2):
        sums = np.pad(samples, (_MEAN_REACH + 1, _MEAN_REACH), "edge").cumsum(dtype=np.float64)
        samples = samples - ((sums[width:] - sums[:-width]) / width).astype(np.float32)
    return samples


def _second_look(before: Floats, chunks: Chunks) -> Chunks:
    """Silero misses whispers, and speech under breath or traffic, unless the low end is taken out.
    It misses other speech if it is. So where sound goes unexplained, either look counts."""
    decibels = chunks.decibels()
    floor, peak = np.percentile(decibels, [10, 98])
    is_sound = decibels > max(floor + _SOUND_ABOVE_FLOOR, peak - _SOUND_BELOW_PEAK)
    if (is_sound & (chunks.voice < SURELY_SPEECH)).sum() < _UNEXPLAINED_CHUNKS:
        return chunks
    lead = before[len(before) % CHUNK :]  # from which the model's state is built up
    filtered = _without_rumble(np.concatenate([lead, chunks.samples.ravel()]))
    voice, _ = _voice(_features(np.zeros(_CONTEXT, np.float32), filtered), _NO_STATE)
    return replace(chunks, voice=np.maximum(chunks.voice, voice[-len(chunks) :]))


@cache
def _helpers(cores: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(cores, "voice")


def detect_voice(blocks: Iterable[Floats], cores: int = 1) -> Iterator[Chunks]:
    # A few steps ahead on other cores, since one core cannot keep a GPU fed.
    ahead = partial(_helpers(cores).map, buffersize=min(2 * cores, _MOST_STEPS_AHEAD))

    def with_features(pair: tuple[Floats, Floats]) -> tuple[Floats, Floats, Floats | None]:
        before, step = pair[0][-_LEVEL_CONTEXT:], pair[1]
        return before, step, _features(before, step) if step.any() else None

    def first_looks() -> Iterator[tuple[Floats, Chunks]]:
        state, position = _NO_STATE, 0
        pairs = pairwise(chain([np.zeros(_LEVEL_CONTEXT, np.float32)], _steps(blocks)))
        for before, step, features in ahead(with_features, pairs):
            samples = step.reshape(-1, CHUNK)
            voice: Floats = np.zeros(len(samples), np.float32)
            if features is not None:  # or else it is digital silence
                voice, state = _voice(features, state)
            yield before, Chunks(samples, voice, position + np.arange(len(samples)))
            position += len(samples)

    yield from ahead(lambda look: _second_look(*look), first_looks())


class VoiceMeter:
    """The same for live audio, chunk by chunk, and always with both looks. Its gain goes by the
    loudest sound of the last minute or so. A quicker one would turn faint crosstalk into speech."""

    def __init__(self) -> None:
        self._held: Floats = np.zeros(_CONTEXT, np.float32)
        self._states, self._position, self._peak = [_NO_STATE] * 2, 0, 0.0

    def measure(self, samples: Floats) -> Chunks:
        self._held = np.concatenate([self._held, samples])
        if not (count := (len(self._held) - _CONTEXT) // CHUNK):
            return NO_CHUNKS
        heard, self._held = self._held, self._held[count * CHUNK :]
        rows, voice = _rows(heard), np.zeros(count, np.float32)
        gains = np.empty((count, 1), np.float32)
        for row, peak in enumerate(abs(rows).max(axis=1).tolist()):
            self._peak = max(self._peak * _PEAK_DECAY, peak, _AUDIBLE_PEAK / _MAX_LIVE_GAIN)
            gains[row] = max(_AUDIBLE_PEAK / self._peak, 1)
        looks = [rows, _rows(_without_rumble(heard))] if rows.any() else []
        for number, look in enumerate(looks):
            features = _silero()[0].run(None, {"input": look * gains})[0]
            found, self._states[number] = _voice(features, self._states[number])
            voice = np.maximum(voice, found)
        self._position += count
        return Chunks(rows[:, _CONTEXT:], voice, np.arange(self._position - count, self._position))
