"""ONNX graphs that are put together in memory."""

import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import onnxruntime
from onnx import NodeProto, TensorProto, TypeProto, helper

MICROSOFT = "com.microsoft"
"""The domain of ONNX Runtime's own operators."""

FLOATS = helper.make_tensor_type_proto(TensorProto.FLOAT, None)
HALVES = helper.make_tensor_type_proto(TensorProto.FLOAT16, None)


def session(
    nodes: Sequence[NodeProto],
    constants: Iterable[TensorProto],
    inputs: Mapping[str, TypeProto],
    outputs: Mapping[str, TypeProto],
    config: Mapping[str, str] | None = None,
    providers: Sequence[Any] = ("CPUExecutionProvider",),
) -> Any:
    """An ONNX Runtime session that runs on its caller's thread alone."""
    ins, outs = ([helper.make_value_info(*i) for i in ends.items()] for ends in (inputs, outputs))
    graph = helper.make_graph(nodes, "graph", ins, outs, list(constants))
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(MICROSOFT, 1)]
    model = helper.make_model(graph, ir_version=9, opset_imports=opsets)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = False  # or every session would keep buffers of its own
    for key, value in (config or {}).items():
        options.add_session_config_entry(key, value)
    # From a file, since a session that is given bytes keeps them, and so every constant twice.
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "graph.onnx")
        path.write_bytes(model.SerializeToString())
        return onnxruntime.InferenceSession(path, options, providers, enable_fallback=False)
