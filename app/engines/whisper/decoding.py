"""Runs each window's plan. Attempts of the same kind share a call of the runtime."""

import zlib
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

from app.core.languages import likeliest_languages
from app.core.transcript import Decoding
from app.engines.attempts import Attempt, Encoded, Outcome, Steps, Verdict
from app.engines.base import Excerpt
from app.engines.whisper.runtimes.base import Decoded, Encoding, Prompt, Runtime, Search
from app.engines.whisper.vocabulary import CONTEXT_TOKENS, Vocabulary

_SPARE_TOKENS = 24  # in every window's budget, however short it is
_TOKENS_PER_SECOND = 8
# Whisper spends a token or more on each letter of these languages' scripts.
_DENSE_LANGUAGES = "am as bn bo el fa gu he hi hy ka kk km kn lo ml mn mr my ne pa ps sa sd"
_DENSE_LANGUAGES += " si ta te th ur yi"
_DENSE_TOKENS_PER_SECOND = 24
_MOST_GIVEN_TOKENS = CONTEXT_TOKENS - 8  # leaves room for the special tokens around a text
_SHORTEST_LOOP = 8  # in tokens


@dataclass
class Tokens:
    ids: list[int]
    probabilities: list[float] | None = None


@dataclass(eq=False)
class Row:
    """One window on its way through a batch."""

    excerpt: Excerpt
    encoding: Encoding
    encoded: Encoded = field(default_factory=Encoded)
    kept: Outcome | Verdict = Verdict.NO_WORDS
    tried: dict[Hashable, Tokens] = field(default_factory=dict)
    """Of each text that has been tried, by `_key`."""

    @property
    def first_attempt(self) -> Attempt:
        excerpt, odds = self.excerpt, self.encoded.language_odds
        if excerpt.language or not odds:
            return Attempt(excerpt.language or "en")
        return Attempt(*likeliest_languages(odds, excerpt.options.languages)[0])

    @property
    def outcome(self) -> Outcome:
        """With no text, if none was kept."""
        nothing = Outcome(self.first_attempt, "", Decoding())
        return self.kept if isinstance(self.kept, Outcome) else nothing

    @property
    def language(self) -> str:
        return self.outcome.attempt.language

    @property
    def tokens(self) -> Tokens:
        """Of the text that was kept."""
        return self.tried.setdefault(_key(self.outcome), Tokens([]))

    def steps(self) -> Steps:
        if self.excerpt.plan:
            return (yield from self.excerpt.plan(self.encoded))
        return (yield self.first_attempt)


def _key(outcome: Outcome) -> Hashable:
    return outcome.attempt.language, outcome.attempt.style, outcome.text


def without_loop(tokens: Sequence[int]) -> list[int]:
    """The tokens up to where their tail starts to repeat itself."""
    keep = len(tokens)
    for period in range(1, len(tokens) // 2 + 1):
        start = len(tokens) - period
        while start and tokens[start - 1] == tokens[start - 1 + period]:
            start -= 1
        if len(tokens) - start >= max(2 * period, _SHORTEST_LOOP):
            keep = min(keep, start + period)
    return list(tokens[:keep])


def _token_budget(excerpt: Excerpt, attempt: Attempt) -> int:
    """More than anyone says in the time; the limit is what stops a loop."""
    dense = attempt.language in _DENSE_LANGUAGES.split() and excerpt.options.task == "transcribe"
    rate = _DENSE_TOKENS_PER_SECOND if dense else _TOKENS_PER_SECOND
    return _SPARE_TOKENS + int(attempt.pace * rate * excerpt.seconds)


def _effort(attempt: Attempt) -> tuple[float, int, str]:
    return attempt.temperature, attempt.beams, attempt.style


class Decoder:
    """Rows of one call share their `best_of`, prompt length and encoder length."""

    def __init__(self, runtime: Runtime[Any], vocabulary: Vocabulary, batch_size: int) -> None:
        self._runtime = runtime
        self._vocabulary = vocabulary
        self._batch_size = batch_size

    def run_plans(self, rows: Sequence[Row]) -> None:
        """Sets each row's `kept`."""
        plans = {row: row.steps() for row in rows}
        asked: dict[Row, Attempt] = {}

        def advance(row: Row, outcome: Outcome | None) -> None:
            try:
                asked[row] = next(plans[row]) if outcome is None else plans[row].send(outcome)
            except StopIteration as end:
                row.kept = end.value
                row.tokens.ids = row.tokens.ids or self._vocabulary.encode(row.outcome.text)

        for row in rows:
            advance(row, None)
        while asked:
            # The least effort first, so that rows catch up with each other and share the next call.
            temperature, *_ = effort = min(map(_effort, asked.values()))
            # Each sample takes the memory of a row.
            samples = rows[0].excerpt.options.best_of if temperature else 1
            alike = [row for row, attempt in asked.items() if _effort(attempt) == effort]
            batch = {row: asked.pop(row) for row in alike[: max(self._batch_size // samples, 1)]}
            for row, outcome in zip(batch, self._attempt(batch, samples), strict=True):
                advance(row, outcome)

    def take_given_words(self, rows: Sequence[Row]) -> None:
        for row in rows:
            words = row.excerpt.words or ()
            ids = [token for word in words for token in self._vocabulary.encode(word)]
            if len(ids) < _MOST_GIVEN_TOKENS:
                row.kept = Outcome(row.first_attempt, "".join(words), Decoding())
                row.tokens.ids = ids

    def score(self, rows: Sequence[Row]) -> None:
        """Finds the probabilities that the kept texts still lack."""
        unscored = [row for row in rows if row.tokens.ids and not row.tokens.probabilities]
        prompts = [
            Prompt(self._start(row.excerpt, row.outcome.attempt), len(ids := row.tokens.ids), ids)
            for row in unscored
        ]
        scores = self._runtime.score([row.encoding for row in unscored], prompts)
        for row, probabilities in zip(unscored, scores, strict=True):
            row.tokens.probabilities = probabilities

    def warm_up(self, row: Row) -> None:
        """Runs each kind of search for a token or two."""
        prompt = Prompt(self._start(row.excerpt, row.outcome.attempt), 2)
        for search in Search(), Search(beams=2), Search(temperature=1, samples=2):
            self._runtime.decode([row.encoding], [prompt], search)

    def _start(self, excerpt: Excerpt, attempt: Attempt) -> list[int]:
        options, vocabulary = excerpt.options, self._vocabulary
        hints = vocabulary.hints(options, excerpt.previous_text, attempt.style)
        start = vocabulary.start(attempt.language, options.task)
        return hints + start if excerpt.words is None else start

    def _prompt(self, row: Row, attempt: Attempt) -> Prompt:
        tokens = self._start(row.excerpt, attempt)
        prefix, draft = map(self._vocabulary.encode, (attempt.prefix, attempt.draft))
        budget = max(_token_budget(row.excerpt, attempt), len(prefix) + _SPARE_TOKENS)
        room = CONTEXT_TOKENS - len(tokens)
        return Prompt(tokens, min(budget, room), prefix[: room - 1], draft)

    def _attempt(self, batch: dict[Row, Attempt], samples: int) -> list[Outcome]:
        prompts = [self._prompt(*pair) for pair in batch.items()]
        temperature, beams, _ = _effort(next(iter(batch.values())))
        search = Search(temperature, beams, samples)
        results = self._runtime.decode([row.encoding for row in batch], prompts, search)
        budgets = [prompt.most_tokens for prompt in prompts]
        return list(map(self._outcome, batch, batch.values(), results, budgets, strict=True))

    def _outcome(self, row: Row, attempt: Attempt, result: Decoded, budget: int) -> Outcome:
        cut_off = len(result.tokens) >= budget
        tokens = without_loop(result.tokens) if cut_off else result.tokens
        places = [i for i, token in enumerate(tokens) if token < self._vocabulary.end_of_text]
        ids = [tokens[i] for i in places]
        spelled = self._vocabulary.spell(ids)
        decoding = Decoding(
            temperature=attempt.temperature,
            avg_logprob=round(result.log_prob / (len(result.tokens) + 1), 4),
            compression_ratio=round(len(spelled) / len(zlib.compress(spelled)), 4),
            no_speech_prob=round(result.no_speech_prob, 4),
        )
        text = spelled.decode(errors="ignore")
        outcome = Outcome(attempt, text, decoding, cut_off, cut_off and len(tokens) < budget)
        if result.probabilities or _key(outcome) not in row.tried:
            probabilities = result.probabilities and [result.probabilities[i] for i in places]
            row.tried[_key(outcome)] = Tokens(ids, probabilities)
        return outcome
