"""Whisper's layers, written once. `Operations` either computes them or puts them in a graph.

Names are those of a CTranslate2 model.bin. Attention itself is left to the caller, who knows where
its keys and values are kept.
"""

from collections.abc import Callable
from typing import Protocol

HEAD_WIDTH = 64
EMBEDDINGS = "decoder/embeddings/weight"
POSITIONS = "decoder/position_encodings/encodings"


class Operations[T](Protocol):
    def norm(self, x: T, name: str) -> T: ...
    def linear(self, x: T, name: str) -> T: ...
    def gelu(self, x: T) -> T: ...
    def add(self, x: T, change: T) -> T: ...


def enter[T](do: Operations[T], x: T, block: str) -> T:
    """For self-attention, this gives the queries, keys and values side by side."""
    return do.linear(do.norm(x, f"{block}/layer_norm"), f"{block}/linear_0")


def after_self_attention[T](do: Operations[T], x: T, attended: T, layer: str) -> T:
    return do.add(x, do.linear(attended, f"{layer}/self_attention/linear_1"))


def feed_forward[T](do: Operations[T], x: T, layer: str) -> T:
    hidden = do.gelu(enter(do, x, f"{layer}/ffn"))
    return do.add(x, do.linear(hidden, f"{layer}/ffn/linear_1"))


def audio_keys_and_values[T](do: Operations[T], states: T, layer: str) -> T:
    return do.linear(states, f"{layer}/attention/linear_1")


def before_audio[T](
    do: Operations[T], x: T, layer: str, attend_to_text: Callable[[T], T]
) -> tuple[T, T]:
    """The first half of a decoder layer, and its queries to the audio."""
    x = after_self_attention(do, x, attend_to_text(enter(do, x, f"{layer}/self_attention")), layer)
    return x, enter(do, x, f"{layer}/attention")


def after_audio[T](do: Operations[T], x: T, heard: T, layer: str) -> T:
    return feed_forward(do, do.add(x, do.linear(heard, f"{layer}/attention/linear_2")), layer)
