"""Texts that are being decoded side by side, and their caches."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnxruntime import OrtValue

from app.core.arrays import Floats
from app.engines.whisper.runtimes.cpu.decoder import PARTS, Decoder


@dataclass(frozen=True)
class Pass:
    logits: Floats
    """[wanted tokens, vocabulary]"""
    queries: Floats
    """To the audio: [tokens, layers x width]."""
    hidden: Floats
    """[tokens, width]"""


class Batch:
    """Each row has an audio of its own, or else all share one."""

    def __init__(
        self,
        decoder: Decoder,
        audios: Sequence[NDArray[Any]],
        steps: Sequence[Floats],
        rows: int,
        capacity: int,
    ) -> None:
        """`audios` and `steps` are as in encodings. A row can read `capacity` tokens."""
        self._decoder, self._steps = decoder, np.stack(steps, axis=2)
        self._frames = np.array([audio.shape[3] for audio in audios], np.int32)
        layers, parts, heads, _, head_width = audios[0].shape
        self._audio = audios[0][:, :, None]
        if len(audios) > 1:
            shape = layers, parts, len(audios), heads, self._frames.max(), head_width
            self._audio = np.empty(shape, audios[0].dtype)
            for row, audio in enumerate(audios):
                self._audio[:, :, row, :, : audio.shape[3]] = audio
        self._shares_audio = len(audios) == 1
        self._text = np.empty((layers, parts, rows, heads, capacity, head_width), np.float32)
        self.lengths = np.zeros(rows, np.int32)
        """Of what each row has read."""
        self._bindings: dict[tuple[Any, int, int], Any] = {}

    def _bind(self, session: Any, rows: slice) -> Any:
        binding, audios = session.io_binding(), slice(1) if self._shares_audio else rows
        caches = {"text": self._text[:, :, rows], "audio": self._audio[:, :, audios]}
        for name in self._decoder.results:
            binding.bind_output(name)
        for layer, part in np.ndindex(self._text.shape[:2]):
            suffix = f"{PARTS[part]}_{layer}"
            binding.bind_cpu_input(f"steps_{suffix}", self._steps[layer, part, audios])
            for kind, cache in caches.items():
                value = OrtValue.ortvalue_from_numpy(cache[layer, part])
                binding.bind_ortvalue_input(f"{kind}_{suffix}", value)
                binding.bind_ortvalue_output(f"new_{kind}_{suffix}", value)
        return binding

    def read(self, tokens: Sequence[Sequence[int]], wanted: Sequence[int], first: int = 0) -> Pass:
        """Gives rows their next tokens, from row `first` on: one each, or any number to one row.
        `wanted` counts through all of these tokens."""
        decoder, ids = self._decoder, np.array(tokens)
        count, length = ids.shape
        rows = slice(first, first + count)
        places = self.lengths[rows, None] + np.arange(length)
        self.lengths[rows] += length
        x = decoder.embed(ids.ravel()) + decoder.positions[places.ravel()]
        frames = self._frames if self._shares_audio else self._frames[rows]
        inputs = {
            "x": x,
            "wanted": np.array(wanted, np.int64),
            "by_row": np.array([count, length, -1], np.int64),
            "by_audio": np.array([len(frames), -1, x.shape[1]], np.int64),
            "nothing": np.empty((len(frames), 0, x.shape[1]), np.float32),
            "text_ends": self.lengths[rows] - 1,
            "text_length": np.array([self.lengths[rows].max()], np.int32),
            "audio_ends": frames - 1,
            "audio_length": frames.max(keepdims=True),
        }

        def step(session: Any) -> Pass:
            if (key := (session, first, count)) not in self._bindings:
                self._bindings[key] = self._bind(session, rows)
            binding = self._bindings[key]
            for name, array in inputs.items():
                binding.bind_cpu_input(name, array)
            for name in decoder.results:  # anew, or it would write over the last results
                binding.bind_output(name)
            session.run_with_iobinding(binding)
            outputs = binding.get_outputs_as_ortvaluevector()
            return Pass(*(outputs[number].numpy() for number in range(len(decoder.results))))

        return decoder.run(step, ids.size)

    def continue_from(self, parents: Sequence[int]) -> list[int]:
        """Makes a row out of each of these rows, and says where each is, from 0 up."""
        places: dict[int, int] = {}  # most stay where they are, since moving a cache takes time
        for child, parent in enumerate(parents):
            if parent < len(parents) and parent not in places.values():
                places[child] = parent
        free = iter(set(range(len(parents))) - set(places.values()))
        for child, parent in enumerate(parents):
            if child not in places:
                places[child] = next(free)
                self._copy(parent, places[child])
        return [places[child] for child in range(len(parents))]

    def _copy(self, source: int, target: int) -> None:
        self.lengths[target] = length = self.lengths[source]
        self._text[:, :, target, :, :length] = self._text[:, :, source, :, :length]
        if not self._shares_audio:
            self._audio[:, :, target] = self._audio[:, :, source]
            self._steps[:, :, target] = self._steps[:, :, source]
            self._frames[target] = self._frames[source]
