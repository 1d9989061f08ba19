"""Fits the words of a second hearing in among the first's, and puts stray words back in place."""

from collections.abc import Callable
from dataclasses import replace
from difflib import SequenceMatcher

from app.audio.windows import Window
from app.pipeline.exchanges import Exchanges
from app.pipeline.heard import SHORTEST_SECONDS, HeardWord, in_order
from app.pipeline.repair.coverage import under
from app.text.sounds import comparable
from app.timing.timed_word import TimedWord

_SAME_TIME_SECONDS = 0.3
_BESIDE_SECONDS = 1.0  # a stray belongs this near to the rest of its sentence
# A word that was moved belongs in its new place if it has room there, and is still likely.
_ROOM_SECONDS = 0.05
_STILL_LIKELY = 0.4  # of its first probability

type Retime = Callable[[Window, list[HeardWord]], Exchanges[list[TimedWord]]]


def merged(
    window: Window,
    firm: list[HeardWord],
    doubted: list[HeardWord],
    found: list[HeardWord],
    retime: Retime,
) -> Exchanges[list[HeardWord]]:
    """A doubted word that was not found again is a stray. The first hearing's words are then timed
    anew, with the places where a stray cannot belong made silent."""
    found = _fitted(in_order(found), firm)
    if not (strays := _not_among(doubted, found)):
        return in_order(firm + found)
    lone = _lone(strays, firm)
    is_taken = under(window, found) | under(window, lone)
    if lone == strays:
        is_taken |= ~under(window, firm, _BESIDE_SECONDS, _BESIDE_SECONDS)
    words = in_order(firm + strays)
    again = yield from retime(window.without(is_taken & ~under(window, firm)), words)
    moved, unmoved = [], []
    for word, timed in zip(words, again or [word.timed for word in words], strict=True):
        if word not in strays or _fits(word.timed, timed):
            moved.append(replace(word, timed=timed))
        else:
            unmoved.append(word)
    kept = firm if unmoved == strays else moved
    # One that fits nowhere else was right, unless other words have been heard in its place.
    unmoved = [w for w in unmoved if all(_overlap(w.timed, it.timed) <= 0 for it in found)]
    kept = in_order(kept + _fitted(unmoved, kept))
    return in_order(kept + _fitted(found, kept))


def _lone(strays: list[HeardWord], firm: list[HeardWord]) -> list[HeardWord]:
    """Those that touch no firm word. One that does is too long, but its own sound is within it."""
    edges = {edge for word in firm for edge in (word.timed.start, word.timed.end)}
    return [word for word in strays if not edges & {word.timed.start, word.timed.end}]


def _fits(before: TimedWord, after: TimedWord) -> bool:
    has_room = after.end - after.start >= _ROOM_SECONDS
    return has_room and after.probability >= _STILL_LIKELY * before.probability


def _not_among(doubted: list[HeardWord], found: list[HeardWord]) -> list[HeardWord]:
    """The doubted words that were not heard again where they lay."""
    ours, theirs = ([comparable(word.timed.text) for word in words] for words in (doubted, found))
    confirmed = {
        i + step
        for i, j, size in SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
        for step in range(size)
        if _overlap(doubted[i + step].timed, found[j + step].timed) > -_SAME_TIME_SECONDS
    }
    return [word for number, word in enumerate(doubted) if number not in confirmed]


def _overlap(one: TimedWord, other: TimedWord) -> float:
    return min(one.end, other.end) - max(one.start, other.start)


def _fitted(words: list[HeardWord], others: list[HeardWord]) -> list[HeardWord]:
    """The words, cut to fit between the others. One that would lose its middle is dropped."""
    fitted: list[HeardWord] = []
    for word in words:
        timed = word.timed
        touching = [it.timed for it in (*others, *fitted[-1:]) if _overlap(timed, it.timed) > 0]
        start = max((it.end for it in touching if it.start <= timed.middle), default=timed.start)
        end = min((it.start for it in touching if it.start > timed.middle), default=timed.end)
        if start < timed.middle - SHORTEST_SECONDS:
            fitted.append(word.between(start, end))
    return fitted
