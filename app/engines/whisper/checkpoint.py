"""From a model's name to a CTranslate2 folder, converting once into the cache."""

import hashlib
import logging
import shutil
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path

from filelock import FileLock

from app.core.errors import SetupError
from app.engines.hub import download

log = logging.getLogger(__name__)

_SIZES = ("tiny", "base", "small", "medium")
SHORT_NAMES = {
    name: f"openai/whisper-{name}"
    for name in (
        *_SIZES,
        *(f"{size}.en" for size in _SIZES),
        "large-v2",
        "large-v3",
        "large-v3-turbo",
    )
} | {"turbo": "openai/whisper-large-v3-turbo"}

_FILES = ["*.json", "vocabulary.txt", "model.bin", "model.safetensors", "model-*-of-*.safetensors"]


def locate(model: str, compute_type: str, cache_dir: Path) -> Path:
    folder = Path(model).expanduser()
    quantization = compute_type.split("_")[0]
    if model in SHORT_NAMES or not folder.is_dir():
        if "/" not in (repository := SHORT_NAMES.get(model, model)):
            guesses = "".join(
                f" Did you mean {it}?" for it in get_close_matches(model, SHORT_NAMES, 1)
            )
            raise SetupError(
                f"There is no model or folder called {model!r}.{guesses} The names are "
                f"{', '.join(SHORT_NAMES)}, gigaam-… and parakeet-…; or give a Hugging Face id."
            )
        name = repository.replace("/", "--")
        return _cached(
            cache_dir / f"{name}-{quantization}", quantization, lambda: download(repository, _FILES)
        )
    if (folder / "model.bin").exists():
        return folder
    # A folder that is trained further and saved again must be converted again.
    folder = folder.resolve()
    files = sorted((p.name, p.stat().st_size, p.stat().st_mtime_ns) for p in folder.glob("*.*"))
    state = hashlib.sha256(repr((str(folder), files)).encode()).hexdigest()[:12]
    target = cache_dir / f"{folder.name}-{state}-{quantization}"
    return _cached(target, quantization, lambda: folder)


def _cached(target: Path, quantization: str, fetch: Callable[[], Path]) -> Path:
    """`target` appears whole or not at all, whatever is interrupted or runs at the same time."""
    if target.exists():
        return target
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{target}.lock"):
        if not target.exists():
            source, partial = fetch(), Path(f"{target}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            if (source / "model.bin").exists():
                shutil.copytree(source, partial)
            else:
                from app.engines.whisper.convert import convert  # slow to import

                log.info("Converting the model into %s; this happens once.", target)
                partial.mkdir()
                convert(source, partial, quantization)
            partial.rename(target)
    return target
