"""The job queue as a server holds it: started late, off the event loop, and again if it fails."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING

from app.core.errors import SaidwhenError, Unavailable
from app.core.task import Priority
from app.jobs.patience import on_own_thread, stop_in_time
from app.jobs.settings import QueueSettings
from app.worker.models import Models

if TYPE_CHECKING:
    from app.jobs.queue import JobQueue

log = logging.getLogger(__name__)


_HEAD_START_SECONDS = 0.5  # importing DBOS holds the GIL, and would delay the first /ready
_RETRY_SECONDS = 5
_PATIENCE_SECONDS = 10
_UNAVAILABLE = "Jobs are unavailable for now: the server is starting, or else its log says why."


class Service:
    """A server that has never had a job spends no time or memory on DBOS until it gets one."""

    def __init__(self, settings: QueueSettings, models: Models | None) -> None:
        self._settings = settings
        self._models = models
        self._queue: JobQueue | None = None
        self._wanted = asyncio.Event()
        self._tried = asyncio.Event()
        self._launching: Future[None] | None = None
        self._starting = asyncio.create_task(self._start())

    @property
    def is_ready(self) -> bool:
        return self._queue is not None

    async def call[T](self, action: Callable[[JobQueue], T], moves_files: bool = False) -> T:
        """Runs a blocking action. It has a deadline, unless it moves files of any size."""
        self._wanted.set()
        try:
            await asyncio.wait_for(self._tried.wait(), _PATIENCE_SECONDS)
            if queue := self._queue:
                answer = asyncio.wrap_future(on_own_thread(lambda: action(queue)))
                return await asyncio.wait_for(answer, None if moves_files else _PATIENCE_SECONDS)
        except SaidwhenError:
            raise
        except Exception:
            log.exception("The jobs' database or storage did not answer.")
        raise Unavailable(_UNAVAILABLE)

    async def stop(self) -> None:
        self._starting.cancel()
        await asyncio.wrap_future(on_own_thread(lambda: stop_in_time(self._stop)))

    def _stop(self) -> None:
        if self._launching:
            self._launching.result()
        if self._queue:
            self._queue.stop()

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
            self._launching = on_own_thread(self._launch)
            await asyncio.wrap_future(self._launching)
            self._tried.set()
            if self._queue:
                return
            await asyncio.sleep(_RETRY_SECONDS)

    def _launch(self) -> None:
        try:
            from app.jobs.queue import JobQueue

            self._queue = JobQueue(self._settings, self._models, Priority.JOB)
        except Exception as error:
            log.error("%s", error, exc_info=not isinstance(error, SaidwhenError))
