"""The way from the caller's table to a model's features."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from robustelm import _native
from robustelm._input.encoding import Encoding
from robustelm._input.encoding_state import encoding_from, encoding_state
from robustelm._io.state import Versioned
from robustelm._model.background import Background, Sample, assumed_background, background_from
from robustelm._model.head import Head
from robustelm._model.network import Network
from robustelm._support.lazy import lazy
from robustelm._support.state import Reader, State
from robustelm._types import FLOAT64, Array

if TYPE_CHECKING:
    from robustelm._core import HeadPredictor, Predictor
    from robustelm._io.onnx import Graph
    from robustelm._io.onnx_inputs import GraphInputs


@dataclass(frozen=True, eq=False, repr=False)
class Features(Versioned):
    """All that a model keeps when only its coefficients are solved again."""

    encoding: Encoding
    network: Network
    head: Head | None = None
    sample: Sample | None = None  # never saved
    saved_background: Background | None = None

    @classmethod
    def of_numbers(cls, network: Network, names: Any = None) -> Features:
        """Return the features of numeric columns, as format 1 had them."""
        return cls(Encoding.identity(len(network.offset), names), network)

    def changed(self, **changes: Any) -> Features:
        """Carry out `dataclasses.replace` of a model's ``network`` or ``feature_names``."""
        encoding = self.encoding
        if "feature_names" in changes:
            named = Encoding.identity(encoding.n_columns, changes.pop("feature_names"))
            encoding = replace(encoding, names=named.names, has_text_names=named.has_text_names)
        network = changes.pop("network", self.network)
        if changes:
            raise TypeError(f"a model has no field {next(iter(changes))!r}")
        if len(network.offset) == len(self.network.offset):
            return replace(self, encoding=encoding, network=network)
        if not encoding.is_identity:
            raise ValueError(f"network must have the model's {encoding.width} inputs")
        return Features.of_numbers(network, encoding.feature_names)

    @lazy
    def background(self) -> Background:
        """What predictions are explained against."""
        if self.saved_background is not None:
            return self.saved_background
        if self.sample is None:
            return assumed_background(self.network)
        codes = len(self.encoding.levels)
        return background_from(self.sample, self.encoding.sources, codes)

    def predictor(
        self, coef_rows: Array, dtype: np.dtype[Any], flat: bool = False
    ) -> Predictor | HeadPredictor:
        """Return the core's predictor. Each output's row of coefficients ends in its intercept."""
        if self.head is not None:
            return self.head.predictor(self.network, coef_rows, dtype, flat)
        return _native.core.Predictor(self.network, coef_rows, dtype, flat)

    @property
    def coef_units(self) -> Array:
        """What turns each output's score into about the size of y, of shape (outputs, 1) or (1, 1).

        A score under a power's link is near 1. Beside a tiny prediction, it would leave no digits
        of that in ``transform(X) @ coef + intercept``. Powers of two lose none on the way back.
        """
        if self.head is None:
            return np.ones((1, 1))
        powers, units = self.head.links.T[:2]
        return np.where(powers > 1, np.ldexp(0.5, np.frexp(units)[1]), 1.0)[:, None]

    def coefficients(self, coef_rows: Array, flat: bool, dtype: Any) -> tuple[Array, float | Array]:
        """Return a model's ``coef`` and ``intercept`` from the core's layout."""
        coef_rows = coef_rows if self.head is None else coef_rows * self.coef_units
        slopes = coef_rows[:, :-1].T
        if self.head is not None:  # what it adds to each output is a feature, of coefficient 1
            slopes = np.vstack([slopes, np.eye(len(coef_rows))])
        if flat:
            return slopes[:, 0].astype(dtype), float(coef_rows[0, -1])
        return slopes.astype(dtype, order="C"), coef_rows[:, -1].copy()

    def export(self, graph: Graph, coef_rows: Array) -> tuple[GraphInputs, str]:
        """Add the inputs and the nodes of predictions of shape (rows, outputs), and name both."""
        import json

        from robustelm._io.onnx_inputs import encoded

        if self.encoding.feature_names is not None:
            graph.metadata["feature_names"] = json.dumps(self.encoding.feature_names)
        declared = encoded(graph, self.encoding)
        inputs = declared.Z
        smooth = self.network._export(graph, inputs, declared.dtype)
        value = graph.add("MatMul", smooth, graph.constant(coef_rows[:, :-1].T))
        value = graph.add("Add", value, graph.constant(coef_rows[:, -1]))
        if self.head is not None:
            value = self.head.export(graph, inputs, smooth, value)
        # A graph can't refuse a row, and ONNX doesn't say what Max or Relu make of NaN. This is 0,
        # or NaN for a row that isn't finite.
        fault = graph.add("ReduceSum", graph.add("Sub", inputs, inputs), np.array([1], np.int64))
        return declared, graph.add("Add", value, graph.cast(fault, graph.dtype))

    def require_outputs(self, reader: Reader, outputs: tuple[int, ...]) -> None:
        """Raise unless a saved ``coef``, of these trailing axes, belongs to these features."""
        added = 0 if self.head is None else len(self.head.units)
        reader.require(added in (0, math.prod(outputs)), "coef", "has other outputs than the head")
        reader.array("coef", self.network._width + added, *outputs)

    def __str__(self) -> str:
        cells = [f"{self.head.blocks:,} blocks of cells"] if self.head and self.head.blocks else []
        return ", ".join([*map(str, self.network._blocks), *cells])

    def _state(self) -> State:
        return {
            "encoding": encoding_state(self.encoding),
            "network": self.network._state(),
            "head": None if self.head is None else self.head.state(),
            "background": self.background.rows,
            "background_weights": self.background.weights,
        }

    @classmethod
    def _from_state(cls, reader: Reader) -> Features:
        network = Network._from_state(reader.part("network"))
        inputs = len(network.offset)
        if not reader.has("encoding"):  # migrated from format 1
            names = reader.items("names", str) if reader.has("names") else None
            reader.require(names is None or len(names) == inputs, "names", f"are not {inputs}")
            return cls.of_numbers(network, names)
        encoding = encoding_from(reader.part("encoding"))
        reader.require(encoding.width == inputs, "encoding", f"doesn't give {inputs} inputs")
        rows = reader.array("background", None, inputs)
        reader.require(len(rows), "background", "is empty")
        background = Background.even(rows)
        if reader.has("background_weights"):  # since format 3
            weights = reader.array("background_weights", len(rows), dtype=FLOAT64)
            are_shares = weights.min() > 0 and weights.max() <= 1 and np.isclose(weights.sum(), 1)
            reader.require(are_shares, "background_weights", "are not shares")
            background = Background(rows, weights)
        head = Head.from_state(reader.part("head"), network) if reader.has("head") else None
        return cls(encoding, network, head, saved_background=background)
