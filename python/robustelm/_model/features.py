"""The way from the caller's table to a model's features."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from robustelm import _native
from robustelm._input.encoding import Encoding
from robustelm._io.state import Versioned
from robustelm._model.background import assumed_background, background_from
from robustelm._model.network import Network
from robustelm._support.lazy import lazy
from robustelm._support.state import Reader, State
from robustelm._types import FLOAT64, Array, Table, read_only

if TYPE_CHECKING:
    import numpy as np

    from robustelm._core import Predictor
    from robustelm._io.onnx import Graph


@dataclass(frozen=True, eq=False, repr=False)
class Features(Versioned):
    """All that a model keeps when only its coefficients are solved again."""

    encoding: Encoding
    network: Network
    head: None = None
    sample: Table = None  # a few encoded training rows; never saved
    saved_background: Array | None = None

    @classmethod
    def plain(cls, network: Network, names: Any = None) -> Features:
        """Return the features of numeric columns, as format 1 had them."""
        return cls(Encoding.identity(len(network.offset), names), network)

    @lazy
    def background(self) -> Array:
        """Encoded rows that resemble the training rows, of shape (rows, inputs)."""
        if self.saved_background is not None:
            return self.saved_background
        if self.sample is None:
            return read_only(assumed_background(self.network))
        codes = len(self.encoding.levels)
        return read_only(background_from(self.sample, self.encoding.sources, codes))

    def predictor(self, coef_rows: Array, dtype: np.dtype[Any], flat: bool = False) -> Predictor:
        """Return the core's predictor. Each output's row of coefficients ends in its intercept."""
        return _native.core.Predictor(self.network, coef_rows, dtype, flat)

    def export(self, graph: Graph, coef: Array, intercept: float | Array) -> str:
        """Add the inputs and the nodes of a prediction to a graph, and return its name."""
        from robustelm._io.onnx_inputs import encoded

        if self.encoding.feature_names is not None:
            graph.metadata["feature_names"] = json.dumps(self.encoding.feature_names)
        inputs = encoded(graph, self.encoding)
        smooth = self.network._export(
            graph, inputs, graph.dtype if self.encoding.plain else FLOAT64
        )
        value = graph.add("MatMul", smooth, graph.constant(coef))
        return graph.add("Add", value, graph.constant(intercept))

    def __str__(self) -> str:
        return ", ".join(map(str, self.network._blocks))

    def _state(self) -> State:
        return {
            "encoding": self.encoding.state(),
            "network": self.network._state(),
            "background": self.background,
        }

    @classmethod
    def _from_state(cls, reader: Reader) -> Features:
        network = Network._from_state(reader.part("network"))
        inputs = len(network.offset)
        if not reader.has("encoding"):  # migrated from format 1
            names = reader.items("names", str) if reader.has("names") else None
            reader.require(names is None or len(names) == inputs, "names", f"are not {inputs}")
            return cls.plain(network, names)
        encoding = Encoding.from_state(reader.part("encoding"))
        reader.require(encoding.width == inputs, "encoding", f"doesn't give {inputs} inputs")
        background = reader.array("background", None, inputs)
        reader.require(len(background), "background", "is empty")
        return cls(encoding, network, saved_background=background)
