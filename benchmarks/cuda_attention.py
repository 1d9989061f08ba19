"""The attention pass and both timing methods on CuPy against NumPy, with random weights.

python -m benchmarks.cuda_attention

It needs NumPy, CuPy and a GPU, and nothing else.
"""

import time
import zlib

import numpy as np

from app.arrays import to_host
from app.timing.attention import AttentionPass
from app.timing.evidence import Evidence
from app.timing.layers import new_stack
from app.timing.readout import Readout
from app.timing.standard import mean_attention

TOLERANCE = 0.01
PROBE_OUTPUTS, SOUND_FEATURES = 3, 26


class RandomWeights:
    def __init__(self, width, heads):
        self.width, self.heads = width, heads

    def read(self, name, rows=...):
        if name == "decoder/num_heads":
            return np.float32(self.heads)
        width = self.width
        outputs, inputs = {
            ("self_attention", "linear_0"): (3 * width, width),
            ("attention", "linear_1"): (2 * width, width),
            ("ffn", "linear_0"): (4 * width, width),
            ("ffn", "linear_1"): (width, 4 * width),
            ("decoder", "position_encodings"): (448, width),
        }.get(tuple(name.split("/")[-3:-1]), (width, width))
        is_matrix = name.endswith(("weight", "encodings"))
        random = np.random.default_rng(zlib.crc32(name.encode()))
        values = random.normal(size=(outputs, inputs) if is_matrix else outputs)
        return (values * (inputs**-0.5 if is_matrix else 1)).astype(np.float32)[rows]


def run(xp, width, heads_per_layer, tokens, frames=1500):
    """The results, on the host, and the seconds that the calibrated method took."""
    random = np.random.default_rng(0)
    attention = AttentionPass(RandomWeights(width, heads_per_layer), xp)
    heads = [(layer, head) for layer in (1, 3) for head in range(min(heads_per_layer, 12))]
    states = xp.asarray(random.normal(size=(frames, width)).astype(np.float16))
    samples = random.normal(size=frames * 320).astype(np.float32)
    ids = random.integers(width, size=tokens + 1).tolist()
    words = np.arange(tokens)[:, None] + [0, 1]
    per_frame = SOUND_FEATURES + PROBE_OUTPUTS + len(heads)
    readout = Readout(
        random.normal(0, 0.01, (width + 1, PROBE_OUTPUTS)).astype(np.float32),
        new_stack([2 * len(heads), 1], [5], random),
        new_stack([per_frame, 8, 1], [1, 7], random),
        new_stack([per_frame + 4 * len(heads) + 4, 12, 4], [1, 5], random),
    )
    standard = mean_attention(attention(states, ids, heads))
    for _ in range(2):  # the first compiles the kernels
        start = time.perf_counter()
        layers = xp.concatenate(list(attention(states, ids, heads)))
        evidence = Evidence.gather(layers, states, samples, words)
        spans = readout.word_times(evidence)
        seconds = time.perf_counter() - start
    results = {
        "standard matrix": standard,
        "word features": to_host(evidence.word_features()),
        "word times": spans,
        "token times": readout.token_times(evidence, spans),
    }
    return results, seconds


def compare(xp, width, heads, tokens):
    (expected, host), (actual, device) = (run(module, width, heads, tokens) for module in (np, xp))
    print(
        f"width {width}, {tokens} tokens: NumPy {host * 1000:.0f} ms, device {device * 1000:.0f} ms"
    )
    for name, values in expected.items():
        # With random weights, two paths can tie to within rounding, so a few times may differ.
        agreement = np.mean(abs(actual[name] - values) < TOLERANCE)
        print(f"  {name}: {agreement:.1%} agree")
        if agreement < 0.95:
            raise SystemExit(f"The {name} differ.")


def main():
    import cupy

    for shape in [(512, 8, 20), (1280, 20, 100)]:
        compare(cupy, *shape)


if __name__ == "__main__":
    main()
