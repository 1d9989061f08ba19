"""What counts as punctuation, and where it ends a sentence or a clause."""

import regex

_PUNCTUATION = regex.compile(r"\s*[\p{P}--[%&@#*_]]+\s*", regex.V1)
_OPENING_EDGE = regex.compile(r"[\s\p{P}--[%#@]]*", regex.V1)
# These match backwards from the end. A search forwards would try every start, in quadratic time.
_CLOSING_EDGE = regex.compile(_OPENING_EDGE.pattern, regex.V1 | regex.REVERSE)
_SENTENCE_END = regex.compile(r"[\p{Sentence_Terminal}…][\s\p{Pe}\p{Pf}\"']*", regex.REVERSE)
_CLAUSE_END = regex.compile(r"[\p{Terminal_Punctuation}–—]\W*", regex.REVERSE)
_ABBREVIATION = regex.compile(
    r"\W*(?:Mrs?|Ms|Dr|Prof|St|Sra?|Mme|vs|(?:\p{L}\.)+\p{L}|(?!I)\p{Lu})\."
)


def is_punctuation(text: str) -> bool:
    return _PUNCTUATION.fullmatch(text) is not None


def ends_sentence(word: str, following: str) -> bool:
    return bool(
        _SENTENCE_END.match(word)
        and not _ABBREVIATION.fullmatch(word)
        and not following.lstrip()[:1].islower()
    )


def ends_clause(word: str) -> bool:
    return _CLAUSE_END.match(word) is not None


def bare(word: str) -> str:
    """The word without spaces or punctuation at its edges."""
    opening, closing = _OPENING_EDGE.match(word), _CLOSING_EDGE.match(word)
    assert opening and closing  # both match nothing at all, too
    return word[opening.end() : closing.start()]
