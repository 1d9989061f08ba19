"""Lets jobs run together, or one by itself, in the order in which they ask."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class Turns:
    def __init__(self) -> None:
        self._door = asyncio.Lock()
        self._empty = asyncio.Event()
        self._empty.set()
        self._together = 0

    @asynccontextmanager
    async def take(self, alone: bool) -> AsyncIterator[None]:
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
