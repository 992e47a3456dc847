"""What the estimators share: input checks, all-or-nothing fitting, and the model underneath."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from robustelm._api import fit
from robustelm._fitting.estimate import PASS_METHODS
from robustelm._fitting.stream import Stream
from robustelm._input.arrays import Names, as_weights, refuse_masked
from robustelm._input.data import Data
from robustelm._model.model import Model
from robustelm._settings.hidden import Hidden
from robustelm._settings.methods import Method
from robustelm._types import Array, Seed, Table

# The core checks for NaN as it reads, and names the row and column.
_CHECKS = {"accept_sparse": "csr", "ensure_all_finite": False}


@contextmanager
def all_or_nothing(estimator: Any) -> Iterator[None]:
    """Put the estimator's attributes back if the body fails."""
    before = dict(vars(estimator))
    try:
        yield
    except BaseException:
        vars(estimator).clear()
        vars(estimator).update(before)
        raise


def checked_inputs(estimator: Any, X: Table, reset: bool) -> Table:
    """Apply scikit-learn's checks of X, and record or compare its columns."""
    refuse_masked(X, "X")
    if not reset:
        check_is_fitted(estimator)
    return validate_data(estimator, X, reset=reset, **_CHECKS)


def require_targets(estimator: Any, y: Table) -> None:
    """Raise in scikit-learn's words if y is missing."""
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None")
    refuse_masked(y, "y")


def can_stream(estimator: ELMEstimator) -> bool:
    """Return whether the estimator's method supports `partial_fit`."""
    return estimator.method is None or isinstance(estimator.method, PASS_METHODS)


class ELMEstimator(BaseEstimator):  # type: ignore[misc]
    """An estimator whose predictions come from one `Model`, fitted at once or by a `Stream`."""

    def __init__(
        self,
        method: Method | None = None,
        *,
        hidden: Hidden | None = None,
        intercept: bool = True,
        dtype: Any = None,
        max_memory: float | None = None,
        forget: float = 1.0,
        random_state: Seed = 0,
        n_threads: int | None = None,
    ) -> None:
        self.method = method
        self.hidden = hidden
        self.intercept = intercept
        self.dtype = dtype
        self.max_memory = max_memory
        self.forget = forget
        self.random_state = random_state
        self.n_threads = n_threads

    _learner: Model | Stream

    @property
    def model_(self) -> Model:
        """The fitted `robustelm.Model`, which can be saved and served without scikit-learn."""
        return self._model()

    def _model(self) -> Model:
        check_is_fitted(self)
        return self._learner if isinstance(self._learner, Model) else self._learner.model

    def __sklearn_is_fitted__(self) -> bool:
        return "_learner" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _arguments(self) -> dict[str, Any]:
        names = ("method", "hidden", "intercept", "dtype", "random_state", "n_threads")
        return {name: getattr(self, name) for name in names}

    def _fit_model(self, X: Table, y: Table, weights: Table, **overrides: Any) -> Model:
        arguments = {**self._arguments(), **overrides}
        model = fit(X, y, sample_weight=weights, max_memory=self.max_memory, **arguments)
        self._learner = replace(model, feature_names=self._names())
        positive = np.ones(1) if weights is None else as_weights(weights, X.shape[0])
        self._mean_weight = float(positive[positive > 0].mean())
        return self._learner

    def _names(self) -> Names:
        return tuple(self.feature_names_in_) if hasattr(self, "feature_names_in_") else None

    def _update(self, X: Table, y: Table, weights: Table, **overrides: Any) -> None:
        learner = vars(self).get("_learner")
        if not isinstance(learner, Stream):
            stream = Stream(forget=self.forget, **{**self._arguments(), **overrides})
            learner = stream if learner is None else stream._resume(learner, self._mean_weight)
        learner._update(Data.of(X, y, weights)._replace(names=self._names()))
        if not self.__sklearn_is_fitted__() and learner.n_rows == 0:
            raise ValueError("sample_weight is zero for every row")
        self._learner = learner

    def _scores(self, X: Table) -> Array:
        fitted = vars(self)
        learner = fitted.get("_learner")
        # scikit-learn's checks take many times as long as a one-row prediction.
        if not (
            learner is not None
            and type(X) is np.ndarray
            and X.shape[1:] == (fitted["n_features_in_"],)
            and X.dtype.kind == "f"
            and "feature_names_in_" not in fitted
            and len(X)
        ):
            X = checked_inputs(self, X, reset=False)
        model = learner if type(learner) is Model else self._model()
        return model.predict(X, n_threads=self.n_threads)
