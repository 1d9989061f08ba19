"""The web page. It needs no key: it holds no data, and asks for one when the API does."""

from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import FileResponse

from app.core.errors import NotFound

router = APIRouter(include_in_schema=False)

# Named here, since the system's own table of types may be missing or wrong.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_FILES = {
    path.name: path
    for path in Path(__file__).with_name("static").glob("*")
    if path.suffix in _MEDIA_TYPES
}
_HEADERS = {
    "content-security-policy": "default-src 'self'; media-src blob:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "cache-control": "no-cache",  # so that an upgrade never mixes old scripts with new
}


@router.get("/")
async def page() -> FileResponse:
    return await static_file("index.html")


@router.get("/static/{name}")
async def static_file(name: str) -> FileResponse:
    if (path := _FILES.get(name)) is None:
        raise NotFound("There is no such file.")
    return FileResponse(path, media_type=_MEDIA_TYPES[path.suffix], headers=_HEADERS)
