"""Small ONNX graphs, put together in memory and run on one thread."""

import runpy
from collections.abc import Iterable, Sequence
from importlib.metadata import distribution
from typing import Any

import onnxruntime

MICROSOFT = "com.microsoft"

# ONNX's protobuf classes alone: importing its package would add half a second to a start.
_MESSAGES = runpy.run_path(str(distribution("onnx").locate_file("onnx/onnx_ml_pb2.py")))
ModelProto, TensorProto = _MESSAGES["ModelProto"], _MESSAGES["TensorProto"]


def session(
    nodes: Sequence[Any],
    constants: Iterable[Any],
    inputs: Sequence[str],
    outputs: Sequence[str],
    config: dict[str, str] | None = None,
) -> Any:
    """Nodes and constants are messages, or dicts of their fields. Inputs and outputs are floats."""
    floats = {"tensor_type": {"elem_type": TensorProto.FLOAT}}
    graph = {
        "name": "graph",
        "node": nodes,
        "initializer": constants,
        "input": [{"name": name, "type": floats} for name in inputs],
        "output": [{"name": name, "type": floats} for name in outputs],
    }
    opsets = [{"version": 17}, {"domain": MICROSOFT, "version": 1}]
    model = ModelProto(ir_version=9, opset_import=opsets, graph=graph)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = False  # or every session would keep buffers of its own
    for key, value in (config or {}).items():
        options.add_session_config_entry(key, value)
    made = onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"]
    )
    made._model_bytes = None  # a second copy of the constants, kept only for changing provider
    return made
