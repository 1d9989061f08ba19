"""Where a task's time goes."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field


@dataclass
class StageTimes:
    """Stages overlap across cores, so their sum can pass the task's own time."""

    seconds: dict[str, float] = field(default_factory=dict)
    batch_sizes: list[int] = field(default_factory=list)

    def add(self, stage: str, seconds: float) -> None:
        self.seconds[stage] = self.seconds.get(stage, 0.0) + seconds


class _Counted(threading.local):
    seconds = 0.0
    """Of all the stages that this thread has ended."""


_counted = _Counted()


@contextmanager
def timed(stage: str, owners: Sequence[StageTimes] = ()) -> Iterator[None]:
    """Shares the block's time among the owners, less that of the stages within it. With no owners,
    it only keeps the time from the stage around it. The block must not `await`."""
    start, counted_before = time.perf_counter(), _counted.seconds
    yield
    own = time.perf_counter() - start - (_counted.seconds - counted_before)
    _counted.seconds += own
    for owner in owners:
        owner.add(stage, own / len(owners))
