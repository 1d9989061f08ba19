"""The upkeep that DBOS runs on a schedule, in any one of the processes that share a database."""

import logging
import time
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from app.jobs.ledger import RUNNING, WORKFLOW, Ledger, describe, record_of
from app.jobs.settings import QueueSettings
from app.jobs.webhooks import ANSWER_SECONDS, WEBHOOK, queue_deliveries

log = logging.getLogger(__name__)

SWEEP = "sweep"
_KEPT = timedelta(minutes=10)  # the rows of sweeps and of webhooks' attempts, once they have ended
_LONGEST_GAP_SHARE = 0.6  # of the stale time, between sweeps. They are a third of it apart at most.


def sweep(ledger: Ledger, settings: QueueSettings, now: datetime, thorough: bool) -> None:
    """`now` is the database's time, which also stamps heartbeats: no two clocks are compared."""
    stale = timedelta(seconds=settings.job_stale_seconds)
    if _was_reachable(ledger, now - stale, now):
        _resume_stale(ledger, now - stale)
    _erase_unqueued(ledger, settings.job_stale_seconds)
    # Each job expires when the server that took it said. Reading every one to find out is slow.
    _erase_expired(ledger, now, timedelta(hours=0 if thorough else settings.job_retention_hours))
    recent = None if thorough else (now - 2 * stale).isoformat()
    queue_deliveries(ledger, ledger.rows(completed_after=recent))
    before = (datetime.now(UTC) - _KEPT).isoformat()
    spent = ledger.client.list_workflows(name=SWEEP, end_time=before, limit=1000)
    spent += ledger.client.list_workflows(name=WEBHOOK, completed_before=before, limit=1000)
    ledger.client.delete_workflows([row.workflow_id for row in spent])


def _was_reachable(ledger: Ledger, since: datetime, now: datetime) -> bool:
    """Whether sweeps ran all that while. If the database was away, no runner could report."""
    sweeps = ledger.client.list_workflows(name=SWEEP, start_time=since.isoformat())
    times = sorted((row.created_at or 0) / 1000 for row in sweeps)
    gaps = pairwise([since.timestamp(), *times, now.timestamp()])
    return max(b - a for a, b in gaps) < _LONGEST_GAP_SHARE * (now - since).total_seconds()


def _resume_stale(ledger: Ledger, since: datetime) -> None:
    """By itself, DBOS recovers a workflow only when the process that had it comes back."""
    for row in ledger.client.list_workflows(name=[WORKFLOW, WEBHOOK], status=RUNNING):
        patience = 0 if row.name == WORKFLOW else ANSWER_SECONDS  # an attempt has no heartbeat
        if max(row.updated_at or 0, row.dequeued_at or 0) / 1000 + patience < since.timestamp():
            log.warning(
                "%s's runner went silent", row.name, extra={"fields": {"job": row.workflow_id}}
            )
            ledger.client.resume_workflow(row.workflow_id)


def _erase_expired(ledger: Ledger, now: datetime, least_age: timedelta) -> None:
    for row in ledger.rows(completed_before=(now - least_age).isoformat()):
        if (describe(row).expires_at or now) <= now:
            ledger.forget(row)


def _erase_unqueued(ledger: Ledger, stale_seconds: float) -> None:
    for marker, renewed, folder in ledger.files.arrivals():
        if time.time() - renewed > stale_seconds:
            row = ledger.row(folder.partition("-")[0])
            if row is None or record_of(row).folder != folder:
                ledger.files.erase(folder)
            ledger.files.remove(marker)
