"""OpenAI's `diarized_json`, whole and as a stream."""

from collections import Counter
from typing import Literal

from pydantic import BaseModel

from app.core.transcript import Segment, Transcript
from app.text.scripts import leading_space


class DiarizedSegment(BaseModel):
    type: Literal["transcript.text.segment"] = "transcript.text.segment"
    id: str
    start: float | None
    end: float | None
    speaker: str | None
    text: str


def segment_id(segment: Segment) -> str:
    return f"seg_{segment.id}"


def _diarized(segment: Segment, id: str) -> DiarizedSegment:
    text = leading_space(segment.text) + segment.text
    return DiarizedSegment(
        id=id, start=segment.start, end=segment.end, speaker=segment.speaker, text=text
    )


def diarized_segments(transcript: Transcript) -> list[DiarizedSegment]:
    return [_diarized(segment, segment_id(segment)) for segment in transcript.segments]


def after_deltas(transcript: Transcript, streamed: list[Segment]) -> list[DiarizedSegment]:
    """Each has the id that its deltas had. A sentence that proved to hold a change of speaker is in
    parts, and those after the first have _1, _2 and so on after that id."""
    ids = {(it.channel, word.start): segment_id(it) for it in streamed for word in it.words}
    parts, segments = Counter[str](), []
    for segment in transcript.segments:
        id = ids[segment.channel, segment.start]
        segments.append(_diarized(segment, f"{id}_{parts[id]}" if parts[id] else id))
        parts[id] += 1
    return segments
