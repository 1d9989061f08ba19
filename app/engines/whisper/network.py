"""The calls into CTranslate2, with NumPy or CuPy arrays in and out."""

import json
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np

from app.arrays import DeviceArray, Floats, softmax, to_host
from app.errors import SetupError
from app.hardware import load_cupy


@dataclass(frozen=True)
class Generation:
    tokens: list[int]
    probabilities: list[float] | None
    """One for each token. Beam search does not give them."""
    log_prob: float
    """Of the whole sequence."""
    no_speech_prob: float


def _with_alignment_heads(folder: Path) -> dict[str, bytes] | None:
    """None if the folder will do. CTranslate2 scores no text unless its config has this key."""
    config = json.loads((folder / "config.json").read_bytes())
    if "alignment_heads" in config:
        return None
    files = {path.name: path.read_bytes() for path in folder.glob("*.*")}
    return files | {"config.json": json.dumps(config | {"alignment_heads": []}).encode()}


class Network:
    def __init__(
        self, folder: Path, device: str, compute_type: str, cores: int, lanes: int
    ) -> None:
        self.xp: Any = load_cupy() if device == "cuda" else np

        def load(replicas: int, threads: int) -> Any:
            try:
                return ctranslate2.models.Whisper(
                    str(folder),
                    device,
                    compute_type=compute_type,
                    inter_threads=replicas,
                    intra_threads=threads,
                    files=_with_alignment_heads(folder),
                )
            except (OSError, RuntimeError, ValueError) as error:
                message = f"Could not load {folder} on {device} in {compute_type}: {error}"
                raise SetupError(message) from error

        # Generation gains little from threads, so lanes split the cores between them. Encoding
        # gains much, so a lone request encodes on a second copy that has them all.
        self._model = load(lanes + 1, max(cores // lanes, 1))
        self._wide = load(1, cores) if device == "cpu" and lanes > 1 else None
        self._using_wide = threading.Lock()
        self._encodes_batches = device == "cuda"
        self.is_multilingual: bool = self._model.is_multilingual
        self.mel_bands: int = self._model.n_mels

    def _view(self, array: DeviceArray) -> Any:
        if self.xp is not np:  # CTranslate2 reads on a stream of its own
            self.xp.cuda.get_current_stream().synchronize()
        return ctranslate2.StorageView.from_array(array)

    @contextmanager
    def _widest(self, alone: bool) -> Iterator[Any]:
        if alone and self._wide:
            with self._using_wide:
                self._wide.load_model()
                yield self._wide
        else:
            yield self._model

    def make_room(self) -> None:
        """Frees the second copy until the next lone request. Busy lanes need the memory more."""
        if self._wide:
            with self._using_wide:
                self._wide.unload_model()

    def encode(self, mels: Sequence[Floats], alone: bool = False) -> DeviceArray:
        """[rows, frames, width]. On a CPU, row by row is as fast and takes far less memory."""
        batches = [np.stack(mels)] if self._encodes_batches else [mel[None] for mel in mels]
        with self._widest(alone) as model:
            outputs = [model.encode(ctranslate2.StorageView.from_array(b)) for b in batches]
        return self.xp.concatenate([self.xp.asarray(output) for output in outputs])

    def detect_languages(self, states: DeviceArray, alone: bool) -> list[dict[str, float]]:
        with self._widest(alone) as model:
            rows = model.detect_language(self._view(states))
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
