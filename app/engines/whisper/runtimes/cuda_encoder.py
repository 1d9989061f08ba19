"""Whisper's encoder in float16 on ONNX Runtime, for CUDA.

CTranslate2's wheel has no fused attention, and spends over half of its encoder's time on one
softmax. This graph reads the same model.bin.
"""

import threading
from typing import Any

import numpy as np
from onnx import TensorProto, helper
from onnxruntime import OrtValue

from app.core.arrays import DeviceArray, Floats
from app.engines.whisper.weights import Weights
from app.hardware import graphs
from app.hardware.cuda import ONNX_PROVIDERS

_END = np.iinfo(np.int64).max


class _Graph(graphs.Builder):
    """The nodes from "mel", [windows, steps, bands], to "states", [windows, frames, width].

    Weights are the graph's inputs, so that they go from the file to the card with no copy between.
    """

    def __init__(self, weights: Weights, xp: Any) -> None:
        super().__init__()
        self._weights, self._xp = weights, xp
        self.arrays: dict[str, DeviceArray] = {}

        heads = int(weights.read("encoder/num_heads"))
        layers = [f"layer_{index}" for index in range(weights.layer_count("encoder"))]
        norms = [*(f"{layer}/self_attention/layer_norm" for layer in layers), "layer_norm"]
        x = self.node("Cast", "mel", to=TensorProto.FLOAT16)
        x = self._convolve(self._convolve(x, "conv1", stride=1), "conv2", stride=2)
        frames = self.node("Shape", x, start=1, end=2)
        positions = self._weight("position_encodings/encodings")
        x = self.node("Add", x, self.node("Slice", positions, self.numbers(0), frames))
        gain, shift = (self._weight(f"{norms[0]}/{part}") for part in ("gamma", "beta"))
        normed = self.node("LayerNormalization", x, gain, shift)
        for layer, next_norm in zip(layers, norms[1:], strict=True):
            attention, ffn = f"{layer}/self_attention", f"{layer}/ffn"
            fused = self._linear(f"{attention}/linear_0")
            heard = self.node("Attention", normed, *fused, num_heads=heads, own=True)
            normed, x = self._add(x, heard, f"{attention}/linear_1", f"{ffn}/layer_norm")
            hidden = self._gelu(normed, f"{ffn}/linear_0")
            normed, x = self._add(x, hidden, f"{ffn}/linear_1", next_norm)
        self.nodes.append(helper.make_node("Identity", [normed], ["states"]))

    def _weight(self, name: str) -> str:
        array = self._weights.read(f"encoder/{name}", xp=self._xp)
        if name.endswith("/weight"):  # [outputs, inputs, taps] to [taps x inputs, outputs]
            array = array.T.reshape(-1, len(array))
        self.arrays[name] = array.astype("float16", order="C")
        return name

    def _linear(self, name: str) -> tuple[str, str]:
        return self._weight(f"{name}/weight"), self._weight(f"{name}/bias")

    def _gelu(self, x: str, linear: str) -> str:
        weight, bias = self._linear(linear)
        return self.node("BiasGelu", self.node("MatMul", x, weight), bias, own=True)

    def _convolve(self, x: str, name: str, stride: int) -> str:
        """As a matrix product, since cuDNN would plan a convolution anew for each shape."""
        padded = self.node("Pad", x, self.numbers(0, 1, 0, 0, 1, 0))
        taps = [
            self.node("Slice", padded, *map(self.numbers, (start, end, 1, stride)))
            for start, end in [(0, -2), (1, -1), (2, _END)]
        ]
        return self._gelu(self.node("Concat", *taps, axis=2), name)

    def _add(self, x: str, change: str, linear: str, norm: str) -> tuple[str, str]:
        """`x + linear(change)`, with and without the normalisation that comes next."""
        weight, bias = self._linear(linear)
        product = self.node("MatMul", change, weight)
        gain, shift = self._weight(f"{norm}/gamma"), self._weight(f"{norm}/beta")
        inputs = product, x, gain, shift, bias
        normed = self.node("SkipLayerNormalization", *inputs, epsilon=1e-5, own=True)
        self.nodes[-1].output.extend(["", "", total := f"{normed}_total"])
        return normed, total


class CudaEncoder:
    def __init__(self, weights: Weights, xp: Any) -> None:
        graph = _Graph(weights, xp)
        self._xp, self._width = xp, weights.width
        inputs = {"mel": graphs.FLOATS} | {
            name: helper.make_tensor_type_proto(TensorProto.FLOAT16, array.shape)
            for name, array in graph.arrays.items()
        }
        self._session = graphs.session(
            graph.nodes, graph.constants, inputs, {"states": graphs.HALVES}, None, ONNX_PROVIDERS
        )
        self._arrays = graph.arrays  # the session only borrows them
        self._binding = self._session.io_binding()
        for name, array in graph.arrays.items():
            self._binding.bind_ortvalue_input(name, OrtValue.from_dlpack(array))
        self._running = threading.Lock()

    def __call__(self, mels: Floats) -> DeviceArray:
        """[windows, frames, width], from [windows, bands, steps]."""
        xp = self._xp
        by_step = xp.ascontiguousarray(xp.asarray(mels).transpose(0, 2, 1))
        states = xp.empty((len(mels), mels.shape[2] // 2, self._width), "float16")
        xp.cuda.get_current_stream().synchronize()  # ONNX Runtime has a stream of its own
        with self._running:
            self._binding.bind_ortvalue_input("mel", OrtValue.from_dlpack(by_step))
            self._binding.bind_ortvalue_output("states", OrtValue.from_dlpack(states))
            self._session.run_with_iobinding(self._binding)
        return states
