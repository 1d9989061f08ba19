"""Runs one job on this process's models, again if need be, until it has an outcome."""

import asyncio
import logging
import time
from asyncio import to_thread
from contextlib import aclosing
from pathlib import Path

from dbos import WorkflowStatus

from app import metrics
from app.errors import SaidwhenError, SetupError, Unavailable
from app.jobs.job import JobError, StoredResult
from app.jobs.ledger import RUNNING, Ledger, record_of
from app.jobs.turns import Turns
from app.logs import request_id
from app.task import Done, Progress, Task
from app.worker.models import Models

log = logging.getLogger(__name__)

_HEARTBEAT_SECONDS = 1.0
_MOST_CRASHES_ALONE = 3
_MOST_INTERRUPTIONS = 10


class Run:
    """When a model's process dies, every task in it is a suspect. So a job that has been
    interrupted runs with no other job, and is blamed only for what happens then."""

    def __init__(self, row: WorkflowStatus, ledger: Ledger, models: Models, turns: Turns) -> None:
        self._row = row
        self._record = record_of(row)
        self._attempts = self._record.attempts
        self._ledger = ledger
        self._models = models
        self._turns = turns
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
            self._count_interruption(blamed=attempts.on_model == "alone")
        elif not attempts.interruptions:
            metrics.JOB_WAIT.observe(max(time.time() - (self._row.created_at or 0) / 1000, 0))
        while (
            attempts.crashes_alone < _MOST_CRASHES_ALONE
            and attempts.interruptions < _MOST_INTERRUPTIONS
        ):
            try:
                await self._attempt()
                return None
            except Unavailable:
                log.warning("job lost its model's process", extra={"fields": self._fields})
                alone = attempts.on_model == "alone" and not metrics.direct_requests.were_recent()
                self._count_interruption(blamed=alone)
                await asyncio.sleep(_HEARTBEAT_SECONDS)
            except Exception as error:
                if isinstance(error, SaidwhenError) and not isinstance(error, SetupError):
                    return JobError(message=error.message, param=error.param)
                # The storage, the database or a model's download may well be back soon.
                log.exception("job interrupted", extra={"fields": self._fields})
                self._count_interruption(blamed=False)
                await asyncio.sleep(min(2**attempts.interruptions, 60))
        if attempts.crashes_alone >= _MOST_CRASHES_ALONE:
            return JobError(message="The worker died every time it ran this file.", param="file")
        return JobError(message=f"Interrupted {attempts.interruptions} times; the log says why.")

    async def _attempt(self) -> None:
        record, files = self._record, self._ledger.files
        request = await to_thread(files.read_request, record.folder)
        script = await to_thread(request.script)
        alone = self._attempts.interruptions > 0
        with files.scratch_folder() as scratch:
            audio = await to_thread(files.fetch_audio, record.folder, Path(scratch))
            task = Task(audio, request.options, script.text if script else None, background=True)
            async with self._turns.take(alone):
                done = await self._listen(task, alone)
        self._attempts.on_model = None
        metrics.record_task(done)
        record.seconds_done = record.seconds_total = done.transcript.duration
        await to_thread(files.write_result, record.folder, StoredResult(transcript=done.transcript))

    async def _listen(self, task: Task, alone: bool) -> Done:
        while not self._models.is_ready:
            await asyncio.sleep(0.1)
        self._attempts.on_model = "alone" if alone else "shared"
        await self._save()
        log.info("job started", extra={"fields": self._fields})
        async with aclosing(self._models.run(task, self._record.model)) as events:
            async for event in events:
                if isinstance(event, Progress):
                    self._record.seconds_done = event.seconds_done
                    self._record.seconds_total = event.seconds_total
        assert isinstance(event, Done)
        return event

    def _count_interruption(self, blamed: bool) -> None:
        self._attempts.on_model = None
        self._attempts.interruptions += 1
        self._attempts.crashes_alone += blamed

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
        """DBOS stamps the row with the time, which is the sign of life that the sweep reads."""
        update = self._ledger.client.update_workflow_attributes
        async with self._saving:
            await to_thread(update, self._row.workflow_id, self._record.model_dump())
