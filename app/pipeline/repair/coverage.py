"""Compares a window's words with its speech: what has no words, and which words are out of place.

Words are on the file's clock. A stretch is a range of the window's chunks.
"""

from itertools import pairwise

import numpy as np

from app.audio.voice import CHUNK_SECONDS, PLAINLY_SPEECH, SURELY_SPEECH, chunks_in
from app.audio.windows import Window
from app.core.arrays import Bools
from app.core.options import Options
from app.core.transcript import Span
from app.pipeline.heard import HeardWord
from app.text.matching import spoken_length
from app.text.punctuation import bare, ends_clause
from app.timing.timed_word import TimedWord

# Voice detection rises a little before a word, and falls well after it.
_LEAD_SECONDS, _LAG_SECONDS = 0.08, 0.16
_ABOVE_FLOOR = 10  # decibels; it also stays high through a short pause
_FLOOR_PERCENTILE = 5
_BRIDGED_CHUNKS = 16  # of pause, within one stretch
_SHORTEST_SECONDS = 0.22  # of speech in a stretch: a brief "yes"
_MISSED_SECONDS = 0.6
_UNTRANSLATED_CHUNKS = chunks_in(4)

_SECONDS_PER_LETTER = 0.1  # the slowest that a word is expected to be said, and then
_DRAWL_SECONDS = 0.7
_CLUMP_GAP_SECONDS = 0.4
_MOST_STRAYS = 3  # words together. More than that are where they belong.
_FAR_SECONDS = 2.0
_CROWD_WORDS, _CROWD_SECONDS = 6, 0.3
_SCATTERED_RATIO = 2.5  # of speech without words to speech with


def under(window: Window, words: list[HeardWord], lead: float = 0, lag: float = 0) -> Bools:
    """The chunks on which these words lie."""
    times = window.chunk_times
    starts = np.array([-np.inf, *(word.timed.start - lead for word in words)])
    ends = np.array([-np.inf, *(word.timed.end + lag for word in words)])
    return np.asarray(times < ends[np.searchsorted(starts, times) - 1])


def _marked(window: Window, stretches: list[range]) -> Bools:
    return np.isin(np.arange(len(window.chunks)), [chunk for run in stretches for chunk in run])


def _uncovered(window: Window, words: list[HeardWord], also: Bools | None = None) -> list[range]:
    """Stretches of speech with none of the words in them. `also` counts as speech."""
    decibels, times = window.chunks.decibels(), window.chunk_times
    is_loud = decibels > np.percentile(decibels, _FLOOR_PERCENTILE) + _ABOVE_FLOOR
    is_speech = (window.chunks.voice > SURELY_SPEECH) & is_loud
    is_speech &= (window.since <= times) & (times < window.seam)
    is_speech &= ~under(window, words, _LEAD_SECONDS, _LAG_SECONDS)
    certain = np.zeros_like(is_speech) if also is None else also
    places = np.flatnonzero(is_speech | certain)
    words_before = np.searchsorted([word.timed.middle for word in words], times[places])
    breaks = (np.diff(places) > _BRIDGED_CHUNKS) | (np.diff(words_before) > 0)
    return [
        range(group[0], group[-1] + 1)
        for group in np.split(places, np.flatnonzero(breaks) + 1)
        if len(group) * CHUNK_SECONDS >= _SHORTEST_SECONDS or certain[group].any()
    ]


def shortest_stretch(options: Options) -> int:
    """In chunks. A translation's words only roughly follow the speech, and leave gaps in it."""
    return _UNTRANSLATED_CHUNKS if options.task == "translate" else 0


def faults(
    window: Window, words: list[HeardWord], shortest: int
) -> tuple[list[HeardWord], list[range]]:
    """The words that are in doubt, and the stretches to hear again, which take them in."""
    suspects = _doubted(window, words)
    firm = [word for word in words if word not in suspects]
    every = _uncovered(window, firm, also=under(window, suspects))
    stretches = [stretch for stretch in every if len(stretch) >= shortest]
    is_retried = _marked(window, stretches)
    return [word for word in suspects if (under(window, [word]) & is_retried).any()], stretches


def missed(
    window: Window, words: list[HeardWord], options: Options, channel: int | None, duration: float
) -> list[Span]:
    """Clear speech that is left with no words."""
    edges = window.chunks.position * CHUNK_SECONDS
    return [
        Span(
            start=round(float(edges[run.start]), 3),
            end=round(min(float(edges[run[-1]]) + CHUNK_SECONDS, duration), 3),
            channel=channel,
        )
        for run in _uncovered(window, words)
        if (window.chunks.voice[run] > PLAINLY_SPEECH).sum() * CHUNK_SECONDS >= _MISSED_SECONDS
        and len(run) >= shortest_stretch(options)
    ]


def _doubted(window: Window, words: list[HeardWord]) -> list[HeardWord]:
    """Words that may lie on other speech than their own. Where the model skips speech, a word from
    beside it is often stretched over it, or put down somewhere in it."""
    is_doubted = [_is_overlong(word) for word in words]
    skipped = _marked(window, _uncovered(window, words))
    gaps = [after.timed.start - word.timed.end for word, after in pairwise(words)]
    cuts = [0, *(n for n, gap in enumerate(gaps, 1) if gap > _CLUMP_GAP_SECONDS), len(words)]
    for first, after in pairwise(cuts if len(cuts) > 2 else []):
        clump = words[first:after]
        if len(clump) <= _MOST_STRAYS:
            near = under(window, clump, _CLUMP_GAP_SECONDS, _CLUMP_GAP_SECONDS)
            is_unfinished = after < len(words) and not ends_clause(clump[-1].timed.text)
            gap = gaps[after - 1] if is_unfinished else 0  # to the rest of its sentence
            if ((near | under(window, clump[-1:], lag=gap)) & skipped).any() or gap > _FAR_SECONDS:
                is_doubted[first:after] = [True] * len(clump)
    if any(is_doubted) and skipped.sum() > _SCATTERED_RATIO * under(window, words).sum():
        return words  # so few, for so much speech, that any of them may be anywhere
    return [word for word, doubt in zip(words, is_doubted, strict=True) if doubt]


def is_crowded(words: list[TimedWord]) -> bool:
    """Whether some are too brief to have been said, as when the model writes a sentence twice."""
    so_far = np.cumsum([0, *(word.end - word.start for word in words)])
    runs = so_far[_CROWD_WORDS:] - so_far[:-_CROWD_WORDS]
    return bool((runs < _CROWD_SECONDS).any())


def _is_overlong(word: HeardWord) -> bool:
    longest = _DRAWL_SECONDS + _SECONDS_PER_LETTER * spoken_length(bare(word.timed.text))
    return word.timed.end - word.timed.start > longest
