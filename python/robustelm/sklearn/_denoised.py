"""Any regressor, trained on the rows that `denoise` keeps."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import MetaEstimatorMixin, RegressorMixin, clone
from sklearn.utils import _safe_indexing, get_tags

from robustelm._api import denoise
from robustelm._input.arrays import Names, as_numbers
from robustelm._input.reading import is_frame, require_columns
from robustelm._input.targets import as_weights
from robustelm._settings.hidden import Hidden
from robustelm._settings.methods import Method
from robustelm._types import Missing, Seed, Table
from robustelm.sklearn._base import TableEstimator, all_or_nothing, checked_inputs, require_targets


def _labels(X: Table) -> Names:
    return tuple(X.columns) if hasattr(X, "iloc") else None  # other frames have only text labels


class DenoisedRegressor(MetaEstimatorMixin, RegressorMixin, TableEstimator):  # type: ignore[misc]
    """Drops the rows whose targets look wrong, then trains another regressor on the rest.

    Parameters
    ----------
    estimator : regressor
        It is cloned. A frame reaches it as it was given, with any text and gaps.
    method, hidden, missing, random_state, n_threads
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
        missing: Missing = "auto",
        random_state: Seed = 0,
        n_threads: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.method = method
        self.hidden = hidden
        self.missing = missing
        self.random_state = random_state
        self.n_threads = n_threads

    def fit(self, X: Table, y: Table, sample_weight: Table = None) -> DenoisedRegressor:
        """Fit X of shape (n_rows, n_features) to y of shape (n_rows,) or (n_rows, n_outputs)."""
        require_targets(self, y)
        with all_or_nothing(self):
            X = checked_inputs(self, X, reset=True)
            self._labels = _labels(X)
            kept = denoise(
                X,
                y,
                self.method,
                hidden=self.hidden,
                sample_weight=sample_weight,
                missing=self.missing,
                random_state=self.random_state,
                n_threads=self.n_threads,
            )
            self.outliers_, weighted = ~kept, {}
            if sample_weight is not None:
                weights = as_weights(sample_weight, len(kept))
                self.outliers_ &= weights > 0
                weighted["sample_weight"] = weights[kept]
            rows, targets = _safe_indexing(X, np.flatnonzero(kept)), as_numbers(y, "y")[kept]
            self.estimator_ = clone(self.estimator).fit(rows, targets, **weighted)
        return self

    def predict(self, X: Table) -> Any:
        """Return the inner regressor's predictions for X, of shape (n_rows, n_features)."""
        X = checked_inputs(self, X, reset=False)
        if is_frame(X):  # scikit-learn compares labels only if they are text
            require_columns(X.shape[1], _labels(X), self.n_features_in_, self._labels)
        return self.estimator_.predict(X)

    def _from_format_1(self, attributes: dict[str, Any]) -> dict[str, Any]:
        return {**super()._from_format_1(attributes), "_labels": None}

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags.sparse = inner.input_tags.sparse
        tags.input_tags.categorical = inner.input_tags.categorical
        tags.input_tags.allow_nan &= inner.input_tags.allow_nan
        tags.target_tags.multi_output = inner.target_tags.multi_output
        return tags
