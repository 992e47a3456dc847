"""The classifier."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from robustelm._input.arrays import finite_columns, shaped_targets
from robustelm._input.data import Data
from robustelm._model.model import Model
from robustelm._settings.hidden import Hidden
from robustelm._settings.methods import Auto, Method, Ridge
from robustelm._types import Array, Seed, Table
from robustelm.sklearn._base import (
    ELMEstimator,
    all_or_nothing,
    can_stream,
    checked_inputs,
    require_targets,
)
from robustelm.sklearn._calibration import Calibration, Scored

# Standardising stretches inputs that are nearly always 0, and "minmax" squashes long-tailed ones.
_LAYERS = (
    Hidden(1_000, "relu", scaling="standard", direct=True),
    Hidden(1_000, "relu", scale=2, scaling="minmax", direct=True),
)
_REWEIGHTINGS = 3
# A doubted row keeps this much of its weight, so that it still has a leave-one-out score.
_LEAST_BELIEF = 1e-6


class _Round(NamedTuple):
    """One fit to the one-hot labels, and what it makes of them."""

    model: Model
    hidden: Hidden | None
    scored: Scored
    calibration: Calibration


def _left_out_scores(model: Model, data: Data, weights: Array, threads: int | None) -> Array:
    """Return what a fit with these weights would predict for each row if it hadn't seen it."""
    if model.solution.weights is not None:
        weights = weights * model.solution.weights
    if (base := model._posterior.base) > 0:
        weights = weights / (base * weights.sum())  # as the fit counted them
    scores, leverages = model._predict_with_leverages(data.X, threads)
    slack = np.maximum(1 - weights * leverages, 1e-3)
    left_out: Array = data.y - (data.y - scores) / slack[:, None]
    return left_out


class RobustELMClassifier(ClassifierMixin, ELMEstimator):  # type: ignore[misc]
    """Classification that tolerates wrong labels.

    It regresses on one-hot labels, and learns from the leave-one-out scores how they turn into
    probabilities and how often a label is wrong.

    Parameters
    ----------
    method : Method, optional
        Default ``Ridge()``, which is refitted with each row weighted by the probability that its
        label is right. Any other method weighs the rows in its own way.
    hidden : Hidden, optional
        Default 1,000 ReLU nodes and direct links; for `Auto`, its own choice.
    class_weight : dict, "balanced" or None
        A factor on each class's probability.
    intercept, dtype, max_memory, random_state, n_threads
        As in `robustelm.fit`.
    forget : float
        As in `robustelm.Stream`; for `partial_fit` only.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    outliers_ : ndarray of bool of shape (n_rows,), or None
        The rows whose label is more likely wrong than right. None after `partial_fit`.
    model_ : robustelm.Model
        Its predictions, one column for each class, are the logits of `predict_proba`.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if X had column names.
    """

    def __init__(
        self,
        method: Method | None = None,
        *,
        hidden: Hidden | None = None,
        class_weight: dict[Any, float] | str | None = None,
        intercept: bool = True,
        dtype: Any = None,
        max_memory: float | None = None,
        forget: float = 1.0,
        random_state: Seed = 0,
        n_threads: int | None = None,
    ) -> None:
        super().__init__(
            method,
            hidden=hidden,
            intercept=intercept,
            dtype=dtype,
            max_memory=max_memory,
            forget=forget,
            random_state=random_state,
            n_threads=n_threads,
        )
        self.class_weight = class_weight

    def fit(self, X: Table, y: Table, sample_weight: Table = None) -> RobustELMClassifier:
        """Fit X of shape (n_rows, n_features) to labels y of shape (n_rows,)."""
        with all_or_nothing(self):
            X = checked_inputs(self, X, reset=True)
            y = self._checked_labels(y, X)
            self._set_classes(y)
            data, labels, weights = self._encoded(X, y, sample_weight)
            method = self._method()

            def run(method: Method, hidden: Hidden | None, beliefs: Array | float) -> _Round:
                believed = weights * np.maximum(beliefs, _LEAST_BELIEF)
                model = self._fit_model(data.X, data.y, believed, method=method, hidden=hidden)
                scores = _left_out_scores(model, data, believed, self.n_threads)
                scored = Scored(scores, labels, weights)
                return _Round(model, hidden, scored, Calibration.of(scored))

            trials = [run(method, hidden, 1.0) for hidden in self._layers()]
            last = min(trials, key=lambda trial: trial.calibration.cost)
            for count in range(_REWEIGHTINGS if isinstance(method, Ridge) else 0):
                # C is chosen again once, when the wrong labels no longer count as noise.
                ridge = last.model.solution.method if count else method
                last = run(ridge, last.hidden, last.calibration.beliefs(last.scored))
            self._learner, self._recent = last.model, last.scored.latest()
            self._counts = np.bincount(labels, weights, len(self.classes_))
            self._calibration = last.calibration.favouring(self._class_factors())
            doubted = last.calibration.beliefs(last.scored) < 0.5
            self.outliers_: Array | None = doubted & (weights > 0)
        return self

    @available_if(can_stream)  # type: ignore[untyped-decorator]
    def partial_fit(
        self, X: Table, y: Table, classes: Table = None, sample_weight: Table = None
    ) -> RobustELMClassifier:
        """Learn from more rows, through a `robustelm.Stream`. After `fit`, it continues from it.

        The first call must list all the `classes`, unless it follows `fit`.
        """
        with all_or_nothing(self):
            first = not self.__sklearn_is_fitted__()
            X = checked_inputs(self, X, reset=first)
            if first and classes is None:
                raise ValueError("classes must be passed on the first call to partial_fit")
            if first:
                self._set_classes(classes)
            elif classes is not None and not np.array_equal(np.unique(classes), self.classes_):
                raise ValueError(f"classes is {classes!r}, but was {self.classes_!r} at first")
            data, labels, weights = self._encoded(X, self._checked_labels(y, X), sample_weight)
            counts = np.bincount(labels, weights, len(self.classes_))
            self._counts = counts if first else self._counts + counts
            factors = self._class_factors()  # it must fail, if at all, before the stream changes
            unseen = None if first else self._scores(X)
            self._update(X, data.y, weights, method=self._method(), hidden=self._layers()[0])
            if unseen is None:
                scores = _left_out_scores(self._model(), data, weights, self.n_threads)
                self._recent = Scored(scores, labels, weights).latest()
            else:
                self._recent = self._recent.followed_by(Scored(unseen, labels, weights))
            self._calibration = Calibration.of(self._recent).favouring(factors)
            self.outliers_ = None
        return self

    def decision_function(self, X: Table) -> Array:
        """Return logits of shape (n_rows, n_classes); for two classes, the second's log-odds."""
        logits = self._logits(X)
        return logits[:, 1] - logits[:, 0] if logits.shape[1] == 2 else logits

    def predict_proba(self, X: Table) -> Array:
        """Return the probability of each true class, of shape (n_rows, n_classes)."""
        probabilities: Array = softmax(self._logits(X), axis=1)
        return probabilities

    def predict(self, X: Table) -> Array:
        """Return the likeliest class of each row, of shape (n_rows,)."""
        likeliest = self._logits(X).argmax(axis=1)
        classes: Array = self.classes_[likeliest]
        return classes

    @property
    def model_(self) -> Model:
        """The logits as a `robustelm.Model`, which can be saved and served without scikit-learn."""
        model = self._model()
        solution = replace(model.solution, coef=model.coef * self._calibration.sharpness)
        intercept = self._calibration.logits(np.asarray(model.intercept))
        return replace(model, intercept=intercept, solution=solution)

    def _logits(self, X: Table) -> Array:
        scores = self._scores(X)
        return self._calibration.logits(scores)

    def _method(self) -> Method:
        return Ridge() if self.method is None else self.method

    def _layers(self) -> tuple[Hidden | None, ...]:
        return (
            _LAYERS if self.hidden is None and not isinstance(self.method, Auto) else (self.hidden,)
        )

    def _checked_labels(self, y: Table, X: Table) -> Array:
        require_targets(self, y)
        labels: Array = column_or_1d(y, warn=True)
        numbers = labels if labels.dtype.kind == "f" else np.zeros(len(labels))
        finite_columns(shaped_targets(numbers, X.shape[0]), "y")
        check_classification_targets(labels)
        return labels

    def _set_classes(self, labels: Table) -> None:
        self.classes_ = np.unique(labels)
        if len(self.classes_) < 2:
            raise ValueError(f"y has only one class, {self.classes_!r}; at least two are needed")

    def _encoded(self, X: Table, y: Array, sample_weight: Table) -> tuple[Data, Array, Array]:
        """Return the rows with one-hot targets, each row's place in `classes_`, and its weight."""
        if not (known := np.isin(y, self.classes_)).all():
            raise ValueError(f"y has the label {y[~known][0]!r}, which is not in {self.classes_!r}")
        labels = np.searchsorted(self.classes_, y)
        data = Data.of(X, labels[:, None] == np.arange(len(self.classes_)), sample_weight)
        return data, labels, np.ones(data.rows) if data.weights is None else data.weights

    def _class_factors(self) -> Array:
        if isinstance(self.class_weight, str) and self.class_weight == "balanced":
            counts = self._counts
            return np.where(counts > 0, counts.max() / np.maximum(counts, 1e-300), 1)
        factors: Array = compute_class_weight(
            self.class_weight, classes=self.classes_, y=self.classes_
        )
        if not (np.isfinite(factors).all() and factors.min() >= 0 and factors.max() > 0):
            raise ValueError(
                f"class_weight must be finite, not negative and not all 0; got {self.class_weight}"
            )
        return factors
