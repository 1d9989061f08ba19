"""Sets right the capitals and full stops that a window's edge, or the model's whim, gets wrong."""

from dataclasses import replace

import regex

from app.pipeline.heard import HeardWord
from app.text.english import FUNCTION_WORDS
from app.text.punctuation import bare, ends_sentence

_SENTENCE_PAUSE_SECONDS = 1.0  # after which a capital is believed, even with no full stop before it
_BREATH_SECONDS = 0.35  # a sentence seldom ends with less of a pause
_TRAILS_OFF = regex.compile(r"(?r)(?:\.\.|…|\b(?:etc|Inc|Co|Ltd|Jr|approx)\.|\d\.|[?!][\"”’»)])\W*")
_FIRST_LETTER = regex.compile(r"\p{L}")


def _respelled(word: HeardWord, text: str) -> HeardWord:
    return replace(word, timed=word.timed.respelled(text))


def _capitalised(word: HeardWord) -> HeardWord:
    """Not "iPhone", and not "21st"."""
    text = word.timed.text
    if not (text.islower() and bare(text)[:1].isalpha()):
        return word
    return _respelled(word, _FIRST_LETTER.sub(lambda letter: letter[0].title(), text, count=1))


class Capitals:
    """For a model that writes capitals at all."""

    def __init__(self) -> None:
        self._common: set[str] = set()
        """Words that have been seen with no capital, and so are no names."""

    def first(self, word: HeardWord) -> HeardWord:
        return _capitalised(word)

    def mend(self, before: HeardWord, word: HeardWord) -> tuple[HeardWord, HeardWord]:
        text, earlier = word.timed.text, before.timed.text
        letters, pause = bare(text), word.timed.start - before.timed.end
        is_at_edge = word.decoding is not before.decoding
        if letters.islower():
            self._common.add(letters)
        if _TRAILS_OFF.match(earlier):
            return before, word
        if ends_sentence(earlier, ""):
            if is_at_edge and text.islower() and earlier.endswith(".") and pause < _BREATH_SECONDS:
                return _respelled(before, earlier[:-1]), word
            return before, _capitalised(word)
        is_common = letters.lower() in self._common or (
            word.language == "en" and letters.lower() in FUNCTION_WORDS
        )
        is_mid_sentence = (
            is_at_edge and pause < _SENTENCE_PAUSE_SECONDS and text.strip()[0].isalpha()
        )
        if is_mid_sentence and letters.istitle() and is_common and letters != "I":
            return before, _respelled(word, text.lower())
        return before, word
