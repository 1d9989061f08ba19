"""Writes ONNX graphs by hand, so that no test needs PyTorch."""

import numpy as np
import onnx
from onnx import helper, numpy_helper


class Graph:
    """`graph.Add(a, b)` adds a node and returns its output's name. Arrays become constants."""

    def __init__(self):
        self._nodes, self._constants, self._inputs = [], [], []

    def input(self, name, dtype, shape):
        self._inputs.append(_declared(name, dtype, shape))
        return name

    def __getattr__(self, operator):
        def node(*inputs, **attributes):
            names = [x if isinstance(x, str) else self._constant(x) for x in inputs]
            output = f"node{len(self._nodes)}"
            self._nodes.append(helper.make_node(operator, names, [output], **attributes))
            return output

        return node

    def _constant(self, value):
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        self._constants.append(numpy_helper.from_array(array, f"constant{len(self._constants)}"))
        return self._constants[-1].name

    def save(self, path, **outputs):
        """Each output is a node and its type."""
        nodes = [
            helper.make_node("Identity", [node], [name]) for name, (node, _) in outputs.items()
        ]
        declared = [_declared(name, dtype, None) for name, (_, dtype) in outputs.items()]
        graph = helper.make_graph(self._nodes + nodes, "g", self._inputs, declared, self._constants)
        opsets = [helper.make_opsetid("", 20)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=9), path)


def _declared(name, dtype, shape):
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, kind, shape)


def write_vocabulary(path, tokens):
    """In onnx-asr's format."""
    path.write_text("".join(f"{token} {i}\n" for i, token in enumerate(tokens)), "utf-8")
