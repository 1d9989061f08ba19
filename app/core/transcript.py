"""The result. Times are seconds on the uploaded file's own clock."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field


class _Result(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


def _omitted_if_none() -> Any:
    return Field(None, exclude_if=lambda value: value is None)


class Token(_Result):
    """One of the model's tokens, or the few that together make up a whole character."""

    token: str
    start: float
    end: float
    probability: float


class Word(_Result):
    word: str
    """With its punctuation, without spaces."""
    start: float | None
    """Null only for a word given to be aligned and not spoken."""
    end: float | None
    probability: float
    channel: int | None = _omitted_if_none()
    """With `channels=separate`; counts from 0."""
    speaker: str | None = _omitted_if_none()
    """With `diarize=true`: A, B and so on, in order of first appearance."""
    was: str | None = _omitted_if_none()
    """Set by whoever corrects a saved result: the word before that."""
    aside: Literal[True] | None = _omitted_if_none()
    """In an alignment: it is no speech, but a label, a heading, a note's mark or the like."""
    tokens: list[Token] | None = _omitted_if_none()
    """With `token_times=true`."""


class Decoding(_Result):
    """How the window in which a segment starts was decoded."""

    temperature: float = 0.0
    avg_logprob: float = 0.0
    compression_ratio: float = 1.0
    no_speech_prob: float = 0.0


class Segment(_Result):
    """About a sentence. It spans its first spoken word to its last."""

    id: int
    start: float | None
    """Null only if none of the words given to be aligned was spoken."""
    end: float | None
    text: str
    words: list[Word]
    language: str | None = None
    channel: int | None = _omitted_if_none()
    speaker: str | None = _omitted_if_none()
    token_ids: list[int] = []
    decoding: Decoding = Decoding()


class Span(_Result):
    start: float
    end: float
    channel: int | None = _omitted_if_none()


class Turn(Span):
    speaker: str


class Match(_Result):
    """How well a text fits its recording. Both are from 0 to 1."""

    text: float
    """The share of its words that were found, asides apart."""
    speech: float
    """The share of the speech that they cover."""


class Transcript(_Result):
    text: str
    language: str | None
    """The one most spoken; null if it was not given and there is no speech."""
    language_probability: float
    """That any one second of the speech is in that language."""
    duration: float
    model: str
    alignment: str
    """The method that timed the words."""
    segments: list[Segment]
    channels: int | None = _omitted_if_none()
    """With `channels=separate`: how many there are."""
    turns: list[Turn] | None = _omitted_if_none()
    """With `diarize=true`: who spoke when, by their starts. They may overlap."""
    match: Match | None = _omitted_if_none()
    """In an alignment."""
    damaged: list[Span] = []
    """Parts of the file that could not be decoded."""
    missed: list[Span] = []
    """Clear speech for which no words were found."""
