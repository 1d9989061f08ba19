"""Reads a folder of audio, with word times in JSON or TextGrid files of the same name."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from praatio import textgrid
from pydantic import BaseModel

from app.audio import SAMPLE_RATE
from app.audio.recording import read_samples
from app.core.arrays import Floats
from app.core.errors import InvalidMedia, SetupError

log = logging.getLogger(__name__)

_LABEL_SUFFIXES = (".json", ".TextGrid", ".textgrid")
_SILENCE_MARKS = {"", "sil", "sp", "<eps>", "<sil>", "h#"}
_PHRASE_PAUSE_SECONDS = 0.15
_LONGEST_PHRASE_SECONDS = 12.0
_MARGIN_SECONDS = 0.5


class _Word(BaseModel):
    word: str
    start: float | None
    end: float | None


class _Segment(BaseModel):
    words: list[_Word] = []


class Labels(_Segment):
    """Words at the top level, or within segments as in a saved transcript."""

    segments: list[_Segment] = []
    language: str | None = None


@dataclass(frozen=True)
class Speech:
    samples: Floats
    words: list[str]
    spans: Floats
    """[words, 2], in seconds."""
    language: str | None = None

    @property
    def seconds(self) -> float:
        return len(self.samples) / SAMPLE_RATE

    def excerpt(self, first: int, after: int, lead: float, tail: float) -> Speech:
        """Some of the words, with up to `lead` and `tail` seconds of the pauses around them."""
        before = self.spans[first - 1, 1] if first else 0
        following = self.spans[after, 0] if after < len(self.words) else self.seconds
        start = max(self.spans[first, 0] - lead, before)
        end = min(self.spans[after - 1, 1] + tail, following)
        samples = self.samples[round(start * SAMPLE_RATE) : round(end * SAMPLE_RATE)]
        return Speech(
            samples, self.words[first:after], self.spans[first:after] - start, self.language
        )


def _read_textgrid(path: Path) -> Labels:
    grid = textgrid.openTextgrid(str(path), includeEmptyIntervals=False, reportingMode="silence")
    names = [name for name in grid.tierNames if "word" in name.lower()] or grid.tierNames
    if len(names) != 1:
        raise ValueError(f"it needs exactly one tier named 'words', and has {list(names)}")
    entries = grid.getTier(names[0]).entries
    return Labels(words=[_Word(word=label, start=start, end=end) for start, end, label in entries])


def _read_labels(audio: Path) -> Labels | None:
    for path in filter(Path.exists, map(audio.with_suffix, _LABEL_SUFFIXES)):
        try:
            if path.suffix != ".json":
                return _read_textgrid(path)
            labels = Labels.model_validate_json(path.read_text("utf-8-sig"))
        except Exception as error:
            raise SetupError(f"Could not read the word times in {path}: {error}") from error
        if labels.words or labels.segments:
            return labels
    return None


def read_corpus(folder: Path, label: Callable[[Path], Labels]) -> Iterator[Speech]:
    """Every recording under the folder. `label` is asked about those that have no word times."""
    for path in sorted(folder.rglob("*")):
        if not path.is_file() or path.suffix in _LABEL_SUFFIXES:
            continue
        try:
            samples = read_samples(path)
        except InvalidMedia as error:
            log.warning("Skipping %s: %s", path, error)
            continue
        labels = _read_labels(path) or label(path)
        words = [
            word
            for word in labels.words or [w for segment in labels.segments for w in segment.words]
            if word.start is not None and word.end is not None
            if word.word.strip() not in _SILENCE_MARKS
        ]
        spans = np.array([(word.start, word.end) for word in words], float).reshape(-1, 2)
        if len(words) and (
            spans.max() > len(samples) / SAMPLE_RATE + 1
            or np.diff(spans[:, 0], prepend=0).min() < 0
        ):
            raise SetupError(
                f"The word times for {path} must be in order, in seconds, and within it."
            )
        if words:
            yield Speech(samples, [word.word.strip() for word in words], spans, labels.language)


def phrases(speech: Speech) -> list[Speech]:
    """Cut at the longest pauses until no part is long."""
    pauses = speech.spans[1:, 0] - speech.spans[:-1, 1]

    def cuts(first: int, after: int) -> list[int]:
        seconds = speech.spans[after - 1, 1] - speech.spans[first, 0]
        if after - first < 2 or seconds <= _LONGEST_PHRASE_SECONDS:
            return []
        off_centre = abs(np.linspace(-1, 1, after - first - 1))
        at = (
            first
            + 1
            + int((pauses[first : after - 1] - _PHRASE_PAUSE_SECONDS * off_centre).argmax())
        )
        return [*cuts(first, at), at, *cuts(at, after)]

    edges = pairwise([0, *cuts(0, len(speech.words)), len(speech.words)])
    parts = [
        speech.excerpt(first, after, _MARGIN_SECONDS, _MARGIN_SECONDS) for first, after in edges
    ]
    return [part for part in parts if part.seconds <= 2 * _LONGEST_PHRASE_SECONDS]
