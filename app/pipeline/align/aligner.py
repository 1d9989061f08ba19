"""Times a user's words, and decides which of them were not said."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from math import inf, log
from statistics import fmean

import numpy as np

from app.audio.windows import Window
from app.core.arrays import Floats, runs_of
from app.core.transcript import Decoding, Match
from app.pipeline.align.passages import Passage, Span, doubtful, left_over, samples_of
from app.pipeline.align.slots import Slot, Standing, make_slots
from app.pipeline.heard import SHORTEST_SECONDS, HeardWord
from app.pipeline.listener import Listener
from app.text.fillers import is_filler
from app.text.pieces import Piece
from app.text.script_words import ScriptWord, rejoined, script_words
from app.timing.timed_word import TimedWord

_LIKELY = 0.005
_ROOM_SECONDS = 0.05
_FILLER_SECONDS = 0.15
_FORCED_LOG_PROB = -3.0  # of a token, on average. Text that is not said scores below -4.
_UNRELATED_LOG_PROB, _ANCHORED_SHARE = -4.5, 0.5
_FORCED_ROOM = 0.75  # the share of a forced passage's words that have to find room


def _has_room(word: TimedWord) -> bool:
    return word.end - word.start >= _ROOM_SECONDS


def _was_said(slot: Slot, word: TimedWord) -> bool:
    """The model has to expect the word, and find room for it. Where something was heard, either
    will do: a rare name is unlikely, and "a" can be brief."""
    is_likely = word.pieces[0].probability > _LIKELY
    if slot.standing is Standing.MISSED:
        is_drawn_out = word.end - word.start > _FILLER_SECONDS  # the model never expects a filler
        return (is_likely and _has_room(word)) or (is_filler(word.text) and is_drawn_out)
    return slot.standing is Standing.SETTLED or is_likely or _has_room(word)


def _moved(passage: Passage, words: list[TimedWord]) -> Iterator[Slot]:
    """Words that were heard keep their times, unless they have to make room for a missed one. The
    others take their new times, if those fit in between."""
    slots = passage.slots
    is_missed = [False, *(not slot.has_length for slot in slots), False]
    may_move = [
        slot.standing is not Standing.SETTLED or is_missed[number] or is_missed[number + 2]
        for number, slot in enumerate(slots)
    ]
    for first, after in runs_of(np.array(may_move)):
        earliest = slots[first - 1].word.timed.end if first else 0
        latest = slots[after].word.timed.start if after < len(slots) else inf
        pairs = list(zip(slots[first:after], words[first:after], strict=True))
        if all(min(it.end, latest) - max(it.start, earliest) > SHORTEST_SECONDS for _, it in pairs):
            for slot, timed in pairs:
                yield replace(slot, word=replace(slot.word, timed=timed).between(earliest, latest))


def _log_prob(words: list[TimedWord]) -> float:
    return fmean(log(max(piece.probability, 1e-9)) for word in words for piece in word.pieces)


def _is_borne_out(words: list[TimedWord]) -> bool:
    """For a passage of which the transcript has nothing."""
    return (
        bool(words)
        and _log_prob(words) > _FORCED_LOG_PROB
        and fmean(map(_has_room, words)) >= _FORCED_ROOM
    )


def _said(passage: Passage, words: list[TimedWord]) -> list[Slot]:
    """Short texts can look alike by chance, and then the model expects few of their words."""
    pairs = list(zip(passage.slots, words, strict=True))
    own = [word for slot, word in pairs if slot.index is not None]
    is_settled = [slot.standing is Standing.SETTLED for slot, _ in pairs if slot.index is not None]
    if fmean(is_settled) < _ANCHORED_SHARE and _log_prob(own) < _UNRELATED_LOG_PROB:
        return [slot for slot in passage.slots if slot.index is None]
    return [slot for slot, word in pairs if _was_said(slot, word)]


def _unspoken(word: ScriptWord, language: str | None) -> HeardWord:
    timed = TimedWord(word.text, 0, 0, (Piece(word.text),))
    return HeardWord(timed, language, Decoding(), False, word.role, word.opens_paragraph)


class Aligner:
    def __init__(self, listener: Listener, read_again: Callable[[], Iterator[Floats]]) -> None:
        self._listener = listener
        self._read_again = read_again
        self._heard: list[HeardWord] = []
        self._sounds: list[Span] = []
        """Where there is speech or song, whether or not words were heard in it."""
        self._placed: dict[int, HeardWord] = {}
        self.match = Match(text=0, speech=0)

    def note(self, window: Window, words: list[HeardWord]) -> None:
        """Takes the transcript, window by window."""
        self._heard += words
        times = window.chunk_times
        for run in np.split(times, np.flatnonzero(np.diff(window.chunks.position) > 1) + 1):
            start = max(float(run[0]), self._sounds[-1][1] if self._sounds else 0)
            self._sounds.append((start, max(float(run[-1]), start)))

    def align(self, text: str) -> list[HeardWord]:
        """The text's words, in order."""
        options, heard = self._listener.options, self._heard
        language = heard[0].language if heard else options.language
        given = script_words(rejoined(text, "".join(it.timed.text for it in heard)), options)
        slots, places = make_slots(given, heard, options.token_times)
        self._place([slot for slot in slots if slot.has_length])
        self._time_again(self._time_again(list(doubtful(slots))), is_last=True)
        self._force(given, list(left_over(given, places, self._placed, self._sounds)), language)
        self.match = Match(
            text=round(len(self._placed) / max(len(places), 1), 3), speech=self._covered()
        )

        unspoken = cache(_unspoken)  # a book may have a million, but few different ones
        aligned = []
        for index, word in enumerate(given):
            placed = self._placed.get(index)
            aligned.append(
                replace(placed, opens_paragraph=word.opens_paragraph)
                if placed
                else unspoken(word, language)
            )
            language = aligned[-1].language
        return aligned

    def _place(self, slots: Sequence[Slot]) -> None:
        self._placed |= {slot.index: slot.word for slot in slots if slot.index is not None}

    def _timed(
        self, asked: Sequence[tuple[Span, list[str], str | None]]
    ) -> Iterator[list[TimedWord]]:
        """On the file's clock."""
        if not asked:
            return
        audio = samples_of(self._read_again(), [span for span, *_ in asked])
        timings = self._listener.time_words(
            (samples, tuple(texts), language)
            for samples, (_, texts, language) in zip(audio, asked, strict=True)
        )
        for ((offset, _), *_), words in zip(asked, timings, strict=True):
            yield [word.shifted(offset, word.start + offset, word.end + offset) for word in words]

    def _time_again(self, passages: list[Passage], is_last: bool = False) -> list[Passage]:
        """Returns those that have to be timed once more, now that their unspoken words are out."""
        asked = [
            (it.span, [slot.word.timed.text for slot in it.slots], it.slots[0].word.language)
            for it in passages
        ]
        again = []
        for passage, words in zip(passages, self._timed(asked), strict=True):
            if not words:  # the engine cannot time given words
                continue
            kept = passage.slots if is_last else _said(passage, words)
            if len(kept) == len(words):
                self._place(list(_moved(passage, words)))
                continue
            for index in {slot.index for slot in passage.slots} - {slot.index for slot in kept}:
                self._placed.pop(-1 if index is None else index, None)
            if any(slot.standing is not Standing.SETTLED for slot in kept):
                again.append(Passage(passage.span, kept))
        return again

    def _force(
        self, given: list[ScriptWord], runs: list[tuple[Span, list[int]]], language: str | None
    ) -> None:
        asked = [(span, [given[index].text for index in run], language) for span, run in runs]
        for (_, run), words in zip(runs, self._timed(asked), strict=True):
            if _is_borne_out(words):
                heard = (HeardWord(word, language, Decoding()) for word in words)
                self._placed.update(zip(run, heard, strict=True))

    def _covered(self) -> float:
        """The share of the heard words' time that the text's words lie on, or lie close around."""
        if not (self._heard and self._placed):
            return float(bool(self._placed))
        spans = np.array(sorted((it.timed.start, it.timed.end) for it in self._placed.values()))
        heard = np.array([(it.timed.start, it.timed.end) for it in self._heard])
        latest = spans[:, 0].searchsorted(heard[:, 1] - _ROOM_SECONDS / 2) - 1
        is_covered = (latest >= 0) & (spans[latest, 1] > heard[:, 0] + _ROOM_SECONDS / 2)
        return round(float(np.average(is_covered, weights=heard[:, 1] - heard[:, 0])), 3)
