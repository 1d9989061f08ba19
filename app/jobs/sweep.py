"""The upkeep that DBOS runs on a schedule, in any one of the processes that share a database."""

import logging
import time
from datetime import UTC, datetime, timedelta

from app.jobs.ledger import RUNNING, Ledger, describe, record_of
from app.jobs.settings import QueueSettings

log = logging.getLogger(__name__)

SWEEP = "sweep"
_ARRIVAL_SECONDS = 6 * 3600  # far longer than storing any upload takes


def sweep(ledger: Ledger, settings: QueueSettings, now: datetime, thorough: bool) -> None:
    """`now` is the database's time, which also stamps heartbeats: no two clocks are compared."""
    _resume_stale(ledger, now - timedelta(seconds=settings.job_stale_seconds))
    # Each job expires when the server that took it said. Reading every one to find out is slow.
    _erase_expired(ledger, now, timedelta(hours=0 if thorough else settings.job_retention_hours))
    if thorough:
        _erase_unqueued(ledger)
    before = datetime.now(UTC) - timedelta(minutes=10)
    sweeps = ledger.client.list_workflows(name=SWEEP, end_time=before.isoformat(), limit=1000)
    ledger.client.delete_workflows([row.workflow_id for row in sweeps])


def _resume_stale(ledger: Ledger, since: datetime) -> None:
    """By itself, DBOS recovers a job only when the process that had it comes back."""
    for row in ledger.rows(status=RUNNING):
        if max(row.updated_at or 0, row.dequeued_at or 0) < since.timestamp() * 1000:
            log.warning("job's runner went silent", extra={"fields": {"job": row.workflow_id}})
            ledger.client.resume_workflow(row.workflow_id)


def _erase_expired(ledger: Ledger, now: datetime, least_age: timedelta) -> None:
    for row in ledger.rows(completed_before=(now - least_age).isoformat()):
        if (describe(row).expires_at or now) <= now:
            ledger.forget(row)


def _erase_unqueued(ledger: Ledger) -> None:
    for marker, arrived, folder in ledger.files.arrivals():
        if time.time() - arrived > _ARRIVAL_SECONDS:
            row = ledger.row(folder.partition("-")[0])
            if row is None or record_of(row).folder != folder:
                ledger.files.erase(folder)
            ledger.files.remove(marker)
