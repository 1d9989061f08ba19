"""Array types, and the helpers that let one piece of code run on NumPy and on CuPy."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
DeviceArray = Any
"""A NumPy array on a CPU, a CuPy array on CUDA."""


def namespace(array: DeviceArray) -> Any:
    return np if isinstance(array, np.ndarray) else sys.modules["cupy"]


def to_host(array: DeviceArray) -> Floats:
    host: Floats = array if isinstance(array, np.ndarray) else array.get()
    return host


def softmax(scores: DeviceArray, axis: int = -1) -> DeviceArray:
    """In place."""
    scores -= scores.max(axis=axis, keepdims=True)
    namespace(scores).exp(scores, out=scores)
    scores *= 1 / scores.sum(axis=axis, keepdims=True)
    return scores


def stack_padded(items: Sequence[ArrayLike]) -> NDArray[Any]:
    """Host arrays of different sizes as one, with zeros after each."""
    arrays = [np.asarray(item) for item in items]
    largest = np.max([array.shape for array in arrays], axis=0)
    stacked = np.zeros((len(arrays), *largest), arrays[0].dtype)
    for place, array in zip(stacked, arrays, strict=True):
        place[tuple(map(slice, array.shape))] = array
    return stacked


def unpadded(lengths: Ints) -> Bools:
    """[items, longest]: true where a padded stack of items of these lengths holds their values."""
    return np.arange(lengths.max()) < lengths[:, None]


def runs_of(marked: Bools) -> Ints:
    """[runs, 2]: where each run of true values starts, and the place after its end."""
    return np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2)
