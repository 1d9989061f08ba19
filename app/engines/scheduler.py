"""Batches windows across requests and shares the engine fairly. Knows nothing of HTTP.

There is no batching timer: a batch is whatever has queued when a lane comes free.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import CancelledError, Future
from dataclasses import dataclass, field
from itertools import chain
from math import inf

from app.core.task import Priority
from app.engines.base import Engine, Excerpt, Recognition
from app.engines.batches import Batches
from app.hardware.background import give_way


@dataclass(frozen=True)
class _Entry:
    excerpt: Excerpt
    key: Hashable
    queued_at: float = field(default_factory=time.perf_counter)
    result: Future[Recognition] = field(default_factory=Future)


@dataclass(eq=False)
class Ticket:
    """One request's place in line."""

    priority: Priority = Priority.DIRECT
    cancelled: bool = False
    served_seconds: float = 0.0
    seconds_per_window: float = inf
    """What a window of its latest batch took."""
    entries: deque[_Entry] = field(default_factory=deque)

    @property
    def is_job(self) -> bool:
        return self.priority is Priority.JOB


@dataclass(frozen=True, eq=False)
class _Running:
    tickets: list[Ticket]
    """One for each window of the batch."""
    started_at: float = field(default_factory=time.perf_counter)

    def windows_left(self, ticket: Ticket) -> float:
        done = (time.perf_counter() - self.started_at) / ticket.seconds_per_window
        return max(self.tickets.count(ticket) - done, 0)


class Scheduler:
    def __init__(self, engine: Engine, on_broken: Callable[[], None] = lambda: None) -> None:
        self.engine = engine
        self._batches = Batches(engine, on_broken)
        self._waiting: dict[Ticket, None] = {}  # an ordered set
        self._running: list[_Running] = []
        self._changed = threading.Condition()
        for priority in Priority:
            for _ in range(engine.lanes + (priority is Priority.DIRECT)):
                threading.Thread(
                    target=self._serve, args=(priority,), name="lane", daemon=True
                ).start()

    @property
    def lookahead(self) -> int:
        """Windows that one request must have ready to keep every lane's batches full."""
        return 2 * self.engine.lanes * self._batches.limit

    def submit(
        self, ticket: Ticket, excerpts: Iterable[Excerpt], urgent: bool = False
    ) -> list[Future[Recognition]]:
        """`urgent` excerpts go ahead of the same ticket's others."""
        entries = [_Entry(excerpt, self.engine.batch_key(excerpt)) for excerpt in excerpts]
        with self._changed:
            if ticket.cancelled:
                raise CancelledError
            if entries:
                (ticket.entries.extendleft if urgent else ticket.entries.extend)(entries)
                self._waiting[ticket] = None
                self._changed.notify_all()
        return [entry.result for entry in entries]

    def cancel(self, ticket: Ticket) -> None:
        with self._changed:
            ticket.cancelled = True
            self._waiting.pop(ticket, None)
            while ticket.entries:
                result = ticket.entries.pop().result
                result.cancel()
                result.set_running_or_notify_cancel()  # or a thread in `wait` would never wake

    def _eligible(self, priority: Priority) -> list[Ticket]:
        """Who may start now. Those served least go first, so short clips overtake long files."""
        own = (ticket for ticket in self._waiting if ticket.priority is priority)
        line = sorted(own, key=lambda ticket: ticket.served_seconds)
        if priority is Priority.JOB:
            others = chain(self._waiting, *(batch.tickets for batch in self._running))
            return line if all(ticket.is_job for ticket in others) else []
        running = [batch for batch in self._running if batch.tickets[0].priority is priority]
        if len(running) < self.engine.lanes:
            return line
        # A batch cannot be interrupted, so when long recordings hold every lane, newcomers get
        # the spare one, and the system shares out the cores.
        long_batches = sum(
            any(ticket.served_seconds > self.engine.windows.seconds for ticket in batch.tickets)
            for batch in running
        )
        if len(running) == long_batches == self.engine.lanes:
            return [ticket for ticket in line if ticket.served_seconds <= 0]
        return []

    def _share(self, ticket: Ticket) -> int:
        """One lane's part of the ticket's work, so that the lanes finish a file together."""
        left = len(ticket.entries) + sum(batch.windows_left(ticket) for batch in self._running)
        return max(int(left / self.engine.lanes + 0.5), 1)

    def _take(self, line: list[Ticket]) -> list[tuple[Ticket, _Entry]]:
        key = line[0].entries[0].key
        batch: list[tuple[Ticket, _Entry]] = []
        for ticket in line:
            share = min(self._share(ticket), self._batches.limit - len(batch))
            for entry in [entry for entry in ticket.entries if entry.key == key][:share]:
                ticket.entries.remove(entry)
                ticket.served_seconds += entry.excerpt.seconds
                batch.append((ticket, entry))
            if not ticket.entries:
                del self._waiting[ticket]
        return batch

    def _serve(self, priority: Priority) -> None:
        """Each class has lanes of its own, so that no batch holds a higher class's place."""
        if priority is Priority.JOB and self.engine.uses_cpu:
            give_way()
        while True:
            with self._changed:
                line = self._changed.wait_for(lambda: self._eligible(priority))
                batch = self._take(line)
                running = _Running([ticket for ticket, _ in batch])
                self._running.append(running)
                self._changed.notify_all()
            for _, entry in batch:
                entry.excerpt.times.add("queue", time.perf_counter() - entry.queued_at)
            outcomes = self._batches.run([entry.excerpt for _, entry in batch])
            # The lane is freed first, so that a client's next request finds it free.
            with self._changed:
                self._running.remove(running)
                pace = (time.perf_counter() - running.started_at) / len(batch)
                for ticket in running.tickets:
                    ticket.seconds_per_window = pace
                self._changed.notify_all()
            for (_, entry), outcome in zip(batch, outcomes, strict=True):
                if isinstance(outcome, Exception):
                    entry.result.set_exception(outcome)
                else:
                    entry.result.set_result(outcome)
            del batch, outcomes
