"""Transcripts with known times, and FFmpeg as the reader of what is written."""

import io
import re
from collections import namedtuple

import av

from app.core.options import Options
from app.core.transcript import Segment, Transcript, Word
from app.formats import FormatOptions, render
from app.text.words import split_text

Shown = namedtuple("Shown", "start end text")


def segment(text, start=0.0, step=0.3, pauses=None, unspoken=(), channel=None, language=None):
    """Each word takes `step`. `pauses` has the seconds after some words."""
    words, now = [], start
    for spelling in (word.strip() for word in split_text(text, Options())):
        times = {"start": None, "end": None}
        if spelling not in unspoken:
            times = {"start": round(now, 3), "end": round(now + step, 3)}
            now += step + (pauses or {}).get(spelling, 0)
        words.append(Word(word=spelling, probability=0.9, channel=channel, **times))
    spoken = [word for word in words if word.start is not None] or words
    edges = {"start": spoken[0].start, "end": spoken[-1].end}
    return Segment(id=0, text=text, words=words, channel=channel, language=language, **edges)


def transcript(*segments, duration=None):
    return Transcript(
        text=" ".join(each.text for each in segments),
        language="en",
        language_probability=1,
        duration=duration or max((each.end or 0 for each in segments), default=0) + 10,
        model="tiny",
        alignment="standard",
        segments=[each.model_copy(update={"id": i}) for i, each in enumerate(segments)],
    )


def read_back(text):
    """The cues that FFmpeg finds, in milliseconds, with the text that libass would draw."""
    with av.open(io.BytesIO(text.encode())) as container:
        return [
            Shown(
                round(packet.pts * packet.time_base * 1000),
                round((packet.pts + packet.duration) * packet.time_base * 1000),
                _drawn(subtitle.ass.decode().split(",", 8)[8]),
            )
            for packet in container.demux()
            if packet.size
            for subtitle in packet.decode()
        ]


def _drawn(dialogue):
    escapes = {r"\{": "{", r"\}": "}", r"\N": "\n", r"\n": " ", r"\h": " "}
    drawn = re.sub(r"\\[{}Nnh]|\{[^}]*\}", lambda match: escapes.get(match[0], ""), dialogue)
    return drawn.replace("\u2060", "")


def cues(result, format="srt", script=None, **options):
    return read_back(render(result, format, FormatOptions(**options), script))


def texts(result, format="srt", **options):
    return [cue.text for cue in cues(result, format, **options)]
