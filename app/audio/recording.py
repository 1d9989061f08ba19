"""Opens a media file and streams one audio track as 16 kHz samples on the file's own clock."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.stream import Disposition

from app.arrays import Floats
from app.audio import SAMPLE_RATE
from app.audio.mono import MonoConverter
from app.audio.timeline import Gap, frames_and_gaps
from app.errors import InvalidMedia, InvalidOption, TooLarge
from app.transcript import Span

MAX_CHANNELS = 32
MIN_SAMPLE_RATE = 4_000
MAX_SAMPLE_RATE = 384_000

# Only formats that hold their own audio. Playlists and scripts make FFmpeg open files and URLs.
_SELF_CONTAINED_FORMATS = (
    "aac,ac3,aiff,amr,amrnb,amrwb,ape,asf,au,avi,caf,dss,dts,dv,eac3,flac,flv,ircam,loas,matroska,"
    "mov,mp3,mpc,mpc8,mpeg,mpegts,mxf,nistsphere,nut,ogg,rm,shn,sox,truehd,tta,voc,w64,wav,wtv,wv"
)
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


def _check_shape(channels: int, sample_rate: int) -> None:
    if channels > MAX_CHANNELS:
        raise InvalidMedia(
            f"The audio has {channels} channels; the limit is {MAX_CHANNELS}.", "file"
        )
    if not MIN_SAMPLE_RATE <= sample_rate <= MAX_SAMPLE_RATE:
        limits = f"{MIN_SAMPLE_RATE} to {MAX_SAMPLE_RATE} Hz"
        raise InvalidMedia(f"The sample rate is {sample_rate} Hz; it must be {limits}.", "file")


def _choose_track(container: InputContainer, track: int | None) -> AudioStream:
    tracks = container.streams.audio
    if not tracks:
        raise InvalidMedia("The file has no audio track.", "file")
    if track is None:
        return next((t for t in tracks if t.disposition & Disposition.default), tracks[0])
    if track >= len(tracks):
        message = f"track: the file has {len(tracks)} audio track(s), counted from 0."
        raise InvalidOption(message, "track")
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
        self._max_seconds = max_seconds
        self._samples = 0
        self.damaged: list[Span] = []
        with ExitStack() as stack:
            # By descriptor, so that FFmpeg sees no name: names lie, and some are URLs to it.
            file = stack.enter_context(os.fdopen(os.open(path, os.O_RDONLY), "rb"))
            start = file.read(16)
            file.seek(0)
            options = {"protocol_whitelist": "none", "format_whitelist": _SELF_CONTAINED_FORMATS}
            try:
                self._container = av.open(
                    file,
                    "r",
                    format="s16le" if raw_pcm else None,
                    container_options={"sample_rate": str(SAMPLE_RATE)} if raw_pcm else options,
                    metadata_errors="ignore",
                )
            except (av.FFmpegError, OSError, ValueError):
                raise InvalidMedia(_explain(start), "file") from None
            stack.enter_context(self._container)
            self._stream = _choose_track(self._container, track)
            if self._stream.codec_context is None or not self._stream.sample_rate:
                raise InvalidMedia("The audio track is damaged, or its codec is unknown.", "file")
            self.channels: int = self._stream.channels
            _check_shape(self.channels, self._stream.sample_rate)
            claimed = self._container.duration
            self.claimed_seconds = claimed / av.time_base if claimed and claimed > 0 else None
            self._check_length(self.claimed_seconds or 0)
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

    def _convert(self, channel: int | None) -> Iterator[Floats]:
        converter, heard = MonoConverter(channel), False
        for item in frames_and_gaps(self._container, self._stream):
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
                    _check_shape(item.layout.nb_channels, item.sample_rate)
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
