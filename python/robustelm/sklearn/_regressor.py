"""The regressor."""

from __future__ import annotations

from typing import Any

from sklearn.base import RegressorMixin
from sklearn.utils.metaestimators import available_if

from robustelm._types import Array, Table
from robustelm.sklearn._base import (
    ELMEstimator,
    all_or_nothing,
    can_stream,
    checked_inputs,
    require_targets,
)


class RobustELMRegressor(RegressorMixin, ELMEstimator):  # type: ignore[misc]
    """Non-linear regression that tolerates wrong targets: `robustelm.fit` as an estimator.

    X may be a raw table, with text, categories, dates and gaps.

    Parameters
    ----------
    method : Method, optional
        Default ``Auto()``. Its settings are nested parameters, such as ``method__C``.
    hidden, intercept, missing, dtype, max_memory, random_state, n_threads
        As in `robustelm.fit`.
    forget : float
        As in `robustelm.Stream`; for `partial_fit` only.

    Attributes
    ----------
    model_ : robustelm.Model
    outliers_ : ndarray of bool of shape (n_rows,), or None
        The rows that `fit` didn't believe. None after `partial_fit`.
    feature_importances_ : ndarray of shape (n_features_in_,)
        As ``model_.importances``.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if X had column names.
    """

    def fit(
        self,
        X: Table,
        y: Table,
        sample_weight: Table = None,
        *,
        groups: Table = None,
        time: Table = None,
        verified: Table = None,
    ) -> RobustELMRegressor:
        """Fit X of shape (n_rows, n_features) to y of shape (n_rows,) or (n_rows, n_outputs).

        ``groups``, ``time`` and ``verified`` are as in `robustelm.fit`.
        """
        require_targets(self, y)
        with all_or_nothing(self):
            X = checked_inputs(self, X, reset=True)
            self._fit_model(X, y, sample_weight, groups=groups, time=time, verified=verified)
        return self

    @available_if(can_stream)  # type: ignore[untyped-decorator]
    def partial_fit(self, X: Table, y: Table, sample_weight: Table = None) -> RobustELMRegressor:
        """Learn from more rows, through a `robustelm.Stream`. After `fit`, it continues from it."""
        require_targets(self, y)
        with all_or_nothing(self):
            X = checked_inputs(self, X, reset=not self.__sklearn_is_fitted__())
            self._update(X, y, sample_weight)
        return self

    def predict(self, X: Table) -> Array:
        """Return predictions of shape (n_rows,) or (n_rows, n_outputs), like the fitted y."""
        return self._scores(X)

    @property
    def outliers_(self) -> Array | None:
        """Which training rows the fit didn't believe."""
        return self.model_.solution.outliers

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
