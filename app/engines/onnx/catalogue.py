"""The models of this family, and from a name or folder to one model's files."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from onnx_asr.models.gigaam import GigaamV2Ctc, GigaamV2Rnnt
from onnx_asr.models.nemo import NemoConformerTdt
from onnx_asr.preprocessors.numpy_preprocessor import GigaamPreprocessorNumpy, NemoPreprocessorNumpy

from app.core.errors import SetupError
from app.engines.hub import download

_PARAKEET_LANGUAGES = "bg cs da de el en es et fi fr hr hu it lt lv mt nl pl pt ro ru sk sl sv uk"


@dataclass(frozen=True)
class Variant:
    repository: str
    loader: Any
    """onnx-asr's class for it."""
    features: Callable[[], Any]
    """Makes onnx-asr's preprocessor. Left to config.json, a folder without one would get v2's."""
    graphs: dict[str, str]
    """Each file's name without its suffix, by its role. A CTC model has just "model"."""
    vocabulary: str
    subsampling: int = 4
    """Steps of 10 ms in one frame, unless config.json says otherwise."""
    languages: tuple[str, ...] = ("ru",)
    early_seconds: float = 0.0
    """How long before their sound its tokens come, where that has been measured."""

    def file_names(self, quantization: str | None) -> dict[str, str]:
        suffix = f".{quantization}.onnx" if quantization else ".onnx"
        return {role: name + suffix for role, name in self.graphs.items()} | {
            "vocab": self.vocabulary
        }

    def missing_from(self, folder: Path, quantization: str | None) -> list[str]:
        names = self.file_names(quantization).values()
        return [name for name in names if not (folder / name).is_file()]


def _gigaam(name: str) -> Variant:
    """`name` is such as "v3-e2e-rnnt"."""
    version, stem = name[:2], name.replace("-", "_")
    loader: Any = GigaamV2Ctc
    graphs = {"model": stem}
    if name.endswith("rnnt"):
        loader = GigaamV2Rnnt
        graphs = {role: f"{stem}_{role}" for role in ("encoder", "decoder", "joint")}
    features = partial(GigaamPreprocessorNumpy, f"gigaam_{version}")
    vocabulary = f"{stem if 'e2e' in name else version}_vocab.txt"
    return Variant(f"istupakov/gigaam-{version}-onnx", loader, features, graphs, vocabulary)


VARIANTS = {
    f"gigaam-{name}": _gigaam(name)
    for name in ("v2-ctc", "v2-rnnt", "v3-ctc", "v3-rnnt", "v3-e2e-ctc", "v3-e2e-rnnt")
} | {
    "parakeet-tdt-0.6b-v3": Variant(
        "istupakov/parakeet-tdt-0.6b-v3-onnx",
        NemoConformerTdt,
        partial(NemoPreprocessorNumpy, "nemo128"),
        {"encoder": "encoder-model", "decoder_joint": "decoder_joint-model"},
        "vocab.txt",
        subsampling=8,
        languages=tuple(_PARAKEET_LANGUAGES.split()),
        early_seconds=0.03,
    ),
}


def locate(model: str, int8: bool) -> tuple[Variant, dict[str, Path]]:
    """`model` is NAME, FOLDER, or NAME@ followed by a folder or a Hugging Face id."""
    precisions = ("int8", None) if int8 else (None, "int8")
    name, _, source = model.partition("@")
    if name not in VARIANTS:
        name, source = _only_model_in(model), model
    variant = VARIANTS[name]
    folder = Path(source).expanduser()
    if not (source and folder.is_dir()):
        # Weights too large for one file lie beside their graph, as NAME.onnx.data.
        patterns = [f"{file}*" for file in variant.file_names(precisions[0]).values()]
        folder = download(source or variant.repository, ["config.json", *patterns])
    # A folder often holds just one precision.
    quantization = min(precisions, key=lambda kind: len(variant.missing_from(folder, kind)))
    if missing := variant.missing_from(folder, quantization):
        raise SetupError(f"{source or variant.repository} lacks {', '.join(missing)} for {name}.")
    files = {role: folder / file for role, file in variant.file_names(quantization).items()}
    config = folder / "config.json"
    return variant, files | ({"config": config} if config.is_file() else {})


def _only_model_in(model: str) -> str:
    folder = Path(model).expanduser()
    present = {file.name.replace(".int8", "") for file in folder.glob("*.onnx")}
    found = [
        name for name, variant in VARIANTS.items() if present & {*variant.file_names(None).values()}
    ]
    if len(found) > 1:
        raise SetupError(
            f"{model} holds several models: {', '.join(found)}. Name one, as in {found[0]}@{model}."
        )
    if not found:
        raise SetupError(
            f"{model} is neither a known model nor a folder with one's ONNX files. The GigaAM and "
            f"Parakeet models are {', '.join(VARIANTS)}."
        )
    return found[0]
