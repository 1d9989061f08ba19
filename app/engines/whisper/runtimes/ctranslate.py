"""Whisper on CTranslate2, with NumPy or CuPy arrays in and out."""

import json
import logging
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import batched
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np

from app.core.arrays import DeviceArray, Floats, Ints, namespace, softmax, to_host
from app.core.errors import SetupError
from app.engines.whisper.runtimes.attention_pass import AttentionPass
from app.engines.whisper.runtimes.base import FULL_FRAMES, Decoded, Encoding, Head, Prompt, Search
from app.engines.whisper.runtimes.cuda_encoder import CudaEncoder
from app.engines.whisper.weights import Weights
from app.hardware.cuda import load_cupy, onnx_obstacle

log = logging.getLogger(__name__)

# Windows encoded at once. These fill a card; more would only take memory, and keep another lane's
# clip waiting. From 96 on, they would also overflow an index in CTranslate2's softmax.
_CUDA_WINDOWS = 4
_DEEP_LAYERS = 12
_LARGEST_ENCODER_ERROR = 0.15  # far above rounding, and far below any fault


class CTranslate2:
    """It runs `replicas` calls at a time on `threads` threads each."""

    mixes_lengths = False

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
        weights = Weights(folder / "model.bin")
        # A deep decoder's time and memory go on reading the frames, and it does as well on fewer.
        self._merges_frames = weights.layer_count("decoder") >= _DEEP_LAYERS
        dtype = "float16" if device == "cuda" and "float16" in compute_type else "float32"
        self._attention_pass = AttentionPass(weights, self.xp, dtype)
        self._encode: Callable[[Floats], DeviceArray] = self.encode_in_ctranslate2
        is_half = device == "cuda" and compute_type == "float16"
        if is_half and (reason := onnx_obstacle() or self._take_fast_encoder(weights)):
            log.warning("Encoding will be several times slower than it could be. %s", reason)

    def _take_fast_encoder(self, weights: Weights) -> str:
        """Returns why not, if it does not. ONNX Runtime chooses its kernels by the card, and a
        wrong one would give wrong words in silence, so the two encoders have to agree first."""
        shape = 1, self._model.n_mels, 2 * FULL_FRAMES
        mels = np.random.default_rng(0).uniform(-0.5, 1, shape).astype(np.float32)
        try:
            encoder = CudaEncoder(weights, self.xp)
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

    def encode(self, mels: Iterable[Floats]) -> list[Encoding]:
        """On a CPU, one by one is as fast, in far less memory."""
        groups = batched(mels, 1 if self.xp is np else _CUDA_WINDOWS, strict=False)
        return [Encoding(states) for group in groups for states in self._encode(np.stack(group))]

    def detect_languages(
        self, encodings: Sequence[Encoding], frames: Sequence[Ints] | None = None
    ) -> list[dict[str, float]]:
        states = [encoding.states for encoding in encodings]
        if frames is not None:
            chosen = self.xp.asarray(np.stack(frames))
            states = [every[chosen[row]] for row, every in enumerate(states)]
        rows = self._model.detect_language(self._view(states))
        return [{token[2:-2]: probability for token, probability in row} for row in rows]

    def decode(
        self, encodings: Sequence[Encoding], prompts: Sequence[Prompt], search: Search
    ) -> list[Decoded]:
        how: dict[str, Any] = {"beam_size": search.beams}
        if search.temperature:
            sampling = {"sampling_topk": 0, "sampling_temperature": search.temperature}
            how = {"beam_size": 1, "num_hypotheses": search.samples, **sampling}
        states = [encoding.states for encoding in encodings]
        # Merging an encoding that was already cut short costs words, mostly outside English.
        if self._merges_frames and len(states[0]) == FULL_FRAMES and search == Search():
            states = list(map(merge_alike, states))
        most_tokens = max(prompt.most_tokens for prompt in prompts)
        has_prefix = any(prompt.prefix for prompt in prompts)
        results = self._model.generate(
            self._view(states),
            [[*prompt.tokens, *prompt.prefix] for prompt in prompts],
            # It generates at most half of `max_length`, and counts the prompt in the whole.
            max_length=most_tokens + max(most_tokens, len(prompts[0].tokens)),
            return_scores=True,
            return_no_speech_prob=True,
            # Copying every step's logits costs a GPU more than it does to `score` the text.
            return_logits_vocab=how["beam_size"] == 1 and self.xp is np and not has_prefix,
            **how,
        )
        return [
            Decoded(
                tokens := result.sequences_ids[0][: prompt.most_tokens],
                _probabilities(result.logits[0], tokens) if result.logits else None,
                result.scores[0] * max(len(tokens), 1),
                result.no_speech_prob,
            )
            for result, prompt in zip(results, prompts, strict=True)
        ]

    def score(self, encodings: Sequence[Encoding], prompts: Sequence[Prompt]) -> list[list[float]]:
        # A call takes one prompt. A CPU gains nothing by a batch, and would pay for its padding.
        batches: dict[Hashable, list[int]] = defaultdict(list)
        for row, (encoding, prompt) in enumerate(zip(encodings, prompts, strict=True)):
            batches[row if self.xp is np else (len(encoding.states), *prompt.tokens)].append(row)
        scores: dict[int, list[float]] = {}
        for rows in batches.values():
            view = self._view([encodings[row].states for row in rows])
            texts = [list(prompts[row].prefix) for row in rows]
            # `align` adds the prompt's last token itself. With no frames, it looks for no path.
            results = self._model.align(view, prompts[rows[0]].tokens[:-1], texts, num_frames=0)
            scores.update(zip(rows, (result.text_token_probs for result in results), strict=True))
        return [scores[row] for row in range(len(prompts))]

    def attention(
        self,
        encodings: Sequence[Encoding],
        starts: Sequence[list[int]],
        texts: Sequence[list[int]],
        heads: Sequence[Head],
    ) -> Iterator[DeviceArray]:
        states = self.xp.stack([encoding.states for encoding in encodings])
        tokens = [start + text for start, text in zip(starts, texts, strict=True)]
        for layer in self._attention_pass(states, tokens, heads):
            yield layer[:, :, len(starts[0]) - 1 :]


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


def _probabilities(steps: list[Any], tokens: list[int]) -> list[float]:
    if not tokens:
        return []
    logits = np.stack([np.asarray(step).ravel() for step in steps[: len(tokens)]])
    chances = softmax(logits.astype("float32", copy=False))
    return [float(probability) for probability in chances[np.arange(len(tokens)), tokens]]
