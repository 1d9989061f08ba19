"""Runs the steps that prepare a task's audio, each on a thread of its own.

One thread cannot decode a file, find its voice and cut it as fast as a GPU transcribes it.
"""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack
from itertools import repeat

from app.task import Usage
from app.watchdog import watched

_ITEMS_AHEAD = 4


class _Waiting(threading.local):
    seconds = 0.0


class Stages:
    """The threads end as `stack` closes: before whatever was put on it earlier, such as a file."""

    def __init__(self, stack: ExitStack, usage: Usage, is_cancelled: Callable[[], bool]) -> None:
        self._stack = stack
        self._usage = usage
        self._is_cancelled = is_cancelled
        self._waiting = _Waiting()

    def run[T](self, name: str, items: Iterator[T]) -> Iterator[T]:
        """The items, made a few ahead. `name` gets their time, less waits for earlier stages."""
        thread = ThreadPoolExecutor(1, name)
        self._stack.callback(thread.shutdown, cancel_futures=True)

        def make(items: Iterator[T]) -> T | None:
            if self._is_cancelled():
                raise CancelledError
            start, self._waiting.seconds = time.perf_counter(), 0.0
            with watched():
                item = next(items, None)
            self._usage.add(name, time.perf_counter() - start - self._waiting.seconds)
            return item

        return self._take(thread.map(make, repeat(items), buffersize=_ITEMS_AHEAD))

    def _take[T](self, made: Iterator[T | None]) -> Iterator[T]:
        while True:
            start = time.perf_counter()
            item = next(made)
            self._waiting.seconds += time.perf_counter() - start
            if item is None:
                return
            yield item
