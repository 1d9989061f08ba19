"""Audio in, a stream of segments out: the one path that every interface calls.

file -> Recording -> detect_voice -> cut_windows -> Listener (scheduler, engine) -> Sentences
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import pairwise

from app.audio.recording import Recording
from app.audio.voice import detect_voice
from app.audio.windows import cut_windows
from app.errors import InvalidOption
from app.forced import align_text
from app.listener import HeardWord, Listener
from app.options import MULTI
from app.scheduler import Scheduler, Ticket
from app.sentences import Sentences
from app.stages import Stages
from app.task import Done, Event, Progress, Task, Usage
from app.timing.words import separator
from app.transcript import Segment, Transcript
from app.watchdog import watched


class Pipeline:
    """One task, from its file to its transcript."""

    def __init__(
        self, task: Task, scheduler: Scheduler, ticket: Ticket, max_seconds: float
    ) -> None:
        self._task = task
        self._scheduler = scheduler
        self._ticket = ticket
        self._max_seconds = max_seconds
        self._usage = Usage()
        self._listeners: list[Listener] = []
        self._resources = ExitStack()
        self._stages = Stages(self._resources, self._usage, lambda: ticket.cancelled)

    def run(self) -> Iterator[Event]:
        task, engine = self._task, self._scheduler.engine
        _check(task)
        alignment = engine.accept(task.options, aligning=task.text is not None)
        with self._resources:
            recording = self._open()
            self._ticket.audio_seconds = recording.claimed_seconds or 0.0
            yield Progress(0, recording.claimed_seconds)
            # Each channel has its own pass over the file, so that memory stays flat.
            separate = task.options.channels == "separate"
            streams = [self._channel(recording, 0 if separate else None)]
            for channel in range(1, recording.channels if separate else 1):
                streams.append(self._channel(self._open(), channel))

            segments: list[Segment] = []
            for event in heapq.merge(*streams, key=_time_of):
                if isinstance(event, Segment):
                    event = event.model_copy(update={"id": len(segments)})
                    segments.append(event)
                yield event

        language, probability = self._language()
        texts = ["", *(segment.text for segment in segments)]
        transcript = Transcript(
            text="".join(separator(before, text) + text for before, text in pairwise(texts)),
            language=language,
            language_probability=round(probability, 4),
            duration=round(recording.duration, 3),
            model=engine.name,
            alignment=alignment,
            segments=segments,
            damaged=recording.damaged,
        )
        yield Done(transcript, self._usage)

    def _open(self) -> Recording:
        task = self._task
        with watched():
            recording = Recording(task.path, task.options.track, task.raw_pcm, self._max_seconds)
        return self._resources.enter_context(recording)

    def _channel(self, recording: Recording, channel: int | None) -> Iterator[Segment | Progress]:
        task, options = self._task, self._task.options
        blocks = self._stages.run("decode", recording.blocks(channel))
        windows = cut_windows(
            self._stages.run("voice", detect_voice(blocks)),
            self._scheduler.engine.windows,
            vad=options.vad,
            pack=options.language != MULTI,
        )
        listener = Listener(self._scheduler, self._ticket, options, self._usage)
        self._listeners.append(listener)
        sentences = Sentences(channel, options.token_times)
        to_align: list[HeardWord] = []

        for words, end in listener.hear(windows):
            if task.language_only and listener.knows_language:
                return
            # The last window is padded to whole chunks, and may outlast the file.
            words = _within(words, recording.duration)
            if task.text is None:
                yield from sentences.add(words)
            else:
                to_align += words
            done = min(end, sentences.held_since, recording.duration)
            yield Progress(done, recording.claimed_seconds)

        if task.text is not None:
            blocks = self._stages.run("decode", self._open().blocks())
            yield from sentences.add(align_text(task.text, to_align, blocks, listener))
        yield from sentences.flush()

    def _language(self) -> tuple[str | None, float]:
        if self._task.options.language not in (None, MULTI):
            return self._task.options.language, 1.0
        votes: dict[str, float] = defaultdict(float)
        for listener in self._listeners:
            for language, weight in listener.language_votes.items():
                votes[language] += weight
        if not votes:
            return None, 0.0
        best = max(votes, key=votes.__getitem__)
        return best, votes[best] / sum(listener.voted_seconds for listener in self._listeners)


def _check(task: Task) -> None:
    options = task.options
    if options.languages and options.language not in (None, MULTI):
        raise InvalidOption("Give either language or languages, not both.", "languages")
    if task.text is None:
        return
    if not task.text.strip():
        raise InvalidOption("text: there are no words to align.", "text")
    if options.task == "translate":
        raise InvalidOption("A text is aligned in its own language; leave task out.", "task")
    if options.channels == "separate":
        raise InvalidOption("One text is aligned to the mix; leave channels out.", "channels")


def _time_of(event: Segment | Progress) -> float:
    return event.seconds_done if isinstance(event, Progress) else event.start or 0.0


def _within(words: list[HeardWord], duration: float) -> list[HeardWord]:
    return [word.between(0, duration) for word in words if word.timed.start < duration - 0.002]
