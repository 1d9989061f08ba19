"""Finds the device, and the precision that it can compute in."""

import logging
import shutil

import ctranslate2

from app.core.errors import SetupError
from app.core.settings import Settings

log = logging.getLogger(__name__)

_CUDA_COMPUTE_TYPES = ("float16", "int8", "float32")  # the fastest first


def _why_no_gpu() -> str:
    try:
        ctranslate2.get_supported_compute_types("cuda")
    except ValueError:
        return "this build of CTranslate2 has no CUDA, as those for Arm and macOS do not"
    except RuntimeError:  # it has CUDA, which found no card
        pass
    return "no GPU is visible. Check that nvidia-smi works (in Docker, pass --gpus all)"


def choose_device(settings: Settings) -> str:
    if settings.device == "cpu":
        return "cpu"
    if ctranslate2.get_cuda_device_count():
        return "cuda"
    if settings.device == "cuda":
        raise SetupError(f"CUDA was asked for, but {_why_no_gpu()}. Or pass --device cpu.")
    if shutil.which("nvidia-smi"):
        log.warning("Running on the CPU: %s.", _why_no_gpu())
    return "cpu"


def choose_compute_type(settings: Settings, device: str) -> str:
    if device == "cpu":
        return settings.compute_type or "int8"
    supported = ctranslate2.get_supported_compute_types(device)
    usable = [name for name in _CUDA_COMPUTE_TYPES if name in supported]
    if settings.compute_type and settings.compute_type not in supported:
        raise SetupError(
            f"This card cannot compute in {settings.compute_type}. Leave --compute-type out, or "
            f"choose from: {', '.join(usable)}."
        )
    return settings.compute_type or usable[0]


def choose_runtime(settings: Settings, device: str) -> str:
    if settings.runtime == "onnx" and device == "cuda":
        raise SetupError("--runtime onnx is for a CPU. Leave it out, or pass --device cpu.")
    return settings.runtime or ("onnx" if device == "cpu" else "ctranslate2")
