"""Times a window's words from the decoder's cross-attention."""

import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from app.arrays import DeviceArray, Floats, Ints
from app.audio import SAMPLE_RATE
from app.audio.mel import levels
from app.engines.base import Job
from app.engines.whisper.attention import AttentionPass, Head
from app.engines.whisper.weights import Weights
from app.errors import InvalidOption
from app.options import AlignmentMethod, Options
from app.timing import standard
from app.timing.dtw import spread_out
from app.timing.standard import FRAME_SECONDS
from app.timing.words import Piece, TimedWord, is_punctuation

log = logging.getLogger(__name__)

_SHORTEST_WORD_SECONDS = 0.02


def spoken_tokens(words: Sequence[Sequence[Piece]]) -> Ints:
    """[words, 2]: each word's first token and the one after its last, less edge punctuation."""
    spans, token = [], 0
    for pieces in words:
        edges = token + np.cumsum([0, *(len(piece.token_ids) for piece in pieces)])
        spoken = [i for i, piece in enumerate(pieces) if not is_punctuation(piece.text)]
        first, last = (spoken[0], spoken[-1]) if spoken else (0, len(pieces) - 1)
        spans.append((edges[first], edges[last + 1]))
        token = edges[-1]
    return np.array(spans)


class WordTimer:
    def __init__(self, folder: Path, weights: Weights, xp: Any, data_dir: Path) -> None:
        self.attention = AttentionPass(weights, xp)
        self.layers = weights.layer_count("decoder")
        listed = json.loads((folder / "config.json").read_bytes()).get("alignment_heads")
        self.standard_heads: list[Head] = [(layer, head) for layer, head in listed or []]
        if not listed:
            log.warning("The model lists no alignment_heads; using its upper layers' heads.")
            upper = range(self.layers // 2, self.layers)
            heads = range(self.attention.heads_per_layer)
            self.standard_heads = [(layer, head) for layer in upper for head in heads]
        self.readout = None

    def method(self, options: Options) -> AlignmentMethod:
        if options.alignment == "calibrated" and self.readout is None:
            raise InvalidOption(
                "This model has no calibration. Run `saidwhen calibrate` on it, or leave "
                "alignment out for the standard method.",
                "alignment",
            )
        return options.alignment or ("standard" if self.readout is None else "calibrated")

    def rows(
        self, job: Job, states: DeviceArray, start: list[int], tokens: list[int], heads: list[Head]
    ) -> Iterator[DeviceArray]:
        """Each layer's [heads, tokens + 1, frames of real audio]. Row k predicts token k."""
        frames = max(round(len(job.samples) / SAMPLE_RATE / FRAME_SECONDS), 1)
        for layer in self.attention(states, start + tokens, heads):
            yield layer[:, len(start) - 1 :, :frames]

    def time_words(
        self, job: Job, states: DeviceArray, start: list[int], words: list[list[Piece]]
    ) -> list[TimedWord]:
        if not words:
            return []
        tokens = [token for pieces in words for piece in pieces for token in piece.token_ids]
        layers = self.rows(job, states, start, tokens, self.standard_heads)
        token_edges = standard.row_times(layers)
        spans = standard.trim_to_sound(token_edges[spoken_tokens(words)], levels(job.samples))
        spans = spread_out(spans, len(job.samples) / SAMPLE_RATE, _SHORTEST_WORD_SECONDS)
        return _timed(words, spans, token_edges if job.options.token_times else None)


def _timed(words: list[list[Piece]], spans: Floats, token_edges: Floats | None) -> list[TimedWord]:
    timed, token = [], 0
    for pieces, (start, end) in zip(words, spans.tolist(), strict=True):
        text = "".join(piece.text for piece in pieces)
        if token_edges is not None:
            pieces = [
                replace(
                    piece,
                    start=token_edges[token],
                    end=max(token_edges[token := token + len(piece.token_ids)], end / 1e3),
                )
                for piece in pieces
            ]
        timed.append(TimedWord(text, start, end, tuple(pieces)).shifted(0, start, end))
    return timed
