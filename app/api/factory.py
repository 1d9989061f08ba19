"""Builds the application."""

from importlib.metadata import version

from fastapi import FastAPI

from app.api import ops
from app.api.settings import ServerSettings
from app.worker.models import Models


def create_app(settings: ServerSettings, models: Models) -> FastAPI:
    app = FastAPI(
        title="saidwhen",
        summary="Transcription that tells exactly when each word was said.",
        version=version("saidwhen"),
    )
    app.state.settings = settings
    app.state.models = models
    app.include_router(ops.router)
    return app
