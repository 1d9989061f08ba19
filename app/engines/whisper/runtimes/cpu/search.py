"""Greedy search, sampling and beam search: one loop, in which texts grow by a token at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from app.core.arrays import Floats
from app.engines.whisper.runtimes.base import Search
from app.engines.whisper.runtimes.cpu.batch import Batch

# A beam that is this far behind the best, in log-probability, hardly ever wins, and costs as much.
_BEAM_MARGIN = 4.0


def log_softmax(logits: Floats) -> Floats:
    """In place, along the last axis."""
    logits -= logits.max(axis=-1, keepdims=True)
    logits -= np.log(np.exp(logits).sum(axis=-1, keepdims=True))
    return logits


@dataclass(frozen=True)
class Text:
    window: int
    row: int
    """Of the batch."""
    most_tokens: int
    tokens: list[int]
    log_probs: list[float]
    queries: list[Floats]
    """One for each token, and one for what follows them."""
    total: float
    has_ended: bool = False

    @property
    def mean(self) -> float:
        return self.total / max(len(self.tokens), 1)

    def followed_by(self, token: int, odds: Floats, end_of_text: int) -> Text:
        total = self.total + float(odds[token])
        if token == end_of_text:
            return replace(self, total=total, has_ended=True)
        tokens, log_probs = [*self.tokens, token], [*self.log_probs, float(odds[token])]
        has_ended = len(tokens) >= self.most_tokens
        return replace(self, tokens=tokens, log_probs=log_probs, total=total, has_ended=has_ended)


type Choices = Iterator[tuple[Text, int, Floats]]
type Chooser = Callable[[list[Text], Sequence[Floats]], Choices]
"""From texts and their odds to the texts that go on, each with its token and its odds."""


def _greedy(texts: list[Text], odds: Sequence[Floats]) -> Choices:
    return ((text, int(row.argmax()), row) for text, row in zip(texts, odds, strict=True))


def _sampler(temperature: float) -> Chooser:
    random = np.random.default_rng(0)  # so that a file always gives the same result

    def choose(texts: list[Text], odds: Sequence[Floats]) -> Choices:
        for text, row in zip(texts, odds, strict=True):
            so_far = np.exp((row - row.max()) / temperature).cumsum(dtype=np.float64)
            yield text, int(so_far.searchsorted(random.random() * so_far[-1], "right")), row

    return choose


def _beams(count: int) -> Chooser:
    def choose(texts: list[Text], odds: Sequence[Floats]) -> Choices:
        pairs = list(zip(texts, odds, strict=True))
        least = max(text.total + row.max() for text, row in pairs) - _BEAM_MARGIN
        choices = [
            (text, int(token), row)
            for text, row in pairs
            for token in np.flatnonzero(row > least - text.total)
        ]
        return iter(sorted(choices, key=lambda it: -it[0].total - it[2][it[1]])[:count])

    return choose


def finish(
    batch: Batch,
    texts: list[Text],
    odds: list[Floats],
    search: Search,
    to_odds: Callable[[Floats], Floats],
    end_of_text: int,
) -> list[Text]:
    """The texts as they ended. `odds` holds the log-probabilities of each one's next token. Unless
    the search is greedy, they are all of one window."""
    choose: Chooser = _greedy
    if search.temperature:
        choose = _sampler(search.temperature)
        texts, odds = texts * search.samples, odds * search.samples
    elif search.beams > 1:
        choose = _beams(search.beams)
    ended: list[Text] = []
    while True:
        grown = [Text.followed_by(*choice, end_of_text) for choice in choose(texts, odds)]
        ended += [text for text in grown if text.has_ended]
        texts = [text for text in grown if not text.has_ended]
        if not texts or 1 < search.beams <= len(ended):
            return ended
        rows = batch.continue_from([text.row for text in texts])
        texts = [texts[rows.index(row)] for row in range(len(texts))]
        read = batch.read([text.tokens[-1:] for text in texts], range(len(texts)))
        texts = [
            replace(text, row=row, queries=[*text.queries, read.queries[row]])
            for row, text in enumerate(texts)
        ]
        odds = list(to_odds(read.logits))
