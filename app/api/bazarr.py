"""whisper-asr-webservice's endpoints, so that Bazarr and its other clients only change the URL."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel

from app.api.exchange import OpenExchange
from app.api.forms import form_body
from app.api.replies import json_reply, rendered, text_content
from app.api.whisper_json import VerboseSegment, language_name, verbose_segment
from app.core.options import Fields, Options
from app.core.task import Task
from app.core.transcript import Segment, Transcript, Word
from app.formats import FormatOptions
from app.formats.names import named

router = APIRouter(tags=["whisper-asr-webservice"])

_FILE = "audio_file"
_BODY = form_body(Fields, _FILE)


class DetectQuery(Fields):
    encode: bool = True
    """`false` means that the file is headerless 16 kHz mono s16le."""
    video_file: str | None = None
    """A name that Bazarr may add. It is neither opened nor logged."""


class AsrQuery(DetectQuery, FormatOptions):
    task: Literal["transcribe", "translate"] = "transcribe"
    """`translate` gives English text."""
    language: str | None = None
    """Detected when absent."""
    initial_prompt: str = ""
    """Text in the style and spelling wanted."""
    output: Literal["txt", "vtt", "srt", "tsv", "json"] = "txt"
    """The form of the reply."""
    vad_filter: bool = True
    """Voice detection."""
    word_timestamps: bool = False
    """Changes nothing: `json` always has its words."""
    diarize: bool = False
    """Tell speakers apart."""
    min_speakers: int | None = None
    """At least so many people speak."""
    max_speakers: int | None = None
    """At most so many people speak."""
    channels: Literal["mix", "separate"] = "mix"
    """`separate` transcribes each channel by itself."""
    track: int | None = None
    """Which audio track, counting from 0."""

    def options(self) -> Options:
        names = {"task", "language", "channels", "track", "diarize"}
        if self.diarize:  # some clients send the counts regardless
            names |= {"min_speakers", "max_speakers"}
        shared = self.model_dump(include=names)
        renamed = {"prompt": self.initial_prompt, "vad": self.vad_filter}
        return self.with_needs(Options.parse(shared | renamed))


class AsrSegment(VerboseSegment):
    words: list[Word]


class AsrResult(BaseModel):
    text: str
    language: str
    segments: list[AsrSegment]


class Detection(BaseModel):
    detected_language: str
    language_code: str
    confidence: float


@router.post(
    "/asr",
    responses={200: {"model": AsrResult, "content": text_content(["txt", "vtt", "srt", "tsv"])}},
    openapi_extra=_BODY,
)
async def asr(exchange: OpenExchange, query: Annotated[AsrQuery, Query()]) -> Response:
    """A transcript or subtitles."""

    def respond(transcript: Transcript) -> Response:
        if query.output != "json":
            return rendered(transcript, query.output, query)
        segments = [_with_words(it) for it in named(transcript, query.speaker_names).segments]
        language = _code(transcript)
        return json_reply(AsrResult(text=transcript.text, language=language, segments=segments))

    options = query.options()
    upload = await exchange.receive(Fields, _FILE)
    return await exchange.reply(Task(upload.path, options, raw_pcm=not query.encode), None, respond)


@router.post("/detect-language", responses={200: {"model": Detection}}, openapi_extra=_BODY)
async def detect_language(
    exchange: OpenExchange, query: Annotated[DetectQuery, Query()]
) -> Response:
    """The language most spoken, going by several places in the file; `und` with no speech."""
    upload = await exchange.receive(Fields, _FILE)
    task = Task(upload.path, raw_pcm=not query.encode, language_only=True)
    return await exchange.reply(task, None, _detection)


def _code(transcript: Transcript) -> str:
    return transcript.language or "und"  # ISO 639's "undetermined", which Bazarr knows


def _detection(transcript: Transcript) -> Response:
    detection = Detection(
        detected_language=language_name(transcript.language),
        language_code=_code(transcript),
        confidence=transcript.language_probability,
    )
    return json_reply(detection)


def _with_words(segment: Segment) -> AsrSegment:
    """As in Whisper's own output, each word has the space before it, so that they join up."""
    plain = verbose_segment(segment)
    words, start = [], 0
    for word in segment.words:
        end = plain.text.find(word.word, start) + len(word.word)
        words.append(word.model_copy(update={"word": plain.text[start:end]}))
        start = end
    return AsrSegment(**dict(plain), words=words)
