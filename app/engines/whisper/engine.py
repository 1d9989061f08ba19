"""Whisper behind the Engine protocol. A window's encoding serves language, text and times."""

from collections.abc import Hashable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from math import ceil
from typing import Any

from app.audio import SAMPLE_RATE
from app.audio.mel import HOP, log_mel
from app.audio.windows import WindowShape
from app.core.arrays import Floats
from app.core.errors import InvalidOption
from app.core.options import MULTI, Options
from app.core.settings import Settings
from app.core.stage_times import timed
from app.engines.attempts import Outcome, Verdict
from app.engines.base import Excerpt, Recognition
from app.engines.batches import NOISE
from app.engines.whisper import capacity
from app.engines.whisper.checkpoint import locate
from app.engines.whisper.decoding import Decoder, Row
from app.engines.whisper.detection import describe
from app.engines.whisper.layers import EMBEDDINGS
from app.engines.whisper.runtimes.base import Encoding, Runtime
from app.engines.whisper.runtimes.config import read_config
from app.engines.whisper.runtimes.cpu.runtime import CpuRuntime
from app.engines.whisper.runtimes.ctranslate import CTranslate2
from app.engines.whisper.timer import Untimed, WordTimer
from app.engines.whisper.vocabulary import Vocabulary
from app.engines.whisper.weights import Weights
from app.hardware.cores import core_count
from app.hardware.device import choose_compute_type, choose_device, choose_runtime
from app.hardware.spare_cores import SpareCores
from app.text.pieces import Piece, whole_characters
from app.text.scripts import leading_space
from app.text.words import group_words
from app.timing.timed_word import TimedWord

_FULL_SECONDS = 30
# A short window is encoded at the first of these lengths that leaves silence after it, or at any
# whole second if the runtime can mix lengths. Below 15 s the decoder starts to loop. The length
# depends on the window alone, never on its batch.
_BATCHED_SECONDS = (15, 22, _FULL_SECONDS)
_ANY_SECONDS = range(15, _FULL_SECONDS + 1)
_ANY_SECONDS_FOR_GIVEN_WORDS = range(8, _FULL_SECONDS + 1)  # which cannot loop
_TRAILING_SILENCE_SECONDS = 1.5

_OPTIONS = """
language languages task prompt keywords condition_on_previous_text beam_size best_of temperature
compression_ratio_threshold log_prob_threshold no_speech_threshold alignment token_times
prepend_punctuations append_punctuations verbatim
"""


def _encoded_seconds(excerpt: Excerpt, lengths: Sequence[int] = _BATCHED_SECONDS) -> int:
    needed = excerpt.seconds + _TRAILING_SILENCE_SECONDS
    if excerpt.live_seconds:  # its forced prefix keeps the decoder on course at shorter lengths
        return min(max(ceil(needed), excerpt.live_seconds), _FULL_SECONDS)
    return next((length for length in lengths if length >= needed), _FULL_SECONDS)


def _stage(name: str, excerpts: Sequence[Excerpt]) -> AbstractContextManager[None]:
    return timed(name, [excerpt.times for excerpt in excerpts])


class WhisperEngine:
    windows = WindowShape(_FULL_SECONDS)
    writes_capitals = True
    options = frozenset(_OPTIONS.split())

    def __init__(self, settings: Settings) -> None:
        device, cores = choose_device(settings), core_count(settings)
        self._on_gpu, self.uses_cpu = device == "cuda", device == "cpu"
        self.name = settings.model or ("turbo" if self._on_gpu else "small")
        compute_type = choose_compute_type(settings, device)
        folder = locate(self.name, compute_type, settings.cache_dir)
        self.lanes = capacity.lane_count(device, cores)
        self._cores = SpareCores(cores)
        config, weights = read_config(folder), Weights(folder / "model.bin")
        self._mel_bands = weights.shape("encoder/conv1/weight")[1]
        self.vocabulary = vocabulary = Vocabulary(folder, weights.shape(EMBEDDINGS)[0])
        self.runtime: Runtime[Any]
        if choose_runtime(settings, device) == "onnx":
            self.runtime = CpuRuntime(
                weights, config, vocabulary, "int8" in compute_type, self._cores
            )
        else:
            threads = max(cores // self.lanes, 1)
            self.runtime = CTranslate2(folder, device, compute_type, self.lanes + 1, threads)
        heads = config.alignment_heads or []
        self.timer = WordTimer(weights, vocabulary, self.runtime, heads, settings.data_dir)
        # turbo and the distilled models, whose decoders are cut down, learnt only to transcribe.
        whole_decoder = weights.layer_count("decoder") >= weights.layer_count("encoder")
        self._translates = vocabulary.is_multilingual and whole_decoder
        if self._on_gpu:
            # Now, so that batches are sized for the memory that is left.
            states = self.runtime.xp.ones((1, weights.width), "float32")
            self.timer.load_weights(Row(Excerpt(NOISE, Options(), "en"), Encoding(states)))
            self.release_memory()
            xp = self.runtime.xp
            self.batch_size = capacity.cuda_batch_size(settings.batch_size, self.lanes, weights, xp)
        else:
            self.batch_size = capacity.cpu_batch_size(settings.batch_size, self.lanes)
        self._decoder = Decoder(self.runtime, vocabulary, self.batch_size)

    def release_memory(self) -> None:
        if self._on_gpu:  # CuPy keeps what it frees, and CTranslate2 cannot use that
            self.runtime.xp.cuda.get_current_stream().synchronize()
            self.runtime.xp.get_default_memory_pool().free_all_blocks()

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
        [row] = self.transcribe([Excerpt(samples, Options(), None, words=(" a",))])
        self._decoder.warm_up(row)
        self.recognitions([row])

    def batch_key(self, excerpt: Excerpt) -> Hashable:
        if excerpt.words is not None:
            return _encoded_seconds(excerpt)
        options = excerpt.options
        prompt_length = len(self.vocabulary.hints(options, excerpt.previous_text))
        search = options.beam_size, options.best_of, options.temperature
        return _encoded_seconds(excerpt), prompt_length, search

    def recognise(self, excerpts: Sequence[Excerpt]) -> list[Recognition]:
        with self._cores.working(is_live=bool(excerpts[0].live_seconds)):
            rows = self.transcribe(excerpts)
            with _stage("align", excerpts):
                return self.recognitions(rows)

    def transcribe(self, excerpts: Sequence[Excerpt]) -> list[Row]:
        decoder = self._decoder
        is_given = excerpts[0].words is not None
        any_length = _ANY_SECONDS_FOR_GIVEN_WORDS if is_given else _ANY_SECONDS
        lengths = any_length if self.runtime.mixes_lengths else _BATCHED_SECONDS
        with _stage("generate", excerpts):
            rows = self._encode(excerpts, lengths)
            if is_given:
                decoder.take_given_words(rows)
            else:
                decoder.run_plans(rows)
            if again := [row.excerpt for row in rows if row.kept is Verdict.ENCODE_IN_FULL]:
                in_full = {row.excerpt: row for row in self._encode(again, [_FULL_SECONDS])}
                decoder.run_plans(list(in_full.values()))
                rows = [in_full.get(row.excerpt, row) for row in rows]
            decoder.score(rows)
        return rows

    def recognitions(self, rows: list[Row]) -> list[Recognition]:
        windows = [Untimed(row, self.words_of(row)) for row in rows]
        if self._on_gpu:
            words = self.timer.time_words(windows, self._cores.map)
        else:  # a CPU gains nothing by a batch, and would pay for its padding
            words = self._cores.map(lambda window: self.timer.time_words([window])[0], windows)
        return list(map(_recognition, rows, words, strict=True))

    def words_of(self, row: Row) -> list[list[Piece]]:
        tokens, probabilities = row.tokens.ids, row.tokens.probabilities
        if not probabilities:
            return []

        def pieces(part: slice) -> list[Piece]:
            spellings = [self.vocabulary.spelling(token) for token in tokens[part]]
            return whole_characters(tokens[part], spellings, probabilities[part])

        if row.excerpt.words is not None:
            after = 0
            counts = (len(self.vocabulary.encode(word)) for word in row.excerpt.words)
            return [pieces(slice(after, after := after + count)) for count in counts]
        every = pieces(slice(None))
        if not any(character.isalnum() for piece in every for character in piece.text):
            return []
        return [every[word] for word in group_words([p.text for p in every], row.excerpt.options)]

    def _encode(self, excerpts: Sequence[Excerpt], lengths: Sequence[int]) -> list[Row]:
        def mel(excerpt: Excerpt) -> Floats:
            steps = _encoded_seconds(excerpt, lengths) * SAMPLE_RATE // HOP
            return log_mel(excerpt.samples, self._mel_bands, steps)

        with _stage("encode", excerpts):
            mels = self._cores.map(mel, excerpts)
            rows = list(map(Row, excerpts, self.runtime.encode(mels), strict=True))
        with _stage("language", excerpts):
            describe(rows, self.runtime, self.vocabulary.is_multilingual)
        return rows


def _recognition(row: Row, words: list[TimedWord]) -> Recognition:
    # The first word will follow another window's last.
    if words and row.excerpt.words is None and not words[0].text[0].isspace():
        words[0] = replace(words[0], text=leading_space(words[0].text) + words[0].text)
    outcome, kept = row.outcome, row.kept if isinstance(row.kept, Outcome) else None
    language = outcome.attempt.language, outcome.attempt.language_probability
    return Recognition(words, *language, outcome.decoding, kept, row.encoded)
