"""Endpoints for supervisors, load balancers and monitors."""

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

probes = APIRouter(tags=["operations"])
"""These need no key."""
router = APIRouter(tags=["operations"])


@probes.get("/health")
async def health() -> dict[str, str]:
    """The server is alive."""
    return {"status": "ok"}


@probes.get("/status")
async def status(request: Request) -> dict[str, str]:
    """The server's version. Bazarr's "Test Connection" asks for it."""
    return {"version": request.app.version}


@probes.get("/ready", responses={503: {"description": "The model is not loaded."}})
async def ready(request: Request, response: Response) -> dict[str, str]:
    """The model has run a real inference, and its worker is alive."""
    if (request.app.state.models or request.app.state.jobs).is_ready:
        return {"status": "ready"}
    response.status_code = 503
    return {"status": "loading"}


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics() -> Response:
    """Counts and timings, in Prometheus's text format."""
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)
