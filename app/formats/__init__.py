"""A Transcript as a file: the one way out for every endpoint and the command line."""

from typing import Literal

import pysubs2

from app.options import Fields
from app.transcript import Transcript

Format = Literal["json", "txt", "srt", "vtt"]

MEDIA_TYPES: dict[Format, str] = {
    "json": "application/json",
    "txt": "text/plain; charset=utf-8",
    "srt": "application/x-subrip; charset=utf-8",
    "vtt": "text/vtt; charset=utf-8",
}


class FormatOptions(Fields):
    """How subtitles are cut into cues."""


def render(transcript: Transcript, format: Format, options: FormatOptions) -> str:
    if format == "json":
        return transcript.model_dump_json()
    if format == "txt":
        return "".join(f"{segment.text}\n" for segment in transcript.segments)
    subtitles = pysubs2.SSAFile()
    for segment in transcript.segments:
        if segment.start is not None and segment.end is not None:
            start, end = round(segment.start * 1000), round(segment.end * 1000)
            subtitles.append(pysubs2.SSAEvent(start, end, segment.text))
    return subtitles.to_string(format)
