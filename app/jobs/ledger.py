"""Jobs as rows of DBOS's database: one workflow each. Every call blocks."""

import hashlib
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from uuid import uuid4

from dbos import DBOSClient, WorkflowStatus
from dbos import error as dbos_error

from app.core.errors import Busy, InvalidOption, NotFound, Unavailable
from app.core.logs import request_id
from app.jobs.files import Files
from app.jobs.job import Job, JobError, JobList, Record, Status, StoredRequest, Tags
from app.jobs.settings import QueueSettings

WORKFLOW = "job"
# DBOS runs a workflow only under the version that queued it, and by default derives that from
# the source. This one changes only if the workflow's sequence of steps does.
WORKFLOW_VERSION = "1"
QUEUED, RUNNING = "ENQUEUED", "PENDING"

_STATUSES: dict[str, Status] = {
    QUEUED: "queued",
    RUNNING: "running",
    "SUCCESS": "completed",
    "CANCELLED": "cancelled",
}


def queue_name(model: str | None) -> str:
    """A queue for each model, so that a job goes only to a process that has its model."""
    return "any" if model is None else f"model:{model}"


def record_of(row: WorkflowStatus) -> Record:
    return Record.model_validate(row.attributes)


def describe(row: WorkflowStatus) -> Job:
    record, status = record_of(row), _STATUSES.get(row.status, "failed")
    error = None
    if row.output:
        status, error = "failed", JobError.model_validate(row.output)
    elif status == "failed":
        error = JobError(message="The job failed; the log says why.")
    ended = _moment(row.completed_at) if row.completed_at else None
    share = min(record.seconds_done / record.seconds_total, 0.99) if record.seconds_total else 0
    return Job(
        id=row.workflow_id,
        status=status,
        label=record.label,
        filename=record.filename,
        webhook=record.webhook,
        model=record.model,
        progress=1 if status == "completed" else round(share, 3),
        seconds_done=round(record.seconds_done, 3),
        seconds_total=record.seconds_total,
        created_at=_moment(row.created_at or 0),
        ended_at=ended,
        expires_at=ended + timedelta(hours=record.retention_hours) if ended else None,
        error=error,
    )


def _moment(epoch_ms: int) -> datetime:
    return datetime.fromtimestamp(epoch_ms / 1000, UTC)


def _user(owner: str) -> str:
    """DBOS takes an empty user for no filter at all."""
    return owner or "anonymous"


def _keyed_id(owner: str, idempotency_key: str) -> str:
    return hashlib.sha256(f"{owner}\n{idempotency_key}".encode()).hexdigest()[:32]


class Ledger:
    """`owner` is the digest of the caller's API key. Another owner's job does not exist."""

    def __init__(self, settings: QueueSettings, client: DBOSClient, files: Files) -> None:
        self._settings = settings
        self._admitting = threading.Lock()
        self.client = client
        self.files = files

    def rows(self, **filters: Any) -> list[WorkflowStatus]:
        return self.client.list_workflows(name=WORKFLOW, load_input=False, **filters)

    def row(self, id: str) -> WorkflowStatus | None:
        return next(iter(self.rows(workflow_ids=[id])), None)

    def update(self, id: str, attributes: dict[str, Any]) -> None:
        """DBOS stamps the row with the time, which is the sign of life that the sweep reads."""
        self.client.update_workflow_attributes(id, attributes, merge=True)

    def _find(self, owner: str, id: str) -> WorkflowStatus:
        row = self.row(id) if id.isascii() and id.isalnum() else None
        if row is None or row.authenticated_user != _user(owner):
            raise NotFound("There is no such job. It may have expired or been deleted.")
        return row

    def get(self, owner: str, id: str) -> Job:
        return describe(self._find(owner, id))

    def result(self, owner: str, id: str) -> tuple[StoredRequest, bytes]:
        folder = record_of(self._find(owner, id)).folder
        return self.files.read_request(folder), self.files.read_result(folder)

    def page(self, owner: str, limit: int, offset: int) -> JobList:
        rows = self.rows(user=_user(owner), sort_desc=True, limit=limit + 1, offset=offset)
        return JobList(jobs=[describe(row) for row in rows[:limit]], has_more=len(rows) > limit)

    def check_room(self, owner: str = "", idempotency_key: str | None = None) -> None:
        """A retry of a job that was accepted needs no room."""
        if idempotency_key and self.row(_keyed_id(owner, idempotency_key)):
            return
        limit = self._settings.max_jobs
        if self.rows(status=[QUEUED, RUNNING], offset=limit - 1, limit=1):
            raise Busy(f"{limit} jobs are waiting or running, which is the limit. Try again later.")

    def submit(
        self,
        owner: str,
        audio: Path,
        request: StoredRequest,
        model: str | None,
        idempotency_key: str | None,
        tags: Tags,
    ) -> Job:
        id, fingerprint = uuid4().hex, None
        if idempotency_key:
            id = _keyed_id(owner, idempotency_key)
            fingerprint = _fingerprint(audio, request, model, tags)
        record = Record(
            # Two tries of one request can arrive together, so each has a folder of its own.
            folder=f"{id}-{uuid4().hex[:8]}",
            model=model,
            retention_hours=self._settings.job_retention_hours,
            fingerprint=fingerprint,
            request_id=request_id.get(),
            **dict(tags),
        )
        if self.row(id) is None:
            with self.files.add(record.folder, audio, request):
                self._enqueue(owner, id, record)
        row = self._find(owner, id)
        if record_of(row).fingerprint != fingerprint:
            raise InvalidOption(
                "This Idempotency-Key was already used with another file or other options.",
                "Idempotency-Key",
            )
        return describe(row)

    def delete(self, owner: str, id: str) -> Job:
        """A job that had not ended stays listed, as cancelled. Any other is forgotten."""
        row = self._find(owner, id)
        # The files go first: on a full disk, the database needs their room to record anything.
        self.files.erase(record_of(row).folder)
        if row.status in (QUEUED, RUNNING):
            self.client.cancel_workflow(id)
            row = self._find(owner, id)
            if row.status == "CANCELLED":
                self.files.erase(record_of(row).folder)  # a result may have come meanwhile
                return describe(row)
        self.forget(row)
        return describe(row)

    def forget(self, row: WorkflowStatus) -> None:
        self.files.erase(record_of(row).folder)
        self.client.delete_workflow(row.workflow_id)

    def _enqueue(self, owner: str, id: str, record: Record) -> None:
        try:
            with self._admitting:
                self.check_room()
                if not self.files.has(f"{record.folder}/audio"):
                    raise Unavailable("Storing the job took too long. Send it again.")
                self.client.enqueue(
                    {
                        "workflow_name": WORKFLOW,
                        "app_version": WORKFLOW_VERSION,
                        "queue_name": queue_name(record.model),
                        "workflow_id": id,
                        "workflow_id_reuse_policy": "reject",
                        "authenticated_user": _user(owner),
                        "attributes": record.model_dump(),
                    }
                )
        except Busy, dbos_error.DBOSWorkflowIDInUseError:
            self.files.erase(record.folder)
            if self.row(id) is None:
                raise


def _fingerprint(audio: Path, request: StoredRequest, model: str | None, tags: Tags) -> str:
    with audio.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(f"{model}\n{request.model_dump_json(exclude_defaults=True)}".encode())
    if tags.label or tags.webhook:
        digest.update(tags.model_dump_json(exclude={"filename"}).encode())
    return digest.hexdigest()
