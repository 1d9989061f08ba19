"""A Transcript as a file: the one way out for every endpoint and the command line."""

from collections.abc import Callable
from typing import Literal

from app.core.errors import InvalidOption
from app.core.transcript import Transcript
from app.formats import writers
from app.formats.cues import channel_cues, interleave
from app.formats.documents import write_rttm, write_txt
from app.formats.names import named
from app.formats.options import FormatOptions
from app.formats.retime import retime
from app.formats.saved import read_transcript
from app.formats.script import Script, read_script
from app.formats.timing import schedule
from app.formats.ttml import write_ttml

__all__ = [
    "MEDIA_TYPES",
    "Format",
    "FormatOptions",
    "Reader",
    "convert",
    "read_transcript",
    "render",
]

Format = Literal["json", "txt", "srt", "vtt", "ass", "ttml", "tsv", "rttm"]

_LEAST_MATCH = 0.3

MEDIA_TYPES: dict[Format, str] = {
    "json": "application/json",
    "txt": "text/plain; charset=utf-8",
    "srt": "application/x-subrip; charset=utf-8",
    "vtt": "text/vtt; charset=utf-8",
    "ass": "text/x-ssa; charset=utf-8",
    "ttml": "application/ttml+xml; charset=utf-8",
    "tsv": "text/tab-separated-values; charset=utf-8",
    "rttm": "text/plain; charset=utf-8",
}


def render(
    transcript: Transcript, format: Format, options: FormatOptions, script: Script | None = None
) -> str:
    """`script` is the text that was aligned, if any. Subtitles given as one keep their cues."""
    transcript = named(transcript, options.speaker_names)
    if format == "json":
        return transcript.model_dump_json()
    if format == "txt":
        return write_txt(transcript)
    if format == "rttm":
        return write_rttm(transcript)

    _check_match(transcript, script)
    if script and script.cues and options.cue_level == "sentence":
        channels = [retime(script, transcript)]
    else:
        channels, script = channel_cues(transcript, options, shows_names=format == "srt"), None
    if format == "tsv":  # a table has room for speakers who overlap
        rows = (row for cues in channels for row in schedule(cues, options, transcript.duration))
        return writers.write_tsv(sorted(rows, key=lambda row: row.start))

    tick = writers.ASS_TICK if format == "ass" else 1
    cues = schedule(interleave(channels, options), options, transcript.duration, tick)
    own = script if script and script.subtitle_format == format else None
    keep_markup = own is not None and not options.karaoke
    if format == "srt":
        return writers.write_srt(cues, options.karaoke, keep_markup)
    if format == "vtt":
        return writers.write_vtt(cues, options.karaoke, keep_markup, own.header if own else "")
    if format == "ttml":
        return write_ttml(cues, transcript.language, options.karaoke)
    return (
        writers.rewrite_ass(cues, own.header)
        if own and keep_markup
        else writers.write_ass(cues, options.karaoke)
    )


def _check_match(transcript: Transcript, script: Script | None) -> None:
    """A chapter may be aligned to its whole book, or a quotation to a whole talk. But most of the
    cues that are given have to be found, or their times would be guesses."""
    if (match := transcript.match) is None:
        return
    share = match.text if script and script.cues else max(match.text, match.speech)
    if share < _LEAST_MATCH:
        raise InvalidOption(
            f"text: it does not seem to be this recording's. {match.text:.0%} of it was found, and "
            f"that covers {match.speech:.0%} of the speech. The json format shows which words.",
            "text",
        )


type Reader = Callable[[bytes], Transcript]


def convert(
    read: Reader, data: bytes, format: Format, options: FormatOptions, text: str | None
) -> bytes:
    """From bytes to bytes, so that another process can do all of it."""
    script = None if text is None else read_script(text)
    return render(read(data), format, options, script).encode()
