"""Forced alignment of a user's text, of any length, that need not match the audio everywhere.

The audio is transcribed first. Where the text agrees with the transcript it takes its times;
each passage in which they differ is timed again, with the user's words in it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from math import inf

import numpy as np

from app.audio import SAMPLE_RATE
from app.core.arrays import Floats
from app.core.transcript import Decoding
from app.pipeline.heard import HeardWord
from app.pipeline.listener import Listener
from app.text.matching import comparable, pair_words
from app.text.pieces import Piece
from app.text.words import split_text
from app.timing.timed_word import TimedWord

_PASSAGE_SECONDS = 14.0
_PASSAGE_PAUSE_SECONDS = 2.0
_MARGIN_SECONDS = 0.5
# A word or two that the transcript lacks may still have been said, so the model is asked.
_MOST_MISSED_WORDS = 2
_LONGEST_MISSED_WORD = 20
_MISSED_PROBABILITY = 0.003
_MISSED_SECONDS = 0.05


@dataclass(frozen=True)
class _Slot:
    """A word in the order of the audio."""

    index: int | None
    """In the user's text; None for speech that the text leaves out."""
    word: HeardWord
    """With its best known times."""
    settled: bool = False
    missed: bool = False


def _respelled(heard: HeardWord, text: str, start: float, end: float) -> HeardWord:
    piece = Piece(text, (), heard.timed.probability, start, end)
    return replace(heard, timed=TimedWord(text, start, end, (piece,)))


def _slots(given: list[str], heard: list[HeardWord], token_times: bool) -> list[_Slot]:
    slots: list[_Slot] = []
    for pairing in pair_words(given, [word.timed.text for word in heard]):
        texts = given[pairing.given.start : pairing.given.stop]
        words = heard[pairing.heard.start : pairing.heard.stop]
        if not texts:
            slots += [_Slot(None, word, settled=True) for word in words]
        elif words:
            # Until they are timed again, the words share the heard ones' time by their lengths.
            shares = np.cumsum([0, *map(len, texts)]) / len("".join(texts)) * len(words)
            edges = np.array([(word.timed.start, word.timed.end) for word in words])
            places = (np.arange(len(words))[:, None] + [1e-9, 1 - 1e-9]).ravel()
            starts = np.interp(shares[:-1] + 1e-9, places, edges.ravel()).tolist()
            ends = np.interp(shares[1:] - 1e-9, places, edges.ravel()).tolist()
            same = len(texts) == len(words) == 1
            same = same and comparable(texts[0]) == comparable(words[0].timed.text)
            slots += [
                _Slot(
                    index, _respelled(words[0], given[index], start, end), same and not token_times
                )
                for index, start, end in zip(pairing.given, starts, ends, strict=True)
            ]
        elif (
            heard
            and len(texts) <= _MOST_MISSED_WORDS
            and max(map(len, texts)) <= _LONGEST_MISSED_WORD
        ):
            near = slots[-1].word if slots else heard[0]
            at = near.timed.end if slots else near.timed.start
            slots += [
                _Slot(i, _respelled(near, given[i], at, at), missed=True) for i in pairing.given
            ]
    return slots


def _passages(slots: list[_Slot]) -> Iterator[range]:
    """Runs of slots that fit a window, cut at pauses between words whose times are known."""
    pauses = [b.word.timed.start - a.word.timed.end for a, b in pairwise(slots)]
    first = 0
    for last, slot in enumerate(slots):
        if last > first and slot.word.timed.end - slots[first].word.timed.start > _PASSAGE_SECONDS:
            cut = 1 + max(
                range((2 * first + last) // 3, last),
                key=lambda i: pauses[i] + 0.3 * (slots[i].settled + slots[i + 1].settled),
            )
            yield range(first, cut)
            first = cut
        if last == len(pauses) or pauses[last] > _PASSAGE_PAUSE_SECONDS:
            yield range(first, last + 1)
            first = last + 1


def _span(slots: list[_Slot], passage: range) -> tuple[float, float]:
    """The passage's time, and up to half of the pause on each side."""
    start, end = slots[passage[0]].word.timed.start, slots[passage[-1]].word.timed.end
    before = slots[passage[0] - 1].word.timed.end if passage[0] else -inf
    after = slots[passage.stop].word.timed.start if passage.stop < len(slots) else inf
    return (
        max(start - _MARGIN_SECONDS, (before + start) / 2, 0),
        min(end + _MARGIN_SECONDS, (end + after) / 2),
    )


def _samples_of(blocks: Iterator[Floats], spans: Iterable[tuple[float, float]]) -> Iterator[Floats]:
    held, offset = np.zeros(0, np.float32), 0
    for start, end in spans:
        first, after = int(np.ceil(start * SAMPLE_RATE)), int(end * SAMPLE_RATE)
        while True:
            spent = min(first - offset, len(held))
            held, offset = held[spent:], offset + spent
            if offset + len(held) >= after or (block := next(blocks, None)) is None:
                break
            held = np.concatenate([held, block])
        yield held[: after - offset]


def _was_said(slot: _Slot, word: TimedWord) -> bool:
    """The model has to expect the word, and find room for it. Where something was heard, either
    will do: a rare name is unlikely, and "a" can be brief."""
    likely = word.pieces[0].probability > _MISSED_PROBABILITY
    has_room = word.end - word.start >= _MISSED_SECONDS
    return (likely and has_room) if slot.missed else (likely or has_room or slot.settled)


def align_text(
    text: str, heard: list[HeardWord], blocks: Iterator[Floats], listener: Listener
) -> list[HeardWord]:
    """The text's words, in order. `heard` is the transcript of the audio in `blocks`."""
    given = split_text(text, listener.options)
    slots = _slots(given, heard, listener.options.token_times)
    placed = {slot.index: slot.word for slot in slots if not slot.missed}

    doubtful = [p for p in _passages(slots) if not all(slots[i].settled for i in p)]
    spans = [_span(slots, passage) for passage in doubtful]
    timings = listener.time_words(
        (samples, tuple(slots[i].word.timed.text for i in passage), slots[passage[0]].word.language)
        for passage, samples in zip(doubtful, _samples_of(blocks, spans), strict=True)
    )
    for passage, (offset, _), words in zip(doubtful, spans, timings, strict=True):
        for slot, word in zip((slots[i] for i in passage), words, strict=False):
            placed.pop(slot.index, None)
            if _was_said(slot, word):
                timed = word.shifted(offset, word.start + offset, word.end + offset)
                placed[slot.index] = replace(slot.word, timed=timed)

    language = heard[0].language if heard else listener.options.language
    unspoken = cache(_unspoken)  # a book may have a million, but few different ones
    aligned = []
    for index, spelling in enumerate(given):
        aligned.append(placed.get(index) or unspoken(spelling, language))
        language = aligned[-1].language
    return aligned


def _unspoken(spelling: str, language: str | None) -> HeardWord:
    return HeardWord(TimedWord(spelling, 0, 0, (Piece(spelling),)), language, Decoding(), False)
