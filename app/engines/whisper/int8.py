"""Linear layers in int8 for the attention pass on a CPU.

NumPy has no fast integer matrix product. ONNX Runtime's is several times as fast as NumPy's
float32 one, on a quarter of the memory.
"""

from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from app.arrays import Floats
from app.timing.attention import Linear

_DOMAIN = "com.microsoft"


def _row_peaks(matrix: Floats) -> Floats:
    peaks: Floats = np.maximum(matrix.max(axis=1), -matrix.min(axis=1)) + np.float32(1e-20)
    return peaks[:, None]


def int8_linear(weight: Floats, bias: Floats) -> Linear:
    steps = _row_peaks(weight) / 127
    constants: dict[str, NDArray[Any]] = {
        "weight": np.rint(weight / steps).astype(np.int8).T,
        "steps": steps.ravel(),
        "zeros": np.zeros(len(weight), np.int8),
    }
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in "xy")
    node = helper.make_node("DynamicQuantizeMatMul", ["x", *constants], ["y"], domain=_DOMAIN)
    tensors = [numpy_helper.from_array(array, name) for name, array in constants.items()]
    model = helper.make_model(
        helper.make_graph([node], "linear", [x], [y], tensors),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_DOMAIN, 1)],
        ir_version=9,
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = False  # or every layer would keep buffers of its own
    # Without VNNI, the fastest kernel overflows.
    options.add_session_config_entry("session.x64quantprecision", "1")
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"]
    )
    session._model_bytes = None  # a second copy of the weight, kept only for changing provider

    def linear(rows: Floats) -> Floats:
        # The operator takes one scale for all rows, and some tokens are far larger than the rest.
        peaks = _row_peaks(rows)
        product: Floats = session.run(None, {"x": rows / peaks})[0]
        product *= peaks
        product += bias
        return product

    return linear
