"""What each column contributes to predictions."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from robustelm._support.public import public
from robustelm._types import Array


@public
@dataclass(frozen=True, eq=False)
class Explanation:
    """What `Model.explain` returns. ``values.sum(axis=1) + baseline`` is the prediction.

    Attributes
    ----------
    values : ndarray of shape (n_rows, n_features) or (n_rows, n_features, n_outputs)
        How far each column moves each row's prediction from the baseline, in the units of y.
    baseline : float, or ndarray of shape (n_outputs,)
        The mean prediction for rows like the training rows.
    feature_names : tuple of str, or None
    """

    values: Array
    baseline: float | Array
    feature_names: tuple[str, ...] | None


def shares_of_variance(values: Array, weights: Array, common_unit: bool) -> Array:
    """Return each column's share of the squared contributions of shape (rows, columns, outputs).

    The rows count by their `weights`. Outputs count equally, unless they have a `common_unit`.
    """
    largest = np.abs(values).max(axis=None if common_unit else (0, 1))
    squares = np.average((values / np.maximum(largest, 1e-300)) ** 2, axis=0, weights=weights)
    totals = squares.sum(axis=None if common_unit else 0)
    shares = (squares / np.maximum(totals, 1e-300)).sum(axis=1)
    result: Array = shares / max(shares.sum(), 1e-300)
    return result
