"""`Model.predict_quantiles` as nodes of an ONNX graph. All of it is in float64."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from robustelm._model.auto_errors import MOST_LOG_SPREAD, AutoErrors, QuantileTable
from robustelm._model.cells import export_cells
from robustelm._model.ignorance import MOST_VARIANCE
from robustelm._model.simple_errors import SimpleErrors
from robustelm._types import FLOAT64, Array

if TYPE_CHECKING:
    from robustelm._input.horizon import Horizon
    from robustelm._io.onnx import Graph
    from robustelm._io.onnx_inputs import GraphInputs
    from robustelm._model.model import Model

_SECOND_AXIS, _THIRD_AXIS = np.array([1], np.int64), np.array([2], np.int64)


def _number(value: float) -> Array:
    return np.array(value, FLOAT64)


def _clipped(graph: Graph, values: str, low: float, high: float) -> str:
    return graph.add("Min", graph.add("Max", values, _number(low)), _number(high))


def _column(graph: Graph, matrix: str, place: int) -> str:
    return graph.cast(graph.add("Gather", matrix, np.array([place], np.int64), axis=1), FLOAT64)


def _interpolated(graph: Graph, values: str, knots: Array, table: Array) -> str:
    """Return a row of the table for each of the values, of shape (rows, 1)."""
    if len(knots) == 1:
        return graph.add("Add", graph.add("Mul", values, _number(0)), table)
    parts = graph.add("Div", graph.add("Sub", values, knots[:-1]), np.diff(knots))
    steps = graph.add("MatMul", _clipped(graph, parts, 0, 1), np.diff(np.eye(len(knots)), axis=0))
    return graph.add("MatMul", graph.add("Add", steps, np.eye(len(knots))[0]), table)


def _leverages(graph: Graph, model: Model, inputs: GraphInputs) -> str:
    posterior = model._posterior
    features = graph.cast(model._unclipped._export(graph, inputs.Z, inputs.dtype), FLOAT64)
    centred = graph.add("Sub", features, posterior.mean.astype(FLOAT64))
    whitened = graph.add("MatMul", centred, posterior.basis.astype(FLOAT64))
    form = graph.add("ReduceSumSquare", whitened, axes=[1])
    if posterior.isotropic > 0:
        size = graph.add("ReduceSumSquare", centred, axes=[1])
        form = graph.add("Sub", graph.add("Mul", size, _number(posterior.isotropic)), form)
    return graph.add("Add", graph.add("Max", form, _number(0)), _number(posterior.base))


def _spans_beyond(graph: Graph, times: str, horizon: Horizon) -> str:
    later = graph.add("Sub", times, _number(horizon.latest))
    earlier = graph.add("Sub", _number(horizon.earliest), times)
    spans = graph.add("Div", graph.add("Max", later, earlier, _number(0)), _number(horizon.unit))
    is_new = graph.add(  # false for a gap
        "And",
        graph.add("Greater", times, _number(horizon.before)),
        graph.add("Less", times, _number(horizon.after)),
    )
    return graph.add("Where", is_new, spans, _number(0))


def _added_variances(graph: Graph, model: Model, inputs: GraphInputs) -> Iterator[str]:
    """Yield the terms of `Ignorance.of_rows`."""
    encoding, ignorance = model._features.encoding, model._ignorance
    for at, positions in inputs.positions.items():
        treatment = encoding.treatments[at]
        lacking = np.zeros((len(treatment.levels) + 2, 1))
        lacking[-2:, 0] = 1 - treatment.unmet, at not in encoding.takes_gaps_in
        yield graph.add("Gather", ignorance.of_column(at) * lacking, positions, axis=0)
    for at, source in inputs.numbers.items():
        if encoding.takes_missing and at not in encoding.takes_gaps_in:
            gaps = graph.add("IsNaN", _column(graph, *source))
            yield graph.add("Where", gaps, _number(ignorance.of_column(at)), _number(0))
        if at in encoding.horizons:
            spans = _spans_beyond(graph, _column(graph, *source), encoding.horizons[at])
            linear, square = map(_number, ignorance.of_drift(at))
            yield graph.add("Mul", graph.add("Add", graph.add("Mul", spans, square), linear), spans)


def _widenings(graph: Graph, model: Model, inputs: GraphInputs) -> str:
    """Return the factor on each row's noise that is the same for all outputs."""
    variance = graph.add("Add", _leverages(graph, model, inputs), _number(1))
    if model._features.encoding.may_meet_unknown:
        added = graph.add("Sum", _number(0), *_added_variances(graph, model, inputs))
        variance = graph.add("Add", variance, graph.add("Min", added, _number(MOST_VARIANCE)))
    return graph.add("Sqrt", variance)


def _looked_up(graph: Graph, table: QuantileTable, means: str, widenings: str) -> str:
    _, columns, shares = table.table.shape
    at_mean = _interpolated(graph, means, table.means, table.table.reshape(len(table.means), -1))
    at_mean = graph.add("Reshape", at_mean, np.array([-1, columns, shares], np.int64))
    weights = _interpolated(graph, widenings, table.widenings, np.eye(columns))
    value = graph.add("MatMul", graph.add("Unsqueeze", weights, _SECOND_AXIS), at_mean)
    beyond = graph.add("Sub", means, _clipped(graph, means, table.means[0], table.means[-1]))
    value = graph.add("Add", value, graph.add("Unsqueeze", beyond, _THIRD_AXIS))
    return _clipped(
        graph, graph.add("Round", value) if table.whole else value, table.low, table.high
    )


def _of_auto(
    graph: Graph, errors: AutoErrors, Z: str, predicted: str, widenings: str, shares: Array
) -> str:
    spreads, found = export_cells(graph, errors.spread, graph.cast(Z, FLOAT64)), []
    for output in range(len(errors.outputs)):
        if (table := errors.quantile_table(output, shares)) is None:
            raise ValueError(
                "cannot export the quantiles of a model that robustelm 0.2 fitted; fit it again"
            )
        own = widenings
        if spreads is not None:
            spread = _clipped(
                graph, _column(graph, spreads, output), -MOST_LOG_SPREAD, MOST_LOG_SPREAD
            )
            own = graph.add("Mul", own, graph.add("Exp", spread))
        found.append(_looked_up(graph, table, _column(graph, predicted, output), own))
    return graph.add("Concat", *found, axis=1)


def _of_simple(
    graph: Graph, errors: SimpleErrors, predicted: str, widenings: str, shares: Array
) -> str:
    scales = errors.scales if errors.high > errors.low else errors.scales[:1]
    levels = np.linspace(errors.low, errors.high, len(scales))
    spreads = _interpolated(graph, _column(graph, predicted, 0), levels, scales[:, None])
    spreads = graph.add("Unsqueeze", graph.add("Mul", spreads, widenings), _THIRD_AXIS)
    means = graph.add("Unsqueeze", graph.cast(predicted, FLOAT64), _THIRD_AXIS)
    return graph.add("Add", means, graph.add("Mul", spreads, errors.signed_reaches(shares)))


def export_quantiles(
    graph: Graph, model: Model, inputs: GraphInputs, predicted: str, shares: Array
) -> str:
    """Add the nodes of quantiles of shape (rows, outputs, shares), and return their name."""
    errors, widenings = model.solution._conclusion.errors, _widenings(graph, model, inputs)
    if isinstance(errors, SimpleErrors):
        found = _of_simple(graph, errors, predicted, widenings, shares)
    else:
        found = _of_auto(graph, errors, inputs.Z, predicted, widenings, shares)
    # This is 0, or NaN for a row that has no prediction.
    fault = graph.add("Unsqueeze", graph.add("Sub", predicted, predicted), _THIRD_AXIS)
    return graph.add("Add", graph.cast(found, graph.dtype), fault)
