"""Our decoder pass against CTranslate2's own."""

import json

import ctranslate2
import numpy as np
import pytest
from faster_whisper.feature_extractor import FeatureExtractor

from app.audio.mel import log_mel
from app.engines.whisper.checkpoint import locate
from app.engines.whisper.runtimes.attention_pass import AttentionPass
from app.engines.whisper.runtimes.ctranslate import CTranslate2
from app.engines.whisper.vocabulary import Vocabulary
from app.engines.whisper.weights import Weights
from app.timing.dtw import dtw
from app.timing.extent import Extent
from app.timing.standard import mean_attention
from tests.speech import RATE, SENTENCES, speak


@pytest.mark.parametrize("sentences", [2, 7], ids=["few tokens", "more than a head is wide"])
def test_attention_reproduces_the_path_of_align(settings, sentences):
    folder = locate("tiny", "float32", settings.cache_dir)
    runtime, vocabulary = CTranslate2(folder, "cpu", "float32", 1, 2), Vocabulary(folder, 51_865)
    samples = speak(SENTENCES[:sentences])[0]
    [encoding], frames = runtime.encode([log_mel(samples, 80, 3000)]), len(samples) // 320
    states = encoding.states[None]
    start, text = (
        vocabulary.start("en", "transcribe"),
        vocabulary.encode(" " + " ".join(SENTENCES[:sentences])),
    )
    model = ctranslate2.models.Whisper(str(folder))
    [theirs] = model.align(
        ctranslate2.StorageView.from_array(states), start[:-1], [text], 2 * frames
    )

    heads = [
        tuple(head) for head in json.loads((folder / "config.json").read_bytes())["alignment_heads"]
    ]
    tokens = [*start, *text, vocabulary.end_of_text]
    layers = AttentionPass(Weights(folder / "model.bin"), np)(states, [tokens], heads)
    # `align` takes its softmax over the real frames, and standardises over every row.
    [matrix] = mean_attention(
        (a[..., :frames] / a[..., :frames].sum(axis=3, keepdims=True) for a in layers),
        Extent.of(np.array([len(tokens)]), np.array([frames]), np),
    )
    entries = dict(reversed(theirs.alignments))
    assert dtw(-matrix[len(start) - 1 : -1]).tolist() == [entries[row] for row in sorted(entries)]


@pytest.mark.parametrize("bands", [80, 128])
def test_mel_equals_faster_whispers_on_padded_audio(bands):
    samples = speak(SENTENCES[:1])[0][:-8100]
    expected = FeatureExtractor(bands)(np.pad(samples, (0, 30 * RATE - len(samples))), padding=0)
    assert np.allclose(log_mel(samples, bands, 3000), expected, atol=1e-3)
