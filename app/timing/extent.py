"""Windows are timed in batches, padded to one size. This says how much of each is real."""

from dataclasses import dataclass
from typing import Any, Self

from app.core.arrays import DeviceArray, Floats, Ints, unpadded


@dataclass(frozen=True)
class Extent:
    rows: Ints
    """For each window, one more than its tokens. Row k of the attention predicts token k."""
    frames: Ints
    real_rows: DeviceArray
    """[windows, rows]: 1, or 0 for padding."""
    real_frames: DeviceArray
    """[windows, frames]: 1, or 0 for padding."""

    @classmethod
    def of(cls, rows: Ints, frames: Ints, xp: Any) -> Self:
        masks = (xp.asarray(unpadded(lengths), "float32") for lengths in (rows, frames))
        return cls(rows, frames, *masks)

    def crop(self, matrices: Floats) -> list[Floats]:
        """Each window's real part of [windows, rows, frames]."""
        sizes = zip(matrices, self.rows, self.frames, strict=True)
        return [matrix[:rows, :frames] for matrix, rows, frames in sizes]
