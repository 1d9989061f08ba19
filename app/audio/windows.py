"""Packs speech into windows that fit a model, cutting at pauses and leaving out long silences."""

import mmap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, pairwise

import numpy as np

from app.audio.voice import CHUNK_SECONDS, NO_CHUNKS, Chunks, audible
from app.core.arrays import Bools, Floats


def _chunks(seconds: float) -> int:
    return int(seconds / CHUNK_SECONDS)


# Probabilities of speech.
_MAYBE_SPEECH = 0.3
_SURELY_SPEECH = 0.7
_PLAINLY_SPEECH = 0.9
# A window has speech if it has either of these: one clear word, or half a second of less clear.
_PLAIN_CHUNKS = 3
_SURE_CHUNKS = 16
_BLIP_CHUNKS = 3  # voice is averaged over these, so that a click does not count

_HALF_PAUSE = _chunks(0.5)  # a pause of twice this is as good a place to cut as any
_DIP_CHUNKS = 5  # as long as the dip between two words
_LOUD_PERCENTILE = 90
_DEEPEST_DIP = 30  # decibels below the loud parts; any quieter is no better
_QUIET_DIP = 15
_LOUDNESS_WEIGHT = 0.5  # beside 1 for voice at the cut, and 1 for voice around it
_LATER_BONUS = 0.6  # for the latest cut over the earliest, since fuller windows are fewer
_OVERLAP = _chunks(1.5)  # heard on each side of a cut that had to be made inside speech
_OPENING = _chunks(13.4)  # the first window, if there are more

_SHORTEST_SONG = _chunks(3)
_LONGEST_UNJUDGED = 3 * _SHORTEST_SONG  # sound without speech is judged in pieces this long
_SONG_POWER = 1e-4  # -40 dBFS


def _off_heap(samples: Floats) -> Floats:
    """A copy in pages of its own. Waiting windows would break up the model's large free blocks."""
    pages = mmap.mmap(-1, max(samples.nbytes, 1), access=mmap.ACCESS_COPY)
    copy: Floats = np.ndarray(samples.shape, samples.dtype, pages)
    copy[...] = samples
    return copy


@dataclass(frozen=True)
class WindowShape:
    """What suits a model."""

    seconds: float
    """At most."""
    margin_seconds: float = 0.5
    """Of a pause, kept on each side of speech."""


@dataclass(frozen=True)
class Window:
    chunks: Chunks
    tentative: bool = False
    """Sound in which voice detection heard little or no speech: singing, or just music."""
    seam: float = float("inf")
    """File time from which words are left to the next window, which overlaps this one."""

    @property
    def samples(self) -> Floats:
        return _off_heap(audible(self.chunks.samples.ravel()))

    @property
    def seconds(self) -> float:
        return len(self.chunks) * CHUNK_SECONDS

    @property
    def start(self) -> float:
        return float(self.chunks.position[0]) * CHUNK_SECONDS

    @property
    def end(self) -> float:
        return min(self.seam, float(self.chunks.position[-1] + 1) * CHUNK_SECONDS)

    def to_file_clock(self, spans: Floats) -> tuple[Floats, Floats]:
        """[n, 2] spans in file time, and what was added to each. None crosses a dropped silence."""
        position = self.chunks.position
        firsts = np.flatnonzero(np.diff(position, prepend=-2) > 1)
        edges = np.append(firsts, len(position)) * CHUNK_SECONDS
        stretch = np.searchsorted(edges[1:-1], spans.mean(axis=1), side="right")
        shifts = (position[firsts] - firsts)[stretch] * CHUNK_SECONDS
        inside = spans.clip(edges[stretch, None], edges[stretch + 1, None])
        return inside + shifts[:, None], shifts

    def speech_before(self, times: Floats) -> Floats:
        """Seconds of sure speech before each of these times on the window's own clock."""
        running = np.append(0, np.cumsum(self.chunks.voice > _SURELY_SPEECH)) * CHUNK_SECONDS
        seconds: Floats = np.interp(times / CHUNK_SECONDS, np.arange(len(running)), running)
        return seconds

    @property
    def speech_seconds(self) -> float:
        return int((self.chunks.voice > _SURELY_SPEECH).sum()) * CHUNK_SECONDS

    def halves(self) -> tuple[Window, Window]:
        count = len(self.chunks)
        first, rest = _cut(self.chunks, count // 4, count * 3 // 4, later_bonus=0)
        return replace(first, tentative=self.tentative), replace(self, chunks=rest)


def _smoothed(values: Floats | Bools, width: int) -> Floats:
    padded = values.take(np.arange(-(width // 2), len(values) + width // 2), mode="clip")
    return np.convolve(padded, np.ones(width) / width, "valid")


def _cut(chunks: Chunks, earliest: int, latest: int, later_bonus: float) -> tuple[Window, Chunks]:
    """A window that ends at the best pause in the range, and the rest."""
    heard = chunks[: latest + _HALF_PAUSE]
    decibels = 10 * np.log10((heard.samples**2).mean(axis=1) + 1e-12)
    dip = np.percentile(decibels, _LOUD_PERCENTILE) - _smoothed(decibels, _DIP_CHUNKS)
    quietness = dip.clip(0, _DEEPEST_DIP) / _DEEPEST_DIP
    voice = _smoothed(heard.voice, _DIP_CHUNKS)
    # Long pauses are preferred, since they end sentences.
    badness = voice + _smoothed(heard.voice, 2 * _HALF_PAUSE + 1) - _LOUDNESS_WEIGHT * quietness
    badness = badness[earliest:latest] - np.linspace(0, later_bonus, latest - earliest)
    at = earliest + int(badness.argmin())
    is_quiet = voice[at] < _SURELY_SPEECH and dip[at] > _QUIET_DIP
    if is_quiet or voice[at] < _MAYBE_SPEECH < voice.mean():
        return Window(chunks[:at]), chunks[at:]
    reach = min(_OVERLAP, earliest // 2)
    at = min(at, latest - reach)
    seam = float(chunks.position[at]) * CHUNK_SECONDS
    return Window(chunks[: at + reach], seam=seam), chunks[at - reach :]


def _runs(stream: Iterable[Chunks], margin: int) -> Iterator[tuple[Chunks, bool]]:
    """Consecutive chunks, and whether they are speech or its margin."""

    def split(held: Chunks, first: int, after: int) -> Iterator[tuple[Chunks, bool]]:
        voiced = _smoothed(held.voice, _BLIP_CHUNKS) > _MAYBE_SPEECH
        near = (_smoothed(voiced, 2 * margin + 1) > 1e-6)[first:after]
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


def _has_speech(chunks: Chunks) -> bool:
    """One word passes even in noise as loud as itself; the odd note of a saxophone does not."""
    plain, sure = ((chunks.voice > least).sum() for least in (_PLAINLY_SPEECH, _SURELY_SPEECH))
    return bool(plain >= _PLAIN_CHUNKS or sure >= _SURE_CHUNKS)


def _may_be_song(chunks: Chunks) -> bool:
    return (
        len(chunks) >= _SHORTEST_SONG
        and float(np.median((chunks.samples**2).mean(axis=1))) > _SONG_POWER
    )


def _labelled(runs: Iterable[tuple[Chunks, bool]]) -> Iterator[tuple[Chunks, str]]:
    """Runs labelled speech, song or silence. Voice detection misses singing, so any long, loud
    stretch may be song."""
    other = NO_CHUNKS
    for run, is_speech in chain(runs, [(NO_CHUNKS, True)]):
        if not is_speech:
            other += run
        if len(other) and (is_speech or len(other) >= _LONGEST_UNJUDGED):
            yield other, "song" if _may_be_song(other) else "silence"
            other = NO_CHUNKS
        if is_speech and len(run):
            yield run, "speech"


def cut_windows(
    stream: Iterable[Chunks], shape: WindowShape, vad: bool = True, pack: bool = True
) -> Iterator[Window]:
    """Windows in order. With `pack` off, speech on two sides of a long pause never shares one."""
    size = _chunks(shape.seconds)

    def judged(window: Window) -> Window:
        chunks = replace(window.chunks, samples=_off_heap(window.chunks.samples))
        return replace(window, chunks=chunks, tentative=vad and not _has_speech(chunks))

    kept, kept_kind = NO_CHUNKS, "speech"
    # The others wait for the first window's language, and a stream's reader for its words.
    earliest, latest = min(size, _OPENING) // 2, min(size, _OPENING)
    margin = _chunks(shape.margin_seconds)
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
            window, kept = _cut(kept, earliest, latest, _LATER_BONUS)
            earliest, latest = size * 2 // 3, size
            yield judged(window)
    if len(kept):
        yield judged(Window(kept))
