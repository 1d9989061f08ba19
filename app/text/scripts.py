"""What differs between writing systems, such as which put spaces between words and sentences.

The script decides, not the language: a translation, or a Latin name in Chinese, has its spaces.
"""

from collections.abc import Iterable
from itertools import pairwise

import regex

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Myanmar}\p{Khmer}ー"
"""The letters of scripts with no spaces between words, for a character class."""

_UNSPACED_LETTER = regex.compile(f"[{UNSPACED}]")
# Chinese and Japanese, with their marks. Thai and its neighbours do space their sentences.
_NEVER_SPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}ー\u3000-\u303f\uff00-\uff65]")
_OPENING_HISS = regex.compile(r"\W*+(?:[fsфсшщ]|[pt]h|c[eiy])", regex.IGNORECASE)
_CLOSING_HISS = regex.compile(r"(?r)(?:[fsxzфсшщ]|[cgpst]h|[cfs]e)\W*$", regex.IGNORECASE)


def is_unspaced(character: str) -> bool:
    """Whether the character is of a script that puts no spaces between words."""
    return _UNSPACED_LETTER.match(character) is not None


def leading_space(text: str) -> str:
    """What goes before text that continues something unknown: a space, if its script uses any."""
    return "" if _NEVER_SPACED.match(text) else " "


def separator(before: str, text: str) -> str:
    """What goes between two stretches of text: a space, except within scripts that use none."""
    return before and (leading_space(before[-1]) or leading_space(text))


def joined(texts: Iterable[str]) -> str:
    return "".join(separator(before, text) + text for before, text in pairwise(["", *texts]))


def hissing_edges(word: str) -> tuple[bool, bool]:
    """Whether the word may start, and may end, with a sound like "f" or "s", by its spelling."""
    return bool(_OPENING_HISS.match(word)), bool(_CLOSING_HISS.match(word))
