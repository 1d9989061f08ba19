"""Reads the named arrays of a CTranslate2 model.bin, so that one file serves both decoders."""

import struct
from dataclasses import dataclass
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

    def _stored(self, name: str) -> NDArray[Any]:
        entry = self._entries[name]
        flat = np.memmap(self._path, entry.dtype, "r", entry.offset, int(np.prod(entry.shape)))
        return np.asarray(flat).reshape(entry.shape)

    def read(self, name: str, rows: Any = ..., xp: Any = np) -> DeviceArray:
        """The array, or some of its rows, as float32, where `xp` keeps its arrays."""
        stored = xp.asarray(self._stored(name)[rows])
        if stored.dtype == np.uint16:
            stored = (stored.astype("uint32") << 16).view("float32")
        values = stored.astype("float32")
        if stored.dtype.kind == "i" and f"{name}_scale" in self._entries:
            scale = self._stored(f"{name}_scale")  # one for each row, or one for all
            scale = scale[rows] if scale.ndim else scale
            values /= xp.asarray(scale.reshape(scale.shape + (1,) * (values.ndim - scale.ndim)))
        return values

    @property
    def width(self) -> int:
        return self._entries["decoder/layer_norm/gamma"].shape[0]

    def layer_count(self, stack: str) -> int:
        return next(
            n for n in count() if f"{stack}/layer_{n}/ffn/linear_0/weight" not in self._entries
        )

    def fingerprint(self) -> Floats:
        """The largest magnitude in two rows of each linear layer: quantisation keeps just these."""
        names = sorted(n for n in self._entries if "/linear_" in n and n.endswith("/weight"))
        return np.concatenate([abs(self.read(name, slice(2))).max(axis=1) for name in names])
