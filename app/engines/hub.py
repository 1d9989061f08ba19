"""Fetches model files from Hugging Face."""

import threading
from pathlib import Path
from typing import Any

from tqdm import tqdm

from app.core.errors import SetupError

# Its own lock is one for processes, which is reported as leaked when a worker exits.
tqdm.set_lock(threading.RLock())


def _one_bar(title: str) -> Any:
    """The hub opens three. Only that of the bytes written is shown, and only once it takes time."""

    class OneBar(tqdm):  # type: ignore[type-arg]
        def __init__(self, *arguments: Any, **settings: Any) -> None:
            is_wanted = str(settings.get("desc")).startswith("Reconstructing")
            settings.update(
                disable=None if is_wanted else True, desc=title, bar_format=None, delay=0.5
            )
            super().__init__(*arguments, **settings)

        def set_description(self, *_: Any, **__: Any) -> None:
            """The title stays."""

    return OneBar


def download(repository: str, patterns: list[str], revision: str | None = None) -> Path:
    """The folder that holds the matching files. Files already cached need no network."""
    from huggingface_hub import snapshot_download  # slow to import, and seldom needed

    try:
        bar = _one_bar(f"Downloading {repository}")
        return Path(
            snapshot_download(
                repository, revision=revision, allow_patterns=patterns, tqdm_class=bar
            )
        )
    except Exception as error:
        reason = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise SetupError(
            f"Could not download {repository} from Hugging Face, and there is no such folder: "
            f"{reason}"
        ) from error
