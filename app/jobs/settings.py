"""The settings that `saidwhen serve` and `saidwhen worker` share."""

from typing import Literal

from pydantic import Field

from app.settings import Settings


class JobSettings(Settings):
    api_only: bool = False
    """Load no model: only take jobs, for `saidwhen worker` processes to run."""
    database_url: str | None = Field(None, repr=False)
    """PostgreSQL for jobs, as postgresql://user:password@host/name. When absent: SQLite in the
    data folder."""
    storage_url: str | None = Field(None, repr=False)
    """Folder or s3://bucket/prefix for jobs' audio and results. When absent: the data folder."""
    max_jobs: int = Field(1000, ge=1)
    """Most jobs queued or running at once; more get 429."""
    job_concurrency: int = Field(2, ge=1)
    """Jobs that this process runs at once."""
    job_retention_hours: float = Field(168, gt=0)
    """How long a job and its result are kept after it ends."""
    job_stale_seconds: float = Field(60, ge=2)
    """A running job whose worker gives no sign of life for this long goes to another."""
    log_format: Literal["auto", "json", "text"] = "auto"
    """`auto` is text on a terminal, and otherwise JSON lines."""
