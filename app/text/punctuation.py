"""What counts as punctuation, and where it ends a sentence or a clause."""

import regex

_PUNCTUATION = regex.compile(r"\s*[\p{P}--[%&@#*_]]+\s*", regex.V1)
_EDGE_PUNCTUATION = regex.compile(r"^[\s\p{P}--[%#@]]+|[\s\p{P}--[%#@]]+$", regex.V1)
_SENTENCE_END = regex.compile(r"[\p{Sentence_Terminal}…][\s\p{Pe}\p{Pf}\"']*$")
_CLAUSE_END = regex.compile(r"[\p{Terminal_Punctuation}–—]\W*$")
_ABBREVIATION = regex.compile(
    r"\W*(?:Mrs?|Ms|Dr|Prof|St|Sra?|Mme|vs|(?:\p{L}\.)+\p{L}|(?!I)\p{Lu})\."
)


def is_punctuation(text: str) -> bool:
    return _PUNCTUATION.fullmatch(text) is not None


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
