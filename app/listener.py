"""One channel's windows in, its words out: settles the language and repairs bad windows."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, replace
from itertools import chain
from math import inf

import numpy as np

from app.arrays import Floats
from app.audio.voice import audible
from app.audio.windows import Window
from app.engines.base import Job, Recognition
from app.options import MULTI, Options
from app.scheduler import Scheduler, Ticket
from app.task import Usage
from app.timing.words import TimedWord
from app.transcript import Decoding

_SURE_LANGUAGE = 0.7
_LANGUAGE_SECONDS = 4  # of speech, before one window may settle the language
_LANGUAGE_WINDOWS = 3  # after which the likeliest language is taken, sure or not
_PREVIOUS_WORDS = 200

_UNCOVERED_SECONDS = 1.5  # of speech with no word on it
_SECONDS_PER_CHARACTER = 0.15  # the slowest that a word is expected to be said
_SHORTEST_TO_HALVE = 3.0
_MOST_HALVINGS = 2

_SONG_WORDS = 4
_SONG_LOG_PROB = -0.7
_MID_SONG_LOG_PROB = -1.0
_VERSE_GAP_SECONDS = 15


@dataclass(frozen=True, slots=True)
class HeardWord:
    timed: TimedWord
    """On the file's clock."""
    language: str | None
    decoding: Decoding
    spoken: bool = True
    """False for a word of a user's text that is not in the audio; its times mean nothing."""

    def between(self, earliest: float, latest: float) -> HeardWord:
        start, end = max(self.timed.start, earliest), min(self.timed.end, latest)
        if (start, end) == (self.timed.start, self.timed.end):
            return self
        return replace(self, timed=self.timed.shifted(0, start, end))


def _leaves_speech_uncovered(window: Window, words: list[TimedWord]) -> bool:
    """Whether there is speech between words, or more within one than it can account for."""
    edges = np.array([0, *chain(*((word.start, word.end) for word in words)), window.seconds])
    speech = np.diff(window.speech_before(edges))
    speech[1::2] -= [len(word.text) * _SECONDS_PER_CHARACTER for word in words]
    return bool(speech.max() > _UNCOVERED_SECONDS)


def _is_divisible(window: Window, halvings: int) -> bool:
    return halvings > 0 and window.seconds > _SHORTEST_TO_HALVE


def _on_file_clock(window: Window, words: list[TimedWord]) -> list[TimedWord]:
    spans, shifts = window.to_file_clock(np.array([(w.start, w.end) for w in words]).reshape(-1, 2))
    return [
        word.shifted(shift, start, end)
        for word, (start, end), shift in zip(words, spans.tolist(), shifts.tolist(), strict=True)
    ]


def _stitch(end: float, words: list[HeardWord]) -> list[HeardWord]:
    """The words that follow one ending at `end`. Overlapping windows both hear those before it."""
    return [word.between(end, inf) for word in words if word.timed.middle > end + 0.002]


class Listener:
    def __init__(
        self, scheduler: Scheduler, ticket: Ticket, options: Options, usage: Usage
    ) -> None:
        self._scheduler = scheduler
        self._ticket = ticket
        self.options = options
        self._usage = usage
        self._language = None if options.language == MULTI else options.language
        self._previous: deque[str] = deque(maxlen=_PREVIOUS_WORDS)
        self._detections = 0
        self._sung_until = -inf
        self.language_votes: dict[str, float] = defaultdict(float)
        """For each detected language, its probability summed over `voted_seconds` of speech."""
        self.voted_seconds = 0.0

    @property
    def knows_language(self) -> bool:
        return self._language is not None

    def hear(self, windows: Iterable[Window]) -> Iterator[tuple[list[HeardWord], float]]:
        """Each window's words and its end, in order. Only a few windows are held at a time."""
        ready: list[Window] = []
        running: deque[tuple[Window, Future[Recognition]]] = deque()
        end = 0.0
        for following in chain(windows, [None]):
            ready += [following] if following else []
            while True:
                count = self._startable(ready, [window for window, _ in running])
                starting, ready = ready[:count], ready[count:]
                running += zip(starting, self._submit(starting, _MOST_HALVINGS), strict=True)
                has_room = following and len(ready) + len(running) < self._scheduler.lookahead
                if not running or (has_room and not running[0][1].done()):
                    break
                window, future = running.popleft()
                self._vote(window, future.result())
                words = _stitch(end, self._repaired(window, future.result(), _MOST_HALVINGS))
                end = words[-1].timed.end if words else end
                self._previous += (word.timed.text for word in words)
                yield words, window.end

    def time_words(
        self, excerpts: Iterable[tuple[Floats, tuple[str, ...], str | None]]
    ) -> Iterator[list[TimedWord]]:
        """For each excerpt's samples, words and language, the words on the excerpt's clock."""
        running: deque[Future[Recognition]] = deque()
        for samples, words, language in excerpts:
            job = Job(audible(samples), self.options, language, words=words, usage=self._usage)
            running += self._scheduler.submit(self._ticket, [job])
            if len(running) >= self._scheduler.lookahead:
                yield running.popleft().result().words
        yield from (future.result().words for future in running)

    def _startable(self, ready: list[Window], running: list[Window]) -> int:
        """How many of the ready windows need nothing from the windows before them."""
        if self.options.condition_on_previous_text:
            return int(not running)
        if self.knows_language or self.options.language == MULTI:
            return len(ready)
        # Those after the first with speech in it wait for the language that it may settle.
        firm = (n for n, window in enumerate([*running, *ready], 1) if not window.tentative)
        return max(next(firm, len(running) + len(ready)) - len(running), 0)

    def _submit(self, windows: Iterable[Window], halvings: int) -> list[Future[Recognition]]:
        previous = "".join(self._previous) if self.options.condition_on_previous_text else ""
        jobs = [
            Job(
                window.samples,
                self.options,
                self._language,
                previous,
                tentative=window.tentative,
                divisible=_is_divisible(window, halvings),
                usage=self._usage,
            )
            for window in windows
        ]
        return self._scheduler.submit(self._ticket, jobs, urgent=halvings < _MOST_HALVINGS)

    def _is_convincing(self, window: Window, result: Recognition) -> bool:
        """What models make of music and noise is short, repetitive or unsure. Just after clear
        singing, unsure words are likely to be the next verse."""
        mid_song = window.start - self._sung_until < _VERSE_GAP_SECONDS
        return (
            not result.garbled
            and len({word.text for word in result.words}) >= _SONG_WORDS
            and result.decoding.avg_logprob > (_MID_SONG_LOG_PROB if mid_song else _SONG_LOG_PROB)
        )

    def _vote(self, window: Window, result: Recognition) -> None:
        if self.knows_language or not result.words:
            return
        if window.tentative and not self._is_convincing(window, result):
            return
        # An opening song counts for little, and settles nothing.
        seconds = max(float(window.speech_before(np.array([window.seconds]))[0]), 0.1)
        self.language_votes[result.language] += result.language_probability * seconds
        self.voted_seconds += seconds
        self._detections += not window.tentative
        language, votes = max(self.language_votes.items(), key=lambda vote: vote[1])
        sure = votes > _SURE_LANGUAGE * self.voted_seconds and votes > _LANGUAGE_SECONDS
        if self.options.language != MULTI and (sure or self._detections >= _LANGUAGE_WINDOWS):
            self._language = language

    def _repaired(self, window: Window, result: Recognition, halvings: int) -> list[HeardWord]:
        """The window's words; if the model looped or skipped speech, those of its two halves."""
        if window.tentative:
            if not self._is_convincing(window, result):
                return []
            if result.decoding.avg_logprob > _SONG_LOG_PROB:
                self._sung_until = window.end
        words = [
            HeardWord(word, result.language, result.decoding)
            for word in _on_file_clock(window, result.words)
            if word.middle < window.seam
        ]
        is_faulty = result.garbled or _leaves_speech_uncovered(window, result.words)
        if not (is_faulty and _is_divisible(window, halvings)):
            return words
        halves = window.halves()
        again: list[HeardWord] = []
        for half, future in zip(halves, self._submit(halves, halvings - 1), strict=True):
            heard = self._repaired(half, future.result(), halvings - 1)
            again += _stitch(again[-1].timed.end if again else 0, heard)
        return again if result.garbled or _believed(again) > _believed(words) else words


def _believed(words: list[HeardWord]) -> float:
    """About how many characters are right."""
    return sum(len(word.timed.text) * word.timed.probability for word in words)
