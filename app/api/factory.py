"""Builds the application."""

from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi_offline import FastAPIOffline

from app.api import bazarr, deepgram, jobs, live, native, openai, ops, web
from app.api.auth import admit, authorize
from app.api.deadline import ReplyDeadline
from app.api.errors import ERROR_RESPONSES, handle_errors
from app.api.linger import Linger
from app.api.observe import Observe
from app.api.openai import realtime
from app.api.settings import ServerSettings
from app.api.sockets import Sessions
from app.api.uploads import Uploads
from app.hardware.cores import core_count
from app.worker.models import Models

_SESSIONS_PER_CORE = 4


def create_app(settings: ServerSettings, models: Models | None, uploads: Uploads) -> FastAPI:
    app = FastAPIOffline(  # whose /docs needs no other site
        title="saidwhen",
        summary="Transcription that tells exactly when each word was said.",
        version=version("saidwhen"),
        lifespan=jobs.lifespan,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.settings = settings
    app.state.models = models
    app.state.uploads = uploads
    limit = settings.max_live_sessions
    app.state.sessions = Sessions(
        _SESSIONS_PER_CORE * core_count(settings) if limit is None else limit
    )

    for router in (
        native.router,
        openai.router,
        deepgram.router,
        bazarr.router,
        jobs.router,
        ops.router,
    ):
        app.include_router(router, dependencies=[Depends(authorize)], responses=ERROR_RESPONSES)
    for router in (live.router, deepgram.sockets, realtime.router):
        app.include_router(router, dependencies=[Depends(admit)])
    app.include_router(ops.probes)
    app.include_router(web.router)

    # From the inside out.
    handle_errors(app)
    app.add_middleware(ReplyDeadline, stall_seconds=settings.stall_seconds)
    app.add_middleware(Linger)
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["*"],
        )
    app.add_middleware(Observe)
    return app
