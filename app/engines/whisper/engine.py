"""Whisper behind the Engine protocol. A window's encoding serves language, text and times."""

import logging
import time
from collections.abc import Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Any

from app.arrays import Floats
from app.audio import SAMPLE_RATE
from app.audio.mel import HOP, log_mel
from app.audio.windows import WindowShape
from app.engines.base import Job, Recognition
from app.engines.whisper.attention import AttentionPass, MakeLinear, float_linear, half_linear
from app.engines.whisper.checkpoint import locate
from app.engines.whisper.decoding import Decoder, Hypothesis, Row
from app.engines.whisper.int8 import int8_linear
from app.engines.whisper.network import FULL_FRAMES, Network
from app.engines.whisper.timer import Untimed, WordTimer
from app.engines.whisper.vocabulary import CONTEXT_TOKENS, Vocabulary
from app.engines.whisper.weights import Weights
from app.errors import InvalidOption
from app.hardware import choose_compute_type, choose_device, core_count
from app.options import MULTI, Options
from app.settings import Settings
from app.timing.words import Piece, TimedWord, group_words, separator, whole_characters
from app.transcript import Decoding

log = logging.getLogger(__name__)

_FULL_SECONDS = 30
# A short window is encoded at the first of these lengths that leaves silence after it. Below 15 s
# the decoder starts to loop. The length depends on the window alone, never on its batch.
_ENCODED_SECONDS = (15, 22, _FULL_SECONDS)
_TRAILING_SILENCE_SECONDS = 1.5
_MUSIC_LANGUAGE_ODDS = 0.4  # in sound with no words, no language stands out
_RUNNER_UP_ODDS = 0.25  # as English has when an accent is taken for Welsh
_CPU_ROWS = 8  # in all lanes together, since the memory goes on their keys and values
_LARGEST_CUDA_BATCH = 64  # CTranslate2's kernels have 32-bit indices, which overflow unnoticed
_CUDA_LANES = 2


def _encoded_seconds(job: Job) -> int:
    needed = len(job.samples) / SAMPLE_RATE + _TRAILING_SILENCE_SECONDS
    return next((length for length in _ENCODED_SECONDS if length >= needed), _FULL_SECONDS)


def _choose_language(row: Row, odds: dict[str, float]) -> None:
    row.sounds_like_language = max(odds.values()) > _MUSIC_LANGUAGE_ODDS
    if row.job.language is None:
        allowed = sorted(
            dict.fromkeys(row.job.options.languages or odds), key=odds.__getitem__, reverse=True
        )
        total = sum(odds[language] for language in allowed)
        likeliest, *others = [(code, odds[code] / total if total else 1.0) for code in allowed[:2]]
        row.language, row.language_probability = likeliest
        row.runner_up = next((other for other in others if other[1] > _RUNNER_UP_ODDS), None)


def _linear_for(device: str, compute_type: str) -> MakeLinear:
    if device == "cpu":
        return int8_linear if compute_type == "int8" else float_linear
    return half_linear if "float16" in compute_type else float_linear


@contextmanager
def _stage(name: str, jobs: Sequence[Job]) -> Iterator[None]:
    start = time.perf_counter()
    yield
    for job in jobs:
        job.usage.add(name, (time.perf_counter() - start) / len(jobs))


class WhisperEngine:
    windows = WindowShape(_FULL_SECONDS)

    def __init__(self, settings: Settings) -> None:
        device, cores = choose_device(settings), core_count(settings)
        self._on_gpu = on_gpu = device == "cuda"
        self.name = settings.model or ("turbo" if on_gpu else "small")
        compute_type = choose_compute_type(settings, device)
        folder = locate(self.name, compute_type, settings.cache_dir)
        # On a GPU, one lane's work on the host overlaps the other's on the device.
        self.lanes = _CUDA_LANES if on_gpu else max(min(cores, 4), cores // 4)
        self._each: Any = ThreadPoolExecutor(cores, "host").map if cores > self.lanes else map

        threads = max(cores // self.lanes, 1)
        self.network = Network(folder, device, compute_type, self.lanes + 1, threads)
        # A copy's threads are fixed as it loads, so a lone request needs another to use every core.
        self._wide = cache(lambda: Network(folder, device, compute_type, 1, cores))
        self._can_widen = not on_gpu and threads < cores
        self.vocabulary = Vocabulary(folder, self.network.is_multilingual)
        weights = Weights(folder / "model.bin")
        attention = AttentionPass(weights, self.network.xp, _linear_for(device, compute_type))
        self.timer = WordTimer(
            weights, self.vocabulary, attention, self.network.alignment_heads, settings.data_dir
        )
        # turbo and the distilled models, whose decoders are cut down, learnt only to transcribe.
        whole_decoder = weights.layer_count("decoder") >= weights.layer_count("encoder")
        self._translates = self.network.is_multilingual and whole_decoder
        fitting = self._fit_card(weights) if on_gpu else max(round(_CPU_ROWS / self.lanes), 2)
        self.batch_size = settings.batch_size or fitting
        if on_gpu and self.batch_size > _LARGEST_CUDA_BATCH:
            log.warning("On CUDA, a batch holds %d windows at most.", _LARGEST_CUDA_BATCH)
            self.batch_size = _LARGEST_CUDA_BATCH

    def _fit_card(self, weights: Weights) -> int:
        """Rows for which half of the free memory holds word timing's attention and the caches."""
        width = weights.read("decoder/layer_norm/gamma").size
        attention = 4 * self.timer.attention.heads_per_layer * CONTEXT_TOKENS * FULL_FRAMES
        caches = 2 * weights.layer_count("decoder") * FULL_FRAMES * width
        self.release_memory()
        free = self.network.xp.cuda.Device().mem_info[0]
        rows = free / 2 / self.lanes / (4 * (attention + caches))
        return int(min(max(rows, 1), _LARGEST_CUDA_BATCH))

    def release_memory(self) -> None:
        if self._on_gpu:  # CuPy keeps what it frees, and CTranslate2 cannot use that
            self.network.xp.cuda.get_current_stream().synchronize()
            self.network.xp.get_default_memory_pool().free_all_blocks()

    def accept(self, options: Options, aligning: bool) -> str:
        if options.task == "translate" and not self._translates:
            raise InvalidOption(
                f"The model {self.name} was not trained to translate. Serve a multilingual model "
                "with a full decoder, such as small, medium or large-v3.",
                "task",
            )
        for language in {options.language or MULTI, *options.languages} - {MULTI}:
            if language not in self.vocabulary.languages:
                raise InvalidOption(
                    f"The model {self.name} does not know the language {language!r}. Serve a "
                    "multilingual model; turbo and large-v3 know the most.",
                    "language",
                )
        self.vocabulary.hints(options)
        return self.timer.method(options)

    def warm_up(self, samples: Floats) -> None:
        # Given words, since noise yields none to align.
        job = Job(samples, Options(), None, words=(" a",))
        rows = self.transcribe([job], alone=True)
        self._decoder(self._network_for(alone=True)).warm_up(rows, job.options)
        self.recognitions(rows)

    def batch_key(self, job: Job) -> Hashable:
        if job.words is not None:
            return _encoded_seconds(job)
        options = job.options
        prompt_length = len(self.vocabulary.hints(options, job.previous_text))
        search = options.beam_size, options.best_of, options.temperature
        return _encoded_seconds(job), prompt_length, search

    def recognise(self, jobs: Sequence[Job], alone: bool) -> list[Recognition]:
        rows = self.transcribe(jobs, alone)
        with _stage("align", jobs):
            return self.recognitions(rows)

    def transcribe(self, jobs: Sequence[Job], alone: bool = False) -> list[Row]:
        seconds = _encoded_seconds(jobs[0])
        if seconds == _FULL_SECONDS and len(jobs) >= min(self.batch_size, 3) and not alone:
            self._wide.cache_clear()  # busy lanes need the memory more
        network = self._network_for(alone)
        decoder = self._decoder(network)
        rows = self._encode(network, jobs, seconds)
        if jobs[0].words is not None:
            with _stage("generate", jobs):
                for row in rows:
                    tokens = [
                        t for word in row.job.words or () for t in self.vocabulary.encode(word)
                    ]
                    fits = len(tokens) < CONTEXT_TOKENS - 8
                    row.best = Hypothesis(tokens if fits else [], None, Decoding())
                decoder.score(rows)
            return rows

        with _stage("generate", jobs):
            decoder.search(rows)
        failing = [row for row in rows if row.fails]
        if failing and seconds < _FULL_SECONDS:
            # The shortened encoding may be what went wrong, so these start again in full.
            failing = self._encode(network, [row.job for row in failing], _FULL_SECONDS)
            by_job = {row.job: row for row in [*rows, *failing]}
            rows = [by_job[job] for job in jobs]
            with _stage("generate", jobs):
                decoder.search(failing)
        with _stage("generate", jobs):
            if failing:
                decoder.climb_ladder(failing, self.batch_size)
            decoder.score(rows)
        return rows

    def _network_for(self, alone: bool) -> Network:
        return self._wide() if alone and self._can_widen else self.network

    def _decoder(self, network: Network) -> Decoder:
        return Decoder(network, self.vocabulary, self.timer.layers)

    def _encode(self, network: Network, jobs: Sequence[Job], seconds: int) -> list[Row]:
        with _stage("encode", jobs):
            bands, frames = network.mel_bands, seconds * SAMPLE_RATE // HOP
            mels = self._each(lambda job: log_mel(job.samples, bands, frames), jobs)
            states = network.encode(mels)
        rows = [Row(job, row, job.language or "en") for job, row in zip(jobs, states, strict=True)]
        unsure = [row for row in rows if row.job.language is None or row.job.tentative]
        if unsure and network.is_multilingual:
            with _stage("language", [row.job for row in unsure]):
                stacked = network.xp.stack([row.states for row in unsure])
                detected = network.detect_languages(stacked)
                for row, odds in zip(unsure, detected, strict=True):
                    _choose_language(row, odds)
        return rows

    def words_of(self, row: Row) -> list[list[Piece]]:
        tokens, probabilities = row.best.tokens, row.best.probabilities or []

        def pieces(part: slice) -> list[Piece]:
            spellings = [self.vocabulary.spelling(token) for token in tokens[part]]
            return whole_characters(tokens[part], spellings, probabilities[part])

        if row.job.words is not None and tokens:
            after = 0
            counts = (len(self.vocabulary.encode(word)) for word in row.job.words)
            return [pieces(slice(after, after := after + count)) for count in counts]
        if row.best.is_silence(row.job.options):
            return []
        every = pieces(slice(None))
        if not any(character.isalnum() for piece in every for character in piece.text):
            return []
        return [every[word] for word in group_words([p.text for p in every], row.job.options)]

    def recognitions(self, rows: list[Row]) -> list[Recognition]:
        windows = [Untimed(row, self.words_of(row)) for row in rows]
        if self._on_gpu:
            timed = self.timer.time_words(windows, self._each)
        else:  # a CPU gains nothing by a batch, and would pay for its padding
            timed = self._each(lambda window: self.timer.time_words([window])[0], windows)
        return list(map(_recognition, rows, timed, strict=True))


def _recognition(row: Row, words: list[TimedWord]) -> Recognition:
    job = row.job
    if words and job.words is None and not words[0].text[0].isspace():
        words[0] = replace(words[0], text=separator("。", words[0].text) + words[0].text)
    garbled = row.best.loops(job.options)
    return Recognition(words, row.language, row.language_probability, row.best.decoding, garbled)
