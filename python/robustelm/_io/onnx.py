"""A model's `predict` as an ONNX graph."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

import numpy as np

from robustelm import _native
from robustelm._extras import needs_extra
from robustelm._model.network import Network

with needs_extra("onnx"):
    import onnx
    from onnx import helper, numpy_helper

if TYPE_CHECKING:
    from robustelm._model.model import Model

_OPSET, _IR_VERSION = 17, 8
_LEAKY_SLOPE = 0.1


class _Graph:
    """Collects nodes. An operand is a node's name, or numbers that become a constant."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self.dtype = dtype
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def _operand(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        name = f"constant_{len(self.constants)}"
        with np.errstate(over="ignore"):  # a bound beyond float32 is no bound
            self.constants.append(numpy_helper.from_array(np.asarray(value, self.dtype), name))
        return name

    def add(self, operator: str, *operands: Any, name: str = "", **attributes: Any) -> str:
        name = name or f"{operator.lower()}_{len(self.nodes)}"
        inputs = [self._operand(operand) for operand in operands]
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name


def _scale(graph: _Graph, network: Network) -> str:
    # In float32 the offset goes in two parts, so that a large one costs a column no digits.
    rounded = network.offset.astype(graph.dtype)
    value = graph.add("Sub", "X", rounded)
    if (rounded != network.offset).any():
        value = graph.add("Sub", value, network.offset - rounded)
    value = graph.add("Mul", value, network.factor)
    if np.isfinite([network.low, network.high]).any():
        value = graph.add("Min", graph.add("Max", value, network.low), network.high)
    return value


def _activate(graph: _Graph, activation: str, value: str) -> str:
    if activation == "leaky_relu":  # LeakyRelu's slope is float32 even in a float64 graph
        return graph.add("Max", value, graph.add("Mul", value, _LEAKY_SLOPE))
    return graph.add(activation.capitalize(), value)


def to_onnx(model: Model) -> onnx.ModelProto:
    """Build the graph of `Model.to_onnx`."""
    graph, network = _Graph(model.dtype), model.network
    value = scaled = _scale(graph, network)
    for weights, biases in zip(network.weights, network.biases, strict=True):
        value = graph.add("Add", graph.add("MatMul", value, weights), biases)
        value = _activate(graph, network.activation, value)
    if network.direct:
        value = graph.add("Concat", value, scaled, axis=1)
    graph.add("Add", graph.add("MatMul", value, model.coef), model.intercept, name="y")

    element = helper.np_dtype_to_tensor_dtype(model.dtype)
    inputs = [helper.make_tensor_value_info("X", element, ["rows", model.n_features])]
    outputs = [helper.make_tensor_value_info("y", element, ["rows", *model.coef.shape[1:]])]
    proto = helper.make_model(
        helper.make_graph(graph.nodes, "robustelm", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="robustelm",
        producer_version=_native.core.version,
    )
    if model.feature_names is not None:
        helper.set_model_props(proto, {"feature_names": json.dumps(model.feature_names)})
    return proto
