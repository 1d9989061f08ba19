"""Array types, and the two helpers that let one piece of code run on NumPy and on CuPy."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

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
