"""Cuts a file into the parts that FFmpeg must open one by one.

Radio rips and joined recordings are Ogg streams or WAV files end to end, and FFmpeg stops after the
first. It also stops where a WAV's header says, which a recorder that crashed never updated.
"""

import io
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, BinaryIO

_PAGE = b"OggS\x00"
_FIRST_PAGE = _PAGE + b"\x02"
_READ_BYTES = 1 << 20
_LONGEST_PAGE = 1 << 16

_WAV_START = re.compile(rb"RIFF....WAVE", re.DOTALL)
_CHUNK_NAME = re.compile(rb"[A-Za-z0-9_ ]{4}")
TAGS = (b"ID3", b"TAG", b"APETAGEX")
_UNKNOWN_SIZE = b"\xff" * 4  # to FFmpeg, "up to the end"
_MOST_CHUNKS = 100  # before a WAV's audio, and after it
_MOST_WAVS = 10_000
_LEAST_EXTRA_BYTES = 512  # fewer, past the stated end, are padding


class Part(io.RawIOBase):
    """A range of a file. It has no name for FFmpeg to go by: names lie, and some are URLs to it."""

    def __init__(self, file: BinaryIO, start: int, end: int, header: bytes = b"") -> None:
        """`header` stands in for the first bytes."""
        self._file, self._start, self._size = file, start, end - start
        self._header = header
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        target = offset + (0, self._position, self._size)[whence]
        if target < 0:
            return -1  # as FFmpeg expects; an exception here would surface at some later call
        self._position = target
        return target

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._start + min(self._position, self._size))
        data = self._file.read(max(min(len(buffer), self._size - self._position), 0))
        header = self._header[self._position :][: len(data)]
        buffer[: len(data)] = header + data[len(header) :]
        self._position += len(data)
        return len(data)


def split_parts(file: BinaryIO) -> list[Part]:
    size = file.seek(0, io.SEEK_END)
    if _WAV_START.match(_read(file, 0, 12)):
        return list(_wavs(file, size))
    return (
        _ogg_streams(file, size) if _read(file, 0, len(_PAGE)) == _PAGE else [Part(file, 0, size)]
    )


def _read(file: BinaryIO, at: int, count: int) -> bytes:
    file.seek(at)
    return file.read(count)


def _chunks(file: BinaryIO, at: int, size: int) -> Iterator[tuple[bytes, int, int]]:
    """Each chunk's name, start and end, for as long as they are whole and of one WAV."""
    for _ in range(_MOST_CHUNKS):
        head = _read(file, at, 8)
        end = at + 8 + int.from_bytes(head[4:], "little")
        if not _CHUNK_NAME.match(head) or head.startswith(b"RIFF") or end > size:
            return
        # A chunk of odd length should be padded, but is not by every writer.
        end += (end - at) % 2 and _read(file, end, 1) == b"\0"
        yield head[:4], at, end
        at = end


def _wavs(file: BinaryIO, size: int) -> Iterator[Part]:
    start = 0
    for _ in range(_MOST_WAVS):
        chunks = list(_chunks(file, start + 12, size))
        name, audio_start, end = chunks[-1] if chunks else (b"", start, size)
        following = _read(file, end, 12)
        if not _WAV_START.match(following):
            goes_on = size - end >= _LEAST_EXTRA_BYTES and not following.startswith(TAGS)
            if name == b"data" and goes_on and audio_start - start < _READ_BYTES:
                header = _read(file, start, audio_start + 4 - start) + _UNKNOWN_SIZE
                yield Part(file, start, size, header)
                return
            break
        yield Part(file, start, end)
        start = end
    yield Part(file, start, size)


def _ogg_streams(file: BinaryIO, size: int) -> list[Part]:
    starts = [0]
    for offset in range(0, size, _READ_BYTES):
        origin = file.seek(max(offset - _LONGEST_PAGE, 0))
        data, at = file.read(offset - origin + _READ_BYTES + len(_PAGE)), offset - origin - 1
        while (at := data.find(_FIRST_PAGE, at + 1)) >= 0:
            # The first pages of a video's several streams come together, and begin one part.
            if origin + at and not data.startswith(_FIRST_PAGE, data.rfind(_PAGE, 0, at)):
                starts.append(origin + at)
    return [Part(file, start, end) for start, end in pairwise([*starts, size])]
