"""Which stretches of the audio are heard again, and with which words."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby, pairwise
from math import ceil, inf

import numpy as np

from app.audio import SAMPLE_RATE
from app.core.arrays import Floats
from app.pipeline.align.slots import Slot, Standing
from app.pipeline.heard import HeardWord
from app.text.matching import spoken_length
from app.text.script_words import ScriptWord

_PASSAGE_SECONDS = 7.0
_PASSAGE_PAUSE_SECONDS = 2.0
_MARGIN_SECONDS = 0.5

_FORCED_SECONDS = 27.0
_LONGEST_GAP_SECONDS = 120
_LETTERS_PER_SECOND = 0.7, 25  # from a slow song with rests in it to a gabble

type Span = tuple[float, float]


@dataclass(frozen=True)
class Passage:
    span: Span
    slots: list[Slot]


def _runs(slots: list[Slot]) -> Iterator[range]:
    """Runs of slots that fit a window, cut at pauses between words whose times are known."""
    pauses = [b.word.timed.start - a.word.timed.end for a, b in pairwise(slots)]
    is_settled = [slot.standing is Standing.SETTLED for slot in slots]
    first = 0
    for last, slot in enumerate(slots):
        if last > first and slot.word.timed.end - slots[first].word.timed.start > _PASSAGE_SECONDS:
            cut = 1 + max(
                range((2 * first + last) // 3, last),
                key=lambda i: pauses[i] + 0.3 * (is_settled[i] + is_settled[i + 1]),
            )
            yield range(first, cut)
            first = cut
        if last == len(pauses) or pauses[last] > _PASSAGE_PAUSE_SECONDS:
            yield range(first, last + 1)
            first = last + 1


def doubtful(slots: list[Slot]) -> Iterator[Passage]:
    """Each takes in up to half of the pause on each side."""
    for run in _runs(slots):
        own = slots[run.start : run.stop]
        if any(slot.standing is not Standing.SETTLED for slot in own):
            start, end = own[0].word.timed.start, own[-1].word.timed.end
            before = slots[run.start - 1].word.timed.end if run.start else -inf
            after = slots[run.stop].word.timed.start if run.stop < len(slots) else inf
            start = max(start - _MARGIN_SECONDS, (before + start) / 2, 0)
            yield Passage((start, min(end + _MARGIN_SECONDS, (end + after) / 2)), own)


def left_over(
    given: list[ScriptWord], places: list[int], placed: Mapping[int, HeardWord], sounds: list[Span]
) -> Iterator[tuple[Span, list[int]]]:
    """Runs of words with no times, each with sound in its place that has room for it. A long one
    is cut in proportion."""
    groups = [(is_placed, list(run)) for is_placed, run in groupby(places, placed.__contains__)]
    starts = [start for start, _ in sounds]
    for number, (is_placed, run) in enumerate(groups):
        if is_placed:
            continue
        earliest = placed[groups[number - 1][1][-1]].timed.end if number else 0
        latest = placed[groups[number + 1][1][0]].timed.start if number + 1 < len(groups) else inf
        within = sounds[max(bisect_left(starts, earliest) - 1, 0) : bisect_left(starts, latest)]
        within = [
            (max(start, earliest), min(end, latest)) for start, end in within if end > earliest
        ]
        seconds = sum(end - start for start, end in within)
        slowest, fastest = (rate * seconds for rate in _LETTERS_PER_SECOND)
        if not within or len(run) > fastest or within[-1][1] - within[0][0] > _LONGEST_GAP_SECONDS:
            continue
        letters = np.cumsum([spoken_length(given[index].text) for index in run])
        if slowest < letters[-1] < fastest:
            count = ceil((within[-1][1] - within[0][0]) / _FORCED_SECONDS)
            edges = pairwise(np.linspace(within[0][0], within[-1][1], count + 1).tolist())
            parts = np.split(run, letters.searchsorted(letters[-1] * np.arange(1, count) / count))
            yield from (
                (span, part.tolist()) for span, part in zip(edges, parts, strict=True) if len(part)
            )


def samples_of(blocks: Iterator[Floats], spans: Iterable[Span]) -> Iterator[Floats]:
    """The spans have to be in order."""
    held, offset = np.zeros(0, np.float32), 0
    for start, end in spans:
        first, after = int(np.ceil(start * SAMPLE_RATE)), int(end * SAMPLE_RATE)
        while True:
            spent = min(first - offset, len(held))
            held, offset = held[spent:], offset + spent
            if offset + len(held) >= after or (block := next(blocks, None)) is None:
                break
            held = np.concatenate([held, block])
        yield held[: after - offset]
