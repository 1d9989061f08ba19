"""A fitted read-out as a file, and finding the one that belongs to a checkpoint's weights."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from app.core.arrays import Floats
from app.core.errors import SetupError
from app.engines.whisper.runtimes.base import Head
from app.timing.readout import Readout

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent / "calibrations"

_STACKS = ("word", "pause", "edge")
_FINGERPRINT_TOLERANCE = 0.005  # just admits weights rounded to bfloat16


def own_calibrations(data_dir: Path) -> Path:
    return data_dir / "calibrations"


@dataclass(frozen=True)
class Calibration:
    fingerprint: Floats
    heads: list[Head]
    readout: Readout

    def save(self, path: Path) -> None:
        arrays = {"fingerprint": self.fingerprint, "probe": self.readout.probe}
        for name in _STACKS:
            arrays |= {f"{name}{n}": kernel for n, kernel in enumerate(getattr(self.readout, name))}
        path.parent.mkdir(parents=True, exist_ok=True)
        with (partial := path.with_suffix(".partial")).open("wb") as file:
            np.savez_compressed(
                file,
                allow_pickle=False,
                version=FORMAT_VERSION,
                heads=np.array(self.heads, np.uint8),
                **{name: array.astype(np.float16) for name, array in arrays.items()},
            )
        partial.replace(path)

    @classmethod
    def load(cls, path: Path) -> Calibration:
        try:
            with np.load(path) as file:
                if file["version"] > FORMAT_VERSION:
                    raise ValueError("a later release of saidwhen wrote it")
                arrays = {name: file[name].astype(np.float32) for name in sorted(file)}
            stacks = [[a for name, a in arrays.items() if name[:-1] == stack] for stack in _STACKS]
            heads = [(int(layer), int(head)) for layer, head in arrays["heads"]]
            return cls(arrays["fingerprint"], heads, Readout(arrays["probe"], *stacks))
        except Exception as error:
            raise SetupError(f"Could not read the calibration {path}: {error}") from error

    def fits(self, fingerprint: Floats) -> bool:
        return self.fingerprint.shape == fingerprint.shape and np.allclose(
            self.fingerprint, fingerprint, rtol=_FINGERPRINT_TOLERANCE, atol=1e-6
        )


def find_calibration(fingerprint: Floats, data_dir: Path) -> Calibration | None:
    """The user's newest for these weights, or else the one that ships for them."""
    own = sorted(own_calibrations(data_dir).glob("*.npz"), key=lambda path: -path.stat().st_mtime)
    candidates = map(Calibration.load, [*own, *SHIPPED.glob("*.npz")])
    return next((candidate for candidate in candidates if candidate.fits(fingerprint)), None)
