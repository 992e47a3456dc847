"""The fit by passes: tune on a sample, then reweight and solve over all the rows until settled."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from robustelm._fitting.diagnosis import warn_unconverged
from robustelm._fitting.estimate import Estimate
from robustelm._fitting.in_memory import Task
from robustelm._fitting.sample import Sample
from robustelm._model.model import Model
from robustelm._settings.methods import Ridge
from robustelm._settings.options import Options
from robustelm._settings.rules import is_auto
from robustelm._types import Array

# A pass that moves the fit by less than this share of the noise is the last. What is still to come
# would change the test error by about the square of it.
_SETTLED = 0.02
_MOST_AUTO_PASSES = 30


def _tune(sample: Sample, options: Options) -> Model:
    data = sample.data.require_rows()
    # A given C is meant for all the rows, so each sampled row counts for those that it stands for.
    # A chosen C is a belief about the coefficients, which more rows don't change.
    if sample.rows_seen > data.rows and not is_auto(getattr(options.method, "C", "auto")):
        weights = np.ones(data.rows) if data.weights is None else data.weights
        data = data._replace(weights=weights * (sample.weight_seen / weights.sum()))
    return Task.of(data, options).fit(final=False)


def fit_by_passes(sample: Sample, sums_of: Callable[[Estimate], Array], options: Options) -> Model:
    """Fit the rows that `sample` was drawn from, and that `sums_of` makes one pass over."""
    threads, method = options.threads, options.method
    estimate = Estimate.of(_tune(sample, options), options.intercept)
    errors = estimate.errors(sample.data, threads)
    estimate = estimate.summarised(errors)
    history: list[float] = []
    while True:
        sums = sums_of(estimate)
        following, objective = estimate.solved(sums, threads)
        before, errors = errors, following.errors(sample.data, threads)
        # Bounded, so that a few rows with wild inputs don't keep the passes going.
        moved = np.minimum(np.abs(errors.residuals - before.residuals) / estimate.deviation, 1)
        settled = isinstance(method, Ridge) or (
            getattr(method, "tol", 1) > 0 and bool(np.mean(moved**2) <= _SETTLED**2)
        )
        if settled or len(history) + 1 == getattr(method, "max_iter", _MOST_AUTO_PASSES):
            break
        history.append(objective)
        estimate = following.summarised(errors)

    if not settled:
        warn_unconverged(method)
    return estimate.model(sums, errors, threads, history, settled)
