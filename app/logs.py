"""Sets up logging, in the server, the command line and the worker process alike."""

import logging

from app.settings import Settings


def configure_logging(settings: Settings) -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("app").setLevel(logging.INFO)
