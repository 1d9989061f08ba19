"""Formats a stored result. A large one gets a process of its own: parsing it holds the GIL for
seconds, and only a process can be stopped when the client leaves."""

import asyncio
from functools import partial

import anyio.to_process
from fastapi import Request, Response

from app.api.connection import while_connected
from app.api.fields import ConvertForm
from app.api.forms import part_of
from app.formats import MEDIA_TYPES, FormatOptions, Reader, convert

_LARGEST_IN_PLACE = 1 << 20  # bytes: about an hour of speech, and a tenth of a second of work


async def converted(
    request: Request, read: Reader, data: bytes, form: ConvertForm, text: str | None = None
) -> Response:
    """`text` is what was aligned, if anything."""
    work = partial(convert, read, data, form.format, part_of(form, FormatOptions), text)
    if len(data) + len(text or "") <= _LARGEST_IN_PLACE:
        body = await asyncio.to_thread(work)
    else:
        body = await while_connected(request, anyio.to_process.run_sync(work, cancellable=True))
    return Response(body, media_type=MEDIA_TYPES[form.format])
