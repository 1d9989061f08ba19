"""Turns a session's input into samples, on a thread of its own, and keeps its commands in order."""

import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from queue import Full, Queue, SimpleQueue

from av.audio.frame import AudioFrame

from app.audio.mono import MonoConverter
from app.audio.stream import bare_frames, contained_frames
from app.core.arrays import Floats
from app.core.live import Command, Input, LiveTask, size_of

_MOST_ITEMS = 1500  # some 30 s of compressed audio, in frames


@dataclass(frozen=True)
class Arrival:
    item: list[Floats] | Command | LiveTask | Exception | None
    """Each channel's samples, or something else. None only says that input has been read."""
    size: int
    """Of all the input that has been read so far."""
    time: float = field(default_factory=time.monotonic)


class Intake:
    def __init__(self, task: LiveTask) -> None:
        self._task = task
        self._is_separate = task.options.channels == "separate"
        self._inbox: SimpleQueue[Input] = SimpleQueue()
        self.arrivals: Queue[Arrival] = Queue(_MOST_ITEMS)
        self._size = 0
        self._has_ended = self._is_closed = False
        threading.Thread(target=self._run, name="intake", daemon=True).start()

    def put(self, item: Input) -> None:
        self._inbox.put(item)

    def close(self) -> None:
        self._is_closed = True
        self._inbox.put("end")

    def _pass_on(self, item: list[Floats] | Command | LiveTask | Exception | None) -> None:
        while not self._is_closed:
            try:
                return self.arrivals.put(Arrival(item, self._size), timeout=1)
            except Full:
                continue

    def _read(self) -> bytes:
        """The decoder asks only when it has used up what it had. So a command that is passed on
        from here follows all the samples that were sent before it."""
        while not (self._has_ended or self._is_closed):
            item = self._inbox.get()
            self._size += size_of(item)
            self._has_ended = item == "end"
            self._task = item if isinstance(item, LiveTask) else self._task
            self._pass_on(None if isinstance(item, bytes) or self._has_ended else item)
            if isinstance(item, bytes) and item:
                return item
        return b""

    def _frames(self) -> Iterator[AudioFrame]:
        if self._task.audio.encoding:
            return bare_frames(self._read, lambda: self._task.audio)
        return contained_frames(self._read)

    def _run(self) -> None:
        converters: list[MonoConverter] = []
        try:
            for frame in self._frames():
                channels = range(frame.layout.nb_channels) if self._is_separate else [None]
                converters = converters or [MonoConverter(it, block_seconds=0) for it in channels]
                for blocks in zip(*(list(it.feed(frame)) for it in converters), strict=True):
                    self._pass_on(list(blocks))
        except Exception as error:
            self._pass_on(error)
        self._pass_on("end")
