"""The calls into CTranslate2, with NumPy or CuPy arrays in and out."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np

from app.arrays import DeviceArray, Floats, softmax, to_host
from app.errors import SetupError
from app.hardware import load_cupy
from app.timing.attention import Head

FULL_FRAMES = 1500
"""Of the encoder's output, for a whole window."""


@dataclass(frozen=True)
class Generation:
    tokens: list[int]
    probabilities: list[float] | None
    """One for each token. Beam search does not give them."""
    log_prob: float
    """Of the whole sequence."""
    no_speech_prob: float


class Network:
    """One copy of the model, which runs `replicas` calls at a time on `threads` threads each."""

    def __init__(
        self, folder: Path, device: str, compute_type: str, replicas: int, threads: int
    ) -> None:
        self.xp: Any = load_cupy() if device == "cuda" else np
        try:
            config, files = json.loads((folder / "config.json").read_bytes()), None
            if "alignment_heads" not in config:  # without the key, CTranslate2 scores no text
                config["alignment_heads"] = []
                files = {path.name: path.read_bytes() for path in folder.glob("*.*")}
                files["config.json"] = json.dumps(config).encode()
            self._model: Any = ctranslate2.models.Whisper(
                str(folder),
                device,
                compute_type=compute_type,
                inter_threads=replicas,
                intra_threads=threads,
                files=files,
            )
        except (OSError, RuntimeError, ValueError) as error:
            message = f"Could not load {folder} on {device} in {compute_type}: {error}"
            raise SetupError(message) from error
        self.alignment_heads: list[Head] = [tuple(head) for head in config["alignment_heads"] or []]
        self.is_multilingual: bool = self._model.is_multilingual
        self.mel_bands: int = self._model.n_mels

    def _view(self, array: DeviceArray) -> Any:
        if self.xp is not np:  # CTranslate2 reads on a stream of its own
            self.xp.cuda.get_current_stream().synchronize()
        return ctranslate2.StorageView.from_array(array)

    def encode(self, mels: Sequence[Floats]) -> DeviceArray:
        """[rows, frames, width]. On a CPU, row by row is as fast and takes far less memory."""
        batches = [mel[None] for mel in mels] if self.xp is np else [np.stack(mels)]
        outputs = [self._model.encode(ctranslate2.StorageView.from_array(b)) for b in batches]
        return self.xp.concatenate([self.xp.asarray(output) for output in outputs])

    def detect_languages(self, states: DeviceArray) -> list[dict[str, float]]:
        rows = self._model.detect_language(self._view(states))
        return [{token[2:-2]: probability for token, probability in row} for row in rows]

    def generate(
        self, states: DeviceArray, prompts: list[list[int]], most_tokens: int, **search: Any
    ) -> list[Generation]:
        results = self._model.generate(
            self._view(states),
            prompts,
            max_length=max(2 * most_tokens, most_tokens + max(map(len, prompts))),
            return_scores=True,
            return_no_speech_prob=True,
            return_logits_vocab=search["beam_size"] == 1,
            **search,
        )
        return [
            Generation(
                tokens := result.sequences_ids[0],
                self._probabilities(result.logits[0], tokens) if result.logits else None,
                result.scores[0] * max(len(tokens), 1),
                result.no_speech_prob,
            )
            for result in results
        ]

    def score(self, states: DeviceArray, prompt: list[int], text: list[int]) -> list[float]:
        """The probability of each token of one row's text, in a single pass."""
        # `align` adds the prompt's last token itself. With no frames, it looks for no path.
        [result] = self._model.align(self._view(states[None]), prompt[:-1], [text], num_frames=0)
        return list(result.text_token_probs)

    def _probabilities(self, steps: list[Any], tokens: list[int]) -> list[float]:
        if not tokens:
            return []
        xp = self.xp
        rows = [xp.asarray(step).ravel() for step in steps[: len(tokens)]]
        chances = softmax(xp.stack(rows).astype("float32", copy=False))
        chosen = chances[xp.arange(len(tokens)), xp.asarray(tokens)]
        return [float(probability) for probability in to_host(chosen)]
