"""Decodes a track past any damage, and finds the gaps that keep its frames at their true times."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import av
from av.audio.frame import AudioFrame
from av.audio.stream import AudioStream
from av.container import InputContainer

from app.audio.parts import TAGS

# These formats store no times, so FFmpeg counts frames, and closes up over the ones it loses.
_SYNC_BYTE = {"mp3": 0xFF, "aac": 0xFF, "ac3": 0x0B, "eac3": 0x0B}
_LARGEST_AAC_TAG = 128  # each segment of a stream begins with one
_JITTER_SECONDS = 0.06
_STUTTER_SECONDS = 0.3  # by which a busy computer's recorder can stamp its frames late
_MAX_FAILED_READS = 1000


@dataclass(frozen=True)
class Gap:
    seconds: float
    damaged: bool


def stores_times(container: InputContainer) -> bool:
    return container.format.name not in _SYNC_BYTE


def _decoded(
    container: InputContainer, stream: AudioStream
) -> Iterator[tuple[av.Packet[Any], list[AudioFrame] | None]]:
    """Each packet and its frames, which are None if it could not be read or decoded."""
    for _ in range(_MAX_FAILED_READS):
        try:
            for packet in container.demux(stream):
                try:
                    yield packet, [f for f in packet.decode() if f.samples and f.sample_rate]
                except av.FFmpegError:
                    yield packet, None
            return
        except av.FFmpegError, IndexError:
            yield av.Packet(), None  # reading resumes after the bad spot


def _by_bytes(container: InputContainer, stream: AudioStream) -> Iterator[AudioFrame | Gap]:
    """Lost time is lost bytes at the mean bit rate: exact if that is constant, else close."""
    sync = _SYNC_BYTE[container.format.name]
    good_bytes, good_seconds, lost_bytes = 0, 0.0, 0
    rate = stream.cctx.sample_rate
    expected_at = None
    for packet, frames in _decoded(container, stream):
        start = bytes(memoryview(packet)[:8]) if packet.size else bytes([sync])
        if container.format.name == "aac" and packet.pos is not None:  # its reader skips junk
            if expected_at and packet.pos - expected_at > _LARGEST_AAC_TAG:
                lost_bytes += packet.pos - expected_at
            expected_at = packet.pos + packet.size
        if start.startswith(TAGS):  # between joined files; they take no time
            yield from frames or ()
            continue
        # Noise that happens to look like a frame seldom has the track's own shape.
        stray = lost_bytes and frames and frames[0].sample_rate != rate and lost_bytes < 1 << 16
        if frames is None or start[0] != sync or stray:
            lost_bytes += packet.size
            continue
        good_bytes += packet.size
        good_seconds += sum(frame.samples / frame.sample_rate for frame in frames)
        if frames:
            rate = frames[0].sample_rate
            if lost_bytes and good_bytes:
                yield Gap(lost_bytes * good_seconds / good_bytes, damaged=True)
                lost_bytes = 0
        yield from frames


def _by_timestamps(container: InputContainer, stream: AudioStream) -> Iterator[AudioFrame | Gap]:
    origin = (container.start_time or 0) / av.time_base
    end = container.duration / av.time_base + 1 if container.duration else float("inf")
    # FFmpeg rejects the frames by which AMR marks silence; they are not damage.
    marks_silence = stream.cctx.name.startswith("amr")
    clock, failed = 0.0, False
    for _, frames in _decoded(container, stream):
        failed |= frames is None
        for frame in frames or ():
            if frame.pts is not None and stream.time_base:
                ahead = frame.pts * float(stream.time_base) - origin - clock
                if ahead < -_JITTER_SECONDS or clock + ahead > end:
                    origin += ahead  # the timestamps start anew, as in joined files
                elif ahead > (0.005 if failed or not clock else _JITTER_SECONDS):
                    is_loss = failed or (clock > 0 and ahead > _STUTTER_SECONDS)
                    yield Gap(ahead, damaged=is_loss and not marks_silence)
                    clock += ahead
            yield frame
            clock += frame.samples / frame.sample_rate
            failed = False
    if failed and not marks_silence and clock < end - 1 - _JITTER_SECONDS < float("inf"):
        yield Gap(end - 1 - clock, damaged=True)


def frames_and_gaps(container: InputContainer, stream: AudioStream) -> Iterator[AudioFrame | Gap]:
    place = _by_timestamps if stores_times(container) else _by_bytes
    return place(container, stream)
