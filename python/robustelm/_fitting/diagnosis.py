"""The warnings that a finished fit may call for."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from robustelm._input.encoded import Encoded
from robustelm._model.verdicts import UNEXPLAINED
from robustelm._settings.methods import Method
from robustelm._settings.options import Options
from robustelm._types import Array
from robustelm._warnings import AssumptionWarning, ConvergenceWarning, InterpolationWarning, warn

if TYPE_CHECKING:
    from robustelm._core import FitResult

# Above this share of clear outliers, "most rows are sound" is in doubt.
_DOUBTFUL_SHARE = 0.45
_LEAST_ROWS_TO_DOUBT = 50
# A fifth of the residuals of ordinary noise are within this share of their median size.
_NEAR, _HOLLOW_SHARE = 0.4, 0.04
# In a cluster, this share of the misses are within this part of their median.
_CLUSTER_SHARE, _CLUSTER_WIDTH = 0.7, 0.25
_FEWEST_CLUSTER_ROWS, _MOST_CLUSTER_ROWS, _MOST_SILENT_CHANGE = 10, 20_000, 0.05
# A tail is long if sound targets reach this many times their mean. It may go on as far again.
_LONG_TAIL = 10


def warn_unconverged(method: Method) -> None:
    """Report that a method reached ``max_iter``, unless ``tol=0`` asked for just that."""
    if not method._runs_every_step:
        limit = f"max_iter={method._max_steps}" if method._max_steps else "its last step"
        warn(
            f"{method._name} reached {limit} before it converged; the model is usable",
            ConvergenceWarning,
        )


def warn_interpolating(method: Method) -> None:
    """Report a robust fit that passes through every row that it trusts."""
    if method._traits.robust:
        warn(
            f"{method._name} interpolates the rows that it kept, wrong ones included; "
            "use a lower C or fewer nodes",
            InterpolationWarning,
        )


def _lies_between_two_halves(y: Array, residuals: Array) -> bool:
    sizes = np.abs(residuals)
    median = np.partition(sizes, len(sizes) // 2)[len(sizes) // 2]  # np.median imports numpy.ma
    return bool(
        abs(np.mean(residuals > 0) - 0.5) < 0.1
        and np.mean(sizes <= _NEAR * median) < _HOLLOW_SHARE
        and len(np.unique(y)) >= _LEAST_ROWS_TO_DOUBT  # a 0/1 target has no rows in between either
    )


def _doubt(result: FitResult, method: Method, y: Array) -> str | None:
    """Return the sign, if any, that the sound rows aren't a clear majority."""
    if len(y) < _LEAST_ROWS_TO_DOUBT or not (method._traits.self_tuning or method._needs_tuning()):
        return None
    if (share := result.outlier_share) > _DOUBTFUL_SHARE:
        return f"about {share:.0%} of the rows look wrong"
    if y.shape[1] == 1 and _lies_between_two_halves(y[:, 0], result.residuals[:, 0]):
        return "about half of the rows look wrong, as the fit runs between two groups of them"
    return None


def _is_tight(values: Array) -> bool:
    middle = np.partition(values, len(values) // 2)[len(values) // 2]
    return bool(np.mean(np.abs(values - middle) <= _CLUSTER_WIDTH * abs(middle)) >= _CLUSTER_SHARE)


def _end_of_tail(rows: dict[str, Array], y: Array, weights: Array | None) -> str | None:
    """Describe a few flagged rows that go on from a long tail, if they matter to the total."""
    y, means, flagged = y[:, 0], rows["means"][:, 0], rows["doubts"] > 0.5
    if not 0 < flagged.sum() < min(_FEWEST_CLUSTER_ROWS, len(y)):
        return None
    weights = np.ones(len(y)) if weights is None else weights / weights.max()
    with np.errstate(all="ignore"):
        greatest, total = y[~flagged].max(), weights @ means
        extremes = (y > greatest) & (y < _LONG_TAIL * greatest)
        change = weights[extremes] @ y[extremes] / total
        change = min(change, weights @ np.where(flagged & ~extremes, 0, y) / total - 1)
        usual = np.maximum(means, total / weights.sum())
        if np.any((y > _LONG_TAIL * usual)[~flagged]) and change > _MOST_SILENT_CHANGE:
            return (
                f"the far end of a long tail, {extremes.sum()} of the rows, was taken for errors. "
                f"If they are real, they move the total by {change:.0%}"
            )
    return None


def _doubtful_cluster(rows: dict[str, Array], y: Array, weights: Array | None) -> str | None:
    """Describe flagged rows with no known cause, if they are alike and matter to the total."""
    some = slice(None, None, 1 + len(y) // _MOST_CLUSTER_ROWS)
    y, means = y[some, 0], rows["means"][some, 0]
    weights = np.ones(len(y)) if weights is None else weights[some] / weights.max()
    unexplained = (rows["doubts"][some] > 0.5) & (rows["causes"][some] == UNEXPLAINED)
    with np.errstate(all="ignore"):
        for side, word in ((y > means, "above"), (y < means, "below")):
            cluster = unexplained & side
            misses = y[cluster] - means[cluster]
            change = abs(weights[cluster] @ misses) / (weights @ np.abs(means))
            if len(misses) < _FEWEST_CLUSTER_ROWS or not change > _MOST_SILENT_CHANGE:
                continue
            if _is_tight(misses) or _is_tight(misses / means[cluster]):
                return (
                    f"{cluster.mean():.0%} of the rows form a cluster {word} the others, and were "
                    f"taken for errors. If they are real, they move the total by {change:.0%}"
                )
    return None


def warn_of_cluster(result: FitResult, options: Options, seen: Encoded) -> None:
    """Report a choice that the data can't settle, unless the caller has had a say in it."""
    if result.rows is None or seen.y.shape[1] > 1 or result.outlier_share > _DOUBTFUL_SHARE:
        return
    # With groups or times, a row's neighbours have the last word.
    has_say = options.blocked or options.verified is not None
    if has_say or options.method._given().get("errors") is not None:
        return
    judged = result.rows, seen.y, seen.weights
    if doubt := _doubtful_cluster(*judged) or _end_of_tail(*judged):
        warn(
            f"{doubt}. To keep them, mark a few as verified=, or use Auto(errors=0); to agree, "
            "give the share of errors that you expect as Auto(errors=...)",
            AssumptionWarning,
        )


def warn_about(result: FitResult, method: Method, y: Array) -> None:
    """Report a robust fit that can't be trusted to have found the sound rows."""
    if not method._traits.robust:
        return
    if doubt := _doubt(result, method, y):
        warn(
            f"{doubt}, but {method._name} assumes that clearly more than half are sound; look "
            "for two populations in the data, or for a missing input that would tell them apart",
            AssumptionWarning,
        )
    if result.interpolates:
        warn_interpolating(method)
