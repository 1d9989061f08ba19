"""Text for a batch of windows: cheaply at first, then with more effort where that looks wrong."""

import zlib
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from app.arrays import DeviceArray, namespace
from app.audio import SAMPLE_RATE
from app.engines.base import Job
from app.engines.whisper.network import FULL_FRAMES, Network
from app.engines.whisper.vocabulary import CONTEXT_TOKENS, Vocabulary
from app.options import Options
from app.transcript import Decoding

_DOUBTFUL_LOG_PROB = -0.6  # about one window in twelve of difficult English, with base
_SEARCH_BEAMS = 5
_DEEP_LAYERS = 12
_TOKENS_PER_SECOND = 8
# Whisper spends a token or more on each letter of these languages' scripts.
_DENSE_LANGUAGES = "am as bn bo el fa gu he hi hy ka kk km kn lo ml mn mr my ne pa ps sa sd"
_DENSE_LANGUAGES += " si ta te th ur yi"
_DENSE_TOKENS_PER_SECOND = 24


@dataclass(frozen=True)
class Hypothesis:
    tokens: list[int]
    probabilities: list[float] | None
    decoding: Decoding
    cut_off: bool = False
    """It ran out of tokens, as a loop does."""

    def loops(self, options: Options) -> bool:
        return self.cut_off or self.decoding.compression_ratio > options.compression_ratio_threshold

    def is_silence(self, options: Options) -> bool:
        return (
            self.decoding.no_speech_prob > options.no_speech_threshold
            and self.decoding.avg_logprob < options.log_prob_threshold
        )


@dataclass
class Row:
    """One window on its way through a batch."""

    job: Job
    states: DeviceArray
    language: str = ""
    language_probability: float = 1.0
    runner_up: tuple[str, float] | None = None
    """A language that detection found nearly as likely, and its probability."""
    sounds_like_language: bool = True
    best: Hypothesis = Hypothesis([], [], Decoding(avg_logprob=float("-inf")), cut_off=True)

    @property
    def fails(self) -> bool:
        best, options = self.best, self.job.options
        unlikely = best.decoding.avg_logprob < options.log_prob_threshold
        deserves_another_try = not (self.job.tentative or best.is_silence(options))
        return deserves_another_try and (unlikely or best.loops(options))

    @property
    def is_doubtful(self) -> bool:
        unsure = self.best.decoding.avg_logprob < _DOUBTFUL_LOG_PROB
        return self.fails or (unsure and not self.job.tentative)

    @property
    def will_be_divided(self) -> bool:
        return self.job.divisible and self.best.loops(self.job.options)


def without_loop(tokens: Sequence[int]) -> list[int]:
    """The tokens up to where their tail starts to repeat itself."""
    keep = len(tokens)
    for period in range(1, len(tokens) // 2 + 1):
        start = len(tokens) - period
        while start and tokens[start - 1] == tokens[start - 1 + period]:
            start -= 1
        if len(tokens) - start >= max(2 * period, 8):
            keep = min(keep, start + period)
    return list(tokens[:keep])


def merge_alike(states: DeviceArray) -> DeviceArray:
    """A third fewer frames: the pairs of neighbours that differ least become their means."""
    xp = namespace(states)
    pairs = states.reshape(-1, 2, states.shape[1]).copy()
    differences = ((pairs[:, 0] - pairs[:, 1]).astype("float32") ** 2).sum(axis=1)
    alike = differences.argsort()[: len(states) // 3]
    pairs[alike, 0] = pairs[alike].mean(axis=1)
    kept = xp.ones(pairs.shape[:2], bool)
    kept[alike, 1] = False
    return pairs[kept]


def _search(options: Options, temperature: float, beams: int) -> dict[str, Any]:
    if temperature == 0:
        return {"beam_size": beams}
    return {
        "beam_size": 1,
        "num_hypotheses": options.best_of,
        "sampling_topk": 0,
        "sampling_temperature": temperature,
    }


class Decoder:
    """Rows of one call share their search options, prompt length and encoder length."""

    def __init__(self, network: Network, vocabulary: Vocabulary, layers: int) -> None:
        self._network = network
        # A deep decoder's time and memory go on reading the frames, and it does as well on fewer.
        self._merges_frames = layers >= _DEEP_LAYERS
        self._vocabulary = vocabulary

    def search(self, rows: list[Row]) -> None:
        """At the first temperature. Unless beams were asked for, only doubtful rows get them."""
        options = rows[0].job.options
        rows = [row for row in rows if row.sounds_like_language or not row.job.tentative]
        first = options.temperature[0], options.beam_size or 1
        self._try(rows, *first)

        for row in rows:
            if row.runner_up and row.is_doubtful:
                rival = Row(row.job, row.states, *row.runner_up)
                self._try([rival], *first)
                if _merit(rival.best, row.job.options) > _merit(row.best, row.job.options):
                    row.language, row.language_probability = row.runner_up
                    row.best = rival.best

        if options.beam_size is None and options.temperature[0] == 0:
            doubtful = [row for row in rows if row.is_doubtful and not row.will_be_divided]
            self._try(doubtful, 0, _SEARCH_BEAMS)

    def climb_ladder(self, rows: list[Row], batch_size: int) -> None:
        options = rows[0].job.options
        step = max(batch_size // options.best_of, 1)  # each sample takes the memory of a row
        for temperature in options.temperature[1:]:
            rows = [row for row in rows if row.fails and not row.will_be_divided]
            before = [row.best for row in rows]
            for first in range(0, len(rows), step):
                self._try(rows[first : first + step], temperature, options.beam_size or 1)
            # More heat can break a loop, but it does not find likelier text where less found none.
            rows = [
                row
                for row, earlier in zip(rows, before, strict=True)
                if row.best.tokens != earlier.tokens or earlier.loops(row.job.options)
            ]

    def score(self, rows: list[Row]) -> None:
        """Fills in the probabilities that are missing."""
        xp = self._network.xp
        batches: dict[Hashable, list[Row]] = defaultdict(list)
        for number, (row, prompt) in enumerate(zip(rows, self._prompts(rows), strict=True)):
            if row.best.probabilities is None and row.best.tokens:
                # A CPU gains nothing by a batch, and would pay for its padding.
                batches[number if xp is np else (len(row.states), *prompt)].append(row)
        for batch in batches.values():
            states, [prompt] = xp.stack([row.states for row in batch]), self._prompts(batch[:1])
            scores = self._network.score(states, prompt, [row.best.tokens for row in batch])
            for row, probabilities in zip(batch, scores, strict=True):
                row.best = replace(row.best, probabilities=probabilities)

    def warm_up(self, rows: list[Row], options: Options) -> None:
        """Runs each kind of search for a token or two."""
        states, prompts = self._network.xp.stack([row.states for row in rows]), self._prompts(rows)
        for temperature, beams in [(0, 1), (0, _SEARCH_BEAMS), (1, 1)]:
            self._network.generate(states, prompts, 1, **_search(options, temperature, beams))

    def _prompts(self, rows: list[Row]) -> list[list[int]]:
        return [
            (self._vocabulary.hints(job.options, job.previous_text) if job.words is None else [])
            + self._vocabulary.start(row.language, job.options.task)
            for row in rows
            for job in [row.job]
        ]

    def _try(self, rows: list[Row], temperature: float, beams: int) -> None:
        """Decodes the rows, and keeps each result that beats the row's best."""
        if not rows:
            return
        prompts = self._prompts(rows)
        budgets = [min(_token_budget(row), CONTEXT_TOKENS - len(prompts[0])) for row in rows]
        search = _search(rows[0].job.options, temperature, beams)
        # Merging an encoding that was already cut short costs words, mostly outside English.
        whole = len(rows[0].states) == FULL_FRAMES
        merging = self._merges_frames and whole and (temperature, beams) == (0, 1)
        states = [merge_alike(row.states) if merging else row.states for row in rows]
        results = self._network.generate(
            self._network.xp.stack(states), prompts, max(budgets), **search
        )
        for row, result, budget in zip(rows, results, budgets, strict=True):
            # A row is held to its own budget, so that its batch mates make no difference to it.
            cut_off = len(result.tokens) >= budget
            tokens = without_loop(result.tokens[:budget]) if cut_off else result.tokens
            text = [i for i, token in enumerate(tokens) if token < self._vocabulary.end_of_text]
            spelled = self._vocabulary.spell([tokens[i] for i in text])
            decoding = Decoding(
                temperature=temperature,
                avg_logprob=round(result.log_prob / (len(result.tokens) + 1), 4),
                compression_ratio=round(len(spelled) / len(zlib.compress(spelled)), 4),
                no_speech_prob=round(result.no_speech_prob, 4),
            )
            probabilities = result.probabilities and [result.probabilities[i] for i in text]
            new = Hypothesis([tokens[i] for i in text], probabilities, decoding, cut_off)
            if new.tokens == row.best.tokens and row.best.probabilities:
                new = replace(new, probabilities=row.best.probabilities)
            row.best = max(row.best, new, key=lambda found: _merit(found, row.job.options))


def _token_budget(row: Row) -> int:
    """More than anyone says in the time; the limit is what stops a loop."""
    dense = row.language in _DENSE_LANGUAGES.split() and row.job.options.task == "transcribe"
    rate = _DENSE_TOKENS_PER_SECOND if dense else _TOKENS_PER_SECOND
    rate //= 2 if row.job.tentative else 1  # song is slow, and music sets off loops
    return 24 + int(rate * len(row.job.samples) / SAMPLE_RATE)


def _merit(hypothesis: Hypothesis, options: Options) -> tuple[bool, bool, float]:
    return not hypothesis.cut_off, not hypothesis.loops(options), hypothesis.decoding.avg_logprob
