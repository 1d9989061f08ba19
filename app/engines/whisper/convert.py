"""Writes a Transformers Whisper checkpoint in CTranslate2's format, without PyTorch."""

import json
import shutil
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16, in which many fine-tunes are saved)
import numpy as np
from ctranslate2.specs import WhisperSpec
from numpy.typing import NDArray
from safetensors import safe_open
from tokenizers import Tokenizer

from app.core.errors import SetupError


class _Tensors:
    """A checkpoint's arrays by name, read one at a time from however many shards."""

    def __init__(self, folder: Path) -> None:
        shards: list[Any] = [
            safe_open(path, framework="numpy")
            for pattern in ("model.safetensors", "model-*-of-*.safetensors")
            for path in folder.glob(pattern)
        ]
        self._shards = {name: shard for shard in shards for name in shard.keys()}  # noqa: SIM118
        if not self._shards:
            raise SetupError(f"{folder} has no model.safetensors; save it with safetensors.")

    def __contains__(self, name: str) -> bool:
        return name in self._shards

    def __getitem__(self, name: str) -> NDArray[Any]:
        array: NDArray[Any] = self._shards[name].get_tensor(name)
        return array if array.dtype == np.float16 else array.astype(np.float32)

    def fill_linear(self, spec: Any, *names: str) -> None:
        """Several names are fused into one layer. Whisper's key projections have no bias."""
        weights = [self[f"{name}.weight"] for name in names]
        spec.weight = np.concatenate(weights)
        spec.bias = np.concatenate(
            [
                self[f"{name}.bias"] if f"{name}.bias" in self else np.zeros_like(weight[:, 0])
                for name, weight in zip(names, weights, strict=True)
            ]
        )

    def fill_norm(self, spec: Any, name: str) -> None:
        spec.gamma = self[f"{name}.weight"]
        spec.beta = self[f"{name}.bias"]

    def fill_stack(self, spec: Any, stack: str) -> None:
        spec.position_encodings.encodings = self[f"{stack}.embed_positions.weight"]
        self.fill_norm(spec.layer_norm, f"{stack}.layer_norm")
        for index, layer in enumerate(spec.layer):
            name = f"{stack}.layers.{index}"
            own, cross = f"{name}.self_attn", f"{name}.encoder_attn"
            self.fill_norm(layer.self_attention.layer_norm, f"{own}_layer_norm")
            self.fill_linear(layer.self_attention.linear[0], *(f"{own}.{x}_proj" for x in "qkv"))
            self.fill_linear(layer.self_attention.linear[1], f"{own}.out_proj")
            self.fill_norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")
            self.fill_linear(layer.ffn.linear_0, f"{name}.fc1")
            self.fill_linear(layer.ffn.linear_1, f"{name}.fc2")
            if stack == "model.decoder":
                self.fill_norm(layer.attention.layer_norm, f"{cross}_layer_norm")
                self.fill_linear(layer.attention.linear[0], f"{cross}.q_proj")
                self.fill_linear(layer.attention.linear[1], f"{cross}.k_proj", f"{cross}.v_proj")
                self.fill_linear(layer.attention.linear[2], f"{cross}.out_proj")


def convert(source: Path, target: Path, quantization: str) -> None:
    config = json.loads((source / "config.json").read_bytes())
    if config.get("model_type") != "whisper":
        raise SetupError(f"{source} holds a {config.get('model_type')} model, not Whisper.")
    if (generation := source / "generation_config.json").exists():
        config |= json.loads(generation.read_bytes())
    if not (source / "tokenizer.json").exists():
        raise SetupError(f"{source} has no tokenizer.json; copy it from the model's base.")

    tensors = _Tensors(source)
    spec = WhisperSpec(
        config["encoder_layers"],
        config["encoder_attention_heads"],
        config["decoder_layers"],
        config["decoder_attention_heads"],
    )
    tensors.fill_stack(spec.encoder, "model.encoder")
    tensors.fill_stack(spec.decoder, "model.decoder")
    tensors.fill_linear(spec.encoder.conv1, "model.encoder.conv1")
    tensors.fill_linear(spec.encoder.conv2, "model.encoder.conv2")
    embeddings = tensors["model.decoder.embed_tokens.weight"]
    spec.decoder.embeddings.weight = embeddings
    untied = "proj_out.weight" in tensors
    spec.decoder.projection.weight = tensors["proj_out.weight"] if untied else embeddings

    # The empty token must survive: CTranslate2 tells multilingual models by it.
    ids = Tokenizer.from_file(str(source / "tokenizer.json")).get_vocab()
    tokens = sorted(ids, key=ids.__getitem__)
    tokens += [f"<|{step * 0.02:.2f}|>" for step in range(len(embeddings) - len(tokens))]
    spec.register_vocabulary(tokens)
    spec.config.suppress_ids = config.get("suppress_tokens") or []
    spec.config.suppress_ids_begin = config.get("begin_suppress_tokens") or []
    spec.config.alignment_heads = config.get("alignment_heads") or []
    spec.config.lang_ids = list(range(ids["<|startoftranscript|>"] + 1, ids["<|translate|>"]))

    spec.validate()
    spec.optimize(quantization)
    spec.save(str(target))
    for name in ("tokenizer.json", "preprocessor_config.json"):
        if (source / name).exists():
            shutil.copyfile(source / name, target / name)
