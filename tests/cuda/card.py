"""A pretend GPU: CTranslate2 and ONNX Runtime run on the CPU, but take and give device arrays."""

import ctypes
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import ctranslate2
import numpy as np
import onnxruntime

from app.hardware import cuda
from tests.cuda.stand_in import cupy

ROOT = Path(__file__).parents[2]
ENVIRONMENT = {"PYTHONPATH": f"{ROOT / 'tests/cuda/stand_in'}{os.pathsep}{ROOT}"}
"""Gives a process and its children the pretend GPU."""
MODERN = {"float32", "float16", "int8", "int8_float16", "int8_float32"}
PASCAL = {"float32", "int8", "int8_float32"}

_Whisper, _view = ctranslate2.models.Whisper, ctranslate2.StorageView.from_array
_Session, _CDLL = onnxruntime.InferenceSession, ctypes.CDLL


class Whisper:
    """If the file that CARD_FAULT names exists, `generate` removes it and breaks for good."""

    def __init__(self, folder, device, compute_type, **settings):
        assert device == "cuda"
        self._model = _Whisper(folder, "cpu", compute_type="int8", **settings)
        self._dtype = "float16" if "float16" in compute_type else "float32"
        self._is_broken = False
        self.is_multilingual, self.n_mels = self._model.is_multilingual, self._model.n_mels

    def _states(self, states):
        assert states.dtype == self._dtype and states.on_card.flags.c_contiguous
        return _view(states.on_card.astype(np.float32))

    def encode(self, mels):
        return cupy.ndarray(np.array(self._model.encode(mels)).astype(self._dtype))

    def detect_language(self, states):
        return self._model.detect_language(self._states(states))

    def align(self, states, *arguments, **keywords):
        return self._model.align(self._states(states), *arguments, **keywords)

    def generate(self, states, *arguments, **keywords):
        if (fault := Path(os.environ.get("CARD_FAULT", ""))).is_file():
            fault.unlink()
            self._is_broken = True
        if self._is_broken:
            raise RuntimeError("CUDA failed with error an illegal memory access was encountered")
        assert not keywords["return_logits_vocab"]
        return self._model.generate(self._states(states), *arguments, **keywords)


class Session(_Session):
    def __init__(self, path, sess_options, providers, **keywords):
        sess_options.add_session_config_entry("session.disable_cpu_ep_fallback", "0")
        super().__init__(path, sess_options, ["CPUExecutionProvider"], **keywords)


def _library(name, *arguments, **keywords):
    is_nvidias = "cublas" in str(name) or "nvrtc" in str(name)
    return None if is_nvidias else _CDLL(name, *arguments, **keywords)


def plug_in(monkeypatch, compute_types=MODERN, onnx=True):
    """`onnx` says whether ONNX Runtime can use the card too."""
    cuda.load_cupy.cache_clear()
    cuda.onnx_obstacle.cache_clear()
    views = SimpleNamespace(from_array=lambda a: a if isinstance(a, cupy.ndarray) else _view(a))
    providers = ["CUDAExecutionProvider"] * onnx + ["CPUExecutionProvider"]
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    monkeypatch.setattr(ctypes, "CDLL", _library)
    monkeypatch.setattr(ctranslate2, "get_cuda_device_count", lambda: 1)
    monkeypatch.setattr(ctranslate2, "get_supported_compute_types", lambda _: compute_types)
    monkeypatch.setattr(ctranslate2, "StorageView", views)
    monkeypatch.setattr(ctranslate2.models, "Whisper", Whisper)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: providers)
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: None)
    monkeypatch.setattr(onnxruntime, "InferenceSession", Session)
