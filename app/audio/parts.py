"""Cuts a file into the parts that FFmpeg must open one by one.

Radio rips and joined recordings are Ogg streams end to end, and FFmpeg stops at the first one whose
rate or channels differ. Every other file is one part.
"""

import io
from itertools import pairwise
from typing import Any, BinaryIO

_PAGE = b"OggS\x00"
_FIRST_PAGE = _PAGE + b"\x02"
_READ_BYTES = 1 << 20
_LONGEST_PAGE = 1 << 16


class Part(io.RawIOBase):
    """A range of a file. It has no name for FFmpeg to go by: names lie, and some are URLs to it."""

    def __init__(self, file: BinaryIO, start: int, end: int) -> None:
        self._file, self._start, self._size = file, start, end - start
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
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


def split_parts(file: BinaryIO) -> list[Part]:
    size, starts = file.seek(0, io.SEEK_END), [0]
    file.seek(0)
    for offset in range(0, size, _READ_BYTES) if file.read(len(_PAGE)) == _PAGE else ():
        origin = file.seek(max(offset - _LONGEST_PAGE, 0))
        data, at = file.read(offset - origin + _READ_BYTES + len(_PAGE)), offset - origin - 1
        while (at := data.find(_FIRST_PAGE, at + 1)) >= 0:
            # The first pages of a video's several streams come together, and begin one part.
            if origin + at and not data.startswith(_FIRST_PAGE, data.rfind(_PAGE, 0, at)):
                starts.append(origin + at)
    return [Part(file, start, end) for start, end in pairwise([*starts, size])]
