"""A Transcript in OpenAI's shapes."""

import math
from collections.abc import Iterable
from typing import Literal

from fastapi.sse import format_sse_event
from pydantic import BaseModel

from app.api.openai.diarized import DiarizedSegment, after_deltas, diarized_segments, segment_id
from app.api.openai.form import TranscriptionForm
from app.api.whisper_json import VerboseSegment, language_name, verbose_segment
from app.core.task import Done, Event
from app.core.transcript import Segment, Transcript
from app.formats.names import named
from app.text.punctuation import bare
from app.text.scripts import separator

_LEAST_PROBABILITY = 0.00005  # probabilities have four decimals, so the least likely read as 0


class Usage(BaseModel):
    type: Literal["duration"] = "duration"
    seconds: int


class Language(BaseModel):
    code: str


class Logprob(BaseModel):
    token: str
    bytes: list[int]
    logprob: float


class _Text(BaseModel):
    text: str
    languages: list[Language]
    logprobs: list[Logprob] | None = None


class Plain(_Text):
    usage: Usage


class VerboseWord(BaseModel):
    word: str
    start: float | None
    end: float | None
    channel: int | None = None
    speaker: str | None = None


class Verbose(BaseModel):
    task: Literal["transcribe", "translate"]
    language: str
    duration: float
    text: str
    segments: list[VerboseSegment] | None = None
    words: list[VerboseWord] | None = None
    usage: Usage


class Diarized(BaseModel):
    task: Literal["transcribe", "translate"]
    duration: float
    text: str
    segments: list[DiarizedSegment]
    usage: Usage


class Model(BaseModel):
    id: str
    object: Literal["model"] = "model"
    created: int
    owned_by: str = "saidwhen"


class ModelList(BaseModel):
    object: Literal["list"] = "list"
    data: list[Model]


class _Delta(BaseModel):
    type: Literal["transcript.text.delta"] = "transcript.text.delta"
    delta: str
    segment_id: str | None
    logprobs: list[Logprob] | None


class _TextDone(_Text):
    type: Literal["transcript.text.done"] = "transcript.text.done"


def plain(transcript: Transcript, form: TranscriptionForm) -> Plain:
    return Plain(**dict(_text(transcript, form)), usage=_usage(transcript))


def verbose(transcript: Transcript, form: TranscriptionForm) -> Verbose:
    language = "en" if form.task == "translate" else transcript.language
    reply = Verbose(
        task=form.task,
        language=language_name(language),
        duration=transcript.duration,
        text=transcript.text,
        usage=_usage(transcript),
    )
    if "segment" in form.timestamp_granularities:
        reply.segments = [verbose_segment(segment) for segment in transcript.segments]
    if "word" in form.timestamp_granularities:
        reply.words = [
            VerboseWord(
                word=text,
                start=word.start,
                end=word.end,
                channel=word.channel,
                speaker=word.speaker,
            )
            for segment in transcript.segments
            for word in segment.words
            if (text := bare(word.word))
        ]
    return reply


def diarized(transcript: Transcript, form: TranscriptionForm) -> Diarized:
    return Diarized(
        task=form.task,
        duration=transcript.duration,
        text=transcript.text,
        segments=diarized_segments(transcript),
        usage=_usage(transcript),
    )


class Deltas:
    """Events as OpenAI streams them: the deltas, joined, are the final text. Speakers are known
    only once all has been heard, so their segments come at the end."""

    def __init__(self, form: TranscriptionForm) -> None:
        self._form = form
        self._streamed: list[Segment] = []

    def encode(self, event: Event) -> bytes:
        form, bodies = self._form, list[BaseModel]()
        if isinstance(event, Segment):
            delta = (
                separator(self._streamed[-1].text if self._streamed else "", event.text)
                + event.text
            )
            id = segment_id(event) if form.diarize else None
            bodies.append(_Delta(delta=delta, segment_id=id, logprobs=_logprobs([event], form)))
            self._streamed.append(event)
        elif isinstance(event, Done):
            if form.diarize:
                bodies += after_deltas(named(event.transcript, form.speaker_names), self._streamed)
            bodies.append(_TextDone(**dict(_text(event.transcript, form))))
        return b"".join(
            format_sse_event(data_str=it.model_dump_json(exclude_none=True)) for it in bodies
        )


def _text(transcript: Transcript, form: TranscriptionForm) -> _Text:
    heard = dict.fromkeys(segment.language for segment in transcript.segments)
    return _Text(
        text=transcript.text,
        languages=[Language(code=code) for code in heard if code],
        logprobs=_logprobs(transcript.segments, form),
    )


def _usage(transcript: Transcript) -> Usage:
    return Usage(seconds=math.ceil(transcript.duration))


def _logprobs(segments: Iterable[Segment], form: TranscriptionForm) -> list[Logprob] | None:
    if not form.include:
        return None
    return [
        Logprob(
            token=token.token,
            bytes=list(token.token.encode()),
            logprob=round(math.log(max(token.probability, _LEAST_PROBABILITY)), 5),
        )
        for segment in segments
        for word in segment.words
        for token in word.tokens or ()
    ]
