"""Work that needs the engine several times, written as a generator: it yields excerpts, and is sent
their recognitions. So one thread can have many windows under way, each at its own step."""

from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future
from itertools import islice

from app.engines.base import Excerpt, Recognition

type Exchanges[T] = Generator[list[Excerpt], list[Recognition], T]


def together[T](works: Iterable[Exchanges[T]]) -> Exchanges[list[T]]:
    """Side by side, so that their excerpts can share batches."""
    results: dict[int, T] = {}
    replies: list[tuple[int, Exchanges[T], list[Recognition] | None]]
    replies = [(number, work, None) for number, work in enumerate(works)]
    while True:
        asking = []
        for number, work, reply in replies:
            try:
                asking.append((number, work, next(work) if reply is None else work.send(reply)))
            except StopIteration as end:
                results[number] = end.value
        if not asking:
            return [results[number] for number in sorted(results)]
        answers = iter((yield [excerpt for *_, excerpts in asking for excerpt in excerpts]))
        replies = [(n, work, list(islice(answers, len(asked)))) for n, work, asked in asking]


class UnderWay[T]:
    """One piece of work, and the recognitions that it waits for."""

    def __init__(self, work: Exchanges[T], futures: list[Future[Recognition]]) -> None:
        """`futures` are those of the work's first excerpts."""
        self._work = work
        self.futures = futures
        self.result: T | None = None

    @property
    def slowest(self) -> Future[Recognition]:
        """One that has not come yet, if there is one."""
        return next((future for future in self.futures if not future.done()), self.futures[0])

    def advance(self, submit: Callable[[list[Excerpt]], list[Future[Recognition]]]) -> None:
        """Takes the next step, if everything that it waits for has come."""
        if self.futures and all(future.done() for future in self.futures):
            try:
                self.futures = submit(self._work.send([it.result() for it in self.futures]))
            except StopIteration as end:
                self.futures, self.result = [], end.value
