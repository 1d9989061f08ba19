"""Untrimmed standard token times against Transformers', in float32, on the same tokens.

PEERS_PYTHON -m benchmarks.word_times.transformers_parity FOLDER [MODEL]
"""

import sys
import tempfile
from pathlib import Path

import ctranslate2
import numpy as np
import torch
from transformers import WhisperForConditionalGeneration, WhisperProcessor

from app.audio.mel import HOP, log_mel
from app.audio.recording import read_samples
from app.engines.whisper.checkpoint import locate
from app.engines.whisper.runtimes.attention_pass import AttentionPass
from app.engines.whisper.weights import Weights
from app.timing.extent import Extent
from app.timing.standard import FRAME_SECONDS, row_times

PROMPT_TOKENS = 3  # start, language, task


@torch.inference_mode()
def main(folder, name="openai/whisper-base"):
    model = WhisperForConditionalGeneration.from_pretrained(
        name, attn_implementation="eager"
    ).float()
    processor = WhisperProcessor.from_pretrained(name)
    heads = [tuple(head) for head in model.generation_config.alignment_heads]
    differences = []
    with tempfile.TemporaryDirectory() as cache:
        converted = locate(name, "float32", Path(cache))
        encoder = ctranslate2.models.Whisper(str(converted), compute_type="float32")
        attention = AttentionPass(Weights(converted / "model.bin"), np)
        for path in sorted(Path(folder).glob("*.flac"))[:20]:
            samples = read_samples(path)
            inputs = processor(
                samples, sampling_rate=16000, return_tensors="pt", return_attention_mask=True
            )
            # What the pipeline's return_timestamps="word" asks of generate.
            output = model.generate(
                **inputs,
                language="en",
                return_timestamps=True,
                return_token_timestamps=True,
                return_dict_in_generate=True,
                force_unique_generate_call=True,
            )
            tokens = output["sequences"][0].tolist()[:-1]  # the last token is never an input
            theirs = output["token_timestamps"][0].numpy()[PROMPT_TOKENS:-1]

            mel = log_mel(samples, encoder.n_mels, 3000)[None]
            states = np.array(encoder.encode(ctranslate2.StorageView.from_array(mel)))
            frames = -(-len(samples) // HOP) // 2
            layers = (a[:, :, PROMPT_TOKENS:, :frames] for a in attention(states, [tokens], heads))
            extent = Extent.of(np.array([len(tokens) - PROMPT_TOKENS]), np.array([frames]), np)
            [ours] = row_times(layers, extent)
            differences += list(abs(ours - theirs) / FRAME_SECONDS)
    within = np.mean(np.array(differences) < 1.01)
    print(f"{within:.1%} of {len(differences)} tokens are within one frame")
    return int(within < 0.95)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
