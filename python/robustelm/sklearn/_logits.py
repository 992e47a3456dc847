"""A classifier's logits as a `Model`, which later rows can move."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from robustelm import _native
from robustelm._input.data import Data
from robustelm._model.classifier import Classifier
from robustelm._model.head import Head
from robustelm._model.model import Model
from robustelm._model.noise import Noise
from robustelm._model.posterior import Posterior
from robustelm._model.solution import Solution
from robustelm._model.verdict import Verdict
from robustelm._settings.methods import Method
from robustelm._support.randomness import generator
from robustelm._types import FLOAT64, Array
from robustelm.sklearn._calibration import core_scores

if TYPE_CHECKING:
    from robustelm._core import FitResult

_NOISE_ROWS = 512
_STEP_ROWS = 256  # a Newton step on more rows than the model has learnt from would overshoot


def _for_both(values: Array, axis: int = 0) -> Array:
    """Return what gives the log-odds of two classes as what gives a logit for each."""
    return np.concatenate([-values / 2, values / 2], axis=axis)


def _head_for_both(head: Head) -> Head:
    cells = head.cells
    levels = [{**table, "values": _for_both(table["values"], 1)} for table in cells["levels"]]
    cells = {**cells, "values": _for_both(cells["values"], 1), "levels": levels}
    return Head(
        cells, *(np.repeat(each, 2, axis=0) for each in (head.guide, head.units, head.links))
    )


def rescaled(model: Model, factor: float, bias: Array) -> Model:
    """Return the model that predicts ``factor * prediction + bias``."""
    features, rows = model._features, factor * model._coef_rows.astype(FLOAT64)
    rows[:, -1] += bias
    if (head := features.head) is not None:
        features = replace(features, head=replace(head, units=factor * head.units))
    coef, intercept = features.coefficients(rows, False, model.dtype)
    solution = replace(model.solution, coef=coef)
    return replace(model, _features=features, intercept=intercept, solution=solution)


def logit_model(classifier: Classifier, result: FitResult, codes: Array, method: Method) -> Model:
    """Return the model with an output for each class. Its residuals are those of one-hot labels."""
    features, rows, judged = classifier._features, classifier._coef_rows, classifier.solution
    assert judged.probabilities is not None
    assert judged.outlier_probability is not None
    if len(rows) == 1:
        head = None if features.head is None else _head_for_both(features.head)
        features, rows = replace(features, head=head), _for_both(rows)
    targets = (codes[:, None] == np.arange(len(rows))).astype(FLOAT64)
    residuals = targets - judged.probabilities
    few = generator().integers(len(codes), size=_NOISE_ROWS)
    noise = _native.core.judge_residuals(targets[few], residuals[few], None, FLOAT64)["noise"]
    coef, intercept = features.coefficients(rows, False, classifier.dtype)
    solution = Solution(
        coef=coef,
        objective=judged.objective,
        converged=True,
        method=method,
        residuals=residuals,
        weights=1 - judged.outlier_probability,
        _evidence=Verdict(Noise(**noise), judged.outliers),
        trace=judged.trace,
    )
    return Model(
        features,
        intercept,
        solution,
        Posterior(**result.factorisation.posterior()),
        result.penalties,
    )


def _stepped(model: Model, rows: Data, confusion: Array, decay: float, threads: int) -> Model:
    """Take one Newton step, in which the earlier rows are a normal prior on the smooth layer."""
    inputs, before = model._features.encoding.apply(rows.X, threads), model._posterior
    assert rows.weights is not None
    assert model._penalties is not None
    scores = core_scores(model._predictor.predict(inputs, threads))
    pulls, weights = _native.core.label_slopes(scores, rows.y, confusion)
    pulls = (_for_both(pulls, 1) if len(confusion) == 2 else pulls) * rows.weights[:, None]
    weights = weights * rows.weights
    H = model._projector.transform(inputs, threads).astype(FLOAT64)

    covariance = before.basis @ before.basis.T
    if before.isotropic > 0:
        covariance = before.isotropic * np.eye(len(covariance)) - covariance
    precision = decay * np.linalg.inv(covariance) + (1 - decay) * np.diag(model._penalties)
    mean, base = before.mean, 0.0
    if before.base > 0:  # there is an intercept, so the sums are about the mean
        earlier = decay / before.base
        base = 1 / (earlier + weights.sum())
        mean = base * (earlier * before.mean + weights @ H)
        precision += earlier * np.outer(before.mean - mean, before.mean - mean)
    H -= mean
    basis = np.linalg.inv(np.linalg.cholesky(precision + (H.T * weights) @ H)).T
    slopes = pulls.T @ H @ basis @ basis.T
    step = np.column_stack([slopes, base * pulls.sum(axis=0) - slopes @ mean])

    coef, intercept = model._features.coefficients(model._coef_rows + step, False, model.dtype)
    verdict = Verdict(model.solution._verdict.noise, None)
    solution = replace(model.solution, coef=coef, residuals=None, weights=None, _evidence=verdict)
    posterior = Posterior(mean, base, 0.0, basis)
    return replace(model, intercept=intercept, solution=solution, _uncertainty=posterior)


def continued(model: Model, rows: Data, confusion: Array, forget: float, threads: int) -> Model:
    """Return the logits after more rows, whose weights are in units of the first rows' mean."""
    for start in range(0, rows.rows, _STEP_ROWS):
        part = rows.take(slice(start, start + _STEP_ROWS))
        model = _stepped(model, part, confusion, forget**part.rows, threads)
    return model
