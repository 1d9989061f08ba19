"""One channel's windows in, its words out. It keeps the scheduler fed, and the words in order."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from functools import partial
from itertools import chain

from app.audio.voice import audible
from app.audio.windows import Window
from app.core.arrays import Floats
from app.core.options import Options
from app.core.stage_times import StageTimes
from app.engines.base import Excerpt, Recognition
from app.engines.scheduler import Scheduler, Ticket
from app.pipeline.exchanges import UnderWay
from app.pipeline.heard import Heard, HeardWord, following
from app.pipeline.language import Expectation, LanguagePoll
from app.pipeline.repair.belief import believed
from app.pipeline.repair.hearing import Hearing
from app.timing.timed_word import TimedWord

_PREVIOUS_WORDS = 200


@dataclass(frozen=True)
class _Started:
    window: Window
    expected: Expectation
    work: UnderWay[Heard]


class Listener:
    def __init__(
        self, scheduler: Scheduler, ticket: Ticket, options: Options, times: StageTimes
    ) -> None:
        self._scheduler = scheduler
        self._submit = partial(scheduler.submit, ticket)
        self.options = options
        self._times = times
        self.language = LanguagePoll(options)
        self._previous: deque[str] = deque(maxlen=_PREVIOUS_WORDS)

    def hear(self, windows: Iterable[Window]) -> Iterator[tuple[Window, list[HeardWord]]]:
        """Each window and its words, in order. Only a few windows are held at a time."""
        end = 0.0
        for window, heard in believed(self._in_order(windows)):
            for detection in heard.detections:
                self.language.count(detection)
            words = following(end, heard.words)
            end = words[-1].timed.end if words else end
            self._previous += (word.timed.text for word in words)
            yield window, words

    def time_words(
        self, passages: Iterable[tuple[Floats, tuple[str, ...], str | None]]
    ) -> Iterator[list[TimedWord]]:
        """For each passage's samples, words and language, the words on the passage's clock."""
        running: deque[Future[Recognition]] = deque()
        for samples, words, language in passages:
            excerpt = Excerpt(
                audible(samples), self.options, language, words=words, times=self._times
            )
            running += self._submit([excerpt])
            if len(running) >= self._scheduler.lookahead:
                yield running.popleft().result().words
        yield from (future.result().words for future in running)

    def _in_order(self, windows: Iterable[Window]) -> Iterator[tuple[Window, Heard]]:
        ready: list[Window] = []
        running: deque[_Started] = deque()
        for arrived in chain(windows, [None]):
            ready += [arrived] if arrived else []
            while ready or running:
                count = self._startable(ready, [started.window for started in running])
                running += self._start(ready[:count])
                del ready[:count]
                for started in running:
                    started.work.advance(partial(self._submit, urgent=True))
                if (heard := running[0].work.result) is not None:
                    started = running.popleft()
                    if self._is_outdated(started):
                        running.extendleft(self._start([started.window]))
                    else:
                        yield started.window, heard
                elif arrived and len(ready) + len(running) < self._scheduler.lookahead:
                    break
                else:
                    waiting = [started.work for started in running if started.work.futures]
                    wait([work.slowest for work in waiting], return_when=FIRST_COMPLETED)

    def _startable(self, ready: list[Window], running: list[Window]) -> int:
        """How many of the ready windows need nothing from the windows before them."""
        if self.options.condition_on_previous_text:
            return int(not running)
        if self.language.is_settled:
            return len(ready)
        # Those after the first with speech in it wait for the language that it may settle.
        firm = (n for n, window in enumerate([*running, *ready], 1) if not window.tentative)
        return max(next(firm, len(running) + len(ready)) - len(running), 0)

    def _start(self, windows: list[Window]) -> list[_Started]:
        if not windows:
            return []
        previous = "".join(self._previous) if self.options.condition_on_previous_text else ""
        expected = self.language.expectation()
        works = list(map(Hearing(self.options, expected, self._times, previous).hear, windows))
        # All in one call, so that they can share a batch. A hearing begins with one excerpt.
        futures = self._submit([excerpt for work in works for excerpt in next(work)])
        return [
            _Started(window, expected, UnderWay(work, [future]))
            for window, work, future in zip(windows, works, futures, strict=True)
        ]

    def _is_outdated(self, started: _Started) -> bool:
        """Whether a language has been heard since it started. Without this, the result would
        depend on how far ahead the work happened to be."""
        return started.expected.known.keys() != self.language.expectation().known.keys()
