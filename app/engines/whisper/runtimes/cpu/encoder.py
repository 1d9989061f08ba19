"""The encoder, as a chain of stages that each work on any run of frames.

A stage ends where attention needs all frames' keys and values. So the runs can be shared among
whichever cores are spare, and a run is small enough to stay in a core's cache.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from app.core.arrays import Floats
from app.engines.whisper import layers
from app.engines.whisper.layers import HEAD_WIDTH
from app.engines.whisper.runtimes.base import Encoding
from app.engines.whisper.runtimes.cpu.graph import INT8_PEAK, Graph, flat
from app.engines.whisper.weights import Weights
from app.hardware.spare_cores import SpareCores

_RUN_FRAMES = 190  # at most
# A head attends either close by or all over. So in int8, frames further than this from a run are
# seen as the means of pairs. That moves the result about as much as rounding does.
_NEAR_FRAMES = 60
_LEAST_DEPTH_TO_PAIR = 6  # tiny has too few layers to make up for it

type Inputs = dict[str, Floats]
type Outputs = list[Floats]


@dataclass(frozen=True, eq=False)
class CpuEncoding(Encoding):
    audio: NDArray[Any]
    """What the decoder reads: [layers, keys and values, heads, frames, width of a head]."""
    steps: Floats
    """[layers, keys and values, width]: what those are to be multiplied by."""
    asked: list[tuple[list[int], Floats]] = field(default_factory=list)
    """Each text that has been decoded, and its queries to the audio: [rows, layers, width]."""


def _floats(*names: str) -> dict[str, str]:
    return dict.fromkeys(names, "float32")


def _by_head(graph: Graph, x: str, heads: int) -> str:
    """[keys and values, heads, frames, width of a head]"""
    return graph.node("Transpose", graph.reshape(x, -1, 2, heads, HEAD_WIDTH), perm=[1, 2, 0, 3])


def _neighbours(x: Floats, stride: int) -> Floats:
    """[steps, channels, 3]: what a convolution sees at each step."""
    return sliding_window_view(np.pad(x, [(1, 1), (0, 0)]), 3, axis=0)[::stride]


def _runs(frames: int) -> list[slice]:
    """An even number of them, of even lengths. They depend on nothing else, nor does the result."""
    count = 2 * -(-frames // (2 * _RUN_FRAMES))
    edges = 2 * np.linspace(0, frames // 2, count + 1).astype(int)
    return [slice(*pair) for pair in pairwise(edges)]


class Encoder:
    def __init__(self, weights: Weights, is_int8: bool, cores: SpareCores) -> None:
        self._new_graph: Callable[[], Graph] = partial(Graph, weights, is_int8)
        self._cores, self._width = cores, weights.width
        self._heads = weights.width // HEAD_WIDTH
        self._depth = weights.layer_count("encoder")
        self._positions = weights.read("encoder/position_encodings/encodings")
        self._dtype = "int8" if is_int8 else "float32"
        self._may_pair = is_int8 and self._depth >= _LEAST_DEPTH_TO_PAIR
        graph = Graph(weights, is_int8=False)  # a mel would lose too much in int8
        heard = graph.gelu(graph.linear("taps", "encoder/conv1"))
        self._convolve = graph.session(_floats("taps"), _floats(heard))
        self._stages = cores.map(self._stage, range(self._depth + 1))
        self._for_decoder = cores.map(self._audio_stage, range(weights.layer_count("decoder")))

    def _stage(self, index: int) -> Any:
        """Finishes the layer before `index`, and begins that one."""
        graph, width = self._new_graph(), self._width
        if index:
            inputs = _floats("x", "queries", "keys", "values", "bias")
            layer = f"encoder/layer_{index - 1}"
            attending = graph.reshape("queries", 1, -1, width), "keys", "values", "", "", "bias"
            heard = graph.node("MultiHeadAttention", *attending, num_heads=self._heads, own=True)
            x = layers.after_self_attention(graph, "x", graph.reshape(heard, -1, width), layer)
            x = layers.feed_forward(graph, x, layer)
        else:
            inputs = _floats("taps", "positions")
            x = graph.add(graph.gelu(graph.linear("taps", "encoder/conv2")), "positions")
        if index == self._depth:
            return graph.session(inputs, _floats(graph.norm(x, "encoder/layer_norm")))
        fused = layers.enter(graph, x, f"encoder/layer_{index}/self_attention")
        queries = graph.node("Split", fused, graph.numbers(width, 2 * width), axis=1)
        graph.nodes[-1].output.append("rest")
        return graph.session(inputs, _floats(x, queries, _by_head(graph, "rest", self._heads)))

    def _audio_stage(self, index: int) -> Any:
        """Every token reads all of these keys and values, so they are kept in int8 too."""
        graph = self._new_graph()
        audio = layers.audio_keys_and_values(graph, "states", f"decoder/layer_{index}")
        peaks = graph.add(graph.peaks(audio, axis=0), graph.constant(1e-9, "float32"))
        steps = graph.node("Div", peaks, graph.constant(INT8_PEAK, "float32"))
        audio = graph.node("Div", audio, steps)
        if graph.is_int8:
            scale = graph.constant(1, "float32"), graph.constant(0, "int8")
            audio = graph.node("QuantizeLinear", audio, *scale)
        outputs = {_by_head(graph, audio, self._heads): self._dtype, steps: "float32"}
        return graph.session(_floats("states"), outputs)

    def _seen_by(self, runs: list[slice], memories: list[Floats]) -> Callable[[slice], Inputs]:
        """From each run's keys and values, what any one run attends to."""
        frames, (_, heads, _, head_width) = runs[-1].stop, memories[0].shape
        memory = np.empty((2, heads, frames, head_width), np.float32)
        pairs = np.empty((2, heads, frames // 2, head_width), np.float32)
        reach = _NEAR_FRAMES if self._may_pair else frames

        def gather(run: slice, own: Floats) -> None:
            memory[:, :, run] = own
            pairs[:, :, run.start // 2 : run.stop // 2] = (own[:, :, ::2] + own[:, :, 1::2]) * 0.5

        def seen_by(run: slice) -> Inputs:
            first, after = max(run.start - reach, 0), min(run.stop + reach, frames)
            parts = memory[:, :, first:after], pairs[:, :, : first // 2], pairs[:, :, after // 2 :]
            seen: Floats = np.concatenate(parts, axis=2)
            bias = np.zeros((1, 1, run.stop - run.start, seen.shape[2]), np.float32)
            bias[..., after - first :] = np.log(2)  # a pair counts twice
            return {"keys": seen[:1], "values": seen[1:], "bias": bias}

        self._cores.map(gather, runs, memories)
        return seen_by

    def _layer(self, stage: Any, runs: list[slice], made: list[Outputs]) -> list[Outputs]:
        seen_by = self._seen_by(runs, [memory for *_, memory in made])

        def work(run: slice, before: Outputs) -> Any:
            return stage.run(None, {"x": before[0], "queries": before[1]} | seen_by(run))

        return self._cores.map(work, runs, made)

    def __call__(self, mel: Floats) -> CpuEncoding:
        each, taps = self._cores.map, _neighbours(mel.T, 1)
        made = each(
            lambda run: self._convolve.run(None, {"taps": flat(taps[run])}), _runs(len(taps))
        )
        taps = _neighbours(np.concatenate([heard for [heard] in made]), 2)
        runs, (first, *later) = _runs(len(taps)), self._stages
        made = each(
            lambda run: first.run(
                None, {"taps": flat(taps[run]), "positions": self._positions[run]}
            ),
            runs,
        )
        for stage in later:
            made = self._layer(stage, runs, made)
        x = np.concatenate([states for [states] in made])
        by_layer = self._cores.map(lambda stage: stage.run(None, {"states": x}), self._for_decoder)
        audio, steps = map(np.stack, zip(*by_layer, strict=True))
        return CpuEncoding(x, audio, steps.reshape(len(steps), 2, -1))
