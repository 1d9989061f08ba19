"""Spellings by which the same words can be found in another script."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache

import regex
from anyascii import anyascii

from app.text.chinese import in_script

_SAMPLE_WORDS = 2000
_OTHER_SCRIPT_SHARE = 0.25  # of the transcript's letters. Less is only names and borrowings.
# Scripts differ most in how they write vowels and breaths, and some write none.
_LOOSELY = str.maketrans("wmqgzjxdbf", "vnkkscstpp", "aeiouyh")
_DOUBLED = regex.compile(r"(.)\1++")
_HAN = regex.compile(r"\p{Han}")


def comparable(word: str) -> str:
    """The word's letters and digits, without case or accents."""
    decomposed = unicodedata.normalize("NFKD", word).casefold()
    return "".join(character for character in decomposed if character.isalnum())


def _simplified(word: str) -> str:
    return comparable(in_script(word, "simplified"))


def _consonants(word: str) -> str:
    letters = comparable(anyascii(word))
    return _DOUBLED.sub(r"\1", letters.translate(_LOOSELY)) or letters[:1]


def _scripts(words: Sequence[str]) -> Counter[str]:
    sample = "".join(words[:: len(words) // _SAMPLE_WORDS + 1])
    names = (
        unicodedata.name(letter, "").partition(" ")[0] for letter in filter(str.isalpha, sample)
    )
    return Counter(names)


def in_other_script(given: Sequence[str], heard: Sequence[str]) -> bool:
    own, other = _scripts(given), _scripts(heard)
    foreign = sum(count for script, count in other.items() if 50 * own[script] < own.total())
    return foreign > _OTHER_SCRIPT_SHARE * other.total()


def spelling_for(given: Sequence[str], heard: Sequence[str]) -> Callable[[str], str]:
    """The one by which to compare these two texts."""
    if in_other_script(given, heard):
        return cache(_consonants)
    return cache(_simplified if _HAN.search("".join(heard)) else comparable)
