"""A CTranslate2 folder's config.json."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from app.core.errors import SetupError
from app.engines.whisper.runtimes.base import Head


class Config(BaseModel):
    alignment_heads: list[Head] | None = None
    suppress_ids: list[int] | None = None
    """Tokens that are never written."""
    suppress_ids_begin: list[int] | None = None
    """Tokens that no text begins with."""


def read_config(folder: Path) -> Config:
    try:
        return Config.model_validate_json((folder / "config.json").read_bytes())
    except (OSError, ValidationError) as error:
        raise SetupError(f"Could not load {folder}: {error}") from error
