"""Model families, each behind the Engine protocol."""

import re
from pathlib import Path

from app.core.settings import Settings
from app.engines.base import Engine


def _runs_on_onnx(model: str) -> bool:
    folder = Path(model).expanduser()
    if any(folder.glob("model*.safetensors")) or (folder / "model.bin").exists():
        return False
    return any(folder.glob("*.onnx")) or bool(re.search("gigaam|parakeet", model, re.IGNORECASE))


def load_engine(settings: Settings) -> Engine:
    if not settings.model and settings.models:
        settings = settings.model_copy(update={"model": settings.models[0]})
    # Imported here so that a process pays only for the family that it runs.
    if settings.model and _runs_on_onnx(settings.model):
        from app.engines.onnx.engine import OnnxEngine

        return OnnxEngine.load(settings.model, settings)

    from app.engines.whisper.engine import WhisperEngine

    return WhisperEngine(settings)
