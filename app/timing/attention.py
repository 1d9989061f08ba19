"""A teacher-forced decoder pass that yields cross-attention, which CTranslate2 does not give out.

It runs on NumPy or CuPy, whichever holds the encoder's output, and needs nothing else.
"""

import threading
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

from app.arrays import DeviceArray, Floats, namespace, softmax

Head = tuple[int, int]
"""A decoder layer, and a head within it."""


class WeightSource(Protocol):
    def read(self, name: str, rows: Any = ...) -> Floats: ...


def _gelu(x: DeviceArray) -> DeviceArray:
    # NumPy has no erf; this form is within 0.0005 of it.
    return 0.5 * x * (1 + namespace(x).tanh(x * (0.7978846 + 0.03567741 * x * x)))


class _Layer:
    def __init__(self, weights: WeightSource, index: int, heads: int, xp: Any) -> None:
        def pair(name: str, *parts: str) -> tuple[DeviceArray, ...]:
            prefix = f"decoder/layer_{index}/{name}"
            return tuple(xp.asarray(weights.read(f"{prefix}/{part}")) for part in parts)

        blocks = {"self_attention": 2, "attention": 3, "ffn": 2}
        self._norms = {name: pair(f"{name}/layer_norm", "gamma", "beta") for name in blocks}
        self._linears = {
            (name, n): pair(f"{name}/linear_{n}", "weight", "bias")
            for name, count in blocks.items()
            for n in range(count)
        }
        self._heads = heads
        self._xp = xp
        fused, bias = self._linears["attention", 1]
        width = fused.shape[1]
        self._keys, self._values = fused.reshape(2, heads, -1, width)  # each [heads, size, width]
        self._value_bias = bias[width:]
        self._scale = float(width // heads) ** -0.5

    def _linear(self, block: str, n: int, x: DeviceArray) -> DeviceArray:
        weight, bias = self._linears[block, n]
        return x @ weight.T + bias

    def _enter(self, block: str, x: DeviceArray) -> DeviceArray:
        gamma, beta = self._norms[block]
        x = x - x.mean(axis=-1, keepdims=True)
        x /= self._xp.sqrt((x * x).mean(axis=-1, keepdims=True) + 1e-5)
        return self._linear(block, 0, x * gamma + beta)

    def _split(self, x: DeviceArray) -> DeviceArray:
        return x.reshape(len(x), self._heads, -1).transpose(1, 0, 2)

    def _merge(self, x: DeviceArray) -> DeviceArray:
        return x.transpose(1, 0, 2).reshape(x.shape[1], -1)

    def attend_to_text(self, x: DeviceArray, future: DeviceArray) -> DeviceArray:
        fused = self._enter("self_attention", x)
        queries, keys, values = map(self._split, self._xp.split(fused, 3, axis=1))
        attention = softmax((queries * self._scale) @ keys.transpose(0, 2, 1) + future)
        return x + self._linear("self_attention", 1, self._merge(attention @ values))

    def cross_attention(self, x: DeviceArray, audio: DeviceArray, heads: Any) -> DeviceArray:
        """[heads, tokens, frames]. A bias on the keys would cancel in the softmax."""
        queries = self._split(self._enter("attention", x) * self._scale)[heads]
        keys = self._keys[heads]
        count, size, width = keys.shape
        # With fewer tokens than a head is wide, it is cheaper to project them than the audio.
        if len(x) < size:
            scores = ((queries @ keys).reshape(-1, width) @ audio.T).reshape(count, len(x), -1)
        else:
            scores = queries @ (keys.reshape(-1, width) @ audio.T).reshape(count, size, -1)
        return softmax(scores)

    def finish(self, x: DeviceArray, audio: DeviceArray, attention: DeviceArray) -> DeviceArray:
        count, size, width = self._values.shape
        if len(x) < size:
            heard = (attention.reshape(-1, len(audio)) @ audio).reshape(count, -1, width)
            heard = heard @ self._values.transpose(0, 2, 1)
        else:
            heard = attention @ self._split(audio @ self._values.reshape(-1, width).T)
        x = x + self._linear("attention", 2, self._merge(heard) + self._value_bias)
        return x + self._linear("ffn", 1, _gelu(self._enter("ffn", x)))


class AttentionPass:
    def __init__(self, weights: WeightSource, xp: Any) -> None:
        self._weights = weights
        self._xp = xp
        self.heads_per_layer = int(weights.read("decoder/num_heads"))
        self._positions = weights.read("decoder/position_encodings/encodings")
        self._layers: list[_Layer] = []
        self._loading = threading.Lock()

    def _first_layers(self, count: int) -> list[_Layer]:
        """Loaded on demand: a float32 copy is large, and layers past the last head are not run."""
        with self._loading:
            for index in range(len(self._layers), count):
                self._layers.append(_Layer(self._weights, index, self.heads_per_layer, self._xp))
        return self._layers[:count]

    def __call__(
        self, audio: DeviceArray, tokens: Sequence[int], heads: Sequence[Head]
    ) -> Iterator[DeviceArray]:
        """[heads, tokens, frames] for each layer that has some of `heads`, in sorted order.

        `audio` is the encoder's output, [frames, width].
        """
        xp = self._xp
        audio = audio.astype("float32", copy=False)
        embedded = self._weights.read("decoder/embeddings/weight", list(tokens))
        x = xp.asarray(embedded + self._positions[: len(tokens)])
        future = xp.triu(xp.full((len(tokens), len(tokens)), -1e9, "float32"), 1)
        *earlier, last = self._first_layers(max(heads)[0] + 1)

        def wanted(layer: int) -> DeviceArray:
            return xp.asarray(sorted(head for at, head in heads if at == layer), "int64")

        for index, layer in enumerate(earlier):
            x = layer.attend_to_text(x, future)
            attention = layer.cross_attention(x, audio, slice(None))
            if len(chosen := wanted(index)):
                yield attention[chosen]
            x = layer.finish(x, audio, attention)
        yield last.cross_attention(last.attend_to_text(x, future), audio, wanted(len(earlier)))
