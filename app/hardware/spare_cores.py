"""Lends the cores that no lane is using to the lanes that are at work."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import get_ident
from typing import Any

from app.hardware.background import is_giving_way


class SpareCores:
    def __init__(self, cores: int) -> None:
        self.total = cores
        self._helpers = ThreadPoolExecutor(cores, "helper")
        self._working: set[int] = set()

    @contextmanager
    def working(self) -> Iterator[None]:
        """A job's lane is not counted, since it gives way."""
        if not is_giving_way():
            self._working.add(get_ident())
        try:
            yield
        finally:
            self._working.discard(get_ident())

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
                results[number] = function(*row)

        helping = [self._helpers.submit(work) for _ in range(min(self.count, len(rows) - 1))]
        work()
        for helper in helping:
            if not helper.cancel():
                helper.result()
        return [results[number] for number, _ in rows]
