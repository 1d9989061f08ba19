"""Model families, each behind the Engine protocol."""

from app.engines.base import Engine
from app.settings import Settings


def load_engine(settings: Settings) -> Engine:
    # Imported here so that a process pays only for the family that it runs.
    from app.engines.whisper.engine import WhisperEngine

    return WhisperEngine(settings)
