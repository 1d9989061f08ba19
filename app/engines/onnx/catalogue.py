"""The models of this family, and from a name or folder to one model's files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from onnx_asr.models.gigaam import GigaamV2Ctc, GigaamV2Rnnt, GigaamV3E2eCtc, GigaamV3E2eRnnt
from onnx_asr.models.nemo import NemoConformerTdt

from app.engines.hub import download
from app.errors import SetupError

_PARAKEET_LANGUAGES = "bg cs da de el en es et fi fr hr hu it lt lv mt nl pl pt ro ru sk sl sv uk"


@dataclass(frozen=True)
class Variant:
    repository: str
    loader: Any
    """onnx-asr's class for it."""
    features: str
    """onnx-asr's name for its input. Left to config.json, a folder without one gets v2's."""
    languages: tuple[str, ...] = ("ru",)
    early_seconds: float = 0.0
    """How long before their sound its tokens come, where that has been measured."""

    def file_names(self, quantization: str | None) -> dict[str, str]:
        version = self.features.removeprefix("gigaam_")
        return {
            role: pattern.replace("v?", version).replace("?", ".")
            for role, pattern in self.loader._get_model_files(quantization).items()
        }

    def missing_from(self, folder: Path, quantization: str | None) -> list[str]:
        names = self.file_names(quantization).values()
        return [name for name in names if not (folder / name).is_file()]


_V2, _V3 = "istupakov/gigaam-v2-onnx", "istupakov/gigaam-v3-onnx"
VARIANTS = {
    "gigaam-v2-ctc": Variant(_V2, GigaamV2Ctc, "gigaam_v2"),
    "gigaam-v2-rnnt": Variant(_V2, GigaamV2Rnnt, "gigaam_v2"),
    "gigaam-v3-ctc": Variant(_V3, GigaamV2Ctc, "gigaam_v3"),
    "gigaam-v3-rnnt": Variant(_V3, GigaamV2Rnnt, "gigaam_v3"),
    "gigaam-v3-e2e-ctc": Variant(_V3, GigaamV3E2eCtc, "gigaam_v3"),
    "gigaam-v3-e2e-rnnt": Variant(_V3, GigaamV3E2eRnnt, "gigaam_v3"),
    "parakeet-tdt-0.6b-v3": Variant(
        "istupakov/parakeet-tdt-0.6b-v3-onnx",
        NemoConformerTdt,
        "nemo128",
        tuple(_PARAKEET_LANGUAGES.split()),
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
