"""stable-ts and CTC forced alignment, for word_times.py. Runs in the peers' environment.

Reads pairs of an audio path and a transcript from standard input, and writes words to a file.
"""

import json
import re
import sys
from pathlib import Path
from types import ModuleType

import numpy as np
import torch
import whisper
from faster_whisper import decode_audio
from transformers import Wav2Vec2ForCTC, Wav2Vec2Processor, WhisperForConditionalGeneration

CTC_MODEL = "facebook/wav2vec2-base-960h"
OPENAI_NAMES = {
    "model.": "",
    "layers": "blocks",
    "self_attn_layer_norm": "attn_ln",
    "encoder_attn_layer_norm": "cross_attn_ln",
    "final_layer_norm": "mlp_ln",
    "self_attn": "attn",
    "encoder_attn": "cross_attn",
    "q_proj": "query",
    "k_proj": "key",
    "v_proj": "value",
    "out_proj": "out",
    "fc1": "mlp.0",
    "fc2": "mlp.2",
    "embed_tokens": "token_embedding",
    "embed_positions.weight": "positional_embedding",
    "encoder.layer_norm": "encoder.ln_post",
    "decoder.layer_norm": "decoder.ln",
}


def load_stable_ts(name):
    """OpenAI's model class, which stable-ts works best with, on the Hugging Face weights."""
    # stable-ts imports torchaudio but has no use for it here, and its wheel wants CUDA.
    sys.modules["torchaudio"] = ModuleType("torchaudio")
    import stable_whisper

    del sys.modules["torchaudio"]
    source = WhisperForConditionalGeneration.from_pretrained(f"openai/whisper-{name}")
    config = source.config
    shape = config.d_model, config.encoder_attention_heads
    audio, text = (1500, *shape, config.encoder_layers), (448, *shape, config.decoder_layers)
    dimensions = whisper.model.ModelDimensions(
        config.num_mel_bins, *audio, config.vocab_size, *text
    )
    model = whisper.model.Whisper(dimensions)
    state = {}
    for key, tensor in source.model.state_dict().items():
        for theirs, openai in OPENAI_NAMES.items():
            key = key.replace(theirs, openai)
        state[key] = tensor
    model.load_state_dict(state)
    model.set_alignment_heads(whisper._ALIGNMENT_HEADS[name])
    stable_whisper.modify_model(model)
    return model


def stable_ts(model, samples):
    result = model.transcribe(samples, verbose=None, fp16=False, language="en")
    return [{"word": w.word, "start": w.start, "end": w.end} for w in result.all_words()]


def forced_ctc(model, processor, samples, text):
    """As WhisperX does it: each character lasts until the next is emitted; bars part the words."""
    words = [word for word in text.split() if re.search("[A-Za-z]", word)]
    spelled = "|".join(re.sub("[^A-Z']", "", word.upper()) for word in words)
    tokens = processor.tokenizer.convert_tokens_to_ids(list(spelled))
    if not tokens:
        return []
    inputs = processor(samples, sampling_rate=16000, return_tensors="pt").input_values
    scores = model(inputs).logits[0].log_softmax(-1).numpy()
    best = np.append(0, np.full(len(tokens), -np.inf))
    emitted = []
    for frame in scores:
        stay, advance = best + frame[0], np.append(-np.inf, best[:-1] + frame[tokens])
        emitted.append(advance > stay)
        best = np.maximum(stay, advance)
    count, frames = len(tokens), []
    for frame in reversed(range(len(scores))):
        if emitted[frame][count]:
            frames.insert(0, frame)
            count -= 1
    times = np.append(frames, frames[-1] + 1) * len(samples) / 16000 / len(scores)
    return [
        {"word": word, "start": times[letters.start()], "end": times[letters.end()]}
        for word, letters in zip(words, re.finditer("[^|]+", spelled), strict=True)
    ]


@torch.inference_mode()
def main(name, output):
    work = [(decode_audio(path), text) for path, text in json.load(sys.stdin)]
    model = load_stable_ts(name)
    ctc = Wav2Vec2ForCTC.from_pretrained(CTC_MODEL), Wav2Vec2Processor.from_pretrained(CTC_MODEL)
    results = {
        "stable-ts": [stable_ts(model, samples) for samples, _ in work],
        "wav2vec2 CTC alignment": [forced_ctc(*ctc, samples, text) for samples, text in work],
    }
    Path(output).write_text(json.dumps(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
