"""Loads CUDA's libraries, and says at start-up why they cannot work.

Two versions of CUDA share the process: 12 for CTranslate2 and CuPy, and 13 for ONNX Runtime.
"""

import ctypes
import os
import sys
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, files
from importlib.util import find_spec
from typing import Any

import numpy as np
import onnxruntime
from onnx import helper

from app.core.errors import SetupError
from app.hardware import graphs

_INSTALL = "Run `python install.py cuda`"

_CUDA_12_WHEELS = ("nvidia-cublas-cu12", "nvidia-cuda-nvrtc-cu12")
_CUDA_12_LIBRARIES = (
    ("cublasLt64_12.dll", "cublas64_12.dll", "nvrtc64_120_0.dll")
    if sys.platform == "win32"
    else ("libcublasLt.so.12", "libcublas.so.12", "libnvrtc.so.12")
)
# CTranslate2's wheel has no machine code for Hopper or later cards. The driver compiles it, and
# has to know CUDA 12.8 for that.
_HOPPER = 90
_CUDA_12_8 = 12080

_ONNX_CUDA = "CUDAExecutionProvider"
# By default every new input length starts a search for the fastest convolution.
_ONNX_TUNING = {"cudnn_conv_algo_search": "HEURISTIC", "arena_extend_strategy": "kSameAsRequested"}
ONNX_PROVIDERS: list[Any] = [(_ONNX_CUDA, _ONNX_TUNING), "CPUExecutionProvider"]


def _load_cuda_12() -> None:
    """CuPy takes a library that is loaded, or else the newest installed, which would be CUDA 13's.
    CTranslate2 asks by name alone, and would not look in NVIDIA's wheels."""
    paths: dict[str, str] = {}
    for wheel in _CUDA_12_WHEELS:
        with suppress(PackageNotFoundError):  # the system may have the libraries instead
            paths |= {file.name: str(file.locate()) for file in files(wheel) or ()}
    for name in _CUDA_12_LIBRARIES:
        ctypes.CDLL(paths.get(name, name))


@cache
def load_cupy() -> Any:
    way_out = f"{_INSTALL}, or pass --device cpu."
    if not find_spec("cupy"):
        raise SetupError(f"There is a GPU, but CuPy is not installed. {way_out}")
    # On the one default stream, each lane's kernels would wait for those of the others.
    os.environ["CUPY_CUDA_PER_THREAD_DEFAULT_STREAM"] = "1"
    try:
        _load_cuda_12()
        import cupy

        (cupy.ones((2, 2), "float32") @ cupy.ones((2, 2), "float32")).get()
    except Exception as error:
        raise SetupError(f"CUDA 12's libraries did not load ({error}). {way_out}") from error
    is_recent_card = int(cupy.cuda.Device().compute_capability) >= _HOPPER
    if is_recent_card and cupy.cuda.runtime.driverGetVersion() < _CUDA_12_8:
        raise SetupError(
            "This card needs NVIDIA's driver 570 or later, since the driver has to compile "
            "CTranslate2's code for it. Upgrade the driver, or pass --device cpu."
        )
    return cupy


@cache
def onnx_obstacle() -> str:
    """Why ONNX Runtime cannot use the GPU, and the cure. Empty if it can."""
    if _ONNX_CUDA not in onnxruntime.get_available_providers():
        return f"This ONNX Runtime was built without CUDA. {_INSTALL}, for onnxruntime-gpu."
    onnxruntime.preload_dlls()  # from NVIDIA's wheels, which are on no search path
    # Where CUDA does not start, it takes the CPU unless it is forbidden to. A card that is too
    # old for it shows only when a kernel runs.
    options = graphs.lean_options()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    try:
        probe = graphs.session(
            [helper.make_node("Softmax", ["x"], ["y"])],
            constants=[],
            inputs={"x": graphs.FLOATS},
            outputs={"y": graphs.FLOATS},
            options=options,
            providers=ONNX_PROVIDERS[:1],
        )
        probe.run(None, {"x": np.ones(2, np.float32)})
    except Exception as error:
        return (
            "ONNX Runtime could not start CUDA, for which it needs NVIDIA's driver 580 or later "
            f"and a card no older than the T4 or RTX 20 series: {error}"
        )
    return ""
