"""Runs one job on this process's models, again if need be, until it has an outcome."""

import asyncio
import logging
import time
from asyncio import to_thread
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from dbos import WorkflowStatus

from app.core import metrics
from app.core.errors import SaidwhenError, SetupError, Unavailable
from app.core.logs import request_id
from app.core.task import Done, Priority, Progress, Task, until_done
from app.jobs.job import JobError, StoredResult
from app.jobs.ledger import RUNNING, Ledger, record_of
from app.worker.isolation import Isolation
from app.worker.models import Models

log = logging.getLogger(__name__)

_HEARTBEAT_SECONDS = 1.0
_LONGEST_PAUSE_SECONDS = 30
_FREE_INTERRUPTIONS = 4
_PASSING = SetupError, Unavailable


class Run:
    """A job fails only for a fault of its own. Other trouble is waited out, however long."""

    def __init__(
        self,
        row: WorkflowStatus,
        ledger: Ledger,
        models: Models,
        isolation: Isolation,
        priority: Priority,
    ) -> None:
        self._row = row
        self._record = record_of(row)
        self._attempts = self._record.attempts
        self._ledger = ledger
        self._models = models
        self._isolation = isolation
        self._priority = priority
        self._saving = asyncio.Lock()
        self._fields = {"job": row.workflow_id}

    async def finish(self) -> JobError | None:
        """If the job was cancelled or given to another process, DBOS discards the outcome."""
        request_id.set(self._record.request_id)
        work = asyncio.create_task(self._until_outcome())
        try:
            while not (await asyncio.wait([work], timeout=_HEARTBEAT_SECONDS))[0]:
                if not await self._beat():
                    log.info("job withdrawn", extra={"fields": self._fields})
                    return None
        finally:
            work.cancel()
        error = work.result()
        if await self._beat():
            status = "failed" if error else "completed"
            metrics.JOBS_ENDED.labels(status).inc()
            reason = {"reason": error.message if error else None}
            log.info("job %s", status, extra={"fields": self._fields | reason})
        return error

    async def _until_outcome(self) -> JobError | None:
        attempts = self._attempts
        if attempts.on_model:
            # The whole server was killed, which says nothing of the file. But if the file was the
            # cause after all, a growing pause lets other work get done between the deaths.
            attempts.interruptions += 1
            await asyncio.sleep(max(attempts.interruptions - _FREE_INTERRUPTIONS, 0) ** 3)
        elif not attempts.interruptions:
            metrics.JOB_WAIT.observe(max(time.time() - (self._row.created_at or 0) / 1000, 0))
        attempts.on_model = None
        try:
            if done := await self._patiently(self._transcribe):
                result = StoredResult(transcript=done.transcript)
                write = partial(self._ledger.files.write_result, self._record.folder, result)
                await self._patiently(lambda: to_thread(write))
        except SaidwhenError as error:
            return JobError(message=error.message, param=error.param)
        return None

    async def _patiently[T](self, step: Callable[[], Awaitable[T]]) -> T:
        pause = 1
        while True:
            try:
                return await step()
            except Exception as error:
                if isinstance(error, SaidwhenError) and not isinstance(error, _PASSING):
                    raise
                log.exception("job is waiting out trouble", extra={"fields": self._fields})
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    async def _transcribe(self) -> Done | None:
        """None if an earlier run left its result, and only failed to say so."""
        record, files = self._record, self._ledger.files
        if await to_thread(files.has, f"{record.folder}/result.json"):
            return None
        if await to_thread(files.is_lost, f"{record.folder}/audio"):
            raise SaidwhenError("The job's audio is no longer in the storage.")
        request = await to_thread(files.read_request, record.folder)
        script = await to_thread(request.script)
        options = request.format_options.with_needs(request.options, [request.format])
        with files.scratch_folder() as scratch:
            audio = await to_thread(files.fetch_audio, record.folder, Path(scratch))
            text = script.text if script else None
            task = Task(audio, options, text, priority=self._priority, is_patient=True)
            done = await self._isolation.run(lambda: self._listen(task), self._attempts)
        metrics.record_task(done)
        record.seconds_done = record.seconds_total = done.transcript.duration
        return done

    async def _listen(self, task: Task) -> Done:
        self._attempts.on_model = "alone" if self._attempts.interruptions else "shared"
        try:
            await self._save()
            log.info("job started", extra={"fields": self._fields})
            return await until_done(self._models.run(task, self._record.model), self._note)
        finally:
            self._attempts.on_model = None

    def _note(self, progress: Progress) -> None:
        self._record.seconds_done = progress.seconds_done
        self._record.seconds_total = progress.seconds_total

    async def _beat(self) -> bool:
        """Whether the job is still this run's. It is taken to be while the database is away."""
        try:
            row = await to_thread(self._ledger.row, self._row.workflow_id)
            if row is None or row.status == "CANCELLED":
                # The result may have been written after the user's erasure.
                await to_thread(self._ledger.files.erase, self._record.folder)
            if row is None or (row.status, row.dequeued_at) != (RUNNING, self._row.dequeued_at):
                return False
            await self._save()
        except Exception as error:
            log.warning("job's heartbeat failed: %s", error, extra={"fields": self._fields})
        return True

    async def _save(self) -> None:
        async with self._saving:
            changing = self._record.model_dump(
                include={"seconds_done", "seconds_total", "attempts"}
            )
            await to_thread(self._ledger.update, self._row.workflow_id, changing)
