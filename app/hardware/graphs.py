"""ONNX graphs that are put together in memory."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, TypeProto, helper, numpy_helper

MICROSOFT = "com.microsoft"
"""The domain of ONNX Runtime's own operators."""

FLOATS = helper.make_tensor_type_proto(TensorProto.FLOAT, None)
HALVES = helper.make_tensor_type_proto(TensorProto.FLOAT16, None)


def tensor_type(dtype: str) -> TypeProto:
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), None)


class Builder:
    """Adds nodes one by one. A value is known by its name."""

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def node(self, operator: str, *inputs: str, own: bool = False, **attributes: Any) -> str:
        """`own` is for ONNX Runtime's own operators."""
        output, domain = f"node_{len(self.nodes)}", MICROSOFT if own else ""
        self.nodes.append(helper.make_node(operator, inputs, [output], domain=domain, **attributes))
        return output

    def constant(self, value: Any, dtype: str) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.array(value, dtype), name))
        return name

    def numbers(self, *values: int) -> str:
        return self.constant(values, "int64")


def lean_options(threads: int = 1) -> Any:
    """With one thread, a session runs on its caller's."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_cpu_mem_arena = False  # or every session would keep buffers of its own
    options.add_session_config_entry("session.force_spinning_stop", "1")  # between runs
    return options


def session(
    nodes: Sequence[NodeProto],
    constants: Iterable[TensorProto],
    inputs: Mapping[str, TypeProto],
    outputs: Mapping[str, TypeProto],
    options: Any = None,
    providers: Sequence[Any] = ("CPUExecutionProvider",),
    weights: Mapping[str, NDArray[Any]] | None = None,
) -> Any:
    """`weights` are constants that are too large to pass through the graph's own encoding."""
    options, constants = options or lean_options(), list(constants)
    if weights:
        values = list(map(onnxruntime.OrtValue.ortvalue_from_numpy, weights.values()))
        options.add_external_initializers(list(weights), values)
        constants += [_placeholder(*pair) for pair in weights.items()]
    ins, outs = ([helper.make_value_info(*i) for i in ends.items()] for ends in (inputs, outputs))
    graph = helper.make_graph(nodes, "graph", ins, outs, constants)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(MICROSOFT, 1)]
    model = helper.make_model(graph, ir_version=9, opset_imports=opsets).SerializeToString()
    return onnxruntime.InferenceSession(model, options, providers, enable_fallback=False)


def _placeholder(name: str, array: NDArray[Any]) -> TensorProto:
    kind = helper.np_dtype_to_tensor_dtype(array.dtype)
    tensor = TensorProto(name=name, data_type=kind, dims=array.shape)
    tensor.data_location = TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="memory")
    return tensor
