"""`saidwhen serve`."""

from argparse import ArgumentParser, Namespace

from app.api.settings import ServerSettings
from app.cli.flags import add_flags, read_flags
from app.logs import configure_logging
from app.worker.models import Models


def configure(parser: ArgumentParser) -> None:
    add_flags(parser, ServerSettings, "settings")


def run(arguments: Namespace) -> int:
    settings = read_flags(arguments, ServerSettings)
    configure_logging(settings)
    models = Models(settings)
    try:
        # Imported while the model loads, in its own process.
        import uvicorn

        from app.api.factory import create_app

        app = create_app(settings, models)
        models.started.result()
        uvicorn.run(
            app,
            host=settings.host,
            port=settings.port,
            timeout_graceful_shutdown=settings.drain_seconds,
        )
    finally:
        models.stop()
    return 0
