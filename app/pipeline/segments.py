"""Heard words as the result's segments."""

from collections.abc import Sequence
from functools import lru_cache

from app.core.transcript import Segment, Token, Word
from app.pipeline.heard import HeardWord
from app.text.script_words import Role


def _milliseconds(seconds: float) -> float:
    return round(seconds, 3)


@lru_cache(50_000)  # a book may have a million, but few different ones
def _unspoken(text: str, role: Role, token_times: bool, speaker: str | None) -> Word:
    tokens: list[Token] | None = [] if token_times else None
    return Word(
        word=text.strip(),
        start=None,
        end=None,
        probability=0.0,
        speaker=speaker,
        aside=role is not Role.SPEECH or None,
        tokens=tokens,
    )


def _word(heard: HeardWord, channel: int | None, token_times: bool, speaker: str | None) -> Word:
    timed = heard.timed
    if not heard.spoken:
        return _unspoken(timed.text, heard.role, token_times, speaker)
    tokens = [
        Token(
            token=piece.text,
            start=_milliseconds(piece.start),
            end=_milliseconds(piece.end),
            probability=round(piece.probability, 4),
        )
        for piece in (timed.pieces if token_times else ())
    ]
    return Word(
        word=timed.text.strip(),
        start=_milliseconds(timed.start),
        end=_milliseconds(timed.end),
        probability=round(timed.probability, 4),
        channel=channel,
        speaker=speaker,
        tokens=tokens if token_times else None,
    )


def segment_of(
    heard: Sequence[HeardWord], channel: int | None, token_times: bool, speaker: str | None = None
) -> Segment:
    """Its id is left to the caller."""
    words = [_word(it, channel, token_times, speaker) for it in heard]
    spoken = [word for word in words if word.start is not None] or words
    return Segment(
        id=0,
        start=spoken[0].start,
        end=spoken[-1].end,
        text="".join(word.timed.text for word in heard).strip(),
        words=words,
        language=heard[0].language,
        channel=channel,
        speaker=speaker,
        token_ids=[i for word in heard for piece in word.timed.pieces for i in piece.token_ids],
        decoding=heard[0].decoding,
    )
