"""Tokens to whole characters, and those to words, for every script."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np
import regex

from app.options import OPENING_MARKS, Options
from app.timing.dtw import spread_out

_SHORTEST_PIECE_SECONDS = 0.004

# The script decides, not the language: a translation, or a Latin name in Chinese, has its spaces.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Myanmar}\p{Khmer}ー"
_UNSPACED_LETTER = regex.compile(f"[{_UNSPACED}]")
_UNSPACED_EDGE = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}ー\u3000-\u303f\uff00-\uff65]")
_CONTINUATION = regex.compile(r"[\p{M}ำຳー々ゃゅょっャュョッァィゥェォ]")
_PUNCTUATION = regex.compile(r"\s*[\p{P}--[%&@#*_]]+\s*", regex.V1)
_SEPARATOR = regex.compile(r"[–—…，。、！？：；]|--|\.\.")
_EDGE_PUNCTUATION = regex.compile(r"^[\s\p{P}--[%#@]]+|[\s\p{P}--[%#@]]+$", regex.V1)
_SENTENCE_END = regex.compile(r"[\p{Sentence_Terminal}…][\s\p{Pe}\p{Pf}\"']*$")
_CLAUSE_END = regex.compile(r"[\p{Terminal_Punctuation}–—]\W*$")
_ABBREVIATION = regex.compile(
    r"\W*(?:Mrs?|Ms|Dr|Prof|St|Sra?|Mme|vs|(?:\p{L}\.)+\p{L}|(?!I)\p{Lu})\."
)
_TEXT_PIECE = regex.compile(rf"\s*(?:(?=[{_UNSPACED}\p{{P}}])\X|(?:(?![{_UNSPACED}\p{{P}}\s])\X)+)")


@dataclass(frozen=True, slots=True)
class Piece:
    """The fewest tokens that spell whole characters."""

    text: str
    token_ids: tuple[int, ...] = ()
    probability: float = 1.0
    start: float = 0.0
    end: float = 0.0


@dataclass(frozen=True, slots=True)
class TimedWord:
    text: str
    """With its leading space, if it has one."""
    start: float
    end: float
    pieces: tuple[Piece, ...]
    """Their times are set only if token times were asked for."""

    def shifted(self, seconds: float, start: float, end: float) -> TimedWord:
        """Moved by `seconds`, then given these edges, with its pieces kept inside them."""
        if not self.pieces[-1].end:
            return TimedWord(self.text, start, end, self.pieces)
        spans = np.array([(piece.start, piece.end) for piece in self.pieces]) + seconds - start
        spans[0, 0], spans[-1, 1] = 0, end - start
        spans = spread_out(spans, end - start, _SHORTEST_PIECE_SECONDS) + start
        pieces = (
            replace(piece, start=piece_start, end=piece_end)
            for piece, (piece_start, piece_end) in zip(self.pieces, spans.tolist(), strict=True)
        )
        return TimedWord(self.text, start, end, tuple(pieces))

    @property
    def middle(self) -> float:
        return (self.start + self.end) / 2

    @property
    def probability(self) -> float:
        spoken = [piece for piece in self.pieces if not is_punctuation(piece.text)] or self.pieces
        return sum(piece.probability for piece in spoken) / len(spoken)


def is_punctuation(text: str) -> bool:
    return _PUNCTUATION.fullmatch(text) is not None


def is_unspaced(character: str) -> bool:
    """Whether the character is of a script that puts no spaces between words."""
    return _UNSPACED_LETTER.match(character) is not None


def separator(before: str, text: str) -> str:
    """What goes between two stretches of text: a space, except within scripts that use none."""
    wide = _UNSPACED_EDGE.match(before[-1:]) and _UNSPACED_EDGE.match(text[:1])
    return "" if wide or not before else " "


def ends_sentence(word: str, following: str) -> bool:
    return bool(
        _SENTENCE_END.search(word)
        and not _ABBREVIATION.fullmatch(word)
        and not following.lstrip()[:1].islower()
    )


def ends_clause(word: str) -> bool:
    return _CLAUSE_END.search(word) is not None


def bare(word: str) -> str:
    """The word without spaces or punctuation at its edges."""
    return _EDGE_PUNCTUATION.sub("", word)


def whole_characters(
    token_ids: Sequence[int], spellings: Sequence[bytes], probabilities: Sequence[float]
) -> list[Piece]:
    """Cut tokens where their bytes form whole characters. Bytes that form none are dropped."""
    decoder = codecs.getincrementaldecoder("utf-8")("ignore")
    pieces, text, first = [], "", 0
    for after, spelling in enumerate(spellings, 1):
        text += decoder.decode(spelling)
        if text.strip() and (after == len(spellings) or not decoder.getstate()[0]):
            probability = sum(probabilities[first:after]) / (after - first)
            pieces.append(Piece(text, tuple(token_ids[first:after]), probability))
            text, first = "", after
    return pieces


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
        or _SEPARATOR.search(mark)
    )


def group_words(pieces: Sequence[str], options: Options) -> list[slice]:
    """Which pieces make up each word."""
    starts = [i for i in range(len(pieces)) if i == 0 or _starts_a_unit(pieces[i - 1], pieces[i])]
    units = ["".join(pieces[first:after]) for first, after in pairwise([*starts, len(pieces)])]
    joined: set[int] = set()  # units that continue the word before them
    for is_mark, members in groupby(range(len(units)), lambda unit: is_punctuation(units[unit])):
        run = list(members)
        if not is_mark:
            continue
        first, after = run[0], run[-1] + 1
        at_start, at_end = first == 0, after == len(units)
        marks = "".join(units[first:after])
        if not (at_start or at_end) and _joins_one_word(units[first - 1], marks, units[after]):
            joined.update(range(first, after + 1))
            continue
        opening = at_start
        for unit in run:
            mark = units[unit].strip()
            can_open = not at_end and mark[0] in options.prepend_punctuations
            can_close = not at_start and mark[0] in options.append_punctuations
            leans_forward = units[unit][0].isspace() and not (at_end or units[after][0].isspace())
            if opening or leans_forward:
                opening = can_open or leans_forward or at_start
            if can_open and (opening or not can_close):
                opening = True
                joined.add(unit + 1)
            elif opening and (at_start or leans_forward) and not at_end:
                if mark[0] not in OPENING_MARKS:  # or else the user took it out of the set
                    joined.add(unit + 1)  # "...and", ".5"
            elif can_close or (at_end and not at_start and options.append_punctuations):
                joined.add(unit)
    kept = [start for unit, start in enumerate(starts) if unit not in joined]
    return [slice(first, after) for first, after in pairwise([*kept, len(pieces)])]


def split_text(text: str, options: Options) -> list[str]:
    """A user's text as words, each with a leading space if white space came before it."""
    pieces = _TEXT_PIECE.findall(" " + " ".join(text.split()))
    return ["".join(pieces[word]) for word in group_words(pieces, options)]
