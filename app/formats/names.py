"""Puts a user's names in place of speakers' labels, or on channels."""

from collections.abc import Sequence

from app.core.errors import InvalidOption
from app.core.transcript import Segment, Transcript, Turn
from app.text.labels import letters

NO_VOICES = "this needs diarize=true, or channels=separate."


def _as_said_by(segment: Segment, speaker: str | None) -> Segment:
    words = [word.model_copy(update={"speaker": speaker}) for word in segment.words]
    return segment.model_copy(update={"speaker": speaker, "words": words})


def _of_channel(channel: int | None, names: Sequence[str]) -> str:
    assert channel is not None
    return (channel < len(names) and names[channel]) or f"Channel {channel}"


def named_channel(segment: Segment, names: Sequence[str]) -> Segment:
    return _as_said_by(segment, _of_channel(segment.channel, names))


def channels_as_speakers(transcript: Transcript, names: Sequence[str], field: str) -> Transcript:
    """`field` is the option that asks for it."""
    if any(segment.channel is None for segment in transcript.segments):
        raise InvalidOption(f"{field}: {NO_VOICES}", field)
    segments = [named_channel(segment, names) for segment in transcript.segments]
    turns = [
        Turn(speaker=it.speaker, start=it.start, end=it.end, channel=it.channel)
        for it in segments
        if it.speaker and it.start is not None and it.end is not None
    ]
    return transcript.model_copy(update={"segments": segments, "turns": turns})


def speakers_of(transcript: Transcript) -> list[str]:
    """In order of first appearance."""
    return list(dict.fromkeys(it.speaker for it in transcript.segments if it.speaker))


def named(transcript: Transcript, names: Sequence[str]) -> Transcript:
    """Speakers go by their first appearance. An empty name leaves a speaker as it is."""
    if not any(names):
        return transcript
    if transcript.turns is None:
        return channels_as_speakers(transcript, names, "speaker_names")
    labels = speakers_of(transcript)
    new = {label: name for label, name in zip(labels, names, strict=False) if name}
    unused = letters(apart_from={*labels, *names})
    # Or one who keeps a label would be taken for the one who is named so.
    new |= {label: next(unused) for label in labels if label in names and label not in new}
    segments = [
        _as_said_by(it, new[it.speaker]) if it.speaker in new else it for it in transcript.segments
    ]
    turns = [
        it.model_copy(update={"speaker": new.get(it.speaker, it.speaker)})
        for it in transcript.turns
    ]
    return transcript.model_copy(update={"segments": segments, "turns": turns})
