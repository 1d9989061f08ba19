"""Groups a stream of words into segments of about a sentence."""

from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import pairwise
from math import inf

from app.core.transcript import Segment, Token, Word
from app.pipeline.heard import HeardWord
from app.text.punctuation import ends_clause, ends_sentence

_LONG_PAUSE_SECONDS = 1.5
_LONGEST_SECONDS = 15.0
_MOST_WORDS = 100

# A sentence that runs too long is broken at its best place, by a score in seconds of pause.
_CLAUSE_END_SCORE = 0.5
_BEST_SHARE = 0.6  # of the words held, to go before the break
_OFF_CENTRE_COST = 0.6


def _pause(before: HeardWord, word: HeardWord) -> float:
    return word.timed.start - before.timed.end if before.spoken and word.spoken else 0.0


def _milliseconds(seconds: float) -> float:
    return round(seconds, 3)


def _unspoken(text: str, tokens: list[Token] | None) -> Word:
    return Word(word=text.strip(), start=None, end=None, probability=0.0, tokens=tokens)


class Sentences:
    """Holds back the last, unfinished sentence, so that one may cross a window's edge."""

    def __init__(self, channel: int | None, token_times: bool) -> None:
        self._channel = channel
        self._token_times = token_times
        self._held: list[HeardWord] = []
        # A book may have a million, but few different ones.
        self._unspoken = cache(partial(_unspoken, tokens=[] if token_times else None))

    @property
    def held_since(self) -> float:
        return next((word.timed.start for word in self._held if word.spoken), inf)

    def add(self, words: Iterable[HeardWord]) -> Iterator[Segment]:
        for word in words:
            if self._held and self._breaks(self._held[-1], word):
                yield from self.flush()
            self._held.append(word)
            too_long = word.spoken and word.timed.end - self.held_since > _LONGEST_SECONDS
            if len(self._held) > 1 and (too_long or len(self._held) > _MOST_WORDS):
                yield self._release(self._best_break())

    def flush(self) -> Iterator[Segment]:
        if self._held:
            yield self._release(len(self._held))

    def _breaks(self, before: HeardWord, word: HeardWord) -> bool:
        return (
            ends_sentence(before.timed.text, word.timed.text)
            or _pause(before, word) > _LONG_PAUSE_SECONDS
            or before.language != word.language
        )

    def _best_break(self) -> int:
        scores = [
            _pause(before, word)
            + _CLAUSE_END_SCORE * ends_clause(before.timed.text)
            - _OFF_CENTRE_COST * abs(count / len(self._held) - _BEST_SHARE)
            for count, (before, word) in enumerate(pairwise(self._held), 1)
        ]
        return 1 + scores.index(max(scores))

    def _word(self, heard: HeardWord) -> Word:
        timed = heard.timed
        tokens = [
            Token(
                token=piece.text,
                start=_milliseconds(piece.start),
                end=_milliseconds(piece.end),
                probability=round(piece.probability, 4),
            )
            for piece in (timed.pieces if self._token_times else ())
        ]
        return Word(
            word=timed.text.strip(),
            start=_milliseconds(timed.start),
            end=_milliseconds(timed.end),
            probability=round(timed.probability, 4),
            channel=self._channel,
            tokens=tokens if self._token_times else None,
        )

    def _release(self, count: int) -> Segment:
        heard, self._held = self._held[:count], self._held[count:]
        words = [self._word(it) if it.spoken else self._unspoken(it.timed.text) for it in heard]
        spoken = [word for word in words if word.start is not None] or words
        return Segment(
            id=0,
            start=spoken[0].start,
            end=spoken[-1].end,
            text="".join(word.timed.text for word in heard).strip(),
            words=words,
            language=heard[0].language,
            channel=self._channel,
            token_ids=[i for word in heard for piece in word.timed.pieces for i in piece.token_ids],
            decoding=heard[0].decoding,
        )
