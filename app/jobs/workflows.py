"""Tells DBOS what the workflows are. To change a job's steps is to change WORKFLOW_VERSION."""

import logging
import threading
from asyncio import to_thread
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from dbos import DBOS, ScheduleInput

from app.core.task import Priority
from app.jobs.ledger import WORKFLOW, Ledger, record_of
from app.jobs.run import Run
from app.jobs.settings import QueueSettings
from app.jobs.sweep import SWEEP, sweep
from app.jobs.webhooks import WEBHOOK, deliver
from app.worker.isolation import Isolation
from app.worker.models import Models

log = logging.getLogger(__name__)

_MOST_CRASHES = 3

# A step raises only when the database or the storage is away, which must not fail the job.
_PATIENT: dict[str, Any] = {
    "retries_allowed": True,
    "max_attempts": 10_000,
    "max_interval_seconds": 10,
}


def define_job(
    ledger: Ledger, models: Models, priority: Priority, on_end: Callable[[str], None]
) -> None:
    isolation = Isolation(_MOST_CRASHES)

    @DBOS.step(name="run", **_PATIENT)
    async def run(id: str) -> dict[str, Any] | None:
        row = await to_thread(ledger.row, id)
        error = await Run(row, ledger, models, isolation, priority).finish() if row else None
        return error.model_dump() if error else None

    @DBOS.step(name="erase_audio", **_PATIENT)
    async def erase_audio(id: str) -> None:
        if row := await to_thread(ledger.row, id):
            await to_thread(ledger.files.remove, f"{record_of(row).folder}/audio")

    # Run counts the attempts itself, since resuming a workflow resets DBOS's count.
    @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=None)
    async def job() -> dict[str, Any] | None:
        id = str(DBOS.workflow_id)
        error = await run(id)
        await erase_audio(id)
        threading.Timer(0.1, on_end, [id]).start()  # by then DBOS has recorded the outcome
        return error


def define_webhook(ledger: Ledger, settings: QueueSettings) -> None:
    @DBOS.step(name="deliver", **_PATIENT)
    async def deliver_once(id: str, attempt: int) -> None:
        await deliver(ledger, settings, id, attempt)

    @DBOS.workflow(name=WEBHOOK, max_recovery_attempts=None)
    async def webhook(id: str, attempt: int) -> None:
        await deliver_once(id, attempt)


def define_sweeps(ledger: Ledger, settings: QueueSettings) -> list[ScheduleInput]:
    @DBOS.step(name="sweep_once")
    def sweep_once(thorough: bool) -> None:
        try:
            [this] = ledger.client.list_workflows(workflow_ids=[str(DBOS.workflow_id)])
            now = datetime.fromtimestamp((this.created_at or 0) / 1000, UTC)
            sweep(ledger, settings, now, thorough)
        except Exception:
            log.exception("A sweep failed. The next will try again.")

    @DBOS.workflow(name=SWEEP)
    def scheduled(due: datetime, thorough: Any) -> None:
        sweep_once(bool(thorough))

    every = int(min(settings.job_stale_seconds / 3, 20))
    return [
        {"schedule_name": name, "workflow_fn": scheduled, "schedule": cron, "context": thorough}
        for name, cron, thorough in (
            ("sweep", f"*/{every} * * * * *", False),
            ("thorough_sweep", "0 * * * *", True),
        )
    ]
