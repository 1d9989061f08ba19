"""Reads the named arrays of a CTranslate2 model.bin, so that one file serves every runtime."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from app.core.arrays import DeviceArray, Floats

# By CTranslate2's DataType numbers. bfloat16 is the upper half of a float32, and is read as such.
_DTYPES = ("float32", "int8", "int16", "int32", "float16", "uint16")


@dataclass(frozen=True)
class _Entry:
    offset: int
    shape: tuple[int, ...]
    dtype: str


def _number(file: BinaryIO, code: str) -> int:
    return int(struct.unpack(code, file.read(struct.calcsize(code)))[0])


def _string(file: BinaryIO) -> str:
    return file.read(_number(file, "H"))[:-1].decode()


def _as_floats(stored: NDArray[Any], scale: NDArray[Any] | None, xp: Any, rows: Any) -> DeviceArray:
    values = xp.asarray(stored[rows])
    if values.dtype == np.uint16:
        values = (values.astype("uint32") << 16).view("float32")
    values = values.astype("float32")
    if scale is not None:
        scale = scale[rows] if scale.ndim else scale
        values /= xp.asarray(scale.reshape(scale.shape + (1,) * (values.ndim - scale.ndim)))
    return values


class Weights:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._entries: dict[str, _Entry] = {}
        with path.open("rb") as file:
            _version, _spec, _revision = _number(file, "I"), _string(file), _number(file, "I")
            for _ in range(_number(file, "I")):
                name = _string(file)
                shape = tuple(_number(file, "I") for _ in range(_number(file, "B")))
                dtype, size = _DTYPES[_number(file, "B")], _number(file, "I")
                self._entries[name] = _Entry(file.tell(), shape, dtype)
                file.seek(size, 1)
            for _ in range(_number(file, "I")):
                alias, name = _string(file), _string(file)
                self._entries[alias] = self._entries[name]
                if scale := self._entries.get(f"{name}_scale"):
                    self._entries[f"{alias}_scale"] = scale

    def _stored(self, name: str) -> NDArray[Any]:
        entry = self._entries[name]
        flat = np.memmap(self._path, entry.dtype, "r", entry.offset, int(np.prod(entry.shape)))
        return np.asarray(flat).reshape(entry.shape)

    def _scale(self, name: str) -> NDArray[Any] | None:
        """What integers were multiplied by: one number for each row, or one for all."""
        has_scale = self._entries[name].dtype.startswith("int") and f"{name}_scale" in self._entries
        return self._stored(f"{name}_scale") if has_scale else None

    def read(self, name: str, rows: Any = ..., xp: Any = np) -> DeviceArray:
        """The array, or some of its rows, as float32, where `xp` keeps its arrays."""
        return _as_floats(self._stored(name), self._scale(name), xp, rows)

    def rows(self, name: str) -> Callable[[Any], DeviceArray]:
        """As `read`, for an array of which a few rows are read very often."""
        return partial(_as_floats, self._stored(name), self._scale(name), np)

    def read_int8(self, name: str) -> tuple[NDArray[np.int8], Floats]:
        """The array, and what each row is to be multiplied by."""
        if self._entries[name].dtype == "int8" and (scale := self._scale(name)) is not None:
            return self._stored(name), 1 / scale.astype(np.float32)
        values = self.read(name)
        steps = abs(values).reshape(len(values), -1).max(axis=1) / 127 + np.float32(1e-20)
        return np.rint(values.T / steps).T.astype(np.int8, order="C"), steps

    def shape(self, name: str) -> tuple[int, ...]:
        return self._entries[name].shape

    @property
    def width(self) -> int:
        return self.shape("decoder/layer_norm/gamma")[0]

    def layer_count(self, stack: str) -> int:
        return next(
            n for n in count() if f"{stack}/layer_{n}/ffn/linear_0/weight" not in self._entries
        )

    def fingerprint(self) -> Floats:
        """The largest magnitude in two rows of each linear layer: quantisation keeps just these."""
        names = sorted(n for n in self._entries if "/linear_" in n and n.endswith("/weight"))
        return np.concatenate([abs(self.read(name, slice(2))).max(axis=1) for name in names])
