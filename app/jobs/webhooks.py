"""Tells a job's webhook that it has ended. Each attempt is a workflow of its own, on its own queue,
so that waiting to try again holds no thread and no job's place."""

import asyncio
import json
import logging
from asyncio import to_thread
from collections.abc import Iterable
from datetime import UTC, datetime

import httpx
from dbos import WorkflowStatus
from standardwebhooks import Webhook

from app.core.errors import InvalidOption
from app.core.logs import request_id
from app.jobs.job import Delivery, Job
from app.jobs.ledger import WORKFLOW_VERSION, Ledger, describe, record_of
from app.jobs.settings import QueueSettings
from app.jobs.webhook_urls import check_webhook

log = logging.getLogger(__name__)

WEBHOOK = "webhook"
"""The name of both the workflow and its queue."""

_DELAYS = (0, 3, 20, 120, 600, 3600, 3 * 3600, 8 * 3600, 12 * 3600)  # seconds before each attempt
ANSWER_SECONDS = 15
_GONE = 410  # by which a receiver asks not to be called again


def queue_deliveries(ledger: Ledger, rows: Iterable[WorkflowStatus | None]) -> None:
    """The next attempt for each job that is owed one. To ask twice for an attempt does no harm."""
    for row in filter(None, rows):
        record = record_of(row)
        if row.completed_at and (delivery := record.webhook) and delivery.status == "pending":
            ledger.client.enqueue(
                {
                    "workflow_name": WEBHOOK,
                    "app_version": WORKFLOW_VERSION,
                    "queue_name": WEBHOOK,
                    "workflow_id": f"{WEBHOOK}-{record.folder}-{delivery.attempts}",
                    "delay_seconds": _DELAYS[delivery.attempts],
                },
                row.workflow_id,
                delivery.attempts,
            )


async def deliver(ledger: Ledger, settings: QueueSettings, id: str, attempt: int) -> None:
    """A job that has been deleted meanwhile is owed nothing."""
    row = await to_thread(ledger.row, id)
    if row and (delivery := (record := record_of(row)).webhook) and delivery.attempts == attempt:
        request_id.set(record.request_id)
        delivery = await _attempt(delivery, describe(row), f"msg_{record.folder}", settings)
        outcome = {"job": id, "attempt": delivery.attempts, "error": delivery.error}
        log.info("webhook %s", delivery.status, extra={"fields": outcome})
        await to_thread(ledger.update, id, {"webhook": delivery.model_dump()})
    await to_thread(lambda: queue_deliveries(ledger, [ledger.row(id)]))


async def _attempt(delivery: Delivery, job: Job, id: str, settings: QueueSettings) -> Delivery:
    attempts, status = delivery.attempts + 1, None
    try:
        check_webhook(delivery.url, settings.webhook_urls)  # the list may have changed
        status = await _post(delivery.url, job, id, str(settings.webhook_secret))
        error = None if httpx.codes.is_success(status) else f"The receiver answered {status}."
    except InvalidOption as refusal:
        error = refusal.message
    except (httpx.HTTPError, TimeoutError) as failure:
        error = f"The receiver did not answer ({type(failure).__name__})."
    if not error:
        return Delivery(url=delivery.url, status="delivered", attempts=attempts)
    is_last = status == _GONE or attempts == len(_DELAYS)
    return Delivery(
        url=delivery.url, status="failed" if is_last else "pending", attempts=attempts, error=error
    )


async def _post(url: str, job: Job, id: str, secret: str) -> int:
    """Redirects are not followed, and the reply's body is not read."""
    data = job.model_dump(mode="json", exclude={"webhook"})
    body = json.dumps({"type": f"job.{job.status}", "timestamp": data["ended_at"], "data": data})
    now = datetime.now(UTC)
    headers = {
        "content-type": "application/json",
        "webhook-id": id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(secret).sign(id, now, body),
    }
    async with (
        asyncio.timeout(ANSWER_SECONDS),
        httpx.AsyncClient(timeout=None, follow_redirects=False) as client,
        client.stream("POST", url, content=body, headers=headers) as reply,
    ):
        return reply.status_code
