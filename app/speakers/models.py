"""Finds and loads the two networks. They are fetched when first needed, and then shared."""

import threading
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import onnxruntime

from app.core.errors import SetupError
from app.engines.hub import download
from app.hardware import graphs

# Repository, file and revision.
_SEGMENTATION = (
    "onnx-community/pyannote-segmentation-3.0",
    "onnx/model.onnx",
    "733a93b6473d019a773298e08cefa686894b1854",
)
_EMBEDDING = (
    "csukuangfj/speaker-embedding-models",
    "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
    "0743f301363dec56491a490f6d6cbc9d67f9a3bf",
)
_CURE = (
    "Give the server a way to huggingface.co, or start it with --speaker-model: a CAM++ model in "
    "ONNX, or a folder that holds it as embedding.onnx beside pyannote's segmentation.onnx."
)

_loading = threading.Lock()


@dataclass(frozen=True)
class SpeakerModels:
    segmentation: Any
    embedding: Any


def _fetch(repository: str, file: str, revision: str | None = None) -> Path:
    found = sorted(download(repository, [file], revision).glob(file))
    if len(found) != 1:
        raise SetupError(f"{repository} has {len(found)} files like {file}; name one after it.")
    return found[0]


def locate(choice: str | None) -> tuple[Path, Path]:
    """The files of the segmentation and the embedding model."""
    if not choice:
        return _fetch(*_SEGMENTATION), _fetch(*_EMBEDDING)
    if (path := Path(choice).expanduser()).is_dir():
        return path / "segmentation.onnx", path / "embedding.onnx"
    if not path.exists():
        repository, file = "/".join(path.parts[:2]), "/".join(path.parts[2:])
        path = _fetch(repository, file or "*.onnx")
    return _fetch(*_SEGMENTATION), path


@cache
def _load(choice: str | None) -> SpeakerModels:
    providers = ["CPUExecutionProvider"]
    return SpeakerModels(
        *(
            onnxruntime.InferenceSession(path, graphs.lean_options(), providers)
            for path in locate(choice)
        )
    )


def load_speaker_models(choice: str | None) -> SpeakerModels:
    try:
        with _loading:
            return _load(choice)
    except Exception as error:
        raise SetupError(f"diarize: no speaker model. {error} {_CURE}", "diarize") from error
