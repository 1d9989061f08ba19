"""A strict stand-in for CuPy, on NumPy. Its arrays never mix with the host's.

It has only what the real one has been seen to do for us, and counts what would cost a GPU time.
"""

import operator
from collections import Counter
from types import SimpleNamespace

import numpy as np

counts = Counter()
"""Kernel launches, uploads and synchronisations so far."""
card = SimpleNamespace(compute_capability="90", mem_info=(8 << 30, 8 << 30), driver=13000)


def _inside(value):
    if isinstance(value, np.ndarray):
        raise TypeError("A host array was given to the device.")
    if isinstance(value, list | tuple):
        return type(value)(map(_inside, value))
    return value.on_card if isinstance(value, ndarray) else value


def _outside(value):
    if isinstance(value, list):
        return list(map(_outside, value))
    return ndarray(np.asarray(value)) if isinstance(value, np.ndarray | np.generic) else value


def _operation(function, writes=False):
    """It counts as a launch unless its result is a view of its first argument."""

    def call(*arguments, **keywords):
        arguments, keywords = _inside(arguments), {k: _inside(v) for k, v in keywords.items()}
        result = function(*arguments, **keywords)
        first = result[0] if isinstance(result, list) else result
        is_view = isinstance(arguments[0], np.ndarray) and np.may_share_memory(first, arguments[0])
        counts["launches"] += writes or "out" in keywords or not is_view
        return _outside(result)

    return call


def _reflected(function):
    return lambda right, left: function(left, right)


def _product(left, right):
    """In float32, as a card adds up halves. NumPy's own float16 product takes minutes."""
    product = left.astype(np.float32) @ right.astype(np.float32)
    return product.astype(np.result_type(left, right))


class ndarray:
    __array_ufunc__ = None

    def __init__(self, on_card):
        self.on_card = on_card

    def __array__(self, *_, **__):
        raise TypeError("A device array was given to the host.")

    def __dlpack__(self, **keywords):
        assert self.on_card.flags.c_contiguous
        return self.on_card.__dlpack__(**keywords)

    def __len__(self):
        return len(self.on_card)

    def __iter__(self):
        return map(_outside, self.on_card)

    def __bool__(self):
        return bool(self.get())

    def get(self):
        counts["synchronisations"] += 1
        return self.on_card.copy()

    shape = property(lambda self: self.on_card.shape)
    dtype = property(lambda self: self.on_card.dtype)
    ndim = property(lambda self: self.on_card.ndim)
    T = property(lambda self: ndarray(self.on_card.T))
    __matmul__ = _operation(_product)
    __getitem__ = _operation(operator.getitem)
    __setitem__ = _operation(operator.setitem, writes=True)


_METHODS = "argsort astype copy max mean reshape sum swapaxes transpose view"
_FUNCTIONS = "arange ascontiguousarray concatenate empty empty_like exp maximum minimum ones split"
_FUNCTIONS += " sqrt stack tanh tensordot"

for _name in _METHODS.split():
    setattr(ndarray, _name, _operation(getattr(np.ndarray, _name)))
for _name in ("add", "sub", "mul", "truediv", "pow", "lshift"):
    _function = getattr(operator, _name)
    setattr(ndarray, f"__{_name}__", _operation(_function))
    setattr(ndarray, f"__r{_name}__", _operation(_reflected(_function)))
    setattr(ndarray, f"__i{_name}__", _operation(getattr(operator, f"i{_name}"), writes=True))
globals().update({name: _operation(getattr(np, name)) for name in _FUNCTIONS.split()})


def asarray(values, dtype=None):
    if isinstance(values, ndarray):
        return values.astype(dtype or values.dtype, copy=False)
    counts["uploads"] += 1
    return ndarray(np.array(values, dtype))


def array(values):
    return asarray(values).copy()


def get_default_memory_pool():
    return SimpleNamespace(free_all_blocks=lambda: counts.update(["releases"]))


_stream = SimpleNamespace(synchronize=lambda: counts.update(["synchronisations"]))
cuda = SimpleNamespace(
    Device=lambda: card,
    get_current_stream=lambda: _stream,
    runtime=SimpleNamespace(driverGetVersion=lambda: card.driver),
)
