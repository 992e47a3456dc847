"""What Auto puts after the smooth layer; cpp/features/head.hpp gives the formula."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from robustelm import _native
from robustelm._model.cells import export_cells, read_cells
from robustelm._model.network import Network
from robustelm._support.state import Reader, State
from robustelm._types import FLOAT64, Array

if TYPE_CHECKING:
    from robustelm._core import HeadPredictor
    from robustelm._io.onnx import Graph

_SOFTNESS = 0.15  # Link::kSoftness


@dataclass(frozen=True, eq=False, repr=False)
class Head:
    """The cells and each output's link. It takes the core's fields as keywords."""

    cells: State
    guide: Array  # (outputs, features + 1)
    units: Array  # (outputs,)
    links: Array  # (outputs, 4): the power, the unit, and the least and greatest prediction

    @property
    def blocks(self) -> int:
        """The number of blocks of cells."""
        return len(self.cells["inputs"])

    def predictor(
        self, network: Network, coef_rows: Array, dtype: np.dtype[Any], flat: bool = False
    ) -> HeadPredictor:
        """Return the core's predictor, for coefficients of the smooth layer alone."""
        return _native.core.HeadPredictor(network, coef_rows, self.state(), dtype, flat)

    def export(self, graph: Graph, inputs: str, features: str, smooth: str) -> str:
        """Add the nodes of the prediction, of shape (rows, outputs) and in the graph's type.

        `inputs` names the encoded columns, `features` H, and `smooth` its product with the
        coefficients, of shape (rows, outputs).
        """
        guide = graph.add("MatMul", features, graph.constant(self.guide[:, :-1].T))
        guide = graph.add("Add", guide, graph.constant(self.guide[:, -1]))
        both = graph.add("Concat", graph.cast(inputs, FLOAT64), graph.cast(guide, FLOAT64), axis=1)
        score = graph.cast(smooth, FLOAT64)
        if cells := export_cells(graph, self.cells, both):
            score = graph.add("Add", score, graph.add("Mul", cells, self.units))
        return graph.cast(self._export_link(graph, score), graph.dtype)

    def _export_link(self, graph: Graph, score: str) -> str:
        powers, units, lows, highs = self.links.T
        if (powers > 1).any():
            square = graph.add("Add", graph.add("Mul", score, score), np.array(_SOFTNESS**2))
            root = graph.add("Add", score, graph.add("Sqrt", square))
            mean = graph.add("Pow", graph.add("Mul", root, np.array(0.5)), powers)
            score = graph.add("Where", powers > 1, graph.add("Mul", mean, units), score)
        return graph.add("Min", graph.add("Max", score, lows), highs)

    def state(self) -> State:
        """Return the fields, as they are saved and as the core reads them."""
        return {"cells": self.cells, "guide": self.guide, "units": self.units, "links": self.links}

    @classmethod
    def from_state(cls, reader: Reader, network: Network) -> Head:
        """Return the head of a network, or raise ValueError."""
        units = reader.array("units", None, dtype=FLOAT64)
        reader.require(len(units), "units", "is empty")
        head = cls(
            read_cells(reader.part("cells"), len(units)),
            reader.array("guide", len(units), network._width + 1),
            units,
            reader.array("links", len(units), 4, dtype=FLOAT64, finite=False),
        )
        head.predictor(network, head.guide, FLOAT64)  # the core checks the rest
        return head
