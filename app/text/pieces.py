"""A model's tokens as whole characters."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Piece:
    """The fewest tokens that spell whole characters."""

    text: str
    token_ids: tuple[int, ...] = ()
    probability: float = 1.0
    start: float = 0.0
    end: float = 0.0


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
