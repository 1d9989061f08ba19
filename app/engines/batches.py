"""Runs batches on an engine, and deals with those that fail."""

import logging
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from app.audio import SAMPLE_RATE
from app.core.watchdog import watched
from app.engines.base import Engine, Excerpt, Recognition

log = logging.getLogger(__name__)

NOISE = np.random.default_rng(0).normal(0, 0.01, SAMPLE_RATE).astype(np.float32)
"""Input on which no healthy engine fails."""

_FULL_BATCHES_BEFORE_GROWING = 8


def is_out_of_memory(error: Exception) -> bool:
    """Each library has its own way to say so."""
    signs = ("out of memory", "alloc_failed", "failed to allocate", "bad_alloc")
    return isinstance(error, MemoryError) or any(sign in str(error).lower() for sign in signs)


class Batches:
    """`on_broken` is called when the engine can no longer run anything."""

    def __init__(self, engine: Engine, on_broken: Callable[[], None]) -> None:
        self._engine = engine
        self._on_broken = on_broken
        self.limit = engine.batch_size
        """The most windows that a batch should have for now."""
        self._full_batches = 0

    def run(self, excerpts: list[Excerpt]) -> list[Recognition | Exception]:
        """A batch that fails is halved and retried, so only the window at fault gets the error."""
        try:
            with watched():
                results = self._engine.recognise(excerpts)
        except Exception as error:
            is_short_of_memory = is_out_of_memory(error)
            if len(excerpts) == 1:
                self._check_engine()
                return [error]
        else:
            for excerpt in excerpts:
                excerpt.times.batch_sizes.append(len(excerpts))
            self._grow(len(excerpts))
            return list(results)
        # Only here is the error gone, and with it the failed batch's arrays.
        half = len(excerpts) // 2
        if is_short_of_memory:
            self.limit, self._full_batches = min(self.limit, half), 0
            log.warning("Out of memory; batches are of %d windows for now.", self.limit)
            with suppress(Exception):  # if the device is lost too, the retries will find that out
                self._engine.release_memory()
        return self.run(excerpts[:half]) + self.run(excerpts[half:])

    def _grow(self, size: int) -> None:
        """What took the memory, such as another program or a batch of long texts, may be gone."""
        self._full_batches += size >= self.limit
        if self._full_batches >= _FULL_BATCHES_BEFORE_GROWING:
            self.limit, self._full_batches = min(2 * self.limit, self._engine.batch_size), 0

    def _check_engine(self) -> None:
        """After most CUDA errors, every later call in the process fails too."""
        try:
            with watched():
                self._engine.release_memory()
                self._engine.warm_up(NOISE)
        except Exception as error:
            if not is_out_of_memory(error):
                log.exception("The model fails on any input.")
                self._on_broken()
