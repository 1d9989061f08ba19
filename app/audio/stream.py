"""Decodes audio that arrives bit by bit, with as little delay as its format allows."""

import io
from collections.abc import Callable, Iterator
from typing import Any

import av
from av.audio.frame import AudioFrame

from app.audio.recording import OPEN_OPTIONS, check_shape
from app.core.errors import InvalidMedia
from app.core.live import MOST_CHANNELS, AudioFormat

# By default FFmpeg reads seconds of a stream before it gives any of it.
_AT_ONCE = {"probesize": "32", "analyzeduration": "1", "max_size": "1024"}
_MOST_BAD_PACKETS = 50  # in a row

type Read = Callable[[], bytes]
"""Waits for more. It gives nothing at the end."""


def bare_frames(read: Read, current: Callable[[], AudioFormat]) -> Iterator[AudioFrame]:
    """A message may end in the middle of a sample."""
    format, held = None, b""
    while data := read():
        if format != current():
            format, held = current(), b""
            codec: Any = av.CodecContext.create(f"pcm_{format.encoding}", "r")
            codec.sample_rate, codec.layout = format.sample_rate, f"{format.channel_count} channels"
            size = format.sample_bytes * format.channel_count
        held += data
        whole = len(held) - len(held) % size
        for start in range(0, whole, most := size * current().sample_rate):
            yield from codec.decode(av.Packet(held[start : min(start + most, whole)]))
        held = held[whole:]


class _Pipe(io.RawIOBase):
    def __init__(self, read: Read) -> None:
        self._read, self._held = read, memoryview(b"")
        self.has_data = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._held = self._held or memoryview(self._read())
        part, self._held = self._held[: len(buffer)], self._held[len(buffer) :]
        buffer[: len(part)], self.has_data = part, self.has_data or bool(part)
        return len(part)


def contained_frames(read: Read) -> Iterator[AudioFrame]:
    pipe, bad_packets = _Pipe(read), 0
    try:
        with av.open(pipe, "r", container_options=OPEN_OPTIONS | _AT_ONCE) as container:
            for packet in container.demux(container.streams.audio[0]):
                try:
                    frames, bad_packets = packet.decode(), 0
                except av.FFmpegError:
                    if (bad_packets := bad_packets + 1) > _MOST_BAD_PACKETS:
                        raise
                    continue
                for frame in frames:
                    check_shape(frame.layout.nb_channels, frame.sample_rate, MOST_CHANNELS)
                    yield frame
    except av.FFmpegError, IndexError, ValueError:
        if pipe.has_data:
            raise InvalidMedia(
                "The stream is not audio in a format that can be read. For bare samples, give "
                "their encoding and sample_rate.",
                "encoding",
            ) from None
