"""The kinds of feature in a network. Each knows its width, its state and its ONNX nodes."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, Protocol

from robustelm._settings.hidden import ACTIVATIONS
from robustelm._support.state import Reader, State
from robustelm._types import Array

if TYPE_CHECKING:
    from robustelm._io.onnx import Graph

_LEAKY_SLOPE = 0.1


class Block(Protocol):
    """Some adjacent columns of the features, computed from the scaled inputs."""

    @property
    def width(self) -> int:
        """The number of columns."""

    def fields(self) -> State:
        """Return the fields of `Network` that hold the block."""

    def state(self) -> State:
        """Return the plain values that it is saved as, with its "kind" in `BLOCKS`."""

    def export(self, graph: Graph, scaled: str) -> str:
        """Add the nodes that compute the columns, and return their name."""


class Nodes(NamedTuple):
    """The outputs of the last of some dense layers."""

    weights: tuple[Array, ...]
    biases: tuple[Array, ...]
    activation: str

    @property
    def width(self) -> int:
        """The number of columns."""
        return len(self.biases[-1])

    def fields(self) -> State:
        """Return the fields of `Network` that hold the block."""
        return self._asdict()

    def state(self) -> State:
        """Return the plain values that it is saved as."""
        layers = [
            {"weights": w, "biases": b} for w, b in zip(self.weights, self.biases, strict=True)
        ]
        return {"kind": "nodes", "activation": self.activation, "layers": layers}

    @classmethod
    def from_state(cls, reader: Reader, inputs: int) -> Nodes:
        """Rebuild the block for that many inputs."""
        weights, biases = [], []
        for layer in reader.parts("layers"):
            biases.append(layer.array("biases", None))
            weights.append(layer.array("weights", inputs, len(biases[-1])))
            inputs = len(biases[-1])
            layer.require(inputs, "biases", "is empty")
        reader.require(biases, "layers", "is empty")
        return cls(tuple(weights), tuple(biases), reader.choice("activation", *ACTIVATIONS))

    def export(self, graph: Graph, scaled: str) -> str:
        """Add the nodes that compute the columns, and return their name."""
        value = scaled
        for weights, biases in zip(self.weights, self.biases, strict=True):
            value = graph.add("MatMul", value, graph.constant(weights))
            value = graph.add("Add", value, graph.constant(biases))
            if self.activation == "leaky_relu":  # LeakyRelu's slope is float32 in any graph
                value = graph.add("Max", value, graph.add("Mul", value, _LEAKY_SLOPE))
            else:
                value = graph.add(self.activation.capitalize(), value)
        return value

    def __str__(self) -> str:
        return f"{' then '.join(f'{len(bias):,}' for bias in self.biases)} {self.activation} nodes"


class DirectLinks(NamedTuple):
    """The scaled inputs themselves."""

    width: int

    def fields(self) -> State:
        """Return the fields of `Network` that hold the block."""
        return {"direct": True}

    def state(self) -> State:
        """Return the plain values that it is saved as."""
        return {"kind": "direct"}

    @classmethod
    def from_state(cls, reader: Reader, inputs: int) -> DirectLinks:
        """Rebuild the block for that many inputs."""
        return cls(inputs)

    def export(self, graph: Graph, scaled: str) -> str:
        """Return the name of the columns."""
        return scaled

    def __str__(self) -> str:
        return f"{self.width:,} direct links"


# In the order of their columns.
BLOCKS: dict[str, type[Nodes | DirectLinks]] = {"nodes": Nodes, "direct": DirectLinks}
