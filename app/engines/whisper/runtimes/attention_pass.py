"""A teacher-forced decoder pass that yields cross-attention, which CTranslate2 does not give out.

It runs on NumPy or CuPy, whichever holds the encoder's output, and needs nothing else.
"""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from app.core.arrays import DeviceArray, softmax, stack_padded
from app.engines.whisper import layers
from app.engines.whisper.layers import EMBEDDINGS, HEAD_WIDTH, POSITIONS
from app.engines.whisper.runtimes.base import Head, by_layer
from app.engines.whisper.weights import Weights


class _Arrays:
    """Operations on [windows, tokens, width]. Weights are read when first used, and then kept."""

    def __init__(self, weights: Weights, xp: Any, dtype: str) -> None:
        self._xp, self._dtype = xp, dtype
        self._vector = cache(partial(weights.read, xp=xp))
        self._matrix = cache(lambda name: weights.read(name, xp=xp).astype(dtype, copy=False))

    def norm(self, x: DeviceArray, name: str) -> DeviceArray:
        x = x - x.mean(axis=-1, keepdims=True)
        x /= self._xp.sqrt((x * x).mean(axis=-1, keepdims=True) + 1e-5)
        return x * self._vector(f"{name}/gamma") + self._vector(f"{name}/beta")

    def linear(self, x: DeviceArray, name: str) -> DeviceArray:
        rows = x.reshape(-1, x.shape[2]).astype(self._dtype, copy=False)
        product = rows @ self._matrix(f"{name}/weight").T + self._vector(f"{name}/bias")
        return product.reshape(*x.shape[:2], -1)

    def gelu(self, x: DeviceArray) -> DeviceArray:
        # NumPy has no erf; this form is within 0.0005 of it.
        return 0.5 * x * (1 + self._xp.tanh(x * (0.7978846 + 0.03567741 * x * x)))

    def add(self, x: DeviceArray, change: DeviceArray) -> DeviceArray:
        return x + change


def _split(x: DeviceArray, parts: int) -> DeviceArray:
    """[parts, heads, windows, tokens or frames, width of a head]"""
    return x.reshape(*x.shape[:2], parts, -1, HEAD_WIDTH).transpose(2, 3, 0, 1, 4)


def _merge(x: DeviceArray) -> DeviceArray:
    return x.transpose(1, 2, 0, 3).reshape(*x.shape[1:3], -1)


def _scores(queries: DeviceArray, keys: DeviceArray) -> DeviceArray:
    return (queries * HEAD_WIDTH**-0.5) @ keys.swapaxes(2, 3)


class AttentionPass:
    def __init__(self, weights: Weights, xp: Any, dtype: str = "float32") -> None:
        self._xp, self._do = xp, _Arrays(weights, xp, dtype)
        self._positions = weights.read(POSITIONS, xp=xp)
        # On a CPU, the few rows that a text needs are read from the file.
        self._embed = weights.rows(EMBEDDINGS)
        if xp is not np:
            embeddings = weights.read(EMBEDDINGS, xp=xp).astype("float16")
            self._embed = lambda tokens: embeddings[xp.asarray(tokens)]

    def __call__(
        self, audio: DeviceArray, texts: Sequence[Sequence[int]], heads: Sequence[Head]
    ) -> Iterator[DeviceArray]:
        """[heads, windows, tokens, frames] for each layer with some of `heads`, in sorted order.

        `audio` is the encoder's output, [windows, frames, width]. A shorter text is padded at its
        end, where its own tokens cannot see it.
        """
        xp, do, tokens, wanted = self._xp, self._do, stack_padded(texts), by_layer(heads)
        length = tokens.shape[1]
        x = self._embed(tokens) + self._positions[:length]
        future = xp.asarray(np.triu(np.full((length, length), -1e9, np.float32), 1))

        def attend_to_text(fused: DeviceArray) -> DeviceArray:
            queries, keys, values = map(_split(fused, 3).__getitem__, range(3))
            return _merge(softmax(_scores(queries, keys) + future) @ values)

        for index in range(max(wanted) + 1):
            layer = f"decoder/layer_{index}"
            x, queries = layers.before_audio(do, x, layer, attend_to_text)
            memory = _split(layers.audio_keys_and_values(do, audio, layer), 2)
            attention = softmax(_scores(_split(queries, 1)[0], memory[0]))
            if index in wanted:
                yield attention[xp.asarray(wanted[index])]
            if index < max(wanted):
                x = layers.after_audio(do, x, _merge(attention @ memory[1]), layer)
