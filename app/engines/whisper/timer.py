"""Times a window's words from the decoder's cross-attention."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from app.arrays import DeviceArray, Floats, Ints, namespace
from app.audio import SAMPLE_RATE
from app.audio.mel import levels
from app.engines.whisper.calibration import find_calibration
from app.engines.whisper.decoding import Row
from app.engines.whisper.vocabulary import Vocabulary
from app.engines.whisper.weights import Weights
from app.errors import InvalidOption
from app.options import AlignmentMethod, Options
from app.timing import standard
from app.timing.attention import AttentionPass, Head
from app.timing.dtw import spread_out
from app.timing.evidence import Evidence
from app.timing.standard import FRAME_SECONDS
from app.timing.words import Piece, TimedWord, is_punctuation

log = logging.getLogger(__name__)

_SHORTEST_WORD_SECONDS = 0.02

Words = list[list[Piece]]


def _spoken_tokens(words: Words) -> Ints:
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
    def __init__(
        self,
        weights: Weights,
        vocabulary: Vocabulary,
        attention: AttentionPass,
        alignment_heads: list[Head],
        data_dir: Path,
    ) -> None:
        self._vocabulary = vocabulary
        self.attention = attention
        self.layers = weights.layer_count("decoder")
        self.standard_heads = alignment_heads
        if not alignment_heads:
            log.warning("The model lists no alignment_heads; using its upper layers' heads.")
            upper = range(self.layers // 2, self.layers)
            heads = range(self.attention.heads_per_layer)
            self.standard_heads = [(layer, head) for layer in upper for head in heads]
        self.fingerprint = weights.fingerprint()
        self.calibration = find_calibration(self.fingerprint, data_dir)

    def method(self, options: Options) -> AlignmentMethod:
        if options.alignment == "calibrated" and self.calibration is None:
            raise InvalidOption(
                "This model has no calibration. Run `saidwhen calibrate` on it, or leave "
                "alignment out for the standard method.",
                "alignment",
            )
        return options.alignment or ("calibrated" if self.calibration else "standard")

    def _rows(self, row: Row, words: Words, heads: list[Head]) -> Iterator[DeviceArray]:
        """Each layer's [heads, tokens + 1, frames of real audio]. Row k predicts token k."""
        start = self._vocabulary.start(row.language, row.job.options.task)
        tokens = [token for pieces in words for piece in pieces for token in piece.token_ids]
        for layer in self.attention(row.states, start + tokens, heads):
            yield layer[:, len(start) - 1 :, : _frames(row)]

    def evidence(self, row: Row, words: Words, heads: list[Head]) -> Evidence:
        attention = namespace(row.states).concatenate(list(self._rows(row, words, heads)))
        return Evidence.gather(attention, row.states, row.job.samples, _spoken_tokens(words))

    def time_words(self, row: Row, words: Words) -> list[TimedWord]:
        """No words at all if there are more than could have been said in the time."""
        if not 0 < len(words) <= _frames(row):
            return []
        job, seconds = row.job, len(row.job.samples) / SAMPLE_RATE
        token_times = None
        if self.calibration and self.method(job.options) == "calibrated":
            readout = self.calibration.readout
            evidence = self.evidence(row, words, self.calibration.heads)
            spans = spread_out(readout.word_times(evidence), seconds, _SHORTEST_WORD_SECONDS)
            if job.options.token_times:
                token_times = readout.token_times(evidence, spans)
        else:
            times = standard.row_times(self._rows(row, words, self.standard_heads))
            spans = standard.trim_to_sound(times[_spoken_tokens(words)], levels(job.samples))
            spans = spread_out(spans, seconds, _SHORTEST_WORD_SECONDS)
            if job.options.token_times:
                token_times = times
        return _timed(words, spans, token_times)


def _frames(row: Row) -> int:
    return max(round(len(row.job.samples) / SAMPLE_RATE / FRAME_SECONDS), 1)


def _timed(words: Words, spans: Floats, token_times: Floats | None) -> list[TimedWord]:
    timed, token = [], 0
    for pieces, (start, end) in zip(words, spans.tolist(), strict=True):
        if token_times is not None:
            edges = token + np.cumsum([0, *(len(piece.token_ids) for piece in pieces)])
            times = pairwise([*token_times[edges[:-1]].tolist(), end])
            pieces = [replace(p, start=a, end=b) for p, (a, b) in zip(pieces, times, strict=True)]
            token = edges[-1]
        text = "".join(piece.text for piece in pieces)
        timed.append(TimedWord(text, start, end, tuple(pieces)).shifted(0, start, end))
    return timed
