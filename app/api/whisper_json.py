"""Segments and languages as Whisper's own program writes them. Several protocols copy it."""

from app.core.languages import LANGUAGE_NAMES
from app.core.transcript import Decoding, Segment
from app.text.scripts import leading_space


class VerboseSegment(Decoding):
    id: int
    seek: int
    start: float | None
    end: float | None
    text: str
    tokens: list[int]
    channel: int | None = None
    speaker: str | None = None


def language_name(code: str | None) -> str:
    return LANGUAGE_NAMES.get(code or "", "unknown")


def verbose_segment(segment: Segment) -> VerboseSegment:
    return VerboseSegment(
        id=segment.id,
        seek=round(100 * (segment.start or 0)),  # Whisper counts it in frames of 10 ms
        start=segment.start,
        end=segment.end,
        text=leading_space(segment.text) + segment.text,
        tokens=segment.token_ids,
        channel=segment.channel,
        speaker=segment.speaker,
        **dict(segment.decoding),
    )
