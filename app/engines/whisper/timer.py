"""Times windows' words from the decoder's cross-attention."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from app.audio.mel import levels
from app.core.arrays import DeviceArray, Floats, Ints
from app.core.errors import InvalidOption
from app.core.options import AlignmentMethod, Options
from app.engines.whisper.calibration import Calibration, find_calibration
from app.engines.whisper.decoding import Row
from app.engines.whisper.runtimes.base import Head, Runtime
from app.engines.whisper.vocabulary import Vocabulary
from app.engines.whisper.weights import Weights
from app.text.pieces import Piece
from app.text.punctuation import is_punctuation
from app.text.scripts import hissing_edges
from app.timing import standard
from app.timing.dtw import spread_out
from app.timing.evidence import Evidence, Sound
from app.timing.extent import Extent
from app.timing.pause_edges import tighten
from app.timing.standard import FRAME_SECONDS
from app.timing.timed_word import TimedWord

log = logging.getLogger(__name__)

_SHORTEST_WORD_SECONDS = 0.02

Words = list[list[Piece]]
Map = Callable[..., Iterable[Any]]
"""`map`, or a pool's."""


@dataclass(frozen=True, eq=False)
class Untimed:
    """A window whose words are known."""

    row: Row
    words: Words

    @property
    def tokens(self) -> list[int]:
        return [token for pieces in self.words for piece in pieces for token in piece.token_ids]

    @property
    def frames(self) -> int:
        return max(round(self.row.excerpt.seconds / FRAME_SECONDS), 1)

    def spread(self, spans: Floats) -> Floats:
        return spread_out(spans, self.row.excerpt.seconds, _SHORTEST_WORD_SECONDS)

    def tightened(self, spans: Floats, sound: Sound) -> Floats:
        hisses = [hissing_edges("".join(piece.text for piece in word)) for word in self.words]
        return self.spread(tighten(self.spread(spans), sound.bands, np.array(hisses)))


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
        runtime: Runtime[Any],
        alignment_heads: list[Head],
        data_dir: Path,
    ) -> None:
        self._vocabulary = vocabulary
        self._runtime = runtime
        self.heads_per_layer = int(weights.read("decoder/num_heads"))
        self.layers = weights.layer_count("decoder")
        self.standard_heads = alignment_heads
        if not alignment_heads:
            log.warning("The model lists no alignment_heads; using its upper layers' heads.")
            upper = range(self.layers // 2, self.layers)
            heads = range(self.heads_per_layer)
            self.standard_heads = [(layer, head) for layer in upper for head in heads]
        self.fingerprint = weights.fingerprint()
        self.calibration = found = find_calibration(self.fingerprint, data_dir)
        if found and runtime.xp is not np:
            self.calibration = replace(found, readout=found.readout.on(runtime.xp))

    def load_weights(self, row: Row) -> None:
        """A runtime may load those that word times need only at their first use."""
        heads = [*self.standard_heads, *(self.calibration.heads if self.calibration else ())]
        list(self._attend([Untimed(row, [])], heads))

    def method(self, options: Options) -> AlignmentMethod:
        if options.alignment == "calibrated" and self.calibration is None:
            raise InvalidOption(
                "This model has no calibration. Run `saidwhen calibrate` on it, or leave "
                "alignment out for the standard method.",
                "alignment",
            )
        return options.alignment or ("calibrated" if self.calibration else "standard")

    def time_words(self, windows: Sequence[Untimed], each: Map = map) -> list[list[TimedWord]]:
        """A window gets no words at all if it has more than could have been said in the time."""
        batches: dict[tuple[AlignmentMethod, int], list[Untimed]] = defaultdict(list)
        for window in windows:
            if 0 < len(window.words) <= window.frames:
                batches[
                    self.method(window.row.excerpt.options), len(window.row.encoding.states)
                ].append(window)
        timed: dict[Untimed, list[TimedWord]] = {}
        for (method, _), batch in batches.items():
            if self.calibration and method == "calibrated":
                spans, token_times = self._calibrated(batch, self.calibration, each)
            else:
                spans, token_times = self._standard(batch)
            for number, window in enumerate(batch):
                wanted = token_times[number] if window.row.excerpt.options.token_times else None
                timed[window] = _timed(window.words, spans[number], wanted)
        return [timed.get(window, []) for window in windows]

    def evidence(self, batch: Sequence[Untimed], heads: list[Head], each: Map = map) -> Evidence:
        samples = [window.row.excerpt.samples for window in batch]
        sounds = each(Sound.of, samples, [window.frames for window in batch])
        xp, extent = self._runtime.xp, self._extent(batch)
        states = xp.stack([window.row.encoding.states for window in batch])
        attention = xp.concatenate(list(self._attend(batch, heads)))
        tokens = [_spoken_tokens(window.words) for window in batch]
        return Evidence.gather(attention, states, list(sounds), tokens, extent)

    def _calibrated(
        self, batch: list[Untimed], calibration: Calibration, each: Map
    ) -> tuple[list[Floats], list[Floats]]:
        """Each window's word spans, and its token times if any window asks for them."""
        readout, evidence = calibration.readout, self.evidence(batch, calibration.heads, each)
        spans = list(
            map(
                Untimed.tightened, batch, readout.word_times(evidence), evidence.sounds, strict=True
            )
        )
        asked = any(window.row.excerpt.options.token_times for window in batch)
        return spans, readout.token_times(evidence, spans) if asked else []

    def _standard(self, batch: list[Untimed]) -> tuple[list[Floats], list[Floats]]:
        attention = self._attend(batch, self.standard_heads)
        token_times = standard.row_times(attention, self._extent(batch))
        spans = []
        for window, times in zip(batch, token_times, strict=True):
            rough, sound = times[_spoken_tokens(window.words)], levels(window.row.excerpt.samples)
            spans.append(window.spread(standard.trim_to_sound(rough, sound)))
        return spans, token_times

    def _extent(self, batch: Sequence[Untimed]) -> Extent:
        rows, frames = np.array([(len(window.tokens) + 1, window.frames) for window in batch]).T
        return Extent.of(rows, frames, self._runtime.xp)

    def _attend(self, batch: Sequence[Untimed], heads: list[Head]) -> Iterator[DeviceArray]:
        """Each layer's [heads, windows, rows, frames of real audio]."""
        starts = [self._vocabulary.start(w.row.language, w.row.excerpt.options.task) for w in batch]
        encodings, texts = [w.row.encoding for w in batch], [w.tokens for w in batch]
        frames = max(window.frames for window in batch)
        for layer in self._runtime.attention(encodings, starts, texts, heads):
            yield layer[..., :frames]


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
