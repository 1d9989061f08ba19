"""The settings that `saidwhen serve` and `saidwhen worker` share."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from app.core.settings import CommaList, Settings, UnlessInjected

_SECRET = re.compile(r"(whsec_)?([A-Za-z0-9+/]{4}){8,}([A-Za-z0-9+/]{2,3}={0,2})?")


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
    webhook_urls: CommaList = ()
    """URLs under which a job's webhook may be, separated by commas. When absent: none may."""
    webhook_secret: str | None = Field(None, repr=False)
    """The key that signs webhooks: whsec_, then 24 to 64 random bytes in base64."""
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

    @model_validator(mode="after")
    def _check_webhooks(self) -> Self:
        if not self.webhook_urls:
            return self
        from app.jobs.webhook_urls import parse_url  # slow to import

        for url in self.webhook_urls:
            try:
                parse_url(url)
            except ValueError as error:
                raise ValueError(f"--webhook-urls: {error}") from None
        if not _SECRET.fullmatch(self.webhook_secret or ""):
            raise ValueError(
                "--webhook-urls needs a --webhook-secret, such as this makes: "
                "echo whsec_$(openssl rand -base64 32)"
            )
        return self


class JobSettings(QueueSettings):
    api_only: bool = False
    """Load no model: only take jobs, for `saidwhen worker` processes to run."""


class RunnerSettings(QueueSettings):
    metrics_port: Annotated[int | None, UnlessInjected] = Field(None, ge=1, le=65535)
    """Serve Prometheus metrics on this port, once ready for jobs."""
    metrics_host: str = "127.0.0.1"
    """Address for the metrics. They need no key."""
