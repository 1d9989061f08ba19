"""A teacher-forced decoder pass that yields cross-attention, which CTranslate2 does not give out.

It runs on NumPy or CuPy, whichever holds the encoder's output, and needs nothing else.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

from app.arrays import DeviceArray, Floats, namespace, softmax

Head = tuple[int, int]
"""A decoder layer, and a head within it."""
Linear = Callable[[DeviceArray], DeviceArray]
MakeLinear = Callable[[DeviceArray, DeviceArray], Linear]
"""From a weight of [outputs, inputs] and a bias."""


class WeightSource(Protocol):
    def read(self, name: str, rows: Any = ...) -> Floats: ...


def float_linear(weight: DeviceArray, bias: DeviceArray) -> Linear:
    return lambda rows: rows @ weight.T + bias


def _gelu(x: DeviceArray) -> DeviceArray:
    # NumPy has no erf; this form is within 0.0005 of it.
    return 0.5 * x * (1 + namespace(x).tanh(x * (0.7978846 + 0.03567741 * x * x)))


class _Layer:
    def __init__(
        self, weights: WeightSource, index: int, heads: int, xp: Any, linear: MakeLinear
    ) -> None:
        def pair(name: str, *parts: str, rows: Any = ...) -> list[DeviceArray]:
            prefix = f"decoder/layer_{index}/{name}"
            return [xp.asarray(weights.read(f"{prefix}/{part}", rows)) for part in parts]

        def load(block: str, n: int, rows: Any = ...) -> Linear:
            return linear(*pair(f"{block}/linear_{n}", "weight", "bias", rows=rows))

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
        return x.reshape(len(x), self._heads, -1).transpose(1, 0, 2)

    def _merge(self, x: DeviceArray) -> DeviceArray:
        return x.transpose(1, 0, 2).reshape(x.shape[1], -1)

    def attend_to_text(self, x: DeviceArray, future: DeviceArray) -> DeviceArray:
        fused = self._enter("self_attention", x)
        queries, keys, values = map(self._split, self._xp.split(fused, 3, axis=1))
        attention = softmax((queries * self._scale) @ keys.transpose(0, 2, 1) + future)
        return x + self._out_of["self_attention"](self._merge(attention @ values))

    def cross_attention(self, x: DeviceArray, audio: DeviceArray, heads: Any) -> DeviceArray:
        """[heads, tokens, frames]"""
        queries = self._split(self._enter("attention", x) * self._scale)[heads]
        return softmax(queries @ self._split(self._keys(audio))[heads].transpose(0, 2, 1))

    def finish(self, x: DeviceArray, audio: DeviceArray, attention: DeviceArray) -> DeviceArray:
        heard = self._merge(attention @ self._split(self._values(audio)))
        x = x + self._out_of["attention"](heard)
        return x + self._out_of["ffn"](_gelu(self._enter("ffn", x)))


class AttentionPass:
    def __init__(self, weights: WeightSource, xp: Any, linear: MakeLinear = float_linear) -> None:
        self._weights = weights
        self._linear = linear
        self._xp = xp
        self.heads_per_layer = int(weights.read("decoder/num_heads"))
        self._positions = weights.read("decoder/position_encodings/encodings")
        self._layers: list[_Layer] = []
        self._loading = threading.Lock()

    def _first_layers(self, count: int) -> list[_Layer]:
        """Loaded on demand: a copy is large, and layers past the last head are not run."""
        with self._loading:
            for index in range(len(self._layers), count):
                layer = _Layer(self._weights, index, self.heads_per_layer, self._xp, self._linear)
                self._layers.append(layer)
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
