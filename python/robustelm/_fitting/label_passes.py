"""Classifying by passes: fit a sample, then take Newton steps over all the rows until settled."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from robustelm import _native
from robustelm._fitting.classify_in_memory import Classified, classify_in_memory
from robustelm._fitting.diagnosis import warn_unconverged
from robustelm._fitting.in_memory import Task
from robustelm._fitting.label_estimate import LabelEstimate
from robustelm._fitting.passes import MOST_AUTO_PASSES, SETTLED, Pass
from robustelm._fitting.rows import Sample
from robustelm._input.data import Data
from robustelm._input.learning import Replay
from robustelm._model.labels import Doubts, LabelSolution, totals_of
from robustelm._settings.options import Options
from robustelm._types import Array

# All classes share a row's curvature p (1 - p), but the gap between two logits has twice that.
# Undamped, the steps would swing about the answer.
_DAMPING_OF_MANY_CLASSES = 2
_CALIBRATED_ROWS = 16_384


class Judging(NamedTuple):
    """A pass that finds the probabilities of raw rows, here or on a worker."""

    encode: Replay
    estimate: LabelEstimate
    confusion: Array  # that doubts even a few labels
    threads: int

    def probabilities(self, data: Data) -> Array:
        """Return each true class's, of shape (rows, classes)."""
        return self.estimate.probabilities(self.encode(data, self.threads), self.threads)

    def sums(self, data: Data) -> Array | float:
        """Return the totals of rows whose weights are positive."""
        if not data.rows:
            return 0.0
        codes = data.y[:, 0].astype(np.intp)
        doubts = Doubts.of(self.probabilities(data), codes, self.confusion)
        return totals_of(doubts, codes, len(self.confusion))


class LabelsPassed(NamedTuple):
    """What the passes came to."""

    fit: Classified  # its solution is still the sample's, apart from the objective
    judging: Judging

    def with_totals(self, totals: Array) -> Classified:
        """Return the fit with the totals of all the rows, and nothing about any one of them."""
        classifier = self.fit.classifier
        sampled = classifier.solution
        solution = LabelSolution._of_totals(sampled.confusion, sampled.objective, totals)
        solution = replace(solution, sensitivity=sampled.sensitivity)
        return self.fit._replace(classifier=replace(classifier, solution=solution))


def _believed_confusion(solution: LabelSolution, sample: Data) -> Array:
    """Return the confusion that takes a few exceptions for true, as the fit itself does."""
    assert solution.probabilities is not None
    rows = slice(_CALIBRATED_ROWS)  # a sample is in random order
    logits = np.log(np.maximum(solution.probabilities[rows], 1e-300))
    scores = np.diff(logits, axis=1) if logits.shape[1] == 2 else logits
    return _native.core.calibrate(scores, sample.y[rows], sample.weights_or_ones[rows], False)[2]


def _has_settled(before: Array, after: Array) -> bool:
    """Compare the probabilities' move with the noise of a label."""
    return bool(np.mean((after - before) ** 2) <= SETTLED**2 * np.mean(after * (1 - after)))


def classify_by_passes(
    sample: Sample, classes: Array, sums_of: Callable[[Any], Array], options: Options
) -> LabelsPassed:
    """Fit the rows that `sample` was drawn from, and that `sums_of` makes one pass over."""
    threads, unit = options.threads, sample.require_rows().mean_weight
    data = sample.data.with_weights_over(unit)
    task = Task.of(data, options._replace(missing="allow") if sample.has_gaps else options)
    fit, encode = classify_in_memory(data, classes, task), task.learned.replay(data)
    classifier, posterior, penalties = fit
    solution = classifier.solution
    estimate = LabelEstimate.of(
        classifier._features,
        classifier._coef_rows,
        posterior,
        penalties,
        _believed_confusion(solution, data),
        classifier.dtype,
        _DAMPING_OF_MANY_CLASSES if len(classes) > 2 else 1,
    )
    if sample.rows_seen > data.rows:
        after, costs = estimate.probabilities(task.seen, threads), []
        for _ in range(MOST_AUTO_PASSES):
            sums = sums_of(Pass(encode, estimate, threads, unit))
            estimate, cost, posterior = estimate.solved(sums, threads)
            costs.append(cost / sample.rows_seen)
            before, after = after, estimate.probabilities(task.seen, threads)
            if _has_settled(before, after):
                break
        else:
            warn_unconverged(options.method)
        solution = replace(solution, objective=np.array(costs))
        classifier = replace(classifier, _coef_rows=estimate.coef, solution=solution)
    judging = Judging(encode, estimate, solution.confusion, threads)
    return LabelsPassed(Classified(classifier, posterior, penalties), judging)
