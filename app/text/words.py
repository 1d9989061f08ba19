"""Groups pieces of text into words, for every script.

Pieces are first joined into units: a run of letters, or one punctuation mark. Each mark then joins
the unit before it, the unit after it, both ("don't") or neither.
"""

import sys
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

import regex

from app.core.options import OPENING_MARKS, Options
from app.text.punctuation import is_punctuation
from app.text.scripts import UNSPACED, is_unspaced

# Accents, and small or lengthening letters, cannot start a word.
_CONTINUATION = regex.compile(r"[\p{M}ำຳー々ゃゅょっャュョッァィゥェォ]")
_DIVIDES_WORDS = regex.compile(r"[–—…，。、！？：；]|--|\.\.")
_TEXT_PIECE = regex.compile(rf"\s*(?:(?=[{UNSPACED}\p{{P}}])\X|(?:(?![{UNSPACED}\p{{P}}\s])\X)+)")


def _starts_a_unit(before: str, text: str) -> bool:
    if text[0].isspace() or before[-1].isspace() or is_punctuation(text) or is_punctuation(before):
        return True
    if _CONTINUATION.match(text):
        return False
    return is_unspaced(text[0]) or is_unspaced(before[-1])


def _joins_one_word(before: str, mark: str, after: str) -> bool:
    """Whether `mark` is the inside of "open-minded", "3.5" or "don't"."""
    touching = before[-1] + mark + after[0]
    return not (
        any(character.isspace() or is_unspaced(character) for character in touching)
        or _DIVIDES_WORDS.search(mark)
    )


def _joins_of_marks(units: list[str], marks: range, options: Options) -> Iterator[int]:
    """For one run of marks, the units that continue the word before them."""
    has_word_before, has_word_after = marks.start > 0, marks.stop < len(units)
    if has_word_before and has_word_after:
        inside = "".join(units[marks.start : marks.stop])
        if _joins_one_word(units[marks.start - 1], inside, units[marks.stop]):
            yield from range(marks.start, marks.stop + 1)
            return
    touches_next_word = has_word_after and not units[marks.stop][0].isspace()
    # In `." "`, the first marks close a word. Once one opens the next word, so do the rest.
    is_opening = not has_word_before
    for unit in marks:
        mark = units[unit].strip()[0]
        can_open = has_word_after and mark in options.prepend_punctuations
        can_close = has_word_before and mark in options.append_punctuations
        # A space before it and none after, or nothing before it: "...and", ".5"
        must_open = not has_word_before or (units[unit][0].isspace() and touches_next_word)
        is_opening = must_open or (can_open and (is_opening or not can_close))
        was_excluded = mark in OPENING_MARKS and not can_open  # by the user's own set
        if is_opening:
            if has_word_after and not was_excluded:
                yield unit + 1
        elif can_close or (not has_word_after and options.append_punctuations):
            yield unit


def group_words(pieces: Sequence[str], options: Options) -> list[slice]:
    """Which pieces make up each word."""
    starts = [i for i in range(len(pieces)) if i == 0 or _starts_a_unit(pieces[i - 1], pieces[i])]
    units = ["".join(pieces[first:after]) for first, after in pairwise([*starts, len(pieces)])]
    joined: set[int] = set()
    for is_mark, members in groupby(range(len(units)), lambda unit: is_punctuation(units[unit])):
        if is_mark:
            run = list(members)
            joined.update(_joins_of_marks(units, range(run[0], run[-1] + 1), options))
    kept = [start for unit, start in enumerate(starts) if unit not in joined]
    return [slice(first, after) for first, after in pairwise([*kept, len(pieces)])]


def split_text(text: str, options: Options) -> list[str]:
    """A user's text as words, each with a leading space if white space came before it."""
    pieces = _TEXT_PIECE.findall(" " + " ".join(text.split()))
    return [sys.intern("".join(pieces[word])) for word in group_words(pieces, options)]
