"""One channel's windows in, its words out. It keeps the scheduler fed, and the words in order."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from itertools import chain

from app.audio.voice import audible
from app.audio.windows import Window
from app.core.arrays import Floats
from app.core.options import MULTI, Options
from app.core.stage_times import StageTimes
from app.engines.base import Excerpt, Recognition
from app.engines.scheduler import Scheduler, Ticket
from app.pipeline.heard import HeardWord, following
from app.pipeline.language import LanguagePoll
from app.pipeline.repair import MOST_HALVINGS, Effort, Repair, can_halve
from app.timing.timed_word import TimedWord

_PREVIOUS_WORDS = 200


class Listener:
    def __init__(
        self, scheduler: Scheduler, ticket: Ticket, options: Options, times: StageTimes
    ) -> None:
        self._scheduler = scheduler
        self._ticket = ticket
        self.options = options
        self._times = times
        self.language = LanguagePoll(options)
        self._repair = Repair(options, self._submit)
        self._previous: deque[str] = deque(maxlen=_PREVIOUS_WORDS)

    def hear(self, windows: Iterable[Window]) -> Iterator[tuple[list[HeardWord], float]]:
        """Each window's words and its end, in order. Only a few windows are held at a time."""
        ready: list[Window] = []
        running: deque[tuple[Window, Future[Recognition]]] = deque()
        end = 0.0
        for arrived in chain(windows, [None]):
            ready += [arrived] if arrived else []
            while True:
                count = self._startable(ready, [window for window, _ in running])
                starting, ready = ready[:count], ready[count:]
                running += zip(starting, self._submit(starting, MOST_HALVINGS), strict=True)
                has_room = arrived and len(ready) + len(running) < self._scheduler.lookahead
                if not running or (has_room and not running[0][1].done()):
                    break
                window, future = running.popleft()
                if self._repair.is_believed(window, future.result()):
                    self.language.count(window, future.result())
                words = following(end, self._repair.words(window, future.result()))
                end = words[-1].timed.end if words else end
                self._previous += (word.timed.text for word in words)
                yield words, window.end

    def time_words(
        self, passages: Iterable[tuple[Floats, tuple[str, ...], str | None]]
    ) -> Iterator[list[TimedWord]]:
        """For each passage's samples, words and language, the words on the passage's clock."""
        running: deque[Future[Recognition]] = deque()
        for samples, words, language in passages:
            excerpt = Excerpt(
                audible(samples), self.options, language, words=words, times=self._times
            )
            running += self._scheduler.submit(self._ticket, [excerpt])
            if len(running) >= self._scheduler.lookahead:
                yield running.popleft().result().words
        yield from (future.result().words for future in running)

    def _startable(self, ready: list[Window], running: list[Window]) -> int:
        """How many of the ready windows need nothing from the windows before them."""
        if self.options.condition_on_previous_text:
            return int(not running)
        if self.language.settled or self.options.language == MULTI:
            return len(ready)
        # Those after the first with speech in it wait for the language that it may settle.
        firm = (n for n, window in enumerate([*running, *ready], 1) if not window.tentative)
        return max(next(firm, len(running) + len(ready)) - len(running), 0)

    def _submit(self, windows: Iterable[Window], halvings: int) -> list[Future[Recognition]]:
        options, language = self.options, self.language.settled
        previous = "".join(self._previous) if options.condition_on_previous_text else ""
        excerpts = [
            Excerpt(
                window.samples,
                options,
                language,
                previous,
                plan=Effort(options, language, window.tentative, can_halve(window, halvings)),
                wants_language_odds=window.tentative,
                times=self._times,
            )
            for window in windows
        ]
        return self._scheduler.submit(self._ticket, excerpts, urgent=halvings < MOST_HALVINGS)
