"""Lends the cores that no lane is using to the lanes that are at work."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import get_ident
from typing import Any

from app.hardware.background import is_giving_way

_LONGEST_HALT_SECONDS = 5


class SpareCores:
    def __init__(self, cores: int) -> None:
        self.total = cores
        self._helpers = ThreadPoolExecutor(cores, "helper")
        self._working: set[int] = set()
        self._busy_since = 0.0

    @contextmanager
    def working(self) -> Iterator[None]:
        """A job's lane is not counted, since it gives way."""
        if not is_giving_way():
            if not self._working:
                self._busy_since = time.monotonic()
            self._working.add(get_ident())
        try:
            yield
        finally:
            self._working.discard(get_ident())

    def stand_aside(self) -> None:
        """Halts a job's lane while another works. Even at a low priority it takes memory bandwidth,
        and holds the GIL. After a while it goes on all the same, or it would seem to have hung."""
        while is_giving_way() and self._working:
            if time.monotonic() - self._busy_since > _LONGEST_HALT_SECONDS:
                return
            time.sleep(0.02)

    @property
    def count(self) -> int:
        """None for a job's lane, since helpers would not give way."""
        return 0 if is_giving_way() else max(self.total - max(len(self._working), 1), 0)

    def map[T](self, function: Callable[..., T], *columns: Iterable[Any]) -> list[T]:
        """The caller takes items too, so a helper that gets no time holds up one item at most."""
        rows = list(enumerate(zip(*columns, strict=True)))
        left, results = iter(rows), dict[int, T]()

        def work() -> None:
            for number, row in left:
                self.stand_aside()
                results[number] = function(*row)

        helping = [self._helpers.submit(work) for _ in range(min(self.count, len(rows) - 1))]
        work()
        for helper in helping:
            if not helper.cancel():
                helper.result()
        return [results[number] for number, _ in rows]
