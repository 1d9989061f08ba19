"""A transcript as the smallest things a cue can show: words or tokens, spaced and timed."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import accumulate, groupby

import budoux
import regex

from app.core.errors import InvalidOption
from app.core.transcript import Segment, Word
from app.text.punctuation import ends_clause
from app.text.scripts import separator

# A few words that the aligner did not find were probably said; a longer passage was not.
_MOST_UNSPOKEN_WORDS = 5

_BLANKS = regex.compile(r"[\p{Cc}\p{Zl}\p{Zp} ]+")
_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")
_LEFT_TO_RIGHT = regex.compile(r"\p{Bidi_Class=L}")
_PHRASE_MODELS = [
    (regex.compile(r"[\p{Hiragana}\p{Katakana}]"), cache(budoux.load_default_japanese_parser)),
    (regex.compile(r"\p{Han}"), cache(budoux.load_default_simplified_chinese_parser)),
    (regex.compile(r"\p{Thai}"), cache(budoux.load_default_thai_parser)),
]


@dataclass(slots=True)
class Unit:
    text: str
    start: int
    end: int
    """In milliseconds. Equal for a word that has no time of its own."""
    space: str = " "
    """What goes before it, within a line."""
    attached: bool = False
    """It belongs on one line with the unit before it."""
    right_to_left: bool = False
    """The direction of its sentence."""
    speaker: str | None = None
    is_english: bool = False


def one_line(text: str) -> str:
    """No tabs, line breaks or control characters, which would be structure in a file."""
    return _BLANKS.sub(" ", text).strip()


def spell(units: Iterable[Unit], show: Callable[[Unit], str] = lambda unit: unit.text) -> str:
    return "".join(unit.space + show(unit) for unit in units).lstrip(" ")


@lru_cache(4096)
def width(text: str) -> int:
    """In Latin letters: a wide character takes two, and a combining mark none."""
    return sum(
        1 + (unicodedata.east_asian_width(character) in "WF")
        for character in text
        if unicodedata.category(character) not in ("Mn", "Me", "Cf")
    )


def letter_count(text: str) -> int:
    """A measure of place that holds however the text is spaced."""
    return len("".join(text.split()))


def is_right_to_left(text: str) -> bool:
    letters = len(_RIGHT_TO_LEFT.findall(text))
    # Borrowed Latin names are long beside words of scripts that write few vowels.
    return letters > 0 and 2 * letters >= len(_LEFT_TO_RIGHT.findall(text))


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)


def units_of(segments: Iterable[Segment], tokens: bool) -> list[Unit]:
    units: list[Unit] = []
    for segment in segments:
        spaces = set(accumulate(map(len, segment.text.split())))
        phrases = _phrase_starts(segment.text)
        right_to_left = is_right_to_left(segment.text)
        # A translation is English too, though its language is that of the speech.
        is_english = segment.language in (None, "en") or " the " in segment.text
        after = 0  # the place after the last unit
        for place, text, start, end, attached in _pieces(segment, tokens):
            if after:  # a hidden word between them may have had the space
                space = " " if spaces.intersection((place, after)) else ""
            else:
                space = separator(units[-1].text if units else "", text)
            if place and units and not space and phrases and place not in phrases:
                attached = attached or not ends_clause(units[-1].text)
            after = place + letter_count(text)
            units.append(
                Unit(text, start, end, space, attached, right_to_left, segment.speaker, is_english)
            )
    return units


def _phrase_starts(text: str) -> set[int] | None:
    """Where a script without spaces may break, so that no line ends in the middle of a word."""
    for script, model in _PHRASE_MODELS:
        if script.search(text):
            return set(accumulate(map(letter_count, model().parse(text))))
    return None


def _pieces(segment: Segment, tokens: bool) -> Iterator[tuple[int, str, int, int, bool]]:
    """Each word or token to be shown: its place in the text, itself, its times, and if attached."""
    now = next((milliseconds(word.start) for word in segment.words if word.start is not None), None)
    if now is None:
        return
    place = 0
    for (unspoken, is_aside), run in groupby(
        segment.words, lambda it: (it.start is None, it.aside)
    ):
        words = list(run)
        shown = not (is_aside or (unspoken and len(words) > _MOST_UNSPOKEN_WORDS))
        for word in words:
            for index, (text, start, end) in enumerate(_parts(word, tokens)):
                first = now if start is None else milliseconds(start)
                now = first if end is None else milliseconds(end)
                if shown and (clean := one_line(text)):
                    yield place, clean, first, now, index > 0 or (unspoken and place > 0)
                place += letter_count(text)


def _parts(word: Word, tokens: bool) -> list[tuple[str, float | None, float | None]]:
    if tokens and word.tokens is None:
        reason = "cue_level: this result has no token times. Transcribe with token_times."
        raise InvalidOption(reason, "cue_level")
    if tokens and word.tokens and _spell_it(word):
        return [(token.token, token.start, token.end) for token in word.tokens]
    return [(word.word, word.start, word.end)]


def _spell_it(word: Word) -> bool:
    """False once a word has been corrected in a saved result."""
    return "".join(token.token for token in word.tokens or ()).split() == word.word.split()
