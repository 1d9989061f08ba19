"""Audio in, a stream of segments out: the one path that every interface calls.

file -> Recording -> detect_voice -> cut_windows -> Listener (engine, repair) -> Sentences

With `diarize`, a survey of the voices listens in, and Speakers labels the sentences at the end.
"""

import heapq
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack

from app.audio.cutting import cut_windows
from app.audio.playback import as_opus
from app.audio.recording import Recording
from app.audio.voice import detect_voice
from app.core.options import MULTI
from app.core.settings import Settings
from app.core.stage_times import StageTimes, timed
from app.core.task import Done, Event, Progress, Sound, Task
from app.core.transcript import Match, Segment, Span, Transcript
from app.core.watchdog import watched
from app.engines.scheduler import Scheduler, Ticket
from app.hardware.cores import core_count
from app.pipeline.align.aligner import Aligner
from app.pipeline.checks import accept, check_text_length
from app.pipeline.heard import SHORTEST_SECONDS, HeardWord
from app.pipeline.language import LanguagePoll, overall_language, spread_over
from app.pipeline.listener import Listener
from app.pipeline.repair.coverage import missed
from app.pipeline.segments import segment_of
from app.pipeline.sentences import Sentences
from app.pipeline.speakers import Speakers
from app.pipeline.spelling import as_written
from app.pipeline.stages import Stages
from app.text.scripts import joined


class Pipeline:
    """One task, from its file to its transcript."""

    def __init__(
        self, task: Task, scheduler: Scheduler, ticket: Ticket, settings: Settings
    ) -> None:
        self._task = task
        self._scheduler = scheduler
        self._ticket = ticket
        self._max_seconds = settings.max_hours * 3600
        self._cores = core_count(settings)
        self._speaker_model = settings.speaker_model
        self._speakers: Speakers | None = None
        self._times = StageTimes()
        self._polls: list[LanguagePoll] = []
        self._missed: list[Span] = []
        self._match: Match | None = None
        self._resources = ExitStack()
        self._stages = Stages(self._resources, self._times, lambda: ticket.cancelled)

    def run(self) -> Iterator[Event]:
        task, engine = self._task, self._scheduler.engine
        alignment = accept(task, engine)
        with self._resources:
            recording = self._open()
            check_text_length(task.text, recording.claimed_seconds or self._max_seconds)
            if task.options.diarize:
                self._speakers = Speakers(task, self._speaker_model)
            yield Progress(0, recording.claimed_seconds)
            # Each channel has its own pass over the file, so that memory stays flat.
            separate = task.options.channels == "separate"
            streams = [self._channel(recording, 0 if separate else None)]
            for channel in range(1, recording.channels if separate else 1):
                streams.append(self._channel(self._open(), channel))

            segments: list[Segment] = []
            sound = self._sound() if task.sends_sound else None
            for event in heapq.merge(*streams, key=_time_of):
                if isinstance(event, Segment):
                    event = event.model_copy(update={"id": len(segments)})
                    segments.append(event)
                yield event
                if sound and sound.done():
                    yield Sound(sound.result())
                    sound = None
            if sound:
                yield Sound(sound.result())

        turns = None
        if self._speakers:
            with timed("speakers", [self._times]):
                segments, turns = self._speakers.label(recording.duration)
            segments = [it.model_copy(update={"id": id}) for id, it in enumerate(segments)]
        language, probability = overall_language(task.options, self._polls)
        transcript = Transcript(
            text=joined(segment.text for segment in segments),
            language=language,
            language_probability=round(probability, 4),
            duration=round(recording.duration, 3),
            model=engine.name,
            alignment=alignment,
            segments=segments,
            channels=recording.channels if separate else None,
            turns=turns,
            match=self._match,
            damaged=recording.damaged,
            missed=sorted(self._missed, key=lambda span: span.start) if task.text is None else [],
        )
        yield Done(transcript, self._times)

    def _sound(self) -> Future[bytes]:
        """By a pass of its own, so that it can be played long before the transcript is done."""
        blocks = self._stages.run("decode", self._open().blocks())
        return self._stages.start(lambda: as_opus(blocks))

    def _open(self) -> Recording:
        task = self._task
        with watched():
            recording = Recording(task.path, task.options.track, task.raw_pcm, self._max_seconds)
        return self._resources.enter_context(recording)

    def _channel(self, recording: Recording, channel: int | None) -> Iterator[Segment | Progress]:
        task, options = self._task, self._task.options
        if task.text is not None and not options.beam_size:  # the text will mend the transcript
            options = options.model_copy(update={"beam_size": 1})
        blocks = self._stages.run("decode", recording.blocks(channel))
        if voices := self._speakers and self._speakers.channel(channel):
            blocks = self._stages.run(
                "speakers", voices.survey.through(blocks), self._ticket.is_job
            )
        windows = cut_windows(
            self._stages.run("voice", detect_voice(blocks, self._cores)),
            self._scheduler.engine.windows,
            vad=options.vad,
            pack=options.language != MULTI,
        )
        if task.language_only:
            windows = spread_over(windows, recording.claimed_seconds)
        listener = Listener(self._scheduler, self._ticket, options, self._times)
        self._polls.append(listener.language)
        sentences = Sentences(task.text is None and self._scheduler.engine.writes_capitals)
        aligner = Aligner(listener, lambda: self._stages.run("decode", self._open().blocks()))

        def written(finished: Iterable[list[HeardWord]]) -> Iterator[Segment]:
            for sentence in finished:
                if voices:
                    voices.sentences.append(sentence)
                yield segment_of(sentence, channel, options.token_times)

        for window, words in listener.hear(windows):
            self._missed += missed(window, words, options, channel, recording.duration)
            # The last window is padded to whole chunks, and may outlast the file.
            words = _within(words, recording.duration)
            if task.text is None:
                yield from written(sentences.add(as_written(words, options)))
            else:
                aligner.note(window, words)
            done = min(window.end, sentences.held_since, recording.duration)
            yield Progress(done, recording.claimed_seconds)

        if task.text is not None:
            check_text_length(task.text, recording.duration)
            yield from written(sentences.add(aligner.align(task.text)))
            self._match = aligner.match
        yield from written(sentences.flush())


def _time_of(event: Segment | Progress) -> float:
    return event.seconds_done if isinstance(event, Progress) else event.start or 0.0


def _within(words: list[HeardWord], duration: float) -> list[HeardWord]:
    return [
        word.between(0, duration)
        for word in words
        if word.timed.start < duration - SHORTEST_SECONDS
    ]
