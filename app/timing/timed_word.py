"""A word with its start and end."""

from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import numpy as np

from app.text.pieces import Piece
from app.text.punctuation import is_punctuation
from app.timing.dtw import spread_out

_SHORTEST_PIECE_SECONDS = 0.004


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

    def respelled(self, text: str) -> TimedWord:
        """Each piece takes the characters in its own place, and the last takes any more."""
        if text == self.text:
            return self
        firsts = [0, *accumulate(len(piece.text) for piece in self.pieces[:-1])]
        texts = [text[first:after] for first, after in pairwise([*firsts, len(text)])]
        pieces = [replace(it, text=new) for it, new in zip(self.pieces, texts, strict=True) if new]
        pieces[-1] = replace(pieces[-1], end=self.pieces[-1].end)
        return TimedWord(text, self.start, self.end, tuple(pieces))

    @property
    def middle(self) -> float:
        return (self.start + self.end) / 2

    @property
    def probability(self) -> float:
        spoken = [piece for piece in self.pieces if not is_punctuation(piece.text)] or self.pieces
        return sum(piece.probability for piece in spoken) / len(spoken)
