"""Starts and stops DBOS, and tells it what a job and a sweep are. DBOS is one to a process."""

import logging
import socket
import threading
from asyncio import to_thread
from datetime import UTC, datetime
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any
from uuid import uuid4

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer
from filelock import BaseFileLock, FileLock, Timeout

from app import metrics
from app.errors import NotFound, SaidwhenError, SetupError
from app.jobs.files import Files
from app.jobs.ledger import (
    QUEUED,
    RUNNING,
    WORKFLOW,
    WORKFLOW_VERSION,
    Ledger,
    queue_name,
    record_of,
)
from app.jobs.run import Run
from app.jobs.settings import JobSettings
from app.jobs.sweep import SWEEP, sweep
from app.jobs.turns import Turns
from app.worker.models import Models

log = logging.getLogger(__name__)

_APPLICATION = "saidwhen"


class Engine:
    """Every call blocks. With no models, it takes jobs and sweeps but runs none."""

    def __init__(self, settings: JobSettings, models: Models | None) -> None:
        self._settings = settings
        self._models = models
        self._queues = [queue_name(name) for name in (None, *models.names)] if models else []
        self._lock: BaseFileLock | None = None
        try:
            self._launch()
        except Exception as error:
            self._release()
            if isinstance(error, SaidwhenError):
                raise
            reason = str(error).strip().partition("\n")[0]
            raise SetupError(f"The jobs' database or storage did not open: {reason}") from error

    def choose_model(self, asked: str | None) -> str | None:
        """Refuses a name for which a job would wait for ever."""
        if asked is None:
            return self._models.names[0] if self._models else None
        offered = [queue.name for queue in self.ledger.client.list_queues()]
        if queue_name(asked) not in (self._queues or offered):
            raise NotFound(f"The model {asked!r} is not served here.", "model")
        return asked

    def wake(self) -> None:
        """Saves a job the wait for the next poll."""
        for queue in self._queues:
            DBOS.wake_queue(queue)

    def stop(self) -> None:
        """Running jobs go back to their queues at once, with nothing held against them."""
        self._queues = []
        DBOS.destroy(destroy_registry=True)
        try:
            for row in self.ledger.rows(status=RUNNING, executor_id=self._executor):
                record = record_of(row)
                record.attempts.on_model, record.seconds_done = None, 0
                self.ledger.client.update_workflow_attributes(row.workflow_id, record.model_dump())
                self.ledger.client.resume_workflow(row.workflow_id)
        except Exception as error:
            log.warning("Running jobs were not handed back, and will go stale: %s", error)
        self.ledger.client.destroy()
        self._release()

    def _release(self) -> None:
        DBOS.destroy(destroy_registry=True)
        if self._lock:
            self._lock.release()

    def _launch(self) -> None:
        settings = self._settings
        settings.jobs_dir.mkdir(0o700, parents=True, exist_ok=True)
        files = Files(settings.storage_url or str(settings.jobs_dir / "files"))
        self._lock, self._executor = _claim_executor(settings.jobs_dir)
        url = settings.database_url or f"sqlite:///{settings.sqlite_path}"
        # JSON, since the default is pickle, which ties stored jobs to this release's classes.
        shared: Any = {"system_database_url": url, "serializer": DBOSPortableJSONSerializer()}
        # DBOS's own calls wait for a lost database without end; a request has to be answered.
        client = DBOSClient(
            **shared, application_name=_APPLICATION, lazy=True, retry_connection_errors=False
        )
        self.ledger = Ledger(settings, client, files)
        # With a handler there already, DBOS adds none of its own, and its lines take our format.
        logging.getLogger("dbos").addHandler(logging.NullHandler())
        DBOS(
            config=shared
            | {
                "name": _APPLICATION,
                "application_version": WORKFLOW_VERSION,
                "executor_id": self._executor,
                "log_level": "WARNING",
                "sys_db_pool_size": 5,
                "use_listen_notify": False,
            }
        )
        if self._models:
            self._define_job(self._models)
        scheduled = self._define_sweep()
        DBOS.listen_queues(self._queues)
        DBOS.launch()
        for queue in self._queues:
            DBOS.register_queue(queue, worker_concurrency=settings.job_concurrency)
        every = int(min(settings.job_stale_seconds / 3, 20))
        cron = f"*/{every} * * * * *"
        DBOS.apply_schedules([{"schedule_name": SWEEP, "workflow_fn": scheduled, "schedule": cron}])
        for name, status in (("queued", QUEUED), ("running", RUNNING)):
            metrics.JOBS.labels(name).set_function(partial(self._count, status))
        self._warn_of_stranded_jobs()

    def _define_job(self, models: Models) -> None:
        ledger, turns = self.ledger, Turns()

        @DBOS.step(name="run")
        async def run(id: str) -> dict[str, Any] | None:
            row = await to_thread(ledger.row, id)
            error = await Run(row, ledger, models, turns).finish() if row else None
            return error.model_dump() if error else None

        @DBOS.step(name="erase_audio", retries_allowed=True, max_attempts=8)
        async def erase_audio(id: str) -> None:
            if row := await to_thread(ledger.row, id):
                await to_thread(ledger.files.remove, f"{record_of(row).folder}/audio")

        # Run counts the attempts itself, since resuming a workflow resets DBOS's count.
        @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=None)
        async def job() -> dict[str, Any] | None:
            id = str(DBOS.workflow_id)
            error = await run(id)
            await erase_audio(id)
            threading.Timer(0.1, self.wake).start()  # by then this job's place is free
            return error

    def _define_sweep(self) -> Any:
        @DBOS.step(name="sweep_once")
        def sweep_once() -> None:
            [this] = self.ledger.client.list_workflows(workflow_ids=[str(DBOS.workflow_id)])
            now = datetime.fromtimestamp((this.created_at or 0) / 1000, UTC)
            try:
                sweep(self.ledger, self._settings, now)
            except Exception:
                log.exception("A sweep failed. The next will try again.")

        @DBOS.workflow(name=SWEEP)
        def scheduled(due: datetime, context: Any) -> None:
            sweep_once()

        return scheduled

    def _count(self, status: str) -> float:
        try:
            return len(self.ledger.rows(status=status, load_output=False))
        except Exception:
            return float("nan")  # the other metrics matter most when the database is down

    def _warn_of_stranded_jobs(self) -> None:
        if self._models and not self._settings.database_url:
            waiting = {record_of(row).model for row in self.ledger.rows(status=[QUEUED, RUNNING])}
            for model in waiting - {None, *self._models.names}:
                log.warning("Jobs are waiting for a server that has %s in --model.", model)


def _claim_executor(folder: Path) -> tuple[BaseFileLock, str]:
    """DBOS takes back an executor's jobs as it starts. So the name is the same after a restart,
    and the lock keeps it from any other process that is alive."""
    for number in count():
        lock = FileLock(folder / f"executor-{number}.lock", thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            continue
        path = folder / f"executor-{number}.id"
        if not path.exists():
            path.write_text(uuid4().hex)
        return lock, f"{socket.gethostname()}-{path.read_text()}"
    raise AssertionError
