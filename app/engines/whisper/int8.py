"""Linear layers in int8 for the attention pass on a CPU.

NumPy has no fast integer matrix product. ONNX Runtime's is several times as fast as NumPy's
float32 one, on a quarter of the memory.
"""

import runpy
from functools import cache
from importlib.metadata import distribution
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from app.arrays import Floats
from app.timing.attention import Linear

_DOMAIN = "com.microsoft"
_TYPES = {"float32": "FLOAT", "int8": "INT8"}


@cache
def _messages() -> dict[str, Any]:
    """ONNX's protobuf classes alone: importing its package would add half a second to a start."""
    return runpy.run_path(str(distribution("onnx").locate_file("onnx/onnx_ml_pb2.py")))


def _graph(constants: dict[str, NDArray[Any]]) -> bytes:
    types = _messages()["TensorProto"].DataType
    floats = {"tensor_type": {"elem_type": types.Value("FLOAT")}}
    node = {"op_type": "DynamicQuantizeMatMul", "domain": _DOMAIN}
    graph = {
        "name": "linear",
        "node": [node | {"input": ["x", *constants], "output": ["y"]}],
        "input": [{"name": "x", "type": floats}],
        "output": [{"name": "y", "type": floats}],
        "initializer": [
            {
                "name": name,
                "dims": array.shape,
                "data_type": types.Value(_TYPES[array.dtype.name]),
                "raw_data": array.tobytes(),
            }
            for name, array in constants.items()
        ],
    }
    opsets = [{"version": 17}, {"domain": _DOMAIN, "version": 1}]
    model = _messages()["ModelProto"](ir_version=9, opset_import=opsets, graph=graph)
    return bytes(model.SerializeToString())


def _session(weight: NDArray[np.int8], steps: Floats, careful: bool) -> Any:
    zeros = np.zeros(len(weight), np.int8)
    graph = _graph({"weight": weight.T, "steps": steps.ravel(), "zeros": zeros})
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = False  # or every layer would keep buffers of its own
    options.add_session_config_entry("session.x64quantprecision", str(int(careful)))
    session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    session._model_bytes = None  # a second copy of the weight, kept only for changing provider
    return session


@cache
def _fast_kernel_overflows() -> bool:
    """It does on x86 without VNNI. ONNX Runtime's own test says so with VNNI too."""
    session = _session(np.full((64, 64), 127, np.int8), np.ones(64, np.float32), careful=False)
    return not np.allclose(session.run(None, {"x": np.ones((8, 64), np.float32)})[0], 127 * 64)


def _row_peaks(matrix: Floats) -> Floats:
    peaks: Floats = np.maximum(matrix.max(axis=1), -matrix.min(axis=1)) + np.float32(1e-20)
    return peaks[:, None]


def int8_linear(weight: Floats, bias: Floats) -> Linear:
    steps = _row_peaks(weight) / 127
    session = _session(np.rint(weight / steps).astype(np.int8), steps, _fast_kernel_overflows())

    def linear(rows: Floats) -> Floats:
        # The operator takes one scale for all rows, and some tokens are far larger than the rest.
        peaks = _row_peaks(rows)
        product: Floats = session.run(None, {"x": rows / peaks})[0]
        product *= peaks
        product += bias
        return product

    return linear
