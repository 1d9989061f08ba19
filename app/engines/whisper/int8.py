"""Linear layers in int8 for the attention pass on a CPU.

NumPy has no fast integer matrix product. ONNX Runtime's is several times as fast as NumPy's
float32 one, on a quarter of the memory.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from app.core.arrays import Floats
from app.engines.whisper.attention import Linear
from app.hardware import graphs


def _session(weight: NDArray[np.int8], steps: Floats, careful: bool) -> Any:
    arrays = {"weight": weight.T, "steps": steps.ravel(), "zeros": np.zeros(len(weight), np.int8)}
    constants = [numpy_helper.from_array(array, name) for name, array in arrays.items()]
    node = helper.make_node("DynamicQuantizeMatMul", ["x", *arrays], ["y"], domain=graphs.MICROSOFT)
    config = {"session.x64quantprecision": str(int(careful))}
    return graphs.session([node], constants, {"x": graphs.FLOATS}, {"y": graphs.FLOATS}, config)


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
