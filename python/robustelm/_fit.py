"""Fitting rows that are in memory."""

from __future__ import annotations

from typing import Any

import numpy as np

from robustelm import _native
from robustelm._data import Data
from robustelm._memory import Needs, require_memory
from robustelm._methods import Method, Ridge, SuBER
from robustelm._model import Model, split_coef
from robustelm._network import Network
from robustelm._noise import Evidence, TrainingRows, Verdict
from robustelm._options import Options
from robustelm._solution import Solution
from robustelm._types import Array
from robustelm._warnings import AssumptionWarning, ConvergenceWarning, InterpolationWarning, warn

# Above this share of clear outliers, "most rows are sound" is in doubt.
_DOUBTFUL_SHARE = 0.45
_LEAST_ROWS_TO_DOUBT = 50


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


def warn_unconverged(method: Method) -> None:
    """Report that a method reached ``max_iter``, unless ``tol=0`` asked for just that."""
    if getattr(method, "tol", None) != 0:
        limit = f"max_iter={method.max_iter}" if hasattr(method, "max_iter") else "its last step"
        warn(
            f"{method._name} reached {limit} before it converged; the model is usable",
            ConvergenceWarning,
        )


def _warn_about(result: dict[str, Any], options: Options, rows: int) -> None:
    if (share := result["outlier_share"]) > _DOUBTFUL_SHARE and rows >= _LEAST_ROWS_TO_DOUBT:
        warn(
            f"about {share:.0%} of the rows look wrong, but {options.method._name} assumes that "
            "clearly more than half are sound, so it may have followed the wrong ones; look for "
            "two populations in the data, or for a missing input that would tell them apart",
            AssumptionWarning,
        )
    if result["interpolates"] and not isinstance(options.method, Ridge):
        warn(
            f"{options.method._name} interpolates the rows that it kept, wrong ones included; "
            "use a lower C or fewer nodes",
            InterpolationWarning,
        )


def fit_in_memory(data: Data, options: Options, final: bool = True) -> Model:
    """Fit checked rows with one call to the core. One that isn't `final` needn't converge."""
    positive = data.require_rows().positive()
    options = options.for_inputs(data.X)
    needs = Needs.of(options, positive.rows, data.X.shape[1], data.y.shape[1])
    require_memory(
        needs.total(positive.rows),
        f"fitting {positive.rows:,} rows with {needs.features:,} features",
        "use fewer nodes or rows",
    )
    result = _native.core.fit(*positive.for_core(), options)
    evidence = _evidence(result, data, positive, options)
    if positive is not data:
        _with_deleted_rows(result, data, options)
    _warn_about(result, options, positive.rows)
    method = options.method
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
