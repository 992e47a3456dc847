"""What the estimators share: input checks, all-or-nothing fitting, and the model underneath."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from robustelm._api import fit
from robustelm._fitting.rows import mean_weight
from robustelm._fitting.streams.stream import Stream
from robustelm._input.arrays import as_matrix, refuse_masked
from robustelm._input.data import Data
from robustelm._input.libraries import as_narwhals, frame_labels
from robustelm._input.reading import is_frame, is_row, require_columns
from robustelm._input.targets import as_weights
from robustelm._io.state import FORMAT
from robustelm._model.model import Model
from robustelm._settings.hidden import Hidden
from robustelm._settings.methods import Method
from robustelm._settings.options import as_threads
from robustelm._types import Array, Missing, Seed, Table

# The reader checks and converts the values, and names the row and column.
_CHECKS = {"accept_sparse": "csr", "ensure_all_finite": False, "dtype": None}

# Routed groups are often meant for the splitter alone, so an estimator gets these only on request.
UNREQUESTED = {"groups": False, "time": False, "verified": False}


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
    """Apply scikit-learn's checks of X, and record or compare its columns.

    A frame stays a frame, since its columns need not be numbers. A dict is one row to predict.
    """
    if not reset:
        check_is_fitted(estimator)
        if is_row(X):
            return X
    if reset:
        estimator._column_labels = frame_labels(X) if is_frame(X) else None
    if is_frame(X):
        if hasattr(X, "num_rows"):  # scikit-learn knows Arrow's tables, but not its batches
            X = as_narwhals(X).to_native()
        X = validate_data(estimator, X, reset=reset, skip_check_array=True)
        if fitted := vars(estimator).get("_column_labels"):  # scikit-learn compares only text
            require_columns(X.shape[1], frame_labels(X), len(fitted), fitted)
        return X
    if isinstance(X, np.ma.MaskedArray):  # scikit-learn would drop the mask
        X = as_matrix(X)
    X = validate_data(estimator, X, reset=reset, **_CHECKS)
    try:
        return as_matrix(X)
    except TypeError as error:  # scikit-learn's estimator checks look for these words
        rule = "an array argument must be free of strings, and hold only numbers"
        raise _NotNumbers(f"{error} ({rule})") from None


class _NotNumbers(TypeError, ValueError):
    """scikit-learn raises ValueError for text in an array, and TypeError for other objects."""


def require_targets(estimator: Any, y: Table) -> None:
    """Raise in scikit-learn's words if y is missing."""
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None")
    refuse_masked(y, "y")


def can_stream(estimator: ELMEstimator) -> bool:
    """Return whether the estimator's method supports `partial_fit`."""
    return estimator.method is None or (
        isinstance(estimator.method, Method) and estimator.method._traits.by_passes
    )


class TableEstimator(BaseEstimator):  # type: ignore[misc]
    """An estimator that takes raw tables, and whose pickle says which format it is in.

    As scikit-learn requires, the state is the attributes. Each of ours has its own versioned state.
    """

    missing: Missing = "auto"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.categorical = True
        tags.input_tags.allow_nan = self.missing != "refuse"
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_format": FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        attributes = dict(state)
        version = attributes.pop("_format", 1)
        if version > FORMAT:
            raise ValueError(
                f"this {type(self).__name__} has format {version}, and this version reads 1 to "
                f"{FORMAT}; a newer robustelm wrote it, so upgrade"
            )
        super().__setstate__(self._from_format_1(attributes) if version == 1 else attributes)

    def _from_format_1(self, attributes: dict[str, Any]) -> dict[str, Any]:
        """Return today's attributes for those that the first release pickled."""
        return {"missing": "auto", **attributes}


class ELMEstimator(TableEstimator):
    """An estimator whose predictions come from one `Model`, fitted at once or by a `Stream`."""

    __metadata_request__fit = UNREQUESTED

    def __init__(
        self,
        method: Method | None = None,
        *,
        hidden: Hidden | None = None,
        intercept: bool = True,
        missing: Missing = "auto",
        dtype: Any = None,
        max_memory: float | None = None,
        forget: float = 1.0,
        random_state: Seed = 0,
        n_threads: int | None = None,
    ) -> None:
        self.method = method
        self.hidden = hidden
        self.intercept = intercept
        self.missing = missing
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

    @property
    def feature_importances_(self) -> Array:
        """How much each column of X matters, of shape (n_features_in_,) and with sum 1."""
        return self._model()._importances(as_threads(self.n_threads))

    def __dir__(self) -> list[str]:
        # scikit-learn's display reads every name that is listed, and this one takes a while.
        names = (name for name in object.__dir__(self) if name != "feature_importances_")
        return [name for name in names if hasattr(self, name)]

    def __sklearn_is_fitted__(self) -> bool:
        return "_learner" in vars(self)

    def _arguments(self) -> dict[str, Any]:
        names = ("method", "hidden", "intercept", "missing", "dtype", "random_state", "n_threads")
        return {name: getattr(self, name) for name in names}

    def _fit_model(self, X: Table, y: Table, weights: Table, **others: Any) -> Model:
        arguments = {**self._arguments(), **others}
        self._learner = fit(X, y, sample_weight=weights, max_memory=self.max_memory, **arguments)
        self._mean_weight = mean_weight(
            None if weights is None else as_weights(weights, X.shape[0])
        )
        return self._learner

    def _update(self, X: Table, y: Table, weights: Table, **overrides: Any) -> None:
        learner = vars(self).get("_learner")
        if not isinstance(learner, Stream):
            arguments = {**self._arguments(), **overrides}
            stream = Stream(forget=self.forget, **arguments)
            learner = stream if learner is None else stream._resume(learner, self._mean_weight)
        learner._update(Data.of(X, y, weights))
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
