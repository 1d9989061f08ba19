"""Gives each word its speaker, once the whole recording has been heard."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise

import numpy as np

from app.core.arrays import Floats, Ints
from app.core.task import Task
from app.core.transcript import Segment, Turn
from app.pipeline.heard import HeardWord
from app.pipeline.segments import segment_of
from app.speakers import turns
from app.speakers.clustering import cluster
from app.speakers.known import embed_reference, recognised
from app.speakers.models import load_speaker_models
from app.speakers.survey import FRAME_SECONDS, Survey
from app.text.labels import letters
from app.text.punctuation import ends_clause, ends_sentence

# What it takes for the speaker to change before a word, in seconds of the new voice.
_AT_SENTENCE, _AT_CLAUSE, _ELSEWHERE = 0.03, 0.2, 0.35
_PAUSE_SECONDS = 0.5  # as good as a sentence's end


@dataclass
class Channel:
    number: int | None
    survey: Survey
    sentences: list[list[HeardWord]] = field(default_factory=list)

    @property
    def spoken(self) -> list[HeardWord]:
        return [word for sentence in self.sentences for word in sentence if word.spoken]

    def word_frames(self) -> Ints:
        spans = [(word.timed.start, word.timed.end) for word in self.spoken]
        return self.survey.frames_of(np.reshape(spans, (-1, 2)))


def _change_cost(before: HeardWord, word: HeardWord) -> float:
    pause = word.timed.start - before.timed.end
    if pause > _PAUSE_SECONDS or ends_sentence(before.timed.text, word.timed.text):
        return _AT_SENTENCE
    return _AT_CLAUSE if ends_clause(before.timed.text) else _ELSEWHERE


def _with_voices(sentence: list[HeardWord], voices: Iterator[int]) -> list[int | None]:
    """A word that was not spoken goes with the next one that was, or else with the last."""
    own = [next(voices) if word.spoken else None for word in sentence]
    latest = next((voice for voice in reversed(own) if voice is not None), None)
    return [latest := latest if voice is None else voice for voice in reversed(own)][::-1]


class Speakers:
    def __init__(self, task: Task, model: str | None) -> None:
        self._task = task
        self._models = load_speaker_models(model)
        self._references = [
            embed_reference(self._models.embedding, it) for it in task.known_speakers
        ]
        self._channels: list[Channel] = []

    def channel(self, number: int | None) -> Channel:
        self._channels.append(Channel(number, Survey(self._models)))
        return self._channels[-1]

    def _centres(self, channels: Sequence[Channel]) -> Floats | None:
        """All channels' pieces are clustered together. None if there is too little speech."""
        options, vectors, seconds = self._task.options, [], []
        least, most = options.speaker_range
        for channel in channels:
            pieces = np.reshape(channel.survey.pieces, (-1, 2))
            starts, ends = channel.word_frames().T
            has_words = starts.searchsorted(pieces[:, 1]) > ends.searchsorted(pieces[:, 0], "right")
            # Music passes for a voice, and must not take one of a given number of places.
            for piece in np.flatnonzero(has_words | (not options.counts_speakers)):
                vectors.append(channel.survey.vectors[piece])
                seconds.append(float(np.diff(pieces[piece])[0]) * FRAME_SECONDS)
        return cluster(np.array(vectors), np.array(seconds), least, most) if vectors else None

    def _names(self, centres: Floats | None, in_order: Sequence[int]) -> dict[int, str]:
        known = self._task.known_speakers
        found = {} if centres is None else recognised(centres, self._references)
        unused = letters(apart_from=[speaker.name for speaker in known])
        return {it: known[found[it]].name if it in found else next(unused) for it in in_order}

    def label(self, duration: float) -> tuple[list[Segment], list[Turn]]:
        """The sentences, cut where the speaker changes. A voice with no words is no speaker."""
        centres = self._centres([it for it in self._channels if it.spoken])
        parts: list[tuple[Channel, list[HeardWord], int | None]] = []
        spans: list[tuple[float, float, int, Channel]] = []
        for channel in self._channels:
            voices: list[int] = []
            if spoken := channel.spoken:
                heard, words = turns.heard_in_frames(channel.survey, centres), channel.word_frames()
                costs = np.array([0, *(_change_cost(*pair) for pair in pairwise(spoken))])
                voices = turns.of_words(heard, words, costs)
                turns.fit_to_words(heard, words, voices)
                spans += [
                    (*span, it, channel) for it in set(voices) for span in turns.turns_of(heard, it)
                ]
            left = iter(voices)
            for sentence in channel.sentences:
                pairs = zip(sentence, _with_voices(sentence, left), strict=True)
                for voice, run in groupby(pairs, lambda pair: pair[1]):
                    parts.append((channel, [word for word, _ in run], voice))
        if len(self._channels) > 1:
            parts.sort(key=lambda part: part[1][0].timed.start)
        names = self._names(centres, list({it: 0 for *_, it in parts if it is not None}))
        token_times = self._task.options.token_times
        segments = [
            segment_of(words, channel.number, token_times, None if voice is None else names[voice])
            for channel, words, voice in parts
        ]
        return segments, [
            Turn(
                speaker=names[voice],
                start=round(start, 3),
                end=round(min(end, duration), 3),
                channel=channel.number,
            )
            for start, end, voice, channel in sorted(spans, key=lambda span: span[:3])
            if round(start, 3) < round(duration, 3)
        ]
