"""Runs the steps that prepare a task's audio, each on a thread of its own.

One thread cannot decode a file, find its voice and cut it as fast as a GPU transcribes it.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack
from itertools import repeat

from app.core.stage_times import StageTimes, timed
from app.core.watchdog import watched
from app.hardware.background import give_way

_ITEMS_AHEAD = 4


class Stages:
    """The threads end as `stack` closes: before whatever was put on it earlier, such as a file."""

    def __init__(
        self, stack: ExitStack, times: StageTimes, is_cancelled: Callable[[], bool]
    ) -> None:
        self._stack = stack
        self._times = times
        self._is_cancelled = is_cancelled

    def run[T](self, name: str, items: Iterator[T], gives_way: bool = False) -> Iterator[T]:
        """The items, made a few ahead. `name` gets their time, less waits for earlier stages."""
        thread = ThreadPoolExecutor(1, name, give_way if gives_way else None)
        self._stack.callback(thread.shutdown, cancel_futures=True)

        def make(items: Iterator[T]) -> T | None:
            if self._is_cancelled():
                raise CancelledError
            with watched(), timed(name, [self._times]):
                return next(items, None)

        return _taken(thread.map(make, repeat(items), buffersize=_ITEMS_AHEAD))

    def start[T](self, work: Callable[[], T]) -> Future[T]:
        """For work on a stage's items, which ends when they do."""
        thread = ThreadPoolExecutor(1)
        self._stack.callback(thread.shutdown, wait=False)
        return thread.submit(work)


def _taken[T](made: Iterator[T | None]) -> Iterator[T]:
    while True:
        with timed("waiting"):
            item = next(made)
        if item is None:
            return
        yield item
