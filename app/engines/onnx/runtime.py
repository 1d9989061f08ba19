"""Sets up ONNX Runtime for the device."""

import logging
from typing import Any

import onnxruntime

from app.core.settings import Settings
from app.hardware.cores import core_count
from app.hardware.cuda import ONNX_PROVIDERS, onnx_obstacle
from app.hardware.device import choose_device

log = logging.getLogger(__name__)


def uses_cuda(settings: Settings) -> bool:
    """Whisper runs on older cards and drivers than ONNX Runtime does. One server has to serve both
    kinds of model there, so these take the CPU, whatever device was asked for."""
    if choose_device(settings) == "cpu":
        return False
    if reason := onnx_obstacle():
        log.warning("%s runs on the CPU. %s", settings.model, reason)
    return not reason


def session_options(settings: Settings, cuda: bool) -> dict[str, Any]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = core_count(settings)
    # Threads that spin after a call take the cores from audio decoding and from other lanes.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    providers = ONNX_PROVIDERS if cuda else ["CPUExecutionProvider"]
    return {"sess_options": options, "providers": providers}
