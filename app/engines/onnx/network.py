"""One model's graphs, and greedy decoding that keeps each token's frames and probability.

This and the catalogue are all that use onnx-asr's private parts: its public results have neither
token ids nor the frames' probabilities.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from onnx_asr.asr import _AsrWithCtcDecoding
from onnx_asr.loader import Manager

from app.arrays import Floats, Ints
from app.audio import SAMPLE_RATE
from app.engines.onnx.catalogue import Variant

_FEWEST_SAMPLES = SAMPLE_RATE // 10  # feature extraction needs a few whole frames


@dataclass(frozen=True)
class Emissions:
    """Tokens, in the order in which the model gave them."""

    ids: Ints
    frames: Ints
    """[tokens, 2]: the first frame, and the one after the last."""
    log_probs: Floats
    path_log_prob: float
    """Of all that was chosen. A CTC model's includes its blanks."""


def greedy_ctc(log_probs: Floats, blank: int) -> Emissions:
    """A token is a run of frames on which it is the likeliest, and is as sure as the best one."""
    best = log_probs.argmax(axis=1)
    firsts = np.flatnonzero(np.diff(best, prepend=-1))
    frames = np.stack([firsts, np.append(firsts[1:], len(best))], axis=1)
    chosen = log_probs.max(axis=1)
    peaks = np.maximum.reduceat(chosen, firsts)
    kept = best[firsts] != blank
    return Emissions(best[firsts][kept], frames[kept], peaks[kept], float(chosen.sum()))


class Network:
    def __init__(self, variant: Variant, files: dict[str, Path], options: dict[str, Any]) -> None:
        features = Manager(providers=["CPUExecutionProvider"])._create_preprocessor(
            variant.features
        )
        self.model = variant.loader(files, lambda _: features, options)
        self.is_ctc = isinstance(self.model, _AsrWithCtcDecoding)
        self.frame_seconds: float = self.model.window_step * self.model._subsampling_factor
        self.spellings: list[str] = [
            "" if len(token) > 2 and token[0] + token[-1] == "<>" else token
            for _, token in sorted(self.model._vocab.items())
        ]
        """By token id. A word's first has a leading space; <blk>, <unk> and the like are empty."""

    def encode(self, samples: Floats) -> Floats:
        """[frames, ...]: log-probabilities of tokens from a CTC model, states from a transducer."""
        padded = np.pad(samples, (0, max(_FEWEST_SAMPLES - len(samples), 0))).astype(np.float32)
        features, steps = self.model._preprocessor(padded[None], np.array([len(padded)]))
        encoded, frames = self.model._encode(features.astype(np.float32, copy=False), steps)
        window: Floats = encoded[0, : frames[0]]
        return window

    def decode(self, encoded: Floats) -> Emissions:
        if self.is_ctc:
            return greedy_ctc(encoded, self.model._blank_idx)
        rows = self.model._decoding(encoded[None], np.array([len(encoded)]), need_logprobs=True)
        ids, frames, log_probs = next(rows)
        spans = np.array([(frame, frame + 1) for frame in frames], np.int64).reshape(-1, 2)
        return Emissions(np.array(ids, np.int64), spans, np.array(log_probs), float(sum(log_probs)))
