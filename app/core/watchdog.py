"""Notices native calls that never return."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

_started: dict[object, float] = {}


@contextmanager
def watched() -> Iterator[None]:
    step = object()
    _started[step] = time.monotonic()
    try:
        yield
    finally:
        del _started[step]


def longest_step_seconds() -> float:
    """How long the oldest step still running has taken."""
    return time.monotonic() - min(_started.copy().values(), default=time.monotonic())
