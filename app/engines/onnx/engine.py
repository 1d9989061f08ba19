"""GigaAM and its kin behind the Engine protocol."""

import zlib
from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np

from app.audio.windows import WindowShape
from app.core.arrays import Floats
from app.core.errors import InvalidOption
from app.core.languages import likeliest_languages
from app.core.options import MULTI, Options
from app.core.settings import Settings
from app.core.stage_times import timed
from app.core.transcript import Decoding
from app.engines.attempts import Encoded
from app.engines.base import Excerpt, Recognition
from app.engines.onnx import runtime
from app.engines.onnx.aligner import Aligner
from app.engines.onnx.catalogue import Variant, locate
from app.engines.onnx.language import LanguageGuesser
from app.engines.onnx.network import Emissions, Network
from app.engines.onnx.timing import EmittedWord, time_words
from app.hardware.cores import core_count
from app.text.pieces import whole_characters
from app.text.words import group_words

_LONGEST_SECONDS = 25
_MOST_FRAMES = 625  # GigaAM's 25 s; the cost of attention grows with their square
# These models pay for every frame of a pause. With 0.2 s, errors start to rise.
_MARGIN_SECONDS = 0.3

# Of these, `accept` takes only the values of beam_size and temperature that mean greedy decoding.
_OPTIONS = """
language languages task beam_size temperature token_times prepend_punctuations append_punctuations
"""


class OnnxEngine:
    # Windows never share a call. GigaAM's published graphs let padding into the result, and int8
    # graphs take one scale for a whole batch: either would make a text depend on its neighbours.
    batch_size = 1
    options = frozenset(_OPTIONS.split())

    def __init__(
        self, name: str, variant: Variant, files: dict[str, Path], settings: Settings, cuda: bool
    ) -> None:
        self.name, self.uses_cpu = name, not cuda
        # Lanes share one pool of threads. Each fills the gaps that the others' serial steps leave.
        cores = core_count(settings)
        self.lanes = 4 if cuda else min(cores, max(cores // 4, 2))
        self._early_seconds = variant.early_seconds
        self._network = network = Network(variant, files, runtime.session_options(settings, cuda))
        self.writes_capitals = any(spelling.istitle() for spelling in network.spellings)
        seconds = min(_LONGEST_SECONDS, _MOST_FRAMES * network.frame_seconds)
        self.windows = WindowShape(seconds, _MARGIN_SECONDS)
        self._aligner = Aligner(network.spellings, network.frame_seconds)
        self._guesser = LanguageGuesser(variant.languages)

    @classmethod
    def load(cls, model: str, settings: Settings) -> Self:
        cuda = runtime.uses_cuda(settings)
        variant, files = locate(model, int8=settings.compute_type == "int8" and not cuda)
        return cls(model, variant, files, settings, cuda)

    def accept(self, options: Options, aligning: bool) -> str:
        def refuse(option: str, reason: str, way_out: str) -> InvalidOption:
            message = f"The model {self.name} {reason}. {way_out}, or use a Whisper model."
            return InvalidOption(message, option)

        if options.task == "translate":
            raise refuse("task", "cannot translate", "Transcribe instead")
        known = self._guesser.languages
        for option, asked in ("language", [options.language]), ("languages", options.languages):
            if set(asked) - {*known, MULTI, None}:
                raise refuse(option, f"knows only {', '.join(known)}", f"Leave {option} out")
        if (options.beam_size or 1) > 1:
            raise refuse("beam_size", "decodes greedily", "Leave beam_size out")
        if options.temperature[0]:
            raise refuse("temperature", "decodes greedily", "Set temperature to 0")
        if aligning and options.token_times and not self._network.is_ctc:
            raise refuse("token_times", "cannot time a given text's tokens", "Use a CTC model")
        return "ctc" if self._network.is_ctc else "transducer"

    def warm_up(self, samples: Floats) -> None:
        self._recognition(Excerpt(samples, Options(), None))

    def release_memory(self) -> None:
        """Nothing is held for batches, since there are none."""

    def batch_key(self, excerpt: Excerpt) -> Hashable:
        return None

    def recognise(self, excerpts: Sequence[Excerpt]) -> list[Recognition]:
        return [
            self._recognition(excerpt) if excerpt.words is None else self._forced(excerpt)
            for excerpt in excerpts
        ]

    def _recognition(self, excerpt: Excerpt) -> Recognition:
        with timed("encode", [excerpt.times]):
            emissions = self._network.emissions(excerpt.samples)
        with timed("align", [excerpt.times]):
            emitted = self._words_of(emissions, excerpt.options)
            words = time_words(emitted, excerpt.samples, excerpt.options.token_times)
        text = "".join(word.text for word in words)
        odds = self._guesser.odds(text)
        language = likeliest_languages(odds, excerpt.options.languages)[0]
        decoding = Decoding(
            avg_logprob=round(emissions.path_log_prob / max(len(emissions.ids), 1), 4),
            compression_ratio=round(len(text.encode()) / len(zlib.compress(text.encode())), 4),
        )
        return Recognition(words, *language, decoding, encoded=Encoded(odds))

    def _forced(self, excerpt: Excerpt) -> Recognition:
        """A transducer times nothing again, so the words keep the times of those it heard."""
        words = []
        if excerpt.words and self._network.is_ctc:
            with timed("encode", [excerpt.times]):
                log_probs = self._network.log_probs(excerpt.samples)
            with timed("align", [excerpt.times]):
                emitted = self._aligner.align(excerpt.words, log_probs)
                words = time_words(emitted, excerpt.samples, excerpt.options.token_times)
        return Recognition(words, excerpt.language or self._guesser.languages[0])

    def _words_of(self, emissions: Emissions, options: Options) -> list[EmittedWord]:
        ids = emissions.ids.tolist()
        spellings = [self._network.spellings[token].encode() for token in ids]
        pieces = whole_characters(ids, spellings, np.exp(emissions.log_probs).tolist())
        if not any(character.isalnum() for piece in pieces for character in piece.text):
            return []
        # A lone space joins the token after it, whose time is the one that counts.
        lasts = np.cumsum([len(piece.token_ids) for piece in pieces]) - 1
        spans = emissions.frames[lasts] * self._network.frame_seconds + self._early_seconds
        pieces = [
            replace(piece, text=" " + piece.text.lstrip())
            if number == 0 or piece.text[0] == " "
            else piece
            for number, piece in enumerate(pieces)
        ]
        words = group_words([piece.text for piece in pieces], options)
        return [EmittedWord(pieces[word], spans[word]) for word in words]
