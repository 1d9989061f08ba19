"""Starts and stops DBOS, of which there is one to a process."""

import logging
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, cast

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer
from sqlalchemy import URL

from app.core import metrics
from app.core.errors import NotFound, SaidwhenError, SetupError
from app.core.task import Priority
from app.jobs.executor import claim_executor
from app.jobs.files import Files
from app.jobs.ledger import (
    QUEUED,
    RUNNING,
    WORKFLOW_VERSION,
    Ledger,
    queue_name,
    record_of,
)
from app.jobs.patience import Impatient, on_own_thread
from app.jobs.settings import QueueSettings
from app.jobs.webhooks import WEBHOOK, queue_deliveries
from app.jobs.workflows import define_job, define_sweeps, define_webhook
from app.worker.models import Models

log = logging.getLogger(__name__)

_APPLICATION = "saidwhen"
_WEBHOOKS_AT_ONCE = 16
_COUNT_SECONDS = 0.5


class JobQueue:
    """Every call blocks. With no models, it takes jobs and sweeps but runs none."""

    def __init__(self, settings: QueueSettings, models: Models | None, priority: Priority) -> None:
        self._priority = priority
        self._settings = settings
        self._models = models
        self._queues = [queue_name(name) for name in (None, *models.names)] if models else []
        self._opened = ExitStack()
        try:
            self._launch()
        except Exception as error:
            self._opened.close()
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

    def on_end(self, id: str) -> None:
        """Saves the next job, and this one's webhook, a wait. The sweep makes up for a failure."""
        with suppress(Exception):
            self.wake()
            queue_deliveries(self.ledger, [self.ledger.row(id)])
            if self._settings.webhook_urls:
                DBOS.wake_queue(WEBHOOK)

    def stop(self) -> None:
        """Running jobs go back to their queues at once, with nothing held against them."""
        self._queues = []
        DBOS.destroy(destroy_registry=True)
        try:
            for row in self.ledger.rows(status=RUNNING, executor_id=self._executor):
                record = record_of(row)
                record.attempts.on_model, record.seconds_done = None, 0
                self.ledger.update(row.workflow_id, record.model_dump())
                self.ledger.client.resume_workflow(row.workflow_id)
        except Exception as error:
            log.warning("Running jobs were not handed back, and will go stale: %s", error)
        self._opened.close()

    def _launch(self) -> None:
        settings = self._settings
        settings.jobs_dir.mkdir(0o700, parents=True, exist_ok=True)
        self._executor, scratch = self._opened.enter_context(claim_executor(settings.jobs_dir))
        files = Files(settings.storage_url or str(settings.jobs_dir / "files"), scratch)
        url = settings.database_url or str(URL.create("sqlite", database=str(settings.sqlite_path)))
        # JSON, since the default is pickle, which ties stored jobs to this release's classes.
        shared: Any = {"system_database_url": url, "serializer": DBOSPortableJSONSerializer()}
        # DBOS's own calls wait for a lost database without end; a request has to be answered.
        client = DBOSClient(
            **shared, application_name=_APPLICATION, lazy=True, retry_connection_errors=False
        )
        self._opened.callback(client.destroy)
        self._opened.callback(DBOS.destroy, destroy_registry=True)
        self.ledger = Ledger(settings, cast(DBOSClient, Impatient(client)), files)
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
            define_job(self.ledger, self._models, self._priority, self.on_end)
        define_webhook(self.ledger, settings)
        schedules = define_sweeps(self.ledger, settings)
        DBOS.listen_queues([*self._queues, *[WEBHOOK] * bool(settings.webhook_urls)])
        DBOS.launch()
        for queue in self._queues:
            DBOS.register_queue(queue, worker_concurrency=settings.job_concurrency)
        DBOS.register_queue(WEBHOOK, worker_concurrency=_WEBHOOKS_AT_ONCE)
        DBOS.apply_schedules(schedules)
        for name, status in (("queued", QUEUED), ("running", RUNNING)):
            metrics.JOBS.labels(name).set_function(partial(self._count, status))
        self._warn_of_stranded_jobs()
        if settings.webhook_urls:  # those that a crash kept from being queued
            on_own_thread(lambda: queue_deliveries(self.ledger, self.ledger.rows()))

    def _count(self, status: str) -> float:
        try:
            counting = on_own_thread(lambda: self.ledger.rows(status=status, load_output=False))
            return len(counting.result(_COUNT_SECONDS))
        except Exception:
            return float("nan")  # the other metrics matter most when the database is down

    def _warn_of_stranded_jobs(self) -> None:
        if self._models and not self._settings.database_url:
            waiting = {record_of(row).model for row in self.ledger.rows(status=[QUEUED, RUNNING])}
            for model in waiting - {None, *self._models.names}:
                log.warning("Jobs are waiting for a server that has %s in --models.", model)
