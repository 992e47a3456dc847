"""Builds an ONNX graph. Each part of a model adds its own nodes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from robustelm import _native
from robustelm._extras import needs_extra
from robustelm._support.memory import in_units

with needs_extra("onnx"):
    import onnx
    from onnx import helper, numpy_helper

_OPSETS = {"": 17, "ai.onnx.ml": 4}
# The caller's columns name the inputs, so every other name is kept apart from theirs.
_PREFIX = "robustelm/"
_MOST_BYTES = 2**31 - 2**24  # protobuf's limit, less room for the nodes

Shape = Sequence[int | str]


def _element(dtype: Any) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


class Graph:
    """Collects nodes.

    An operand is the name of a node or an input, or else a constant: an array keeps its type, and
    Python's numbers take the graph's.
    """

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self.dtype = dtype
        self.metadata: dict[str, str] = {}
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._bytes = 0

    def constant(self, value: Any, dtype: Any = None) -> str:
        """Add numbers in the given type, or else in the graph's, and return their name."""
        name = f"{_PREFIX}constant_{len(self._constants)}"
        with np.errstate(over="ignore"):  # a bound beyond float32 is no bound
            array = np.asarray(value, self.dtype if dtype is None else dtype)
        self._reserve(array.nbytes)
        self._constants.append(numpy_helper.from_array(array, name))
        return name

    def _reserve(self, size: int) -> None:
        self._bytes += size
        if self._bytes > _MOST_BYTES:
            raise ValueError(
                f"cannot export this model: its graph needs over {in_units(self._bytes)}, and "
                "an ONNX file holds 2 GB; fit it with fewer columns or nodes, or in float32"
            )

    def _operand(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        return self.constant(value, value.dtype if isinstance(value, np.ndarray) else None)

    def add(self, operator: str, *operands: Any, domain: str = "", **attributes: Any) -> str:
        """Add a node, and return the name of its output."""
        name = f"{_PREFIX}{operator.lower()}_{len(self._nodes)}"
        inputs = [self._operand(operand) for operand in operands]
        for key, value in attributes.items():
            if isinstance(value, np.ndarray):
                attributes[key] = numpy_helper.from_array(value)
                self._reserve(attributes[key].ByteSize())
        self._nodes.append(helper.make_node(operator, inputs, [name], domain=domain, **attributes))
        return name

    def cast(self, value: str, dtype: Any) -> str:
        """Convert a value to another type."""
        return self.add("Cast", value, to=_element(dtype))

    def input(self, name: str, dtype: Any, shape: Shape) -> str:
        """Declare an input, and return its name. A length that is text may vary."""
        self._inputs.append(helper.make_tensor_value_info(name, _element(dtype), shape))
        return name

    def output(self, name: str, value: str, dtype: Any, shape: Shape) -> None:
        """Declare a value as an output."""
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, _element(dtype), shape))

    def finished(self) -> onnx.ModelProto:
        """Return the model, in the oldest version of the format that has its operators."""
        domains = sorted({node.domain for node in self._nodes})
        opsets = [helper.make_opsetid(domain, _OPSETS[domain]) for domain in domains]
        proto = helper.make_model(
            helper.make_graph(
                self._nodes, "robustelm", self._inputs, self._outputs, self._constants
            ),
            opset_imports=opsets,
            ir_version=helper.find_min_ir_version_for(opsets),
            producer_name="robustelm",
            producer_version=_native.core.version,
        )
        helper.set_model_props(proto, self.metadata)
        return proto
