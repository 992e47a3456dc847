"""Any regressor, trained on the rows that `denoise` keeps."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, RegressorMixin, clone
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from robustelm._api import denoise
from robustelm._input.arrays import as_numbers, as_weights
from robustelm._settings.hidden import Hidden
from robustelm._settings.methods import Method
from robustelm._types import Seed, Table
from robustelm.sklearn._base import all_or_nothing, checked_inputs, require_targets


class DenoisedRegressor(MetaEstimatorMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Drops the rows whose targets look wrong, then trains another regressor on the rest.

    Parameters
    ----------
    estimator : regressor
        It is cloned. A DataFrame reaches it as a DataFrame.
    method, hidden, random_state, n_threads
        As in `robustelm.denoise`.

    Attributes
    ----------
    estimator_ : regressor
    outliers_ : ndarray of bool of shape (n_rows,)
        The rows that were dropped as wrong.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if X had column names.
    """

    def __init__(
        self,
        estimator: Any,
        method: Method | None = None,
        *,
        hidden: Hidden | None = None,
        random_state: Seed = 0,
        n_threads: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.method = method
        self.hidden = hidden
        self.random_state = random_state
        self.n_threads = n_threads

    def fit(self, X: Table, y: Table, sample_weight: Table = None) -> DenoisedRegressor:
        """Fit X of shape (n_rows, n_features) to y of shape (n_rows,) or (n_rows, n_outputs)."""
        require_targets(self, y)
        with all_or_nothing(self):
            numbers, targets = checked_inputs(self, X, reset=True), as_numbers(y, "y")
            kept = denoise(
                numbers,
                targets,
                self.method,
                hidden=self.hidden,
                sample_weight=sample_weight,
                random_state=self.random_state,
                n_threads=self.n_threads,
            )
            self.outliers_, weighted = ~kept, {}
            if sample_weight is not None:
                weights = as_weights(sample_weight, len(kept))
                self.outliers_ &= weights > 0
                weighted["sample_weight"] = weights[kept]
            rows = _safe_indexing(X if hasattr(X, "columns") else numbers, np.flatnonzero(kept))
            self.estimator_ = clone(self.estimator).fit(rows, targets[kept], **weighted)
        return self

    def predict(self, X: Table) -> Any:
        """Return the inner regressor's predictions for X, of shape (n_rows, n_features)."""
        check_is_fitted(self)
        if hasattr(X, "columns"):
            validate_data(self, X, reset=False, skip_check_array=True)
        else:
            X = checked_inputs(self, X, reset=False)
        return self.estimator_.predict(X)

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags.sparse = inner.input_tags.sparse
        tags.target_tags.multi_output = inner.target_tags.multi_output
        return tags
