"""Sets up ONNX Runtime for the device, and says why CUDA cannot work."""

import logging
from typing import Any

import onnxruntime

from app.errors import SetupError
from app.hardware import choose_device, core_count
from app.settings import Settings

log = logging.getLogger(__name__)

_CUDA, _CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
_CURE = (
    "Install its GPU build in place of the CPU one (pip uninstall -y onnxruntime && pip install "
    '"onnxruntime-gpu[cuda,cudnn]"), or pass --device cpu.'
)


def uses_cuda(settings: Settings) -> bool:
    if choose_device(settings) == "cpu":
        return False
    if _CUDA in onnxruntime.get_available_providers():
        return True
    cause = "This ONNX Runtime was built without CUDA."
    if settings.device == "cuda":
        raise SetupError(f"{cause} {_CURE}")
    log.warning("%s runs on the CPU. %s %s", settings.model, cause, _CURE)
    return False


def session_options(settings: Settings, cuda: bool) -> dict[str, Any]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = core_count(settings)
    # Threads that spin after a call take the cores from audio decoding and from other lanes.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if not cuda:
        return {"sess_options": options, "providers": [_CPU]}
    onnxruntime.preload_dlls()  # from NVIDIA's wheels, which are on no search path
    # By default every new input length starts a search for the fastest convolution.
    tuning = {"cudnn_conv_algo_search": "HEURISTIC", "arena_extend_strategy": "kSameAsRequested"}
    return {"sess_options": options, "providers": [(_CUDA, tuning), _CPU]}


def check_on_cuda(model: object) -> None:
    """ONNX Runtime only warns, and takes the CPU, when CUDA's libraries do not load."""
    for part in vars(model).values():
        if isinstance(part, onnxruntime.InferenceSession) and _CUDA not in part.get_providers():
            raise SetupError(
                "ONNX Runtime could not start CUDA; its own message above names the missing "
                f"library or the driver it needs. {_CURE}"
            )
