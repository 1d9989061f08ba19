"""Whisper on CTranslate2, with NumPy or CuPy arrays in and out."""

import json
import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache
from itertools import batched
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np

from app.core.arrays import DeviceArray, Floats, softmax, to_host
from app.core.errors import SetupError
from app.engines.whisper.runtimes.base import FULL_FRAMES, Decoded, Head, Search
from app.engines.whisper.runtimes.cuda_encoder import CudaEncoder
from app.engines.whisper.weights import Weights
from app.hardware.background import is_giving_way
from app.hardware.cuda import load_cupy, onnx_obstacle

log = logging.getLogger(__name__)

# Windows encoded at once. These fill a card; more would only take memory, and keep another lane's
# clip waiting. From 96 on, they would also overflow an index in CTranslate2's softmax.
_CUDA_WINDOWS = 4
_LARGEST_ENCODER_ERROR = 0.15  # far above rounding, and far below any fault


class CTranslate2:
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
        self._encode: Callable[[Floats], DeviceArray] = self.encode_in_ctranslate2
        is_half = device == "cuda" and compute_type == "float16"
        if is_half and (reason := onnx_obstacle() or self._take_fast_encoder(folder)):
            log.warning("Encoding will be several times slower than it could be. %s", reason)

    def _take_fast_encoder(self, folder: Path) -> str:
        """Returns why not, if it does not. ONNX Runtime chooses its kernels by the card, and a
        wrong one would give wrong words in silence, so the two encoders have to agree first."""
        shape = 1, self.mel_bands, 2 * FULL_FRAMES
        mels = np.random.default_rng(0).uniform(-0.5, 1, shape).astype(np.float32)
        try:
            encoder = CudaEncoder(Weights(folder / "model.bin"), self.xp)
            [ours] = to_host(encoder(mels)).astype(np.float32)
        except Exception as error:
            return f"ONNX Runtime could not run the encoder: {error}"
        [theirs] = to_host(self._encode(mels)).astype(np.float32)
        errors = np.linalg.norm(ours - theirs, axis=1) / np.linalg.norm(theirs, axis=1)
        if not np.median(errors) < _LARGEST_ENCODER_ERROR:
            return "On this card, ONNX Runtime's encoder does not give CTranslate2's results."
        self._encode = encoder
        return ""

    def _wait_for_cupy(self) -> None:
        if self.xp is not np:  # CTranslate2 has streams of its own
            self.xp.cuda.get_current_stream().synchronize()

    def _view(self, states: Sequence[DeviceArray]) -> Any:
        array = self.xp.stack(states)
        self._wait_for_cupy()
        return ctranslate2.StorageView.from_array(array)

    def encode_in_ctranslate2(self, mels: Floats) -> DeviceArray:
        output = self._model.encode(ctranslate2.StorageView.from_array(mels))
        states = self.xp.array(output)
        self._wait_for_cupy()  # or CTranslate2 could use the output's memory before it is copied
        return states

    def encode(self, mels: Iterable[Floats]) -> list[DeviceArray]:
        """Each window's [frames, width]. On a CPU, one by one is as fast, in far less memory."""
        groups = batched(mels, 1 if self.xp is np else _CUDA_WINDOWS, strict=False)
        return [states for group in groups for states in self._encode(np.stack(group))]

    def detect_languages(self, states: Sequence[DeviceArray]) -> list[dict[str, float]]:
        rows = self._model.detect_language(self._view(states))
        return [{token[2:-2]: probability for token, probability in row} for row in rows]

    def decode(
        self, states: Sequence[DeviceArray], prompts: Sequence[list[int]], search: Search
    ) -> list[Decoded]:
        how: dict[str, Any] = {"beam_size": search.beams}
        if search.temperature:
            sampling = {"sampling_topk": 0, "sampling_temperature": search.temperature}
            how = {"beam_size": 1, "num_hypotheses": search.samples, **sampling}
        results = self._model.generate(
            self._view(states),
            prompts,
            # It generates at most half of `max_length`, and counts the prompt in the whole.
            max_length=search.most_tokens + max(search.most_tokens, len(prompts[0])),
            return_scores=True,
            return_no_speech_prob=True,
            # Copying every step's logits costs a GPU more than it does to `score` the text.
            return_logits_vocab=how["beam_size"] == 1 and self.xp is np,
            **how,
        )
        return [
            Decoded(
                tokens := result.sequences_ids[0],
                _probabilities(result.logits[0], tokens) if result.logits else None,
                result.scores[0] * max(len(tokens), 1),
                result.no_speech_prob,
            )
            for result in results
        ]

    def score(
        self,
        states: Sequence[DeviceArray],
        prompts: Sequence[list[int]],
        texts: Sequence[list[int]],
    ) -> list[list[float]]:
        # A call takes one prompt. A CPU gains nothing by a batch, and would pay for its padding.
        batches: dict[Hashable, list[int]] = defaultdict(list)
        for row, prompt in enumerate(prompts):
            batches[row if self.xp is np else (len(states[row]), *prompt)].append(row)
        scores: dict[int, list[float]] = {}
        for rows in batches.values():
            # `align` adds the prompt's last token itself. With no frames, it looks for no path.
            view, start = self._view([states[row] for row in rows]), prompts[rows[0]][:-1]
            results = self._model.align(view, start, [texts[row] for row in rows], num_frames=0)
            scores.update(zip(rows, (result.text_token_probs for result in results), strict=True))
        return [scores[row] for row in range(len(texts))]


class Copies:
    """A copy's threads are fixed as it loads, and so is their priority. A lone request needs
    another copy to use every core, and jobs need one that gives way."""

    def __init__(
        self, folder: Path, device: str, compute_type: str, lanes: int, cores: int
    ) -> None:
        threads = max(cores // lanes, 1)
        self.shared = CTranslate2(folder, device, compute_type, lanes + 1, threads)
        self._wide = cache(lambda: CTranslate2(folder, device, compute_type, 1, cores))
        self._yielding = cache(lambda: CTranslate2(folder, device, compute_type, lanes, threads))
        self._loading = threading.Lock()
        self._can_widen = device == "cpu" and threads < cores

    def choose(self, alone: bool, busy: bool = False) -> CTranslate2:
        if is_giving_way():
            with self._loading:
                return self._yielding()
        if busy and not alone:
            self._wide.cache_clear()  # busy lanes need the memory more
        return self._wide() if alone and self._can_widen else self.shared


def _probabilities(steps: list[Any], tokens: list[int]) -> list[float]:
    if not tokens:
        return []
    logits = np.stack([np.asarray(step).ravel() for step in steps[: len(tokens)]])
    chances = softmax(logits.astype("float32", copy=False))
    return [float(probability) for probability in chances[np.arange(len(tokens)), tokens]]
