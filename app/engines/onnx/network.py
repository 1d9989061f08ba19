"""One model's graphs, and greedy decoding that keeps each token's frames and probability."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from app.audio import SAMPLE_RATE
from app.core.arrays import Floats, Ints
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


def _read_vocabulary(path: Path) -> list[str]:
    """By token id. Each line is a token and its id, and "▁" stands for a space."""
    entries = (line.rsplit(" ", 1) for line in path.read_text("utf-8").strip("\n").split("\n"))
    return [token.replace("▁", " ") for token, _ in sorted(entries, key=lambda it: int(it[1]))]


class Network:
    def __init__(self, variant: Variant, files: dict[str, Path], options: dict[str, Any]) -> None:
        self._features = variant.features()
        self._model = variant.loader(files, lambda _: self._features, options)
        self.is_ctc = "model" in variant.graphs
        subsampling = self._model.config.get("subsampling_factor", variant.subsampling)
        self.frame_seconds: float = self._model.window_step * subsampling
        tokens = _read_vocabulary(files["vocab"])
        self._ids = {token: id for id, token in enumerate(tokens)}
        self.spellings = ["" if len(t) > 2 and t[0] + t[-1] == "<>" else t for t in tokens]
        """By token id. A word's first has a leading space; <blk>, <unk> and the like are empty."""

    def log_probs(self, samples: Floats) -> Floats:
        """A CTC model's, [frames, tokens]."""
        # The one private name of onnx-asr's that is used: no public result has every frame.
        encoded, frames = self._model._encode(*self._features(*_batch_of_one(samples)))
        window: Floats = encoded[0, : frames[0]]
        return window

    def emissions(self, samples: Floats) -> Emissions:
        if self.is_ctc:
            return greedy_ctc(self.log_probs(samples), self._ids["<blk>"])
        [result] = self._model.recognize_batch(*_batch_of_one(samples), need_logprobs=True)
        ids = np.array([self._ids[token] for token in result.tokens], np.int64)
        firsts = np.rint(np.divide(result.timestamps, self.frame_seconds)).astype(np.int64)
        frames = np.stack([firsts, firsts + 1], axis=1)
        return Emissions(ids, frames, np.array(result.logprobs), float(sum(result.logprobs)))


def _batch_of_one(samples: Floats) -> tuple[Floats, Ints]:
    padded = np.pad(samples, (0, max(_FEWEST_SAMPLES - len(samples), 0))).astype(np.float32)
    return padded[None], np.array([len(padded)])
