"""The settings that `saidwhen serve` and `saidwhen worker` share."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from app.core.settings import Settings


class QueueSettings(Settings):
    database_url: str | None = Field(None, repr=False)
    """PostgreSQL for jobs, as postgresql://user:password@host/name. When absent: SQLite in the
    data folder."""
    storage_url: str | None = Field(None, repr=False)
    """Folder or s3://bucket/prefix for jobs' audio and results. When absent: the data folder."""
    max_jobs: int = Field(1000, ge=1)
    """Most jobs queued or running at once; more get 429."""
    job_concurrency: int = Field(2, ge=1)
    """Jobs that one process takes at once, for each model."""
    job_retention_hours: float = Field(168, gt=0, le=1e6)
    """How long a job and its result are kept after it ends."""
    job_stale_seconds: float = Field(60, ge=5)
    """A running job whose runner gives no sign of life for this long goes to another."""
    log_format: Literal["auto", "json", "text"] = "auto"
    """`auto` is text on a terminal, and otherwise JSON lines."""

    @property
    def jobs_dir(self) -> Path:
        return self.data_dir.absolute() / "jobs"

    @property
    def sqlite_path(self) -> Path:
        return self.jobs_dir / "jobs.sqlite"

    @model_validator(mode="after")
    def _check_database(self) -> Self:
        if self.database_url and not self.database_url.startswith(("postgresql:", "postgres:")):
            raise ValueError("--database-url has to start with postgresql://")
        return self


class JobSettings(QueueSettings):
    api_only: bool = False
    """Load no model: only take jobs, for `saidwhen worker` processes to run."""


class RunnerSettings(QueueSettings):
    metrics_port: int | None = Field(None, ge=1, le=65535)
    """Serve Prometheus metrics on this port, once ready for jobs."""
    metrics_host: str = "127.0.0.1"
    """Address for the metrics. They need no key."""
