"""What the model heard, as a small file that a browser can play. It is on the result's clock."""

import io
from collections.abc import Iterable

import av

from app.audio import SAMPLE_RATE
from app.core.arrays import Floats

LONGEST_SECONDS = 6 * 3600
_BIT_RATE = 28_000


def as_opus(blocks: Iterable[Floats]) -> bytes:
    file, samples = io.BytesIO(), 0
    with av.open(file, "w", "ogg") as container:
        stream = container.add_stream(
            "libopus", SAMPLE_RATE, {"compression_level": "0"}, layout="mono"
        )
        stream.cctx.bit_rate = _BIT_RATE
        for block in blocks:
            if samples > LONGEST_SECONDS * SAMPLE_RATE:
                break
            frame = av.AudioFrame.from_ndarray(
                block.clip(-1, 1).astype("float32")[None], "flt", "mono"
            )
            frame.sample_rate, frame.pts, samples = SAMPLE_RATE, samples, samples + len(block)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return file.getvalue()
