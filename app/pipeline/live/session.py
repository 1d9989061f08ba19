"""One live session, from its first sample to its last word."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError

from app.audio import SAMPLE_RATE
from app.core.arrays import Floats
from app.core.errors import Busy
from app.core.live import Clock, Ended, Listening, LiveEvent, LiveTask
from app.core.task import Priority
from app.engines.scheduler import Scheduler, Ticket
from app.pipeline.checks import accept_options
from app.pipeline.exchanges import Exchanges, together
from app.pipeline.live.ear import Ear
from app.pipeline.live.intake import Arrival, Intake

_STEP_SECONDS = 0.5  # of new speech between partial passes, at least
_STEP_PER_PASS_SECOND = 1.3  # so passes thin out as they get slower
_FLOOD_SECONDS = 10  # of audio waiting. Then it is a file, and has no claim to go first.
_MOST_WAITING_SECONDS = 25
_LONGEST_LAG_SECONDS = 60
_CLOCK_SECONDS, _CLOCK_SIZE = 0.2, 1 << 15


class Session:
    def __init__(self, task: LiveTask, scheduler: Scheduler, ticket: Ticket) -> None:
        self._task, self._scheduler, self._ticket = task, scheduler, ticket
        self.intake = Intake(task)
        self._ears: list[Ear] = []
        self._samples = 0
        self._step_seconds = _STEP_SECONDS
        self._clock = Clock(seconds=0, size=0)

    def run(self, emit: Callable[[LiveEvent], None]) -> None:
        self._emit = emit
        try:
            accept_options(self._task.options, self._scheduler.engine)
            emit(Listening(model=self._scheduler.engine.name))
            while self._take(self.intake.arrivals.get()):
                pass
            emit(
                Ended(duration=round(self._samples / SAMPLE_RATE, 3), channels=len(self._ears) or 1)
            )
        finally:
            self.intake.close()

    def _take(self, arrival: Arrival) -> bool:
        """Whether the session goes on."""
        if self._ticket.cancelled:
            raise CancelledError
        item = arrival.item
        if time.monotonic() - arrival.time > _LONGEST_LAG_SECONDS:
            item = Busy(f"The server has fallen {_LONGEST_LAG_SECONDS} s behind this stream.")
        if isinstance(item, list):
            self._add(item)
        is_audio = item is None or isinstance(item, list)
        behind = max((ear.seconds_behind for ear in self._ears), default=0)
        is_up_to_date = self.intake.arrivals.empty()
        if is_audio and not is_up_to_date and behind < _MOST_WAITING_SECONDS:
            return True
        self._ticket.priority = Priority.DIRECT if behind > _FLOOD_SECONDS else Priority.LIVE
        step = self._step_seconds if is_audio and is_up_to_date else float("inf")
        self._run(ear.listen(step) for ear in self._ears)
        if isinstance(item, LiveTask):
            accept_options(item.options, self._scheduler.engine)
            self._task = item
            for ear in self._ears:
                ear.retune(item)
        elif item in ("flush", "discard"):
            self._run(ear.settle(item) for ear in self._ears or [self._ear(None)])
        elif not is_audio:
            self._run(ear.finish() for ear in self._ears)
        if isinstance(item, Exception):
            raise item
        self._tell_time(Clock(seconds=self._samples / SAMPLE_RATE, size=arrival.size))
        return item != "end"

    def _ear(self, channel: int | None) -> Ear:
        return Ear(self._task, channel, self._emit, self._scheduler.engine.writes_capitals)

    def _add(self, blocks: list[Floats]) -> None:
        channels = range(len(blocks)) if self._task.options.channels == "separate" else [None]
        self._ears = self._ears or list(map(self._ear, channels))
        self._samples += len(blocks[0])
        for ear, block in zip(self._ears, blocks, strict=True):
            ear.add(block)

    def _tell_time(self, clock: Clock) -> None:
        if (
            clock.seconds - self._clock.seconds >= _CLOCK_SECONDS
            or clock.size - self._clock.size >= _CLOCK_SIZE
        ):
            self._clock = clock
            self._emit(clock)

    def _run(self, works: Iterable[Exchanges[None]]) -> None:
        work = together(works)
        try:
            excerpts = next(work)
            while True:
                started = time.monotonic()
                # The least served go first, and a session does not earn a place at the back.
                self._ticket.served_seconds = -max(it.live_seconds or 0 for it in excerpts)
                results = [it.result() for it in self._scheduler.submit(self._ticket, excerpts)]
                self._step_seconds = max(
                    _STEP_SECONDS, _STEP_PER_PASS_SECOND * (time.monotonic() - started)
                )
                excerpts = work.send(results)
        except StopIteration:
            return
