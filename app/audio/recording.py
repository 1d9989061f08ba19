"""Opens a media file and streams one audio track as 16 kHz samples on the file's own clock."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import av
import numpy as np
from av.audio.frame import AudioFrame
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.stream import Disposition

from app.audio import SAMPLE_RATE
from app.audio.mono import MonoConverter
from app.audio.parts import Part, split_parts
from app.audio.timeline import Gap, frames_and_gaps, stores_times
from app.core.arrays import Floats
from app.core.errors import InvalidMedia, InvalidOption, TooLarge
from app.core.transcript import Span

MAX_CHANNELS = 32
MIN_SAMPLE_RATE = 4_000
MAX_SAMPLE_RATE = 384_000

# Only formats that hold their own audio. Playlists and scripts make FFmpeg open files and URLs.
_SELF_CONTAINED_FORMATS = (
    "aac,ac3,aiff,amr,amrnb,amrwb,ape,asf,au,avi,caf,dss,dts,dv,eac3,flac,flv,ircam,loas,matroska,"
    "mov,mp3,mpc,mpc8,mpeg,mpegts,mxf,nistsphere,nut,ogg,rm,shn,sox,truehd,tta,voc,w64,wav,wtv,wv"
)
OPEN_OPTIONS = {
    "format_whitelist": _SELF_CONTAINED_FORMATS,
    "protocol_whitelist": "none",
}
_WAV_OPTIONS = {"max_size": str(1 << 16)}  # bytes in a packet; the default makes very many
_SILENCE_BLOCK = 10 * SAMPLE_RATE
_ONE_DAMAGE_SECONDS = 0.5  # lost spans closer than this are reported as one


def _explain(start: bytes) -> str:
    if not start:
        return "The file is empty."
    if start.startswith(b"%PDF"):
        return "The file is a PDF document, not audio or video."
    if start.lstrip().startswith((b"#EXTM3U", b"ffconcat", b"[playlist]", b"v=0")):
        return "The file is a playlist, not audio or video. Send the media that it lists."
    if start[4:8] == b"ftyp":
        return "The MP4 file has no readable index. It may be cut short or still being written."
    return "The file is not audio or video in a supported format, or its header is damaged."


def check_shape(channels: int, sample_rate: int, most_channels: int = MAX_CHANNELS) -> None:
    if channels > most_channels:
        raise InvalidMedia(
            f"The audio has {channels} channels; the limit is {most_channels}.", "file"
        )
    if not MIN_SAMPLE_RATE <= sample_rate <= MAX_SAMPLE_RATE:
        limits = f"{MIN_SAMPLE_RATE} to {MAX_SAMPLE_RATE} Hz"
        raise InvalidMedia(f"The sample rate is {sample_rate} Hz; it must be {limits}.", "file")


def _open(part: Part, raw_pcm: bool) -> InputContainer:
    format, options = (
        ("s16le", {"sample_rate": str(SAMPLE_RATE)}) if raw_pcm else (None, OPEN_OPTIONS)
    )
    try:
        container = av.open(part, "r", format, container_options=options)
        # FFmpeg's AAC parser hides where packets lay in the file, and with that, what was lost.
        if more := {"aac": {"fflags": "+noparse"}, "wav": _WAV_OPTIONS}.get(container.format.name):
            container.close()
            part.seek(0)
            return av.open(part, "r", container_options=options | more)
        return container
    except av.FFmpegError, ValueError:
        part.seek(0)
        raise InvalidMedia(_explain(part.read(16) or b""), "file") from None


def _choose_track(container: InputContainer, track: int | None) -> AudioStream:
    tracks = container.streams.audio
    if not tracks:
        raise InvalidMedia("The file has no audio track.", "file")
    if track is None:
        track = next((n for n, t in enumerate(tracks) if t.disposition & Disposition.default), 0)
    if track >= len(tracks):
        message = f"track: the file has {len(tracks)} audio track(s), counted from 0."
        raise InvalidOption(message, "track")
    if not tracks[track].cctx:
        raise InvalidMedia("The audio track's codec is not supported.", "file")
    return tracks[track]


class Recording:
    """One pass over a file. `duration` and `damaged` grow as `blocks` is read."""

    def __init__(
        self,
        path: Path,
        track: int | None = None,
        raw_pcm: bool = False,
        max_seconds: float = float("inf"),
    ) -> None:
        self._track, self._raw_pcm, self._max_seconds = track, raw_pcm, max_seconds
        self._samples = 0
        self.damaged: list[Span] = []
        with ExitStack() as stack:
            first, *self._later_parts = split_parts(stack.enter_context(path.open("rb")))
            self._container = stack.enter_context(_open(first, raw_pcm))
            self._stream = _choose_track(self._container, track)
            self.channels: int = max(self._stream.cctx.channels, 1)
            check_shape(self.channels, self._stream.cctx.sample_rate or SAMPLE_RATE)
            claimed = max(self._container.duration or 0, 0) / av.time_base
            self.claimed_seconds = claimed if claimed and not self._later_parts else None
            if stores_times(self._container):  # otherwise the claim is a guess from the size
                self._check_length(claimed)
            self._resources = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    @property
    def duration(self) -> float:
        return self._samples / SAMPLE_RATE

    def _check_length(self, seconds: float) -> None:
        if seconds > self._max_seconds:
            hours = self._max_seconds / 3600
            raise TooLarge(f"The recording is longer than the limit of {hours:g} hours.", "file")

    def _note_damage(self, seconds: float) -> None:
        start, end = round(self.duration, 3), round(self.duration + seconds, 3)
        if self.damaged and start - self.damaged[-1].end < _ONE_DAMAGE_SECONDS:
            start = self.damaged.pop().start
        self.damaged.append(Span(start=start, end=end))

    def _items(self) -> Iterator[AudioFrame | Gap]:
        yield from frames_and_gaps(self._container, self._stream)
        for part in self._later_parts:
            try:
                with _open(part, self._raw_pcm) as container:
                    yield from frames_and_gaps(container, _choose_track(container, self._track))
            except InvalidMedia, InvalidOption:
                yield Gap(0, damaged=True)  # of unknown length

    def _convert(self, channel: int | None) -> Iterator[Floats]:
        converter, heard = MonoConverter(channel), False
        for item in self._items():
            if isinstance(item, Gap):
                yield from converter.flush()
                self._check_length(self.duration + item.seconds)
                if item.damaged:
                    self._note_damage(item.seconds)
                for left in range(round(item.seconds * SAMPLE_RATE), 0, -_SILENCE_BLOCK):
                    yield np.zeros(min(left, _SILENCE_BLOCK), np.float32)
            else:
                heard = True
                if not converter.continues(item):
                    check_shape(item.layout.nb_channels, item.sample_rate)
                yield from converter.feed(item)
        yield from converter.flush()
        if not heard:
            raise InvalidMedia("The audio track is empty, or none of it can be decoded.", "file")

    def blocks(self, channel: int | None = None) -> Iterator[Floats]:
        """One channel, or all of them mixed, a few seconds at a time."""
        for block in self._convert(channel):
            self._samples += len(block)
            self._check_length(self.duration)
            yield block


def read_samples(path: Path) -> Floats:
    """A whole file at once, for when it is known to fit in memory."""
    with Recording(path) as recording:
        return np.concatenate([np.zeros(0, np.float32), *recording.blocks()])
