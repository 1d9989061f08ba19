"""A Transcript as a file: the one way out for every endpoint and the command line."""

from typing import Literal

import pysubs2

from app.formats.options import FormatOptions
from app.formats.saved import read_transcript
from app.formats.script import Script
from app.transcript import Transcript

__all__ = ["MEDIA_TYPES", "Format", "FormatOptions", "read_transcript", "render"]

Format = Literal["json", "txt", "srt", "vtt", "ass", "tsv"]

MEDIA_TYPES: dict[Format, str] = {
    "json": "application/json",
    "txt": "text/plain; charset=utf-8",
    "srt": "application/x-subrip; charset=utf-8",
    "vtt": "text/vtt; charset=utf-8",
    "ass": "text/x-ssa; charset=utf-8",
    "tsv": "text/tab-separated-values; charset=utf-8",
}


def render(
    transcript: Transcript, format: Format, options: FormatOptions, script: Script | None = None
) -> str:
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
