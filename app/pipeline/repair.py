"""What to do about a doubtful window. Every such decision is made here.

`Effort` is the plan that an engine runs on one encoding: cheaply at first, and with more effort
where that looks wrong. `Repair` then looks at the words and their times, and may have the window
heard again in halves.
"""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from itertools import chain
from math import inf

import numpy as np

from app.audio.windows import Window
from app.core.languages import likeliest_languages
from app.core.options import Options
from app.engines.attempts import Attempt, Encoded, Outcome, Steps, Verdict
from app.engines.base import Recognition
from app.pipeline.heard import HeardWord, following
from app.timing.timed_word import TimedWord

_DOUBTFUL_LOG_PROB = -0.6  # about one window in twelve of difficult English, with base
_SEARCH_BEAMS = 5
_MUSIC_LANGUAGE_ODDS = 0.4  # in sound with no words, no language stands out
_RUNNER_UP_ODDS = 0.25  # as English has when an accent is taken for Welsh

_UNCOVERED_SECONDS = 1.5  # of speech with no word on it
_SECONDS_PER_CHARACTER = 0.15  # the slowest that a word is expected to be said
_SHORTEST_TO_HALVE = 3.0
MOST_HALVINGS = 2

_SONG_PACE = 0.5  # song is slow, and music sets off loops
_SONG_WORDS = 4
_SONG_LOG_PROB = -0.7
_MID_SONG_LOG_PROB = -1.0
_VERSE_GAP_SECONDS = 15


def loops(outcome: Outcome | None, options: Options) -> bool:
    return outcome is not None and (
        outcome.cut_off or outcome.decoding.compression_ratio > options.compression_ratio_threshold
    )


def can_halve(window: Window, halvings: int) -> bool:
    return halvings > 0 and window.seconds > _SHORTEST_TO_HALVE


@dataclass(frozen=True)
class Effort:
    options: Options
    language: str | None
    tentative: bool = False
    """Voice detection heard no speech here, so a poor result deserves no second try."""
    can_halve: bool = False
    """Halving cures a loop sooner than any search."""

    def __call__(self, encoded: Encoded) -> Steps:
        odds, options = encoded.language_odds, self.options
        if self.tentative and odds and max(odds.values()) <= _MUSIC_LANGUAGE_ODDS:
            return Verdict.NO_WORDS
        first, *rivals = self._first_attempts(odds)
        best = yield first
        for rival in rivals:
            if self._is_doubtful(best):
                best = self._better(best, (yield rival))
        may_search = options.beam_size is None and options.temperature[0] == 0
        if may_search and self._is_doubtful(best) and not self._will_be_halved(best):
            best = self._better(best, (yield replace(best.attempt, beams=_SEARCH_BEAMS)))
        if encoded.is_shortened and self._fails(best):
            return Verdict.ENCODE_IN_FULL  # the shortening may be what went wrong
        best = yield from self._climb_ladder(best)
        return replace(best, tokens=()) if self._is_silence(best) else best

    def _first_attempts(self, odds: dict[str, float]) -> list[Attempt]:
        """In the likeliest language, and in another if that is nearly as likely."""
        options = self.options
        languages = [(self.language or "en", 1.0)]
        if odds and not self.language:
            likeliest, *others = likeliest_languages(odds, options.languages)[:2]
            languages = [likeliest, *(other for other in others if other[1] > _RUNNER_UP_ODDS)]
        temperature, pace = options.temperature[0], _SONG_PACE if self.tentative else 1.0
        beams = 1 if temperature else options.beam_size or 1
        return [Attempt(*language, temperature, beams, pace) for language in languages]

    def _climb_ladder(self, best: Outcome) -> Generator[Attempt, Outcome, Outcome]:
        for temperature in self.options.temperature[1:]:
            if not self._fails(best) or self._will_be_halved(best):
                break
            beams = 1 if temperature else self.options.beam_size or 1
            hotter = yield replace(best.attempt, temperature=temperature, beams=beams)
            before, best = best, self._better(best, hotter)
            # More heat can break a loop, but it does not find likelier text where less found none.
            if best.tokens == before.tokens and not loops(before, self.options):
                break
        return best

    def _better(self, *outcomes: Outcome) -> Outcome:
        return max(
            outcomes,
            key=lambda it: (not it.cut_off, not loops(it, self.options), it.decoding.avg_logprob),
        )

    def _is_unlikely(self, outcome: Outcome) -> bool:
        return outcome.decoding.avg_logprob < self.options.log_prob_threshold

    def _is_silence(self, outcome: Outcome) -> bool:
        is_quiet = outcome.decoding.no_speech_prob > self.options.no_speech_threshold
        return is_quiet and self._is_unlikely(outcome)

    def _fails(self, outcome: Outcome) -> bool:
        deserves_another_try = not (self.tentative or self._is_silence(outcome))
        return deserves_another_try and (self._is_unlikely(outcome) or loops(outcome, self.options))

    def _is_doubtful(self, outcome: Outcome) -> bool:
        is_unsure = outcome.decoding.avg_logprob < _DOUBTFUL_LOG_PROB
        return self._fails(outcome) or (is_unsure and not self.tentative)

    def _will_be_halved(self, outcome: Outcome) -> bool:
        return self.can_halve and loops(outcome, self.options)


type Submit = Callable[[Sequence[Window], int], list[Future[Recognition]]]
"""Has windows recognised, given how many more times each may be halved."""


class Repair:
    """Takes one channel's windows in order."""

    def __init__(self, options: Options, submit: Submit) -> None:
        self._options = options
        self._submit = submit
        self._sung_until = -inf

    def is_believed(self, window: Window, result: Recognition) -> bool:
        """What models make of music and noise is short, repetitive or unsure. Just after clear
        singing, unsure words are likely to be the next verse."""
        mid_song = window.start - self._sung_until < _VERSE_GAP_SECONDS
        return not window.tentative or (
            not loops(result.outcome, self._options)
            and len({word.text for word in result.words}) >= _SONG_WORDS
            and result.decoding.avg_logprob > (_MID_SONG_LOG_PROB if mid_song else _SONG_LOG_PROB)
        )

    def words(
        self, window: Window, result: Recognition, halvings: int = MOST_HALVINGS
    ) -> list[HeardWord]:
        """The window's words; if the model looped or skipped speech, those of its two halves."""
        if not self.is_believed(window, result):
            return []
        if window.tentative and result.decoding.avg_logprob > _SONG_LOG_PROB:
            self._sung_until = window.end
        words = [
            HeardWord(word, result.language, result.decoding)
            for word in _on_file_clock(window, result.words)
            if word.middle < window.seam
        ]
        looped = loops(result.outcome, self._options)
        is_faulty = looped or _leaves_speech_uncovered(window, result.words)
        if not (is_faulty and can_halve(window, halvings)):
            return words
        halves = window.halves()
        again: list[HeardWord] = []
        for half, future in zip(halves, self._submit(halves, halvings - 1), strict=True):
            heard = self.words(half, future.result(), halvings - 1)
            again += following(again[-1].timed.end if again else 0, heard)
        return again if looped or _right_characters(again) > _right_characters(words) else words


def _leaves_speech_uncovered(window: Window, words: list[TimedWord]) -> bool:
    """Whether there is speech between words, or more within one than it can account for."""
    edges = np.array([0, *chain(*((word.start, word.end) for word in words)), window.seconds])
    speech = np.diff(window.speech_before(edges))
    speech[1::2] -= [len(word.text) * _SECONDS_PER_CHARACTER for word in words]
    return bool(speech.max() > _UNCOVERED_SECONDS)


def _on_file_clock(window: Window, words: list[TimedWord]) -> list[TimedWord]:
    spans, shifts = window.to_file_clock(np.array([(w.start, w.end) for w in words]).reshape(-1, 2))
    return [
        word.shifted(shift, start, end)
        for word, (start, end), shift in zip(words, spans.tolist(), shifts.tolist(), strict=True)
    ]


def _right_characters(words: list[HeardWord]) -> float:
    """By the model's own estimate."""
    return sum(len(word.timed.text) * word.timed.probability for word in words)
