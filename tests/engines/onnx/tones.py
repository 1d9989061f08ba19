"""Small models with GigaAM's file names, inputs, outputs and vocabulary format.

They hear a language in which each token is a tone, so a test knows the true text and times.
"""

import numpy as np
from onnx_asr.preprocessors.numpy_preprocessor import GigaamPreprocessorNumpy

from benchmarks.onnx_models.graph import Graph, write_vocabulary
from tests.speech import RATE, silence

CHARACTERS = ["▁", *(chr(ord("а") + i) for i in range(32))]
PIECES = ["<unk>", "▁", ",", ".", "▁При", "вет", "▁мир", "▁Это", "▁я", "2", "5", "▁раз"]
TEXT = {False: "привет мир это я", True: "Привет, мир. Это я 25 раз."}
_SAID_IN_PIECES = [["▁При", "вет", ","], ["▁мир", "."], ["▁Это"], ["▁я"], ["▁", "2", "5"]]
_SAID_IN_PIECES += [["▁раз", "."]]

_BANDS, _FIRST_BAND = 64, 28
_ENCODER_WIDTH, _DECODER_WIDTH = 768, 320


def _tokens(name):
    return PIECES if "e2e" in name else CHARACTERS


def say(name, pause=0.4):
    """Samples of TEXT for this model, and each word's true (start, end)."""
    words = _SAID_IN_PIECES if "e2e" in name else [f"▁{word}" for word in TEXT[False].split()]
    filters = GigaamPreprocessorNumpy(f"gigaam_{name.split('-')[1]}")._melscale_fbanks
    centres = np.linspace(0, RATE / 2, len(filters)) @ filters / filters.sum(axis=0)
    parts, spans = [silence(pause)], []
    for word in words:
        start = sum(map(len, parts)) / RATE
        for token in word:
            time = np.arange(RATE * (0.2 if token[-1].isalnum() else 0.08)) / RATE
            fade = np.minimum(np.minimum(time, time[::-1]) / 0.005, 1)
            pitch = centres[_FIRST_BAND + _tokens(name).index(token)]
            parts.append(0.3 * fade * np.sin(2 * np.pi * pitch * time))
        spans.append((start, sum(map(len, parts)) / RATE))
        parts.append(silence(pause))
    return np.concatenate(parts).astype(np.float32), np.array(spans)


def write_model(folder, name, suffix=""):
    """No config.json is written: a model must load rightly without one."""
    folder.mkdir(parents=True, exist_ok=True)
    stem = name.removeprefix("gigaam-").replace("-", "_")
    tokens = [*_tokens(name), "<blk>"]
    write_vocabulary(folder / f"{stem if 'e2e' in name else stem[:2]}_vocab.txt", tokens)
    if name.endswith("ctc"):
        g = Graph()
        logits = _logits(g, "features", len(tokens))
        g.input("feature_lengths", np.int64, ["batch"])
        g.save(folder / f"{stem}{suffix}.onnx", log_probs=(g.LogSoftmax(logits), np.float32))
    else:
        for part, write in ("encoder", _encoder), ("decoder", _decoder), ("joint", _joint):
            write(Graph(), folder / f"{stem}_{part}{suffix}.onnx", len(tokens))
    return folder


def _logits(g, features, size):
    """[batch, frames, size]: a token's is its band's level. Blank wins when all are quiet."""
    kernel = np.zeros((size, _BANDS, 1))
    kernel[: size - 1, :, 0] = 4 * np.eye(size - 1, _BANDS, _FIRST_BAND)
    bias = np.append(np.zeros(size - 1), 12.0)
    g.input(features, np.float32, ["batch", _BANDS, "steps"])
    return g.Transpose(g.Conv(features, kernel, bias, strides=[4]), perm=[0, 2, 1])


def _encoder(g, path, size):
    heard = g.MatMul(g.Hardmax(_logits(g, "audio_signal", size)), np.eye(size, _ENCODER_WIDTH))
    frames = g.Div(g.Add(g.input("length", np.int64, ["batch"]), 3), 4)
    g.save(
        path,
        encoded=(g.Transpose(heard, perm=[0, 2, 1]), np.float32),
        encoded_len=(g.Cast(frames, to=6), np.int32),
    )


def _decoder(g, path, size):
    last = g.Gather(np.eye(size, _DECODER_WIDTH), g.input("x", np.int64, [1, 1]))
    h, c = (g.input(name, np.float32, [1, 1, _DECODER_WIDTH]) for name in ("h.1", "c.1"))
    g.save(path, dec=(last, np.float32), h=(last, np.float32), c=(g.Add(h, c), np.float32))


def _joint(g, path, size):
    """The token heard, unless it is the last one given: so each comes once, on its first frame."""

    def scores(name, width, weight):
        row = g.Transpose(g.input(name, np.float32, [1, width, 1]), perm=[0, 2, 1])
        return g.MatMul(row, np.eye(width, size) * np.append(np.full(size - 1, weight), 0))

    logits = g.Add(scores("enc", _ENCODER_WIDTH, 20.0), scores("dec", _DECODER_WIDTH, -20.0))
    logits = g.Add(logits, np.append(np.zeros(size - 1), 10.0))
    g.save(path, joint=(g.Unsqueeze(g.LogSoftmax(logits), [1]), np.float32))
