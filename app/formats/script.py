"""Reads the text that a user gives to be aligned: plain, Markdown, SRT, WebVTT or ASS.

pysubs2 serves only for ASS: it takes WebVTT's identifiers and notes for speech, drops cue settings,
and passes over a broken time line in silence.
"""

import html
import re
from dataclasses import dataclass
from typing import Literal

import chardet
from pysubs2 import SSAFile
from pysubs2.time import make_time

from app.core.errors import InvalidOption
from app.formats.markdown import is_markdown, without_markdown

SubtitleFormat = Literal["srt", "vtt", "ass"]

_TIME = r"(?:(\d{1,4}):)?(\d\d?):(\d\d?)(?:[,.:](\d{1,3}))?"
_TIME_LINE = re.compile(rf"{_TIME}\s*-->\s*{_TIME}(\s.*)?")
_MEANT_AS_TIME_LINE = re.compile(r"-?\d+:\d[\d:,.\s]*[-–—]+\s*>")
_SRT_MARKUP = re.compile(r"</?(?:[ibus]|font\b[^<>]*)>|\{\\[^{}]*\}", re.IGNORECASE)
_VTT_MARKUP = re.compile(r"<rt>[^<]*|<[/\w][^<>]*>")
_VTT_WORD_TIME = re.compile(rf"<{_TIME}>")
_INVISIBLE = re.compile("[\x01-\x08\x0e-\x1b\x7f-\x9f\u2060\ufeff\u200e\u200f\u202a-\u202e]")


@dataclass(frozen=True)
class ScriptCue:
    start: int
    end: int
    """In milliseconds, as the file had them."""
    text: str
    """What is shown, with its line breaks."""
    markup: str
    """As the file had it, tags and all."""
    identifier: str = ""
    settings: str = ""


@dataclass(frozen=True)
class Script:
    text: str
    """The words to align."""
    subtitle_format: SubtitleFormat | None = None
    cues: tuple[ScriptCue, ...] = ()
    header: str = ""
    """What stands before the first cue, such as WebVTT's styles and regions. For ASS, the whole
    file."""


def read_script(data: bytes | str) -> Script:
    lines = [line.strip() for line in as_text(data).strip().splitlines()]
    filled = [line for line in lines if line]
    script = Script("\n".join(lines))
    if lines[:1] == ["[Script Info]"]:
        script = _read_ass(script.text)
    elif script.text.startswith("WEBVTT"):
        script = _read_subtitles(lines, "vtt")
    elif any(
        _MEANT_AS_TIME_LINE.match(line) and (number == 0 or filled[number - 1].isdecimal())
        for number, line in enumerate(filled)
    ):
        script = _read_subtitles(filled, "srt")
    elif is_markdown(script.text):
        script = Script(without_markdown(script.text))
    if not script.text.strip():
        raise InvalidOption("text: there are no words to align.", "text")
    return script


def as_text(data: bytes | str) -> str:
    if isinstance(data, bytes):
        found = chardet.detect(
            data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(data) + 1
        )
        try:
            data = data.decode(found["encoding"] or "binary")
        except UnicodeDecodeError, LookupError:
            reason = f"text: this is not text in a known encoding, but {found['mime_type']}."
            raise InvalidOption(f"{reason} Save it as plain text in UTF-8.", "text") from None
    if "\0" in data:
        raise InvalidOption(
            "text: it holds NUL characters. Save it as plain text in UTF-8.", "text"
        )
    return data.replace("\ufeff", "").replace("\r\r\n", "\n")


def _of_cues(cues: list[ScriptCue], format: SubtitleFormat, header: str) -> Script:
    cues = sorted((cue for cue in cues if cue.text), key=lambda cue: cue.start)
    # In a subtitle, a hyphen at a line's end breaks off the speech, and not a word.
    text = "\n".join(cue.text for cue in cues).replace("-\n", "- \n")
    return Script(text, format, tuple(cues), header)


def _read_ass(text: str) -> Script:
    try:
        events = SSAFile.from_string(text)
    except Exception as error:
        raise InvalidOption(f"text: this ASS file cannot be read: {error}", "text") from None
    cues = [
        ScriptCue(
            it.start, it.end, _shown(re.sub("\n+", "\n", it.plaintext), "ass"), it.text, str(number)
        )
        for number, it in enumerate(events)
        if it.is_text
    ]
    return _of_cues(cues, "ass", text)


def _milliseconds(hours: str, minutes: str, seconds: str, fraction: str) -> int:
    return make_time(int(hours or 0), int(minutes), int(seconds), int(fraction.ljust(3, "0")))


def _read_subtitles(lines: list[str], format: SubtitleFormat) -> Script:
    time_lines = [number for number, line in enumerate(lines) if _MEANT_AS_TIME_LINE.match(line)]
    firsts = [_first_line(lines, number, format) for number in time_lines]
    cues = []
    for first, number, after in zip(firsts, time_lines, [*firsts[1:], len(lines)], strict=False):
        if not (times := _TIME_LINE.fullmatch(lines[number])):
            reason = f"text: the times in {lines[number][:80]!r} cannot be read."
            raise InvalidOption(f"{reason} Write them as 00:01:02.500 --> 00:01:04.000.", "text")
        body = "\n".join(lines[number + 1 : after])
        if format == "vtt":
            body = re.split(r"\n\nNOTE\b", "\n" + body)[0]
            body = _VTT_WORD_TIME.sub("", body)  # these would be wrong after retiming
        markup = re.sub("\n+", "\n", body.strip())
        fields = times.groups("")
        start, end = _milliseconds(*fields[:4]), _milliseconds(*fields[4:8])
        identifier = lines[first] if first < number else ""
        cues.append(ScriptCue(start, end, _shown(markup, format), markup, identifier, fields[8]))
    return _of_cues(cues, format, "\n".join(lines[: firsts[0]]).strip() if firsts else "")


def _first_line(lines: list[str], time_line: int, format: SubtitleFormat) -> int:
    """Where a cue begins: at its number or name, if it has one."""
    earlier, before = ["", "", *lines[max(time_line - 2, 0) : time_line]][-2:]
    if format == "vtt":
        return time_line - bool(before and not earlier and time_line > 1)
    return time_line - before.isdecimal()


def _shown(markup: str, format: SubtitleFormat) -> str:
    if format == "vtt":
        text = html.unescape(_VTT_MARKUP.sub("", markup))
    else:
        text = _SRT_MARKUP.sub("", markup) if format == "srt" else markup
    return _INVISIBLE.sub("", text).strip()
