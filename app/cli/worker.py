"""`saidwhen worker`: a runner of jobs, with its models' workers and no API."""

import logging
import signal
import threading
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack

from prometheus_client import start_http_server

from app.cli.flags import add_flags, read_flags
from app.core.errors import SetupError
from app.core.logs import configure_logging
from app.core.task import Priority
from app.jobs.patience import stop_in_time
from app.jobs.settings import RunnerSettings
from app.worker.models import Models

log = logging.getLogger(__name__)


def configure(parser: ArgumentParser) -> None:
    add_flags(parser, RunnerSettings, "settings")


def run(arguments: Namespace) -> int:
    settings = read_flags(arguments, RunnerSettings)
    configure_logging(settings)
    # A container's first process ignores SIGTERM unless it has a handler.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack:
        models = Models(settings)
        stack.callback(models.stop)
        from app.jobs.queue import JobQueue  # imported while the model loads, in its own process

        models.started.result()
        # There are no direct requests here, so jobs have nothing to give way to.
        stack.callback(stop_in_time, JobQueue(settings, models, Priority.DIRECT).stop)
        _serve_metrics(settings)
        stopping = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stopping.set())
        log.info("Ready for jobs.", extra={"fields": {"models": ",".join(models.names)}})
        stopping.wait()
    return 0


def _serve_metrics(settings: RunnerSettings) -> None:
    if settings.metrics_port is not None:
        try:
            start_http_server(settings.metrics_port, settings.metrics_host)
        except OSError as error:
            raise SetupError(f"--metrics-port: {error}") from error
