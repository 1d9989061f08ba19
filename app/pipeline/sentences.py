"""Groups a stream of words into runs of about a sentence."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from math import inf

from app.pipeline.capitals import Capitals
from app.pipeline.heard import HeardWord
from app.text.punctuation import ends_clause, ends_sentence
from app.text.script_words import Role

_LONG_PAUSE_SECONDS = 1.5
_LONGEST_SECONDS = 15.0
_MOST_WORDS = 100

# A sentence that runs too long is broken at its best place, by a score in seconds of pause.
_CLAUSE_END_SCORE = 0.5
_BEST_SHARE = 0.6  # of the words held, to go before the break
_OFF_CENTRE_COST = 0.6


def _pause(before: HeardWord, word: HeardWord) -> float:
    return word.timed.start - before.timed.end if before.spoken and word.spoken else 0.0


class Sentences:
    """Holds back the last, unfinished sentence, so that one may cross a window's edge."""

    def __init__(self, mends_capitals: bool) -> None:
        self._held: list[HeardWord] = []
        self._capitals = Capitals() if mends_capitals else None

    @property
    def held_since(self) -> float:
        return next((word.timed.start for word in self._held if word.spoken), inf)

    def add(self, words: Iterable[HeardWord]) -> Iterator[list[HeardWord]]:
        for word in words:
            if self._capitals and self._held:
                self._held[-1], word = self._capitals.mend(self._held[-1], word)
            elif self._capitals:
                word = self._capitals.first(word)
            if self._held and self._breaks(word):
                yield from self.flush()
            self._held.append(word)
            too_long = word.spoken and word.timed.end - self.held_since > _LONGEST_SECONDS
            if len(self._held) > 1 and (too_long or len(self._held) > _MOST_WORDS):
                yield self._release(self._best_break())

    def flush(self) -> Iterator[list[HeardWord]]:
        if self._held:
            yield self._release(len(self._held))

    def _breaks(self, word: HeardWord) -> bool:
        before = next((it for it in reversed(self._held) if it.role is not Role.MARK), word)
        return word.role is not Role.MARK and (
            word.opens_paragraph
            or ends_sentence(before.timed.text, word.timed.text)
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

    def _release(self, count: int) -> list[HeardWord]:
        released, self._held = self._held[:count], self._held[count:]
        return released
