"""The job queue as a server holds it: started late, off the event loop, and again if it fails."""

import asyncio
import logging
from collections.abc import Callable
from typing import TYPE_CHECKING

from app.core.errors import SaidwhenError, Unavailable
from app.jobs.settings import QueueSettings
from app.worker.models import Models

if TYPE_CHECKING:
    from app.jobs.queue import JobQueue

log = logging.getLogger(__name__)


_HEAD_START_SECONDS = 0.5  # importing DBOS holds the GIL, and would delay the first /ready
_RETRY_SECONDS = 5
_PATIENCE_SECONDS = 30
_UNAVAILABLE = "Jobs are unavailable for now: the server is starting, or else its log says why."


class Service:
    """A server that has never had a job spends no time or memory on DBOS until it gets one."""

    def __init__(self, settings: QueueSettings, models: Models | None) -> None:
        self._settings = settings
        self._models = models
        self._queue: JobQueue | None = None
        self._wanted = asyncio.Event()
        self._tried = asyncio.Event()
        self._launching: asyncio.Task[None] | None = None
        self._starting = asyncio.create_task(self._start())

    @property
    def is_ready(self) -> bool:
        return self._queue is not None

    async def call[T](self, action: Callable[[JobQueue], T]) -> T:
        """Runs a blocking action on a thread."""
        self._wanted.set()
        try:
            await asyncio.wait_for(self._tried.wait(), _PATIENCE_SECONDS)
            if self._queue:
                return await asyncio.to_thread(action, self._queue)
        except SaidwhenError:
            raise
        except Exception:
            log.exception("The jobs' database or storage did not answer.")
        raise Unavailable(_UNAVAILABLE)

    async def stop(self) -> None:
        self._starting.cancel()
        if self._launching:
            await self._launching
        if self._queue:
            await asyncio.to_thread(self._queue.stop)

    async def _start(self) -> None:
        settings = self._settings
        if self._models:
            try:
                await asyncio.wrap_future(self._models.started)
            except SaidwhenError:
                return  # the server is on its way out, and says why
            if settings.database_url or settings.sqlite_path.exists():
                asyncio.get_running_loop().call_later(_HEAD_START_SECONDS, self._wanted.set)
            await self._wanted.wait()
        while True:
            self._launching = asyncio.create_task(asyncio.to_thread(self._launch))
            await asyncio.shield(self._launching)
            self._tried.set()
            if self._queue:
                return
            await asyncio.sleep(_RETRY_SECONDS)

    def _launch(self) -> None:
        try:
            from app.jobs.queue import JobQueue

            self._queue = JobQueue(self._settings, self._models)
        except Exception as error:
            log.error("%s", error, exc_info=not isinstance(error, SaidwhenError))
