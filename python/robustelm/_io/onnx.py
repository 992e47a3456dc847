"""Builds an ONNX graph. Each part of a model adds its own nodes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from robustelm import _native
from robustelm._extras import needs_extra
from robustelm._support.memory import in_units

with needs_extra("onnx"):
    import onnx
    from onnx import helper, numpy_helper

_OPSETS = {"": 17, "ai.onnx.ml": 4, "com.microsoft": 1}
# The caller's columns name the inputs, so every other name is kept apart from theirs.
_PREFIX = "robustelm/"
_MOST_BYTES = 2**31 - 2**24  # protobuf's limit, less room for the nodes

Shape = Sequence[int | str]


def _element(dtype: Any) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def _declared(name: str, dtype: Any, shape: Shape) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, _element(dtype), shape)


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
        self._domains: set[str] = set()
        self._bytes = self._made = 0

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
        name = f"{_PREFIX}{operator.lower()}_{self._made}"
        self._made += 1
        self._domains.add(domain)
        inputs = [self._operand(operand) for operand in operands]
        for key, value in attributes.items():
            if isinstance(value, np.ndarray):
                attributes[key] = numpy_helper.from_array(value)
                self._reserve(attributes[key].ByteSize())
        self._nodes.append(helper.make_node(operator, inputs, [name], domain=domain, **attributes))
        return name

    def for_each(self, values: str, width: int, body: Callable[[str], str]) -> str:
        """Return a row of float64 for each of the values. `body` gets one, with the shape (1,)."""
        at, go_on = (f"{_PREFIX}{name}_{self._made}" for name in ("at", "go_on"))
        outer, self._nodes = self._nodes, []
        one = self.add("Gather", values, self.add("Unsqueeze", at, np.zeros(1, np.int64)))
        row, again = body(one), self.add("Identity", go_on)
        inner, self._nodes = self._nodes, outer
        inputs = [_declared(at, np.int64, []), _declared(go_on, bool, [])]
        outputs = [_declared(again, bool, []), _declared(row, np.float64, [width])]
        graph = helper.make_graph(inner, at, inputs, outputs)
        rows = self.add("Loop", self.add("Size", values), np.array(True), body=graph)
        return self.add("Reshape", rows, np.array([-1, width], np.int64))

    def looked_up(self, values: str, keys: Any, results: Any, otherwise: int) -> str:
        """Return the whole number for each value that is among the keys, and `otherwise` if not."""
        return self.add(
            "LabelEncoder",
            values,
            domain="ai.onnx.ml",
            keys_tensor=keys,
            values_tensor=np.array(results, np.int64),
            default_tensor=np.array([otherwise], np.int64),
        )

    def cast(self, value: str, dtype: Any) -> str:
        """Convert a value to another type."""
        return self.add("Cast", value, to=_element(dtype))

    def input(self, name: str, dtype: Any, shape: Shape) -> str:
        """Declare an input, and return its name. A length that is text may vary."""
        self._inputs.append(_declared(name, dtype, shape))
        return name

    def output(self, name: str, value: str, dtype: Any, shape: Shape) -> None:
        """Declare a value as an output, with "_" after a name that an input has."""
        while any(each.name == name for each in self._inputs):
            name += "_"
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(_declared(name, dtype, shape))

    def finished(self) -> onnx.ModelProto:
        """Return the model, in the oldest version of the format that has its operators."""
        domains = sorted(self._domains | {""})
        opsets = [helper.make_opsetid(domain, _OPSETS[domain]) for domain in domains]
        standard = [each for each in opsets if each.domain != "com.microsoft"]
        proto = helper.make_model(
            helper.make_graph(
                self._nodes, "robustelm", self._inputs, self._outputs, self._constants
            ),
            opset_imports=opsets,
            ir_version=helper.find_min_ir_version_for(standard),
            producer_name="robustelm",
            producer_version=_native.core.version,
        )
        helper.set_model_props(proto, self.metadata)
        return proto
