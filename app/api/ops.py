"""Endpoints for supervisors and load balancers. They need no key."""

import asyncio

from fastapi import APIRouter, Request, Response

from app.api import jobs

router = APIRouter(tags=["operations"])


@router.get("/health")
async def health() -> dict[str, str]:
    """The server is alive."""
    return {"status": "ok"}


@router.get("/ready", responses={503: {"description": "The model is not loaded."}})
async def ready(request: Request, response: Response) -> dict[str, str]:
    """The model has run a real inference, and its worker is alive."""
    models = request.app.state.models
    if models.is_ready if models else await asyncio.to_thread(jobs.is_ready, request.app):
        return {"status": "ready"}
    response.status_code = 503
    return {"status": "loading"}
