"""An upload, streamed once to a temporary file, with its fields checked against a model."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args, get_origin

from fastapi import Request

from app.api.parts import Parts
from app.api.settings import ServerSettings
from app.api.uploads import Uploads, append
from app.core.errors import InvalidOption, Stalled, TooLarge
from app.core.options import Fields

_WRITE_BYTES = 1 << 20
_PROGRESS_BYTES = 1 << 10  # or a byte now and then would hold a place for good


@dataclass(frozen=True)
class Upload[Form: Fields]:
    path: Path
    filename: str
    """As the client gave it: never a path to use."""
    fields: Form


@asynccontextmanager
async def receive_form[Form: Fields](
    request: Request, form: type[Form], file_field: str = "file", max_bytes: int | None = None
) -> AsyncIterator[Upload[Form]]:
    """Holds a place in the queue. On leaving, the file is deleted, unless it was moved away."""
    parts = Parts(request.headers.get("content-type", ""), file_field)
    async with _receive(request, parts.feed, parts.file_data, file_field, max_bytes) as path:
        parts.finish()
        yield Upload(path, parts.filename or "", form.parse(_values(form, parts.fields)))


def receive_body(request: Request, header: bytes) -> AbstractAsyncContextManager[Path]:
    data = bytearray(header)
    return _receive(request, data.extend, data, "body", None)


@asynccontextmanager
async def _receive(
    request: Request,
    feed: Callable[[bytes], None],
    data: bytearray,
    name: str,
    max_bytes: int | None,
) -> AsyncIterator[Path]:
    """`feed` is given the body, and leaves the file's bytes in `data`."""
    settings: ServerSettings = request.app.state.settings
    uploads: Uploads = request.app.state.uploads
    limit = round(settings.max_upload_mb * (1 << 20))
    limit = min(limit, max_bytes or limit)
    announced = int(request.headers.get("content-length", 0))
    _check_size(announced, limit, name)
    async with uploads.place() as path:
        if announced > _WRITE_BYTES:
            await asyncio.to_thread(uploads.check_room, announced)
        size = 0
        async for chunk in _steady_body(request, settings.stall_seconds):
            _check_size(size := size + len(chunk), limit, name)
            feed(chunk)
            if len(data) >= _WRITE_BYTES:
                await asyncio.to_thread(append, path, data)
                data.clear()
        await asyncio.to_thread(append, path, data)
        data.clear()
        yield path


def part_of[Form: Fields](fields: Fields, kind: type[Form]) -> Form:
    """The Options, say, of a form that inherits from them."""
    return kind.parse(fields.model_dump(include=set(kind.model_fields), exclude_unset=True))


def form_body(
    form: type[Fields], file_field: str = "file", about: str = "Audio or video, in any format."
) -> dict[str, Any]:
    """A route's `openapi_extra`."""
    schema = form.model_json_schema()
    file = {"type": "string", "format": "binary", "description": about}
    properties = {file_field: file}
    for name, field in schema["properties"].items():
        # A form has no null: a field is there or not.
        for choice in field.pop("anyOf", ()):
            if choice.get("type") != "null":
                field |= choice
        properties[name] = {key: value for key, value in field.items() if value is not None}
    body = {
        "schema": {
            "type": "object",
            "properties": properties,
            "required": [file_field, *schema.get("required", ())],
            "additionalProperties": False,
        },
        "encoding": {name: {"explode": True} for name in properties if "items" in properties[name]},
    }
    return {"requestBody": {"required": True, "content": {"multipart/form-data": body}}}


def _check_size(size: int, limit: int, file_field: str) -> None:
    if size > limit:
        message = f"The upload is larger than the limit of {limit / (1 << 20):g} MiB."
        raise TooLarge(message, file_field)


async def _steady_body(request: Request, stall_seconds: float) -> AsyncIterator[bytes]:
    clock, chunks = asyncio.get_running_loop().time, request.stream()
    deadline, arrived = clock() + stall_seconds, 0
    while True:
        try:
            async with asyncio.timeout_at(deadline):
                chunk = await anext(chunks, None)
        except TimeoutError:
            raise Stalled(f"The upload stalled for {stall_seconds:g} s.") from None
        if chunk is None:
            return
        yield chunk
        if (arrived := arrived + len(chunk)) >= _PROGRESS_BYTES:
            deadline, arrived = clock() + stall_seconds, 0


def _values(form: type[Fields], parts: Iterable[tuple[str, bytearray]]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, data in parts:
        field = form.model_fields.get(name)
        kind = field.annotation if field else str
        if not data and kind not in (str, bytes):
            continue  # an input left blank in a browser's form
        try:
            value = bytes(data) if bytes in (kind, *get_args(kind)) else data.decode("utf-8-sig")
        except UnicodeDecodeError:
            reason = "not UTF-8 text; save it as UTF-8" if field else "there is no such option"
            raise InvalidOption(f"{name}: {reason}.", name) from None
        if get_origin(kind) is tuple:
            values.setdefault(name, []).append(value)
        elif values.setdefault(name, value) != value:
            raise InvalidOption(f"{name}: given twice, with different values.", name)
    return values
