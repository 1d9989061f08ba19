"""How many batches run at once, and how large they may be."""

import logging
from typing import Any

from app.engines.whisper.runtimes.base import FULL_FRAMES
from app.engines.whisper.vocabulary import CONTEXT_TOKENS
from app.engines.whisper.weights import Weights

log = logging.getLogger(__name__)

_CPU_ROWS = 8  # in all lanes together, since the memory goes on their keys and values
_CUDA_LANES = 2  # one lane's work on the host overlaps another's on the card
_LARGEST_CUDA_BATCH = 64  # CTranslate2's kernels have 32-bit indices, which overflow unnoticed


def lane_count(device: str, cores: int) -> int:
    return _CUDA_LANES if device == "cuda" else max(min(cores, 4), cores // 2)


def cpu_batch_size(asked: int | None, lanes: int) -> int:
    return asked or max(round(_CPU_ROWS / lanes), 2)


def cuda_batch_size(asked: int | None, lanes: int, weights: Weights, cupy: Any) -> int:
    """By default, what half of the card's free memory holds. Load every weight first."""
    if asked and asked > _LARGEST_CUDA_BATCH:
        log.warning("On CUDA, a batch holds %d windows at most.", _LARGEST_CUDA_BATCH)
    heads, width = int(weights.read("decoder/num_heads")), weights.width
    # Word timing holds some four arrays the size of one layer's attention.
    attention = 4 * heads * CONTEXT_TOKENS * FULL_FRAMES
    caches = 2 * weights.layer_count("decoder") * FULL_FRAMES * width
    row_bytes = 4 * (attention + caches)
    fitting = cupy.cuda.Device().mem_info[0] // (2 * lanes * row_bytes)
    return min(asked or max(int(fitting), 1), _LARGEST_CUDA_BATCH)
