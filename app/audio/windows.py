"""A window: as much speech as a model hears at once, and the ways to divide it."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from app.audio.pauses import HALF_PAUSE, Pauses
from app.audio.voice import CHUNK_SECONDS, NO_CHUNKS, SURELY_SPEECH, Chunks, audible, chunks_in
from app.core.arrays import Bools, Floats

_OVERLAP = chunks_in(1.5)  # heard on each side of a cut that had to be made inside speech
_LONGEST_PHRASE = chunks_in(7)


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
    since: float = 0.0
    """The seam of the window before."""

    @property
    def samples(self) -> Floats:
        return audible(self.chunks.samples.ravel())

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

    @property
    def chunk_times(self) -> Floats:
        """The middle of each, on the file's clock."""
        return (self.chunks.position + 0.5) * CHUNK_SECONDS

    def speech_seconds(self, run: range | None = None) -> float:
        voice = self.chunks.voice[run.start : run.stop] if run else self.chunks.voice
        return int((voice > SURELY_SPEECH).sum()) * CHUNK_SECONDS

    def best_cut(self, earliest: int, latest: int) -> int:
        return earliest + int(Pauses.of(self.chunks).badness[earliest : latest + 1].argmin())

    def cut_at(self, places: list[int]) -> list[Window]:
        edges = pairwise([0, *places, len(self.chunks)])
        return [replace(self, chunks=self.chunks[first:after]) for first, after in edges]

    def without(self, muted: Bools) -> Window:
        samples = self.chunks.samples * ~muted[:, None]
        return replace(
            self, chunks=Chunks(samples, self.chunks.voice * ~muted, self.chunks.position)
        )

    def only(self, stretches: list[range], is_free: Bools, margin: int) -> Window:
        """These stretches and their margins, each at its own level. Chunks not free are silent."""
        chunks, kept, after = self.without(~is_free).chunks, NO_CHUNKS, 0
        for stretch in stretches:
            part = chunks[max(stretch.start - margin, after) : (after := stretch.stop + margin)]
            kept += replace(part, samples=audible(part.samples))
        return replace(self, chunks=kept)

    def phrases(self, shortest_seconds: float) -> list[range]:
        """Its chunks in runs of a few seconds, cut at the best pauses."""
        pauses = Pauses.of(self.chunks)

        def divided(run: range) -> list[range]:
            places = run[chunks_in(shortest_seconds) : -chunks_in(shortest_seconds)]
            if not places:
                return [run]
            at = places[int(pauses.badness[places.start : places.stop].argmin())]
            if len(run) <= _LONGEST_PHRASE and not pauses.is_pause(at):
                return [run]
            return divided(range(run.start, at)) + divided(range(at, run.stop))

        return divided(range(len(self.chunks)))

    def halves(self) -> list[Window]:
        count = len(self.chunks)
        first, rest = cut(self.chunks, count // 4, count * 3 // 4, later_bonus=0)
        second = replace(self, chunks=rest, since=since_after(first) or self.since)
        return [replace(self, chunks=first.chunks, seam=min(first.seam, self.seam)), second]


def since_after(before: Window) -> float:
    return before.seam if before.seam < float("inf") else 0.0


def cut(chunks: Chunks, earliest: int, latest: int, later_bonus: float) -> tuple[Window, Chunks]:
    """A window that ends at the best pause in the range, and the rest."""
    pauses = Pauses.of(chunks[: latest + HALF_PAUSE])
    badness = pauses.badness[earliest:latest] - np.linspace(0, later_bonus, latest - earliest)
    at = earliest + int(badness.argmin())
    if pauses.is_pause(at):
        return Window(chunks[:at]), chunks[at:]
    reach = min(_OVERLAP, earliest // 2)
    at = min(at, latest - reach)
    seam = float(chunks.position[at]) * CHUNK_SECONDS
    return Window(chunks[: at + reach], seam=seam), chunks[at - reach :]
