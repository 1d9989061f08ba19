"""Linear layers in int8 for the attention pass on a CPU.

NumPy has no fast integer matrix product. ONNX Runtime's is several times as fast as NumPy's
float32 one, on a quarter of the memory.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app import graphs
from app.arrays import Floats
from app.timing.attention import Linear

_TYPES = {"float32": graphs.TensorProto.FLOAT, "int8": graphs.TensorProto.INT8}


def _session(weight: NDArray[np.int8], steps: Floats, careful: bool) -> Any:
    arrays = {"weight": weight.T, "steps": steps.ravel(), "zeros": np.zeros(len(weight), np.int8)}
    constants = [
        {"name": name, "dims": a.shape, "data_type": _TYPES[a.dtype.name], "raw_data": a.tobytes()}
        for name, a in arrays.items()
    ]
    node = {
        "op_type": "DynamicQuantizeMatMul",
        "domain": graphs.MICROSOFT,
        "input": ["x", *arrays],
        "output": ["y"],
    }
    config = {"session.x64quantprecision": str(int(careful))}
    return graphs.session([node], constants, ["x"], ["y"], config)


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
