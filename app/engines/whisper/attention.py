"""A teacher-forced decoder pass that yields cross-attention, which CTranslate2 does not give out.

It runs on NumPy or CuPy, whichever holds the encoder's output, and needs nothing else.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from app.core.arrays import DeviceArray, namespace, softmax, stack_padded
from app.engines.whisper.runtimes.base import Head
from app.engines.whisper.weights import Weights

Linear = Callable[[DeviceArray], DeviceArray]
"""From [rows, inputs] to float32 [rows, outputs]."""
MakeLinear = Callable[[DeviceArray, DeviceArray], Linear]
"""From a weight of [outputs, inputs] and a bias."""

_EMBEDDINGS = "decoder/embeddings/weight"


def float_linear(weight: DeviceArray, bias: DeviceArray, dtype: str = "float32") -> Linear:
    weight = weight.astype(dtype, copy=False)
    return lambda rows: rows.astype(dtype, copy=False) @ weight.T + bias


half_linear = partial(float_linear, dtype="float16")


def _gelu(x: DeviceArray) -> DeviceArray:
    # NumPy has no erf; this form is within 0.0005 of it.
    return 0.5 * x * (1 + namespace(x).tanh(x * (0.7978846 + 0.03567741 * x * x)))


class _Layer:
    """`x` is [windows, tokens, width], and `audio` is [windows, frames, width]."""

    def __init__(self, weights: Weights, index: int, heads: int, xp: Any, make: MakeLinear) -> None:
        def pair(name: str, *parts: str, rows: Any = ...) -> list[DeviceArray]:
            prefix = f"decoder/layer_{index}/{name}"
            return [weights.read(f"{prefix}/{part}", rows, xp) for part in parts]

        def load(block: str, n: int, rows: Any = ...) -> Linear:
            linear = make(*pair(f"{block}/linear_{n}", "weight", "bias", rows=rows))
            return lambda x: linear(x.reshape(-1, x.shape[2])).reshape(*x.shape[:2], -1)

        lasts = {"self_attention": 1, "attention": 2, "ffn": 1}
        self._norms = {block: pair(f"{block}/layer_norm", "gamma", "beta") for block in lasts}
        self._into = {block: load(block, 0) for block in lasts}
        self._out_of = {block: load(block, n) for block, n in lasts.items()}
        width = len(self._norms["ffn"][0])
        self._keys = load("attention", 1, slice(width))
        self._values = load("attention", 1, slice(width, None))
        self._heads = heads
        self._xp = xp
        self._scale = float(width // heads) ** -0.5

    def _enter(self, block: str, x: DeviceArray) -> DeviceArray:
        gamma, beta = self._norms[block]
        x = x - x.mean(axis=-1, keepdims=True)
        x /= self._xp.sqrt((x * x).mean(axis=-1, keepdims=True) + 1e-5)
        return self._into[block](x * gamma + beta)

    def _split(self, x: DeviceArray) -> DeviceArray:
        """[heads, windows, tokens or frames, width of a head]"""
        return x.reshape(*x.shape[:2], self._heads, -1).transpose(2, 0, 1, 3)

    def _merge(self, x: DeviceArray) -> DeviceArray:
        return x.transpose(1, 2, 0, 3).reshape(*x.shape[1:3], -1)

    def attend_to_text(self, x: DeviceArray, future: DeviceArray) -> DeviceArray:
        fused = self._enter("self_attention", x)
        queries, keys, values = map(self._split, self._xp.split(fused, 3, axis=2))
        attention = softmax((queries * self._scale) @ keys.swapaxes(2, 3) + future)
        return x + self._out_of["self_attention"](self._merge(attention @ values))

    def cross_attention(self, x: DeviceArray, audio: DeviceArray, heads: Any) -> DeviceArray:
        """[heads, windows, tokens, frames]"""
        queries = self._split(self._enter("attention", x) * self._scale)[heads]
        return softmax(queries @ self._split(self._keys(audio))[heads].swapaxes(2, 3))

    def finish(self, x: DeviceArray, audio: DeviceArray, attention: DeviceArray) -> DeviceArray:
        heard = self._merge(attention @ self._split(self._values(audio)))
        x = x + self._out_of["attention"](heard)
        return x + self._out_of["ffn"](_gelu(self._enter("ffn", x)))


class AttentionPass:
    def __init__(self, weights: Weights, xp: Any, linear: MakeLinear = float_linear) -> None:
        self._weights = weights
        self._linear = linear
        self.xp = xp
        self.heads_per_layer = int(weights.read("decoder/num_heads"))
        self._positions = weights.read("decoder/position_encodings/encodings", xp=xp)
        # On a CPU, the few rows that a text needs are read from the file.
        self._embeddings = None if xp is np else weights.read(_EMBEDDINGS, xp=xp).astype("float16")
        self._layers: list[_Layer] = []
        self._loading = threading.Lock()

    def load(self, heads: Sequence[Head]) -> list[_Layer]:
        """The layers up to the last of these heads. A copy is large, so no others are loaded."""
        count = max(heads)[0] + 1
        with self._loading:
            for index in range(len(self._layers), count):
                layer = _Layer(self._weights, index, self.heads_per_layer, self.xp, self._linear)
                self._layers.append(layer)
        return self._layers[:count]

    def __call__(
        self, audio: DeviceArray, texts: Sequence[Sequence[int]], heads: Sequence[Head]
    ) -> Iterator[DeviceArray]:
        """[heads, windows, tokens, frames] for each layer with some of `heads`, in sorted order.

        `audio` is the encoder's output, [windows, frames, width]. A shorter text is padded at its
        end, where its own tokens cannot see it.
        """
        xp, tokens = self.xp, stack_padded(texts)
        length = tokens.shape[1]
        if self._embeddings is None:
            x = self._weights.read(_EMBEDDINGS, tokens) + self._positions[:length]
        else:
            x = self._embeddings[xp.asarray(tokens)] + self._positions[:length]
        future = xp.asarray(np.triu(np.full((length, length), -1e9, np.float32), 1))
        *earlier, last = self.load(heads)

        def wanted(layer: int) -> list[int]:
            return sorted(head for at, head in heads if at == layer)

        for index, layer in enumerate(earlier):
            x = layer.attend_to_text(x, future)
            attention = layer.cross_attention(x, audio, slice(None))
            if chosen := wanted(index):
                yield attention[xp.asarray(chosen)]
            x = layer.finish(x, audio, attention)
        x = last.attend_to_text(x, future)
        yield last.cross_attention(x, audio, xp.asarray(wanted(len(earlier))))
