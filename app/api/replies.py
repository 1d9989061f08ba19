"""Results as HTTP replies."""

from collections.abc import Iterable
from typing import Any

from fastapi import Response
from fastapi.sse import EventSourceResponse
from pydantic import BaseModel

from app.api.forms import part_of
from app.core.transcript import Transcript
from app.formats import MEDIA_TYPES, Format, FormatOptions, render
from app.formats.script import Script


def rendered(
    transcript: Transcript, format: Format, form: FormatOptions, script: Script | None = None
) -> Response:
    text = render(transcript, format, part_of(form, FormatOptions), script)
    return Response(text, media_type=MEDIA_TYPES[format])


def json_reply(body: BaseModel) -> Response:
    return Response(body.model_dump_json(exclude_none=True), media_type=MEDIA_TYPES["json"])


def text_content(formats: Iterable[Format], events: bool = False) -> dict[str, Any]:
    """For OpenAPI: the types of a reply that is not JSON."""
    kinds = [MEDIA_TYPES[format].partition(";")[0] for format in formats if format != "json"]
    kinds += events * [EventSourceResponse.media_type]
    return {kind: {"schema": {"type": "string"}} for kind in kinds}
