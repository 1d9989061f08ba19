"""Lends the cores that no lane is using to the lanes that are at work."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import get_ident, local
from typing import Any

from app.core.task import Priority
from app.hardware.background import is_giving_way

_LONGEST_HALT_SECONDS = 5


class _Lane(local):
    rank = Priority.DIRECT


class SpareCores:
    def __init__(self, cores: int) -> None:
        self.total = cores
        self._helpers = ThreadPoolExecutor(2 * cores, "helper")  # some may be standing aside
        self._ranks: dict[int, Priority] = {}
        """Of each lane that is at work, by its thread. A lower one goes first."""
        self._busy_since = dict.fromkeys(Priority, 0.0)
        self._own = _Lane()

    @contextmanager
    def working(self, is_live: bool = False) -> Iterator[None]:
        rank = Priority.LIVE if is_live else Priority.DIRECT
        self._own.rank = rank = Priority.JOB if is_giving_way() else rank
        if rank not in list(self._ranks.values()):
            self._busy_since[rank] = time.monotonic()
        self._ranks[get_ident()] = rank
        try:
            yield
        finally:
            del self._ranks[get_ident()]

    def stand_aside(self, rank: Priority | None = None) -> None:
        """Halts a lane while one that goes before it works. Even at a low priority it would take
        memory bandwidth, and hold the GIL. After a while it goes on, or it would seem to hang."""
        rank = self._own.rank if rank is None else rank
        while ahead := [it for it in list(self._ranks.values()) if it < rank]:
            if time.monotonic() - max(self._busy_since[it] for it in ahead) > _LONGEST_HALT_SECONDS:
                return
            time.sleep(0.01)

    @property
    def count(self) -> int:
        """None for a job's lane, since helpers would not give way."""
        rivals = sum(rank <= self._own.rank for rank in list(self._ranks.values()))
        return 0 if is_giving_way() else max(self.total - max(rivals, 1), 0)

    def map[T](self, function: Callable[..., T], *columns: Iterable[Any]) -> list[T]:
        """The caller takes items too, so a helper that gets no time holds up one item at most."""
        rows = list(enumerate(zip(*columns, strict=True)))
        rank = self._own.rank
        left, results = iter(rows), dict[int, T]()

        def work() -> None:
            for number, row in left:
                self.stand_aside(rank)
                results[number] = function(*row)

        helping = [self._helpers.submit(work) for _ in range(min(self.count, len(rows) - 1))]
        work()
        for helper in helping:
            if not helper.cancel():
                helper.result()
        return [results[number] for number, _ in rows]
