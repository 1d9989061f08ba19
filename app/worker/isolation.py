"""Finds out which file kills a worker, without failing those that were only there at the time."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from pydantic import BaseModel

from app.core.errors import InvalidMedia
from app.worker.client import WorkerDied

_OUTLIVED_SECONDS = 1  # if this process dies too, it was the whole server that was killed


class Suspicion(BaseModel):
    """What is held against one file."""

    interruptions: int = 0
    crashes_alone: int = 0
    """Deaths of the worker that nothing else can have caused."""


class Isolation:
    """Files run together. Once interrupted, one runs by itself, and answers for what happens."""

    def __init__(self, most_crashes: int) -> None:
        self._most_crashes = most_crashes
        self._door = asyncio.Lock()
        self._empty = asyncio.Event()
        self._empty.set()
        self._together = 0

    async def run[T](self, attempt: Callable[[], Awaitable[T]], suspicion: Suspicion) -> T:
        """Attempts again after each death of the worker, until the file is shown to be at fault."""
        while suspicion.crashes_alone < self._most_crashes:
            is_suspect = suspicion.interruptions > 0
            try:
                async with self._turn(alone=is_suspect):
                    return await attempt()
            except WorkerDied as death:
                suspicion.interruptions += 1
                await asyncio.sleep(_OUTLIVED_SECONDS)
                suspicion.crashes_alone += is_suspect and death.had_no_other_task
        raise InvalidMedia("The worker died every time it ran this file.", "file")

    @asynccontextmanager
    async def _turn(self, alone: bool) -> AsyncIterator[None]:
        """In the order in which they ask."""
        async with self._door:
            if alone:
                await self._empty.wait()
                yield
                return
            self._together += 1
            self._empty.clear()
        try:
            yield
        finally:
            self._together -= 1
            if not self._together:
                self._empty.set()
