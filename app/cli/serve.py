"""`saidwhen serve`."""

import logging
import signal
import socket
import sys
from argparse import ArgumentParser, Namespace
from concurrent.futures import Future
from contextlib import ExitStack

from app.api.settings import ServerSettings
from app.cli.flags import add_flags, read_flags
from app.core.errors import SetupError
from app.core.logs import configure_logging
from app.worker.models import Models

log = logging.getLogger(__name__)

_KEEP_ALIVE_SECONDS = 75  # longer than clients and proxies keep theirs, so that they close first


def configure(parser: ArgumentParser) -> None:
    add_flags(parser, ServerSettings, "settings")


def run(arguments: Namespace) -> int:
    settings = read_flags(arguments, ServerSettings)
    configure_logging(settings)
    # uvicorn drains, then raises the signal again: by default that would skip the clean-up.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(settings))
        models = None if settings.api_only else Models(settings)
        if models:
            stack.callback(models.stop)
        _serve(settings, models, listener)
    return 0


def _listen(settings: ServerSettings) -> socket.socket:
    """Before the model, so that a port in use is not found out after a long download."""
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        message = f"Cannot listen: {error.strerror}. Choose another --host or --port."
        raise SetupError(message) from None
    # asyncio sets this only on sockets it made. Without it a reply can wait 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if sys.platform == "linux":
        # A reply that is never read would otherwise keep its memory and its socket for good.
        milliseconds = round(1000 * settings.stall_seconds)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, milliseconds)
    return listener


def _serve(settings: ServerSettings, models: Models | None, listener: socket.socket) -> None:
    # Imported while the model loads, in its own process.
    import uvicorn

    from app.api.factory import create_app
    from app.api.uploads import Uploads

    uploads = Uploads(settings)
    app = create_app(settings, models, uploads)
    config = uvicorn.Config(
        app,
        ws_per_message_deflate=False,  # sound does not compress
        lifespan="on",
        log_config=None,
        access_log=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=settings.drain_seconds,
    )

    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            await app.state.sessions.drain()  # uvicorn would close them at once
            await super().shutdown(sockets)

    server = Server(config)
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    url = f"http://{host}:{listener.getsockname()[1]}"

    def on_loaded(started: Future[str]) -> None:
        if started.exception():
            server.should_exit = True
        else:
            log.info("Serving %s at %s", started.result(), url)

    # /health answers meanwhile, so that no supervisor ends a first start's download.
    if models:
        models.started.add_done_callback(on_loaded)
    else:
        log.info("Taking jobs at %s", url)
    with uploads.opened():
        server.run([listener])
    if models and models.started.done():
        models.started.result()
