"""Sets up logging, in the server, the command line and the worker process alike."""

import json
import logging
import os
import sys
from contextvars import ContextVar
from datetime import UTC, datetime

from app.core.settings import Settings

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
"""The request being served, or the one that made the job being run."""


def _fields(record: logging.LogRecord) -> dict[str, object]:
    """Callers add theirs with `extra={"fields": {...}}`."""
    fields = {"request_id": request_id.get(), **getattr(record, "fields", {})}
    return {name: value for name, value in fields.items() if value is not None}


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC)
        line = {
            "time": time.isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **_fields(record),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)


class _Text(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        pairs = (f"{name}={value}" for name, value in _fields(record).items())
        return " ".join([record.message, *pairs])


def configure_logging(settings: Settings) -> None:
    # Only services have the setting: a command's messages are for a person, even in a pipe.
    format = getattr(settings, "log_format", "text")
    if format == "auto":
        format = "text" if sys.stderr.isatty() else "json"
    if format == "json":
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")  # they would break the lines
    handler = logging.StreamHandler()
    handler.setFormatter(_Json() if format == "json" else _Text())
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(True)
    logging.getLogger("app").setLevel(logging.INFO)
