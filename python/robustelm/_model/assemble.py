"""Wraps the core's result of a fit as a model."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from robustelm._input.encoded import Encoded
from robustelm._input.encoding import Encoding
from robustelm._model.auto_errors import AutoErrors
from robustelm._model.background import sample_of
from robustelm._model.conclusion import InSample, OutOfFold, Pending
from robustelm._model.features import Features
from robustelm._model.head import Head
from robustelm._model.model import Model
from robustelm._model.network import Network
from robustelm._model.solution import Solution
from robustelm._settings.options import Options
from robustelm._types import FLOAT64, Array

if TYPE_CHECKING:
    from robustelm._core import FitResult


def _pending(result: FitResult, seen: Encoded, present: Array | None, options: Options) -> Pending:
    if result.errors is not None and result.rows is not None:
        return OutOfFold(AutoErrors(**result.errors), seen.y.copy(), present, result.rows)
    return InSample(
        result.factorisation,
        seen.y.copy(),
        result.residuals,
        None if seen.weights is None else seen.weights.copy(),
        present,
        result.weights if options.method._traits.drops_rows else None,
    )


def _spread_out(values: Array, present: Array, others: Array | float) -> Array:
    whole = np.empty((len(present), *values.shape[1:]))
    whole[present], whole[~present] = values, others
    return whole


def model_of(
    result: FitResult, encoding: Encoding, rows: Encoded, seen: Encoded, options: Options
) -> Model:
    """Return the model of these rows. The core has `seen` those with weight."""
    head = None if result.head is None else Head(**result.head)
    explains = options.hidden is not None  # `solve` doesn't
    sample = sample_of(seen.Z, seen.y - result.residuals) if explains else None
    features = Features(encoding, Network(**result.network), head, sample)
    residuals, weights, present = result.residuals, result.weights, None
    if seen.rows < rows.rows:
        present = rows.present
        deleted = rows.take(~present)
        predictor = features.predictor(result.coef, FLOAT64)
        fitted = predictor.predict(deleted.for_core()[0], options.threads)
        residuals = _spread_out(residuals, present, deleted.y - fitted)
        weights = _spread_out(weights, present, 0.0)

    coef, intercept = features.coefficients(result.coef, rows.flat, options.dtype)
    solution = Solution(
        coef=coef,
        objective=result.objective,
        converged=result.converged,
        method=options.method._with_choices(result.chosen),
        residuals=residuals[:, 0] if rows.flat else residuals,
        weights=weights,
        _pending=_pending(result, seen, present, options),
        trace=result.trace,
    )
    penalties = result.penalties if len(result.penalties) else None
    return Model(features, intercept, solution, result.factorisation, penalties)
