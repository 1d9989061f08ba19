"""What crosses the pipes between a Worker and its process."""

import pickle
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any

from app.core.live import Input

HEARTBEAT_SECONDS = 1.0


@dataclass(frozen=True)
class Ready:
    model: str


@dataclass(frozen=True)
class Heartbeat:
    longest_step_seconds: float


@dataclass(frozen=True)
class Cancel:
    pass


@dataclass(frozen=True)
class More:
    """For a live session."""

    item: Input


class Pipe:
    """Pairs of a task's number and a message. Both ends are ours, so pickle is safe.

    multiprocessing's pipes reach only its own children, which cannot be given an environment.
    """

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._incoming = incoming
        self._outgoing = outgoing
        self._sending = threading.Lock()

    def send(self, task_id: int | None, message: object) -> None:
        """If the other end has gone, that is found out by reading."""
        data = pickle.dumps((task_id, message))
        with self._sending, suppress(OSError, ValueError):
            self._outgoing.write(data)
            self._outgoing.flush()

    def __iter__(self) -> Iterator[tuple[int | None, Any]]:
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                yield pickle.load(self._incoming)
