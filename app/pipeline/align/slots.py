"""Pairs a user's words with heard ones, and says which of them have to be timed again."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import groupby

import numpy as np
from rapidfuzz import fuzz
from rapidfuzz.distance import Indel, Levenshtein

from app.pipeline.heard import SHORTEST_SECONDS, HeardWord
from app.text.matching import Pairing, pair_words
from app.text.pieces import Piece
from app.text.script_words import Role, ScriptWord
from app.text.sounds import in_other_script, spelling_for
from app.timing.timed_word import TimedWord

_MOST_MISSED_WORDS = 2
_LONGEST_MISSED_WORD = 20
# What leaving a word out has to gain, as a share of its letters. Less if there is a word too many.
_EXTRA_SHARE, _SURPLUS_SHARE = 0.25, -0.5
_LONGEST_COMPARED = 30  # words
_ASIDE_LIKENESS = 70  # percent, to some of the words heard in its place
_ASIDE_REACH = 40  # words on each side
_SHORT_ASIDE = 4  # letters, below which it has to be heard as a word of its own


class Standing(Enum):
    SETTLED = auto()
    """It has the times of what was heard."""
    SHARED = auto()
    """It and its neighbours stand for some heard words together."""
    MISSED = auto()
    """The transcript lacks it, but a word or two may still have been said."""


@dataclass(frozen=True)
class Slot:
    """A word in the order of the audio."""

    index: int | None
    """In the user's text; None for speech that the text leaves out."""
    word: HeardWord
    """With its best known times."""
    standing: Standing = Standing.SETTLED

    @property
    def has_length(self) -> bool:
        return self.word.timed.end - self.word.timed.start > SHORTEST_SECONDS


def _respelled(heard: HeardWord, text: str, start: float, end: float) -> HeardWord:
    piece = Piece(text, (), heard.timed.probability, start, end)
    return replace(heard, timed=TimedWord(text, start, end, (piece,)))


def _as_rival(heard: HeardWord) -> HeardWord:
    """Another word in its place can have only the probability that this one leaves."""
    chance = min(heard.timed.probability, 1 - heard.timed.probability)
    return replace(heard, timed=replace(heard.timed, pieces=(Piece(heard.timed.text, (), chance),)))


def _sharing(texts: list[str], heard: Sequence[HeardWord]) -> Iterator[HeardWord]:
    """The words, which share the heard ones' time by their lengths."""
    shares = np.cumsum([0, *map(len, texts)]) / len("".join(texts))
    lengths = np.cumsum([0, *(len(word.timed.text) for word in heard)])
    places = np.stack([lengths[:-1] + 1e-6, lengths[1:] - 1e-6], axis=1).ravel() / lengths[-1]
    edges = [edge for word in heard for edge in (word.timed.start, word.timed.end)]
    starts = np.interp(shares[:-1] + 1e-5, places, edges).tolist()
    ends = np.interp(shares[1:] - 1e-5, places, edges).tolist()
    return (_respelled(heard[0], *timed) for timed in zip(texts, starts, ends, strict=True))


def _is_said(aside: str, before: str, after: str, heard: list[str]) -> bool:
    """All are spellings. `before` and `after` are what else the text has in this place."""
    said = "".join(heard)
    if len(aside) < _SHORT_ASIDE:
        is_there = aside in heard
    else:
        is_there = 2 * len(said) > len(aside) and fuzz.partial_ratio(aside, said) >= _ASIDE_LIKENESS
    closer = Indel.distance(before + after, said) - Indel.distance(before + aside + after, said)
    return is_there and closer > 0


def _to_be_spoken(
    given: list[ScriptWord], heard: list[str], spell: Callable[[str], str]
) -> list[int]:
    """The places of the speech, and of those asides that make the text more like what was heard."""
    speech = [index for index, word in enumerate(given) if word.role is Role.SPEECH]
    if len(speech) == len(given):
        return speech
    letters = [spell(given[index].text) for index in speech]
    anchors = [(-1, -1, -1)] + [
        (speech[it.given.start], it.given.start, it.heard.start)
        for it in pair_words(letters, heard)
        if len(it.given) == len(it.heard) == 1 and letters[it.given.start] == heard[it.heard.start]
    ]
    anchors.append((len(given), len(speech), len(heard)))
    said: list[int] = []
    for run in _asides(given):
        later, place = bisect_left(anchors, (run[0],)), bisect_left(speech, run[0])
        (_, first, heard_first), (_, after, heard_after) = anchors[later - 1 : later + 1]
        before = "".join(letters[max(first + 1, place - _ASIDE_REACH) : place])
        following = "".join(letters[place : min(after, place + _ASIDE_REACH)])
        nearby = heard[heard_first + 1 : heard_after] if heard_after - heard_first < 999 else []
        aside = "".join(spell(given[index].text) for index in run)
        if aside and nearby and _is_said(aside, before, following, nearby):
            said += (index for index in run if spell(given[index].text))
    return sorted(speech + said)


def _asides(given: list[ScriptWord]) -> Iterator[list[int]]:
    """Two that follow each other, such as a label and a bracket, are judged apart."""
    for is_aside, group in groupby(range(len(given)), lambda it: given[it].role is Role.ASIDE):
        run: list[int] = []
        for index in group if is_aside else ():
            word = given[index]
            if run and (word.opens_paragraph or given[run[-1]].text[-1] in ":])"):
                yield run
                run = []
            run.append(index)
        if run:
            yield run


def _extra(given: list[str], heard_words: list[str]) -> Iterator[int]:
    """The words without which these are more like what was heard, so that nothing stands for them.
    Both are spellings, which say little of how a number sounds."""
    heard = "".join(heard_words)
    if len(given) > _LONGEST_COMPARED or any(map(str.isdigit, "".join(given) + heard)):
        return
    left = list(given)
    while (count := sum(map(bool, left))) > 1:
        distance = Levenshtein.distance("".join(left), heard)
        gains = [
            (distance - Levenshtein.distance("".join(left[:n] + left[n + 1 :]), heard))
            / max(len(word), 1)
            for n, word in enumerate(left)
        ]
        number = max((n for n, word in enumerate(left) if word), key=gains.__getitem__)
        if gains[number] < (_SURPLUS_SHARE if count > len(heard_words) else _EXTRA_SHARE):
            return
        yield number
        left[number] = ""


def _without_scraps(pairings: list[Pairing]) -> list[Pairing]:
    """Across scripts, a word or two with no partner is more likely badly matched than unspoken. So
    they share the time of the words around them."""
    merged, still_to_join = pairings[:1], 0
    for pairing in pairings[1:]:
        if not pairing.heard and len(pairing.given) <= _MOST_MISSED_WORDS:
            still_to_join = 3  # it, and the next two
        last = merged[-1]
        if still_to_join and pairing.given and last.given and last.heard:
            given, heard = (
                range(last.given.start, pairing.given.stop),
                range(last.heard.start, pairing.heard.stop),
            )
            if pairing.heard or len(pairing.given) <= _MOST_MISSED_WORDS:
                merged[-1], still_to_join = Pairing(given, heard), still_to_join - 1
                continue
        merged.append(pairing)
        still_to_join = 0
    return merged


def make_slots(
    given: list[ScriptWord], heard: list[HeardWord], token_times: bool
) -> tuple[list[Slot], list[int]]:
    """The slots, and the places of all the words that may be speech."""
    texts = [word.text for word in given], [word.timed.text for word in heard]
    spell, slots = spelling_for(*texts), list[Slot]()
    heard_letters = list(map(spell, texts[1]))
    places = _to_be_spoken(given, heard_letters, spell)
    # The model times its own script far better than one that it would not have written.
    is_other_script = in_other_script(*texts)
    trusts_shares = is_other_script and not token_times
    pairings = pair_words([spell(given[index].text) for index in places], heard_letters)
    for pairing in _without_scraps(pairings) if is_other_script else pairings:
        indices = places[pairing.given.start : pairing.given.stop]
        words = heard[pairing.heard.start : pairing.heard.stop]
        own = [given[index].text for index in indices]
        if not own:
            slots += [Slot(None, word) for word in words]
        elif words:
            is_settled = trusts_shares or (len(own) == len(words) == 1 and not token_times)
            standings = [Standing.SETTLED if is_settled else Standing.SHARED] * len(own)
            said = heard_letters[pairing.heard.start : pairing.heard.stop]
            if is_settled and not is_other_script and said != [spell(own[0])]:
                words = [_as_rival(words[0])]
            if not is_settled:
                for number in _extra(list(map(spell, own)), said):
                    standings[number] = Standing.MISSED
            slots += map(Slot, indices, _sharing(own, words), standings, strict=True)
        elif (
            heard and len(own) <= _MOST_MISSED_WORDS and max(map(len, own)) <= _LONGEST_MISSED_WORD
        ):
            near = slots[-1].word if slots else heard[0]
            at = near.timed.end if slots else near.timed.start
            slots += [
                Slot(index, _respelled(near, given[index].text, at, at), Standing.MISSED)
                for index in indices
            ]
    return slots, places
