"""Exports nvidia/parakeet-tdt-0.6b-v3 in int8, with the files and names that onnx-asr reads.

Needs torch, transformers, onnx and onnxruntime, and 10 GB of memory.

    python benchmarks/onnx_models/export_parakeet.py FOLDER
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from transformers import AutoTokenizer, ParakeetForTDT

REPOSITORY = "nvidia/parakeet-tdt-0.6b-v3"


class Encoder(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.encoder, self.projector = model.encoder, model.encoder_projector

    def forward(self, features, length):
        mask = torch.arange(features.shape[2]) < length[:, None]
        encoded = self.encoder(features.transpose(1, 2), mask)
        states = self.projector(encoded.last_hidden_state)
        return states.transpose(1, 2), encoded.attention_mask.long().sum(-1)


class DecoderJoint(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.decoder, self.joint = model.decoder, model.joint

    def forward(self, encoded, targets, target_length, hidden, cell):
        output, state = self.decoder.lstm(self.decoder.embedding(targets), (hidden, cell))
        logits = self.joint(self.decoder.decoder_projector(output), encoded.transpose(1, 2))
        # The length is returned only so that it stays an input of the graph.
        return logits[:, None], target_length + 0, *state


def export(module, inputs, outputs, axes, path):
    with TemporaryDirectory() as scratch, torch.no_grad():
        full = f"{scratch}/model.onnx"
        torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            full,
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes=axes,
            dynamo=False,
        )
        quantize_dynamic(
            full, path, ["MatMul", "LSTM"], per_channel=True, weight_type=QuantType.QInt8
        )


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    model = ParakeetForTDT.from_pretrained(REPOSITORY, attn_implementation="eager")
    blank, width = model.config.blank_token_id, model.config.decoder_hidden_size
    tokens = AutoTokenizer.from_pretrained(REPOSITORY).convert_ids_to_tokens(range(blank))
    lines = (f"{token} {number}\n" for number, token in enumerate([*tokens, "<blk>"]))
    (folder / "vocab.txt").write_text("".join(lines), "utf-8")
    config = {"model_type": "nemo-conformer-tdt", "features_size": 128, "subsampling_factor": 8}
    (folder / "config.json").write_text(json.dumps(config))
    export(
        DecoderJoint(model),
        {
            "encoder_outputs": torch.zeros(1, width, 1),
            "targets": torch.tensor([[blank]], dtype=torch.int32),
            "target_length": torch.tensor([1], dtype=torch.int32),
            "input_states_1": torch.zeros(2, 1, width),
            "input_states_2": torch.zeros(2, 1, width),
        },
        ["outputs", "prednet_lengths", "output_states_1", "output_states_2"],
        {},
        folder / "decoder_joint-model.int8.onnx",
    )
    export(
        Encoder(model),
        {"audio_signal": torch.randn(1, 128, 101), "length": torch.tensor([100])},
        ["outputs", "encoded_lengths"],
        {"audio_signal": {2: "steps"}, "outputs": {2: "frames"}},
        folder / "encoder-model.int8.onnx",
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
