"""What word timing asks of a GPU: kernel launches, uploads and synchronisations.

python -m benchmarks.cuda.launches [MODEL] [WINDOWS]

It needs no GPU: the tests' stand-in for CuPy counts one launch for each operation on arrays.
"""

import sys

import pytest

from app.core.options import Options
from app.core.settings import Settings
from app.engines.base import Excerpt
from app.engines.whisper.engine import WhisperEngine
from benchmarks.common.contenders import print_header, print_row
from tests.cuda.card import plug_in
from tests.cuda.stand_in import cupy
from tests.speech import SENTENCES, speak

KINDS = ("launches", "uploads", "synchronisations")


def main(model="turbo", windows="32"):
    plug_in(pytest.MonkeyPatch(), onnx=False)
    engine = WhisperEngine(Settings(model=model, compute_type="int8"))
    print_header(f"{model}, for each window", *KINDS)
    for alignment in ("calibrated", "standard"):
        excerpt = Excerpt(speak(SENTENCES[:2])[0], Options(alignment=alignment), "en")
        rows = engine.transcribe([excerpt])
        for size in (1, int(windows)):
            cupy.counts.clear()
            engine.recognitions(rows * size)
            counts = (f"{cupy.counts[kind] / size:.1f}" for kind in KINDS)
            print_row(f"{alignment}, in a batch of {size}", *counts)


if __name__ == "__main__":
    main(*sys.argv[1:])
