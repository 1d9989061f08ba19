"""facebook/wav2vec2-base-960h as an onnx-asr model: trained CTC weights, in English, which go
through the same decoding and word code as GigaAM's."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import snapshot_download
from onnx_asr.asr import _AsrWithCtcDecoding
from onnx_asr.preprocessors.preprocessor import IdentityPreprocessor
from safetensors.numpy import load_file

from app.engines.onnx.catalogue import Variant
from benchmarks.onnx_models.graph import Graph, write_vocabulary

_STRIDES = (5, 2, 2, 2, 2, 2, 2)
_LAYERS, _HEADS, _WIDTH = 12, 12, 768


class Wav2Vec2Ctc(_AsrWithCtcDecoding):
    _preprocessor_name = "identity"
    _subsampling_factor = 2

    def __init__(self, files, preprocessor_factory, options):
        super().__init__(files, preprocessor_factory, options)
        self._model = onnxruntime.InferenceSession(files["model"], **options)

    @staticmethod
    def _get_model_files(quantization=None):
        return {"model": "wav2vec2.onnx", "vocab": "vocab.txt"}

    def _encode(self, samples, lengths):
        scaled = (samples - samples.mean()) / np.sqrt(samples.var() + 1e-7)
        (log_probs,) = self._model.run(None, {"samples": scaled})
        return log_probs, np.array([log_probs.shape[1]])


WAV2VEC2 = Variant(
    "facebook/wav2vec2-base-960h",
    Wav2Vec2Ctc,
    IdentityPreprocessor,
    {"model": "wav2vec2"},
    "vocab.txt",
    subsampling=2,
    languages=("en",),
)


def export(folder):
    """Returns the files that it wrote, by their roles."""
    source = Path(
        snapshot_download(WAV2VEC2.repository, allow_patterns=["*.json", "*.safetensors"])
    )
    weights = load_file(source / "model.safetensors")
    weights = {name.removeprefix("wav2vec2."): value for name, value in weights.items()}
    g = Graph()

    def linear(x, name):
        return g.Add(g.MatMul(x, weights[f"{name}.weight"].T), weights[f"{name}.bias"])

    def norm(x, name, operator=g.LayerNormalization):
        return operator(x, weights[f"{name}.weight"], weights[f"{name}.bias"])

    def swapped(x):
        return g.Transpose(x, perm=[0, 2, 1])

    def attention(x, name):
        def heads(part, order):
            split = g.Reshape(linear(x, f"{name}.{part}_proj"), [0, 0, _HEADS, -1])
            return g.Transpose(split, perm=order)

        scores = g.MatMul(heads("q", [0, 2, 1, 3]), heads("k", [0, 2, 3, 1]))
        shares = g.Softmax(g.Mul(scores, (_WIDTH / _HEADS) ** -0.5))
        mixed = g.Transpose(g.MatMul(shares, heads("v", [0, 2, 1, 3])), perm=[0, 2, 1, 3])
        return linear(g.Reshape(mixed, [0, 0, _WIDTH]), f"{name}.out_proj")

    x = g.Unsqueeze(g.input("samples", np.float32, [1, "length"]), [1])
    for layer, stride in enumerate(_STRIDES):
        name = f"feature_extractor.conv_layers.{layer}"
        x = g.Conv(x, weights[f"{name}.conv.weight"], strides=[stride])
        x = g.Gelu(x if layer else norm(x, f"{name}.layer_norm", g.InstanceNormalization))
    x = linear(norm(swapped(x), "feature_projection.layer_norm"), "feature_projection.projection")

    gain, direction, bias = (
        weights[f"encoder.pos_conv_embed.conv.{part}"] for part in ("weight_g", "weight_v", "bias")
    )
    kernel = gain * direction / np.linalg.norm(direction, axis=(0, 1), keepdims=True)
    positions = g.Gelu(g.Conv(swapped(x), kernel, bias, group=16, pads=[64, 63]))
    x = norm(g.Add(x, swapped(positions)), "encoder.layer_norm")
    for layer in range(_LAYERS):
        name = f"encoder.layers.{layer}"
        x = norm(g.Add(x, attention(x, f"{name}.attention")), f"{name}.layer_norm")
        wide = g.Gelu(linear(x, f"{name}.feed_forward.intermediate_dense"))
        x = g.Add(x, linear(wide, f"{name}.feed_forward.output_dense"))
        x = norm(x, f"{name}.final_layer_norm")

    folder.mkdir(parents=True, exist_ok=True)
    numbers = json.loads((source / "vocab.json").read_bytes())
    renamed = {"<pad>": "<blk>", "|": "▁"}
    tokens = [renamed.get(token, token) for token in sorted(numbers, key=numbers.get)]
    write_vocabulary(folder / "vocab.txt", tokens)
    g.save(folder / "wav2vec2.onnx", log_probs=(g.LogSoftmax(linear(x, "lm_head")), np.float32))
    return {role: folder / name for role, name in WAV2VEC2.file_names(None).items()}
