"""Decodes a track past any damage, and finds the gaps that keep its frames at their true times."""

from collections.abc import Iterator
from dataclasses import dataclass

import av
from av.audio.frame import AudioFrame
from av.audio.stream import AudioStream
from av.container import InputContainer

# These formats store no times, so FFmpeg counts frames, and closes up over the ones it loses.
_SYNC_BYTE = {"mp3": 0xFF, "aac": 0xFF, "ac3": 0x0B, "eac3": 0x0B}
_TAGS = (b"ID3", b"TAG", b"APETAGEX")  # between joined files; they take no time
_JITTER_SECONDS = 0.06
_MAX_FAILED_READS = 1000


@dataclass(frozen=True)
class Gap:
    seconds: float
    damaged: bool


def _packets(container: InputContainer, stream: AudioStream) -> Iterator["av.Packet[AudioStream]"]:
    for _ in range(_MAX_FAILED_READS):
        try:
            yield from container.demux(stream)
            return
        except (av.FFmpegError, OSError, ValueError, IndexError):
            continue  # reading resumes after the bad spot


def _decode(packet: "av.Packet[AudioStream]") -> list[AudioFrame] | None:
    try:
        return [frame for frame in packet.decode() if frame.samples and frame.sample_rate]
    except av.FFmpegError:
        return None


def _by_bytes(container: InputContainer, stream: AudioStream) -> Iterator[AudioFrame | Gap]:
    """Lost time is lost bytes at the mean bit rate: exact if that is constant, else close."""
    sync = _SYNC_BYTE[container.format.name]
    good_bytes, good_seconds, lost_bytes = 0, 0.0, 0
    rate = stream.sample_rate
    for packet in _packets(container, stream):
        start = bytes(memoryview(packet)[:8]) if packet.size else bytes([sync])
        frames = _decode(packet)
        if start.startswith(_TAGS):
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
            if lost_bytes:
                yield Gap(lost_bytes * good_seconds / good_bytes, damaged=True)
                lost_bytes = 0
        yield from frames


def _by_timestamps(container: InputContainer, stream: AudioStream) -> Iterator[AudioFrame | Gap]:
    origin = (container.start_time or 0) / av.time_base
    end = container.duration / av.time_base + 1 if container.duration else float("inf")
    # FFmpeg rejects the frames by which AMR marks silence; they are not damage.
    marks_silence = stream.codec_context.name.startswith("amr")
    clock, failed = 0.0, False
    for packet in _packets(container, stream):
        frames = _decode(packet)
        failed |= frames is None
        for frame in frames or ():
            if frame.pts is not None and stream.time_base:
                ahead = frame.pts * float(stream.time_base) - origin - clock
                if ahead < -_JITTER_SECONDS or clock + ahead > end:
                    origin += ahead  # the timestamps start anew, as in joined files
                elif ahead > (0.005 if failed or not clock else _JITTER_SECONDS):
                    yield Gap(ahead, damaged=(failed or clock > 0) and not marks_silence)
                    clock += ahead
            yield frame
            clock += frame.samples / frame.sample_rate
            failed = False
    if failed and not marks_silence and clock < end - 1 - _JITTER_SECONDS < float("inf"):
        yield Gap(end - 1 - clock, damaged=True)


def frames_and_gaps(container: InputContainer, stream: AudioStream) -> Iterator[AudioFrame | Gap]:
    place = _by_bytes if container.format.name in _SYNC_BYTE else _by_timestamps
    return place(container, stream)
