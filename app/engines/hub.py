"""Fetches model files from Hugging Face."""

from pathlib import Path

from app.core.errors import SetupError


def download(repository: str, patterns: list[str], revision: str | None = None) -> Path:
    """The folder that holds the matching files. Files already cached need no network."""
    from huggingface_hub import snapshot_download  # slow to import, and seldom needed

    try:
        return Path(snapshot_download(repository, revision=revision, allow_patterns=patterns))
    except Exception as error:
        reason = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise SetupError(
            f"Could not download {repository} from Hugging Face, and there is no such folder: "
            f"{reason}"
        ) from error
