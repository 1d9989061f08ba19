"""Packs speech into windows that fit a model, cutting at pauses and leaving out long silences."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, pairwise
from math import inf

import numpy as np

from app.audio.voice import (
    MAYBE_SPEECH,
    NO_CHUNKS,
    PLAINLY_SPEECH,
    SURELY_SPEECH,
    Chunks,
    chunks_in,
    smoothed,
)
from app.audio.windows import Window, WindowShape, cut, since_after

# A window has speech if it has either of these: one clear word, or half a second of less clear.
_PLAIN_CHUNKS = 3
_SURE_CHUNKS = 16
_BLIP_CHUNKS = 3  # voice is averaged over these, so that a click does not count

_LATER_BONUS = 0.6  # for the latest cut over the earliest, since fuller windows are fewer
_OPENING = chunks_in(13.4)  # the first window, if there are more

_SHORTEST_SILENCE = chunks_in(0.5)  # that is left out, beyond the margins
_SHORTEST_SONG = chunks_in(3)
_LONGEST_UNJUDGED = 3 * _SHORTEST_SONG  # sound without speech is judged in pieces this long
_SONG_LEVEL = -40  # decibels below full scale
# A voice is accompanied if even its quiet moments are nearly as loud as the sound after it.
_QUIET_PERCENTILE = 5
_ACCOMPANIMENT_RANGE = 6  # decibels
_LONGEST_INTERLUDE = chunks_in(30)


def _runs(stream: Iterable[Chunks], margin: int) -> Iterator[tuple[Chunks, bool]]:
    """Consecutive chunks, and whether they are speech or its margin."""

    def split(held: Chunks, first: int, after: int) -> Iterator[tuple[Chunks, bool]]:
        voiced = smoothed(held.voice, _BLIP_CHUNKS) > MAYBE_SPEECH
        near = (smoothed(voiced, 2 * margin + 1) > 1e-6)[first:after]
        for start, end in pairwise([0, *(np.flatnonzero(np.diff(near)) + 1), len(near)]):
            yield held[first + start : first + end], bool(near[start])

    held, told = NO_CHUNKS, 0
    reach = margin + 1
    for chunks in stream:
        held += chunks
        if (settled := len(held) - reach) > told:
            yield from split(held, told, settled)
            told = min(reach, settled)
            held = held[settled - told :]
    if len(held) > told:
        yield from split(held, told, len(held))


def has_speech(chunks: Chunks) -> bool:
    """One word passes even in noise as loud as itself; the odd note of a saxophone does not."""
    plain, sure = ((chunks.voice > least).sum() for least in (PLAINLY_SPEECH, SURELY_SPEECH))
    return bool(plain >= _PLAIN_CHUNKS or sure >= _SURE_CHUNKS)


def _labelled(runs: Iterable[tuple[Chunks, bool]]) -> Iterator[tuple[Chunks, str]]:
    """Runs labelled speech, song or silence. Voice detection misses singing, so any long, loud
    stretch may be song. If the last voice was over such sound, it is likely to go on in it."""
    other, spoke_until, accompaniment = NO_CHUNKS, -inf, -inf

    def label(sound: Chunks, is_before_speech: bool) -> str:
        since_speech, level = sound.position[0] - spoke_until, np.median(sound.decibels())
        is_beside_speech = since_speech == 0 or (is_before_speech and sound.position[0] == 0)
        if len(sound) < _SHORTEST_SILENCE and is_beside_speech:
            return "speech"  # cutting so little saves nothing, and can change an unclear word
        if level < _SONG_LEVEL:
            return "silence"
        if accompaniment > level - _ACCOMPANIMENT_RANGE and since_speech < _LONGEST_INTERLUDE:
            return "speech"
        return "song" if len(sound) >= _SHORTEST_SONG else "silence"

    for run, is_speech in chain(runs, [(NO_CHUNKS, True)]):
        if not is_speech:
            other += run
        if len(other) and (is_speech or len(other) >= _LONGEST_UNJUDGED):
            yield other, label(other, is_speech and len(run) > 0)
            other = NO_CHUNKS
        if is_speech and len(run):
            yield run, "speech"
            spoke_until = run.position[-1] + 1
            if (is_voiced := run.voice > SURELY_SPEECH).sum() >= _SURE_CHUNKS:
                first, last = np.flatnonzero(is_voiced)[[0, -1]]
                accompaniment = float(np.percentile(run[first:last].decibels(), _QUIET_PERCENTILE))


def cut_windows(
    stream: Iterable[Chunks], shape: WindowShape, vad: bool = True, pack: bool = True
) -> Iterator[Window]:
    """Windows in order. With `pack` off, speech on two sides of a long pause never shares one."""
    size = chunks_in(shape.seconds)

    since = 0.0

    def judged(window: Window) -> Window:
        nonlocal since
        window = replace(window, tentative=vad and not has_speech(window.chunks), since=since)
        since = since_after(window)
        return window

    kept, kept_kind = NO_CHUNKS, "speech"
    # The others wait for the first window's language, and a stream's reader for its words.
    earliest, latest = min(size, _OPENING) // 2, min(size, _OPENING)
    margin = chunks_in(shape.margin_seconds)
    runs = _labelled(_runs(stream, margin)) if vad else ((chunks, "speech") for chunks in stream)
    for run, kind in runs:
        if kind == "silence" and pack:
            continue
        if len(kept) and kind != kept_kind:
            yield judged(Window(kept))
            kept = NO_CHUNKS
        if kind != "silence":
            kept, kept_kind = kept + run, kind
        while len(kept) > size:
            window, kept = cut(kept, earliest, latest, _LATER_BONUS)
            earliest, latest = size * 2 // 3, size
            yield judged(window)
    if len(kept):
        yield judged(Window(kept))
