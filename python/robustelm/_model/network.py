"""The map from numeric inputs to smooth features, as arrays."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from robustelm._io.state import Versioned
from robustelm._model.blocks import BLOCKS, Block, DirectLinks, Nodes
from robustelm._support.public import public
from robustelm._support.state import Reader, State
from robustelm._types import Array, read_only

if TYPE_CHECKING:
    from robustelm._io.onnx import Graph


@public
@dataclass(frozen=True, eq=False)
class Network(Versioned):
    """The scaling and hidden layers of a `Model`.

    ``Z = clip((X - offset) * factor, low, high)`` goes through ``activation(Z @ weights + bias)``
    for each layer. The features are the last layer's outputs, then ``Z`` if ``direct``. For a table
    with text, dates or gaps, X is the numbers that the model encodes it as.

    Attributes
    ----------
    offset, factor, low, high : ndarray of shape (n_inputs,)
    weights : tuple of ndarray of shape (inputs, nodes)
    biases : tuple of ndarray of shape (nodes,)
    activation : str
    direct : bool
    """

    offset: Array
    factor: Array
    low: Array
    high: Array
    weights: tuple[Array, ...] = ()
    biases: tuple[Array, ...] = ()
    activation: str = "sigmoid"
    direct: bool = False

    def __post_init__(self) -> None:
        for array in (self.offset, self.factor, self.low, self.high, *self.weights, *self.biases):
            read_only(array)

    @property
    def widths(self) -> tuple[int, ...]:
        """The number of nodes in each layer."""
        return tuple(len(bias) for bias in self.biases)

    @property
    def _blocks(self) -> list[Block]:
        nodes: list[Block] = [Nodes(self.weights, self.biases, self.activation)]
        links: list[Block] = [DirectLinks(len(self.offset))]
        return (nodes if self.weights else []) + (links if self.direct else [])

    @property
    def _width(self) -> int:
        return sum(block.width for block in self._blocks)

    def _state(self) -> State:
        scaling = {"offset": self.offset, "factor": self.factor, "low": self.low, "high": self.high}
        return {**scaling, "blocks": [block.state() for block in self._blocks]}

    @classmethod
    def _from_state(cls, reader: Reader) -> Network:
        offset = reader.array("offset", None)
        reader.require(len(offset), "offset", "is empty")
        blocks = reader.parts("blocks")
        kinds = [block.choice("kind", *BLOCKS) for block in blocks]
        in_order = kinds and kinds == [kind for kind in BLOCKS if kind in kinds]
        reader.require(in_order, "blocks", "is empty or out of order")
        fields: State = {}
        for kind, block in zip(kinds, blocks, strict=True):
            fields.update(BLOCKS[kind].from_state(block, len(offset)).fields())
        low, high = (reader.array(name, len(offset), finite=False) for name in ("low", "high"))
        reader.require((low <= high).all(), "low", "is above 'high'")
        return cls(offset, reader.array("factor", len(offset)), low, high, **fields)

    def _export(self, graph: Graph, inputs: str, dtype: np.dtype[Any]) -> str:
        """Add the nodes that make the features from inputs of type `dtype`; return their name."""
        # In float32 the offset goes in two parts, so that a large one costs a column no digits.
        rounded = self.offset.astype(dtype)
        value = graph.add("Sub", inputs, rounded)
        if (rounded != self.offset).any():
            value = graph.add("Sub", value, graph.constant(self.offset - rounded, dtype))
        value = graph.add("Mul", value, graph.constant(self.factor, dtype))
        if np.isfinite([self.low, self.high]).any():
            value = graph.add("Max", value, graph.constant(self.low, dtype))
            value = graph.add("Min", value, graph.constant(self.high, dtype))
        if dtype != graph.dtype:
            value = graph.cast(value, graph.dtype)
        return graph.add("Concat", *(block.export(graph, value) for block in self._blocks), axis=1)
