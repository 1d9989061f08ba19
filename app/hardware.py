"""Finds the device and the cores, and says at start-up why CUDA cannot work."""

import ctypes
from importlib.util import find_spec
from typing import Any

import ctranslate2
import joblib

from app.errors import SetupError
from app.settings import Settings

_INSTALL = 'Install the CUDA extra (pip install ".[cuda]"), or pass --device cpu.'


def core_count(settings: Settings) -> int:
    """joblib's count heeds CPU affinity and a container's quota; the standard library's do not."""
    return settings.threads or int(joblib.cpu_count())


def choose_device(settings: Settings) -> str:
    has_gpu = settings.device != "cpu" and ctranslate2.get_cuda_device_count() > 0
    if settings.device == "cuda" and not has_gpu:
        raise SetupError(
            "CUDA was asked for, but no GPU is visible. Check that nvidia-smi works (in Docker, "
            "pass --gpus all), or pass --device cpu."
        )
    return "cuda" if has_gpu else "cpu"


def load_cupy() -> Any:
    if not find_spec("cupy"):
        raise SetupError(f"There is a GPU, but CuPy is not installed. {_INSTALL}")
    import cupy

    try:
        # CuPy finds cuBLAS in NVIDIA's wheels. Once it is loaded, CTranslate2 finds it by name.
        cupy.ones((2, 2), "float32") @ cupy.ones((2, 2), "float32")
        ctypes.CDLL("libcublas.so.12")
    except Exception as error:
        raise SetupError(f"CUDA 12's libraries did not load ({error}). {_INSTALL}") from error
    return cupy
