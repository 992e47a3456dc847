"""Fitting rows that are in memory."""

from __future__ import annotations

from typing import Any

import numpy as np

from robustelm import _native
from robustelm._fitting.diagnosis import warn_about, warn_unconverged
from robustelm._fitting.memory import Needs
from robustelm._input.data import Data
from robustelm._model.model import Model, split_coef
from robustelm._model.network import Network
from robustelm._model.noise import Evidence, TrainingRows, Verdict
from robustelm._model.solution import Solution
from robustelm._settings.methods import SuBER
from robustelm._settings.options import Options
from robustelm._support.memory import require_memory
from robustelm._types import Array


def _with_deleted_rows(result: dict[str, Any], data: Data, options: Options) -> None:
    """Extend the per-row results to the rows of weight 0, which the core never saw."""
    assert data.weights is not None
    deleted = data.take(data.weights == 0)
    predictor = _native.core.Predictor(
        Network(**result["network"]), result["coef"], np.dtype(np.float64), False
    )
    fitted = predictor.predict(deleted.for_core()[0], options.threads)
    for name, values in (("residuals", deleted.y - fitted), ("weights", 0.0)):
        whole: Array = np.empty((data.rows, *result[name].shape[1:]))
        whole[data.weights > 0], whole[data.weights == 0] = result[name], values
        result[name] = whole


def _evidence(
    result: dict[str, Any], data: Data, positive: Data, options: Options
) -> Evidence | Verdict:
    present = None if data.weights is None else data.weights > 0
    if "verdict" in result:
        return Verdict.of(result["verdict"], present)
    return TrainingRows(
        result["factorisation"],
        positive.y.copy(),
        result["residuals"],
        None if positive.weights is None else positive.weights.copy(),
        present,
        result["weights"] if isinstance(options.method, SuBER) else None,
    )


def fit_in_memory(
    data: Data, options: Options, final: bool = True, needs: Needs | None = None
) -> Model:
    """Fit checked rows with one call to the core. One that isn't `final` needn't converge."""
    positive = data.require_rows().positive()
    options = options.for_inputs(data.X)
    needs = needs or Needs.of(options, positive.rows, data.X.shape[1], data.y.shape[1])
    require_memory(
        needs.total(positive.rows),
        f"fitting {positive.rows:,} rows with {needs.features:,} features",
        "use fewer nodes or rows",
    )
    result = _native.core.fit(*positive.for_core(), options.for_core())
    method = options.method
    warn_about(result, method, positive.y)
    evidence = _evidence(result, data, positive, options)
    if positive is not data:
        _with_deleted_rows(result, data, options)
    if final and not result["converged"]:
        warn_unconverged(method)

    coef, intercept = split_coef(result["coef"], data.flat, options.dtype)
    chosen = {name: value for name, value in result["chosen"].items() if name in method._rules}
    if "start" in method._rules:
        chosen["start"] = method._given()["start"]
    solution = Solution(
        coef=coef,
        objective=result["objective"],
        converged=result["converged"],
        method=method._copy(**chosen),
        residuals=result["residuals"][:, 0] if data.flat else result["residuals"],
        weights=result["weights"],
        _evidence=evidence,
    )
    penalties = result["penalties"] if len(result["penalties"]) else None
    network = Network(**result["network"])
    return Model(network, intercept, solution, data.names, result["factorisation"], penalties)
