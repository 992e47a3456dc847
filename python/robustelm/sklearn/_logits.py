"""A classifier's logits as a `Model`, which later rows can move."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from robustelm import _native
from robustelm._fitting.classify_in_memory import Classified
from robustelm._fitting.label_estimate import LabelEstimate
from robustelm._input.data import Data
from robustelm._model.conclusion import Conclusion
from robustelm._model.head import Head
from robustelm._model.model import Model
from robustelm._model.simple_errors import SimpleErrors
from robustelm._model.solution import Solution
from robustelm._settings.methods import Method
from robustelm._support.randomness import generator
from robustelm._types import FLOAT64, Array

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


def logit_model(fit: Classified, codes: Array, method: Method) -> Model:
    """Return the model with an output for each class. Its residuals are those of one-hot labels."""
    classifier, posterior, penalties = fit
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
        _pending=Conclusion(SimpleErrors(**noise), judged.outliers),
        trace=judged.trace,
    )
    return Model(features, intercept, solution, posterior, penalties)


def continued(model: Model, rows: Data, confusion: Array, forget: float, threads: int) -> Model:
    """Return the logits after more rows, whose weights are in units of the first rows' mean.

    Each Newton step adds some rows' sums to those of the rows before, which keep the curvatures
    that they had when they came.
    """
    features, posterior = model._features, model._posterior
    if "_sums" in vars(model):  # finding them again takes longer than a step
        estimate, sums = vars(model)["_sums"]
        estimate = replace(estimate, confusion=confusion)
    else:
        assert model._penalties is not None
        estimate = LabelEstimate.of(
            features, model._coef_rows, posterior, model._penalties, confusion, model.dtype
        )
        sums = estimate.sums_behind(posterior)
    encoded = features.encoding.encode(rows, threads)
    for start in range(0, rows.rows, _STEP_ROWS):
        part = encoded.take(slice(start, start + _STEP_ROWS))
        sums = forget**part.rows * sums + estimate.sums(part, threads)
        estimate, _, posterior = estimate.solved(sums, threads)

    coef, intercept = features.coefficients(estimate.coef, False, model.dtype)
    conclusion = Conclusion(model.solution._conclusion.errors, None)
    solution = replace(model.solution, coef=coef, residuals=None, weights=None, _pending=conclusion)
    moved = replace(model, intercept=intercept, solution=solution, _uncertainty=posterior)
    vars(moved)["_sums"] = estimate, sums
    return moved
