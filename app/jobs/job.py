"""A job as users see it, and the documents that are stored for it."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from app.core.errors import SaidwhenError
from app.core.options import Options
from app.core.transcript import Transcript
from app.formats import Format, FormatOptions
from app.formats.script import Script, read_script
from app.worker.isolation import Suspicion

Status = Literal["queued", "running", "completed", "failed", "cancelled"]


class _Documented(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class JobError(_Documented):
    message: str
    param: str | None = None
    """The field at fault."""


class Delivery(_Documented):
    url: str
    status: Literal["pending", "delivered", "failed"] = "pending"
    """`pending` until the job has ended, and while there are attempts to come."""
    attempts: int = 0
    error: str | None = None
    """Why the last attempt failed."""


class Tags(_Documented):
    """What a job is known by, and who is told when it ends."""

    label: str | None = None
    filename: str | None = None
    webhook: Delivery | None = None


class Job(_Documented):
    id: str
    status: Status
    label: str | None
    filename: str | None
    """As the upload gave it."""
    model: str | None
    """Null if any runner may run it, with its default model."""
    progress: float
    """From 0 to 1. It stays at 0 while running if the file does not state its length."""
    seconds_done: float
    seconds_total: float | None
    created_at: datetime
    ended_at: datetime | None
    expires_at: datetime | None
    """When the job and its result will be erased."""
    error: JobError | None
    """Why it failed."""
    webhook: Delivery | None


class JobList(_Documented):
    jobs: list[Job]
    """Newest first."""
    has_more: bool


class _Stored(_Documented):
    """Later releases read these. A change that older documents do not fit needs a new version."""

    version: Literal[1] = 1


class StoredRequest(_Stored):
    options: Options = Options()
    text: str | None = None
    """The text or subtitles to align, as they were sent."""
    format: Format = "json"
    format_options: FormatOptions = FormatOptions()

    def script(self) -> Script | None:
        return None if self.text is None else read_script(self.text)


class StoredResult(_Stored):
    transcript: Transcript


def read_stored[Document: _Stored](kind: type[Document], data: bytes) -> Document:
    try:
        return kind.model_validate_json(data)
    except ValidationError as error:
        message = "The stored job is damaged, or was written by a newer release of saidwhen."
        raise SaidwhenError(message) from error


def transcript_of(result: bytes) -> Transcript:
    return read_stored(StoredResult, result).transcript


class Attempts(Suspicion):
    """What a job's runs so far say about it."""

    on_model: Literal["alone", "shared"] | None = None
    """Set while the model has the job. If the next run finds it set, the last one was killed."""


class Record(_Stored, Tags):
    """The job's attributes in the database. No audio, prompt, text or result goes here."""

    folder: str
    model: str | None
    retention_hours: float
    fingerprint: str | None = None
    """Of the request, if it came with an idempotency key."""
    request_id: str | None = None
    seconds_done: float = 0
    seconds_total: float | None = None
    attempts: Attempts = Attempts()
