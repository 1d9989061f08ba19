"""The layers' operations as graph nodes, on [rows, width]."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from app.engines.whisper.weights import Weights
from app.hardware import graphs

INT8_PEAK = 127
# Without VNNI, x86's fast kernel for signed weights clips each pair of products to 16 bits. That
# matters only in these layers, whose neighbouring weights are large together.
_PRONE_TO_OVERFLOW = ("conv2/weight", "self_attention/linear_1/weight", "linear_2/weight")


@cache
def _fast_kernel_overflows() -> bool:
    graph = graphs.Builder()
    rows = graph.constant(np.full((8, 64), 255), "uint8")
    product = graph.node("MatMulInteger", rows, graph.constant(np.full((64, 64), 127), "int8"))
    session = graphs.session(
        graph.nodes, graph.constants, {}, {product: graphs.tensor_type("int32")}
    )
    return bool(session.run(None, {})[0].min() < 255 * 127 * 64)


class Graph(graphs.Builder):
    def __init__(self, weights: Weights, is_int8: bool) -> None:
        super().__init__()
        self._weights, self.is_int8 = weights, is_int8
        self._arrays: dict[str, NDArray[Any]] = {}

    def _array(self, name: str, array: NDArray[Any] | None = None) -> str:
        self._arrays[name] = self._weights.read(name) if array is None else array
        return name

    def norm(self, x: str, name: str) -> str:
        gain, shift = self._array(f"{name}/gamma"), self._array(f"{name}/beta")
        return self.node("LayerNormalization", x, gain, shift)

    def linear(self, x: str, name: str) -> str:
        return self.add(self.product(x, f"{name}/weight"), self._array(f"{name}/bias"))

    def gelu(self, x: str) -> str:
        return self.node("FastGelu", x, own=True)

    def add(self, x: str, change: str) -> str:
        return self.node("Add", x, change)

    def reshape(self, x: str, *shape: int) -> str:
        return self.node("Reshape", x, self.numbers(*shape))

    def peaks(self, x: str, axis: int) -> str:
        return self.node("ReduceMax", self.node("Abs", x), axes=[axis])

    def product(self, x: str, name: str) -> str:
        """A convolution's weight is flattened, so each row has to hold [channels, taps]."""
        if not self.is_int8:
            weight = self._weights.read(name)
            return self.node("Gemm", x, self._array(name, flat(weight)), transB=1)
        # Each row has a scale of its own, since some are far larger than the rest, and so that a
        # row's result does not depend on the others.
        peaks = self.peaks(x, axis=1)
        scale = self.constant(1 / INT8_PEAK, "float32"), self.constant(128, "uint8")
        rows = self.node("QuantizeLinear", self.node("Div", x, peaks), *scale)
        values, steps = self._weights.read_int8(name)
        stored = [flat(values), np.zeros(len(steps), np.int8)]
        if name.endswith(_PRONE_TO_OVERFLOW) and _fast_kernel_overflows():
            stored = [array.view(np.uint8) ^ np.uint8(128) for array in stored]
        matrix = self._array(name, stored[0]), self._array(f"{name}_steps", steps)
        zeros = self._array(f"{name}_zeros", stored[1])
        product = self.node("QGemm", rows, *scale, *matrix, zeros, transB=1, own=True)
        return self.node("Mul", product, peaks)

    def session(
        self, inputs: Mapping[str, str], outputs: Mapping[str, str], threads: int = 1
    ) -> Any:
        """Both map a name to its dtype."""
        options = graphs.lean_options(threads)
        # The fused operators that it would choose are slower than their parts.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_mem_pattern = False  # shapes seldom repeat
        ins, outs = (
            {name: graphs.tensor_type(dtype) for name, dtype in ends.items()}
            for ends in (inputs, outputs)
        )
        return graphs.session(self.nodes, self.constants, ins, outs, options, weights=self._arrays)


def flat(rows: NDArray[Any]) -> NDArray[Any]:
    return rows.reshape(len(rows), -1)
