"""The operator's settings. Each is a `SAIDWHEN_*` variable and a flag of the same name."""

from pathlib import Path
from typing import Annotated, Literal

import platformdirs
from pydantic import BeforeValidator, Field
from pydantic_core import PydanticUseDefault
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict


def _split_commas(value: object) -> object:
    parts = [value] if isinstance(value, str) else value
    if not isinstance(parts, list | tuple):
        return value
    return [item.strip() for part in parts for item in part.split(",") if item.strip()]


def _unless_injected(value: object) -> object:
    """Kubernetes sets SAIDWHEN_PORT to tcp://… in every pod, if a service is called saidwhen."""
    if isinstance(value, str) and value.startswith("tcp://"):
        raise PydanticUseDefault
    return value


UnlessInjected = BeforeValidator(_unless_injected)
CommaList = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split_commas)]


class Settings(BaseSettings):
    """What is needed to run a model, with or without a server."""

    model_config = SettingsConfigDict(
        env_prefix="SAIDWHEN_", env_ignore_empty=True, frozen=True, use_attribute_docstrings=True
    )

    model: str | None = None
    """Short name, Hugging Face id or folder. When absent: the first of `models`, or else turbo on
    CUDA and small on a CPU."""
    models: CommaList = ()
    """More models that a server's requests may name, separated by commas. Each is loaded on first
    use."""
    speaker_model: str | None = None
    """The model that tells voices apart: an ONNX file, a Hugging Face id, or a folder with
    embedding.onnx and segmentation.onnx. When absent: CAM++, fetched at its first use."""
    unload_seconds: float | None = Field(None, gt=0)
    """A server unloads a model that has been idle this long. When absent: never."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """`auto` takes CUDA if there is a GPU."""
    runtime: Literal["onnx", "ctranslate2"] | None = None
    """What runs Whisper. When absent: ONNX Runtime on a CPU, and CTranslate2 on CUDA."""
    compute_type: Literal["int8", "int8_float16", "float16", "float32"] | None = None
    """When absent: float16 on a card that has it, and otherwise int8."""
    threads: int | None = Field(None, ge=1)
    """Cores to use. When absent: all that the process may, within a container's CPU quota."""
    batch_size: int | None = Field(None, ge=1)
    """Most windows decoded together, up to 64 on CUDA. When absent: chosen for the device."""
    cache_dir: Path = platformdirs.user_cache_path("saidwhen")
    """Where converted models are kept."""
    data_dir: Path = platformdirs.user_data_path("saidwhen")
    """Where jobs and your own calibrations are kept."""
    max_hours: float = Field(24, gt=0)
    """Longest recording accepted."""
    hang_seconds: float = Field(600, gt=0)
    """One step of decoding or inference that takes longer is a hang, and restarts the worker."""

    @property
    def listed_models(self) -> list[str]:
        """The default first. Empty if the choice is left to the device."""
        return list(dict.fromkeys(filter(None, (self.model, *self.models))))
