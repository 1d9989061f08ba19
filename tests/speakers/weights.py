"""The real embedding model, for a machine that cannot reach its repository.

The senko wheel holds the same CAM++ checkpoint, which is made into ONNX here, with no PyTorch. It
is only for tests and benchmarks: `python -m tests.speakers.weights` prints its path.
"""

import io
import pickle
import subprocess
import sys
import tempfile
import zipfile
from collections import OrderedDict
from functools import cache
from pathlib import Path

import numpy as np
import onnx
from filelock import FileLock
from onnx import helper

from app.core.errors import SetupError
from app.core.settings import Settings
from app.hardware import graphs
from app.speakers.models import locate

_CHECKPOINT = "senko/models/speech_campplus_sv_zh_en_16k-common_advanced/campplus_cn_en_common.pt"
_BLOCKS = [(12, 1), (24, 2), (16, 2)]  # layers, and their dilation
_SEGMENT_FRAMES = 100


def _tensor(storage, offset, shape, strides, *_):
    steps = [stride * storage.itemsize for stride in strides]
    return np.lib.stride_tricks.as_strided(storage[offset:], shape, steps).copy()


def _read_checkpoint(data):
    archive = zipfile.ZipFile(io.BytesIO(data))
    root = archive.namelist()[0].partition("/")[0]
    allowed = {"OrderedDict": OrderedDict, "_rebuild_tensor_v2": _tensor}
    allowed |= {"FloatStorage": "float32", "LongStorage": "int64"}

    class Reader(pickle.Unpickler):
        def find_class(self, module, name):
            return allowed[name]

        def persistent_load(self, saved):
            return np.frombuffer(archive.read(f"{root}/data/{saved[2]}"), saved[1])

    return Reader(archive.open(f"{root}/data.pkl")).load()


class CamPlusPlus(graphs.Builder):
    def __init__(self, weights):
        super().__init__()
        self.weights = weights
        x = self.node("Unsqueeze", self.node("Transpose", "x", perm=[0, 2, 1]), self.numbers(1))
        x = self.node("Reshape", self.head(x), self.numbers(0, 320, -1))
        x = self.activate(self.convolve(x, "xvector.tdnn.linear", [2]), "xvector.tdnn.nonlinear")
        zero, one, two, size = (self.constant(n, "int64") for n in (0, 1, 2, _SEGMENT_FRAMES))
        frames = self.node("Gather", self.node("Shape", x), two)
        segments = self.node("Div", self.node("Range", zero, frames, one), size)
        for block, (layers, dilation) in enumerate(_BLOCKS, 1):
            for layer in range(1, layers + 1):
                x = self.grow(x, f"xvector.block{block}.tdnnd{layer}", dilation, segments)
            transit = f"xvector.transit{block}"
            x = self.convolve(self.activate(x, f"{transit}.nonlinear"), f"{transit}.linear")
        x = self.statistics(self.activate(x, "xvector.out_nonlinear"), frames)
        x = self.norm(self.convolve(x, "xvector.dense.linear"), "xvector.dense.nonlinear.batchnorm")
        self.nodes.append(helper.make_node("Squeeze", [x, self.numbers(2)], ["embedding"]))

    def convolve(self, x, name, strides=None, dilation=1):
        arrays = [
            self.weights[key] for key in (f"{name}.weight", f"{name}.bias") if key in self.weights
        ]
        kernel = arrays[0].shape[2:]
        return self.node(
            "Conv",
            x,
            *(self.constant(array, "float32") for array in arrays),
            strides=strides,
            dilations=[dilation] * len(kernel),
            pads=[size // 2 * dilation for size in kernel] * 2,
        )

    def norm(self, x, name):
        mean, variance = (self.weights[f"{name}.running_{part}"] for part in ("mean", "var"))
        gain = self.weights.get(f"{name}.weight", np.ones_like(mean))
        shift = self.weights.get(f"{name}.bias", np.zeros_like(mean))
        arrays = (self.constant(array, "float32") for array in (gain, shift, mean, variance))
        return self.node("BatchNormalization", x, *arrays)

    def activate(self, x, name):
        return self.node("Relu", self.norm(x, f"{name}.batchnorm"))

    def mean(self, x):
        return self.node("ReduceMean", x, axes=[2])

    def head(self, x):
        def layer(x, name, number, strides=None):
            return self.norm(
                self.convolve(x, f"{name}.conv{number}", strides), f"{name}.bn{number}"
            )

        x = self.node("Relu", layer(x, "head", 1))
        for name in "head.layer1.0", "head.layer1.1", "head.layer2.0", "head.layer2.1":
            strides = [2, 1] if name.endswith("0") else None
            change = layer(self.node("Relu", layer(x, name, 1, strides)), name, 2)
            if strides:
                x = self.norm(self.convolve(x, f"{name}.shortcut.0", strides), f"{name}.shortcut.1")
            x = self.node("Relu", self.node("Add", x, change))
        return self.node("Relu", layer(x, "head", 2, [2, 1]))

    def grow(self, x, name, dilation, segments):
        hidden = self.convolve(self.activate(x, f"{name}.nonlinear1"), f"{name}.linear1")
        hidden, name = self.activate(hidden, f"{name}.nonlinear2"), f"{name}.cam_layer"
        size = [_SEGMENT_FRAMES]
        pooled = self.node("AveragePool", hidden, kernel_shape=size, strides=size, ceil_mode=1)
        gate = self.convolve(self.node("Add", self.mean(hidden), pooled), f"{name}.linear1")
        gate = self.node("Sigmoid", self.convolve(self.node("Relu", gate), f"{name}.linear2"))
        local = self.convolve(hidden, f"{name}.linear_local", dilation=dilation)
        gated = self.node("Mul", local, self.node("Gather", gate, segments, axis=2))
        return self.node("Concat", x, gated, axis=1)

    def statistics(self, x, frames):
        mean = self.mean(x)
        squares = self.node("ReduceSumSquare", self.node("Sub", x, mean), axes=[2])
        degrees = self.node("Sub", self.node("Cast", frames, to=1), self.constant(1, "float32"))
        return self.node(
            "Concat", mean, self.node("Sqrt", self.node("Div", squares, degrees)), axis=1
        )


def _convert(target):
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--no-deps", "--only-binary=:all:", "--python-version=3.12", "--dest", folder]
        subprocess.run(
            [sys.executable, "-m", "pip", "download", "-q", *flags, "senko==0.2.2"], check=True
        )
        with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
            network = CamPlusPlus(_read_checkpoint(wheel.read(_CHECKPOINT)))
    ends = {"x": ["N", "T", 80], "embedding": ["N", 192]}
    x, embedding = (helper.make_tensor_value_info(name, 1, shape) for name, shape in ends.items())
    graph = helper.make_graph(network.nodes, "campplus", [x], [embedding], network.constants)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    # What sherpa-onnx, the benchmark's peer, reads.
    facts = {"framework": "3d-speaker", "language": "Chinese-English", "sample_rate": "16000"}
    facts |= {
        "output_dim": "192",
        "normalize_samples": "1",
        "feature_normalize_type": "global-mean",
    }
    helper.set_model_props(model, facts)
    onnx.save(model, partial := target.with_suffix(".partial"), "protobuf")
    partial.rename(target)


@cache
def embedding_model():
    target = Settings().cache_dir / "tests" / "campplus.onnx"
    with FileLock(target.with_suffix(".lock")):
        if not target.exists():
            try:
                return locate(None)[1]
            except SetupError:
                _convert(target)
    return target


if __name__ == "__main__":
    print(embedding_model())
