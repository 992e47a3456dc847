"""The classifier."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, column_or_1d

from robustelm._fitting.arrays import fit_rows
from robustelm._fitting.classify import fit_labels
from robustelm._fitting.rows import mean_weight
from robustelm._fitting.verified import verified_of
from robustelm._input.data import Data
from robustelm._input.labels import Labels
from robustelm._input.structure import structured
from robustelm._model.labels import softmax
from robustelm._model.model import Model
from robustelm._settings.hidden import Hidden
from robustelm._settings.methods import Auto, Method, Ridge
from robustelm._settings.options import Options, as_threads
from robustelm._settings.rules import SHARE
from robustelm._support.text import excerpt
from robustelm._types import Array, Missing, Seed, Table
from robustelm.sklearn import _one_hot as one_hot
from robustelm.sklearn._base import (
    ELMEstimator,
    all_or_nothing,
    can_stream,
    checked_inputs,
    require_targets,
)
from robustelm.sklearn._calibration import Calibration, Scored, class_factors
from robustelm.sklearn._logits import continued, logit_model, rescaled


class RobustELMClassifier(ClassifierMixin, ELMEstimator):  # type: ignore[misc]
    """Classification that tolerates wrong labels: `robustelm.classify` as an estimator.

    Parameters
    ----------
    method : Method, optional
        Default ``Auto()``, which calls `robustelm.classify`; so does ``Ridge()``. Any other method
        regresses on one-hot labels, and its scores are then turned into probabilities.
    hidden : Hidden, optional
        Default the choice of `robustelm.classify`. A regression gets 1,000 ReLU nodes.
    class_weight : dict, "balanced" or None
        A factor on each class's probability.
    intercept, missing, dtype, max_memory, random_state, n_threads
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
    confusion_ : ndarray of shape (n_classes, n_classes)
        The probability that a row of each true class (down) gets each label (across).
    feature_importances_ : ndarray of shape (n_features_in_,)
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
        missing: Missing = "auto",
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
            missing=missing,
            dtype=dtype,
            max_memory=max_memory,
            forget=forget,
            random_state=random_state,
            n_threads=n_threads,
        )
        self.class_weight = class_weight

    def fit(
        self,
        X: Table,
        y: Table,
        sample_weight: Table = None,
        *,
        groups: Table = None,
        time: Table = None,
        verified: Table = None,
    ) -> RobustELMClassifier:
        """Fit X of shape (n_rows, n_features) to labels y of shape (n_rows,).

        ``groups``, ``time`` and ``verified`` are as in `robustelm.classify`.
        """
        with all_or_nothing(self):
            X = checked_inputs(self, X, reset=True)
            labels = self._labels(y)
            self._set_classes(labels.classes)
            data = labels.with_inputs(X, y, sample_weight).require_rows()
            data = structured(data, X, groups, time, verified)
            options = Options.of(max_memory=self.max_memory, **self._arguments())
            self._gives_logits = options.method._traits.self_tuning or options.method == Ridge()
            on_disk = isinstance(X, np.memmap)
            if self._gives_logits:
                calibration = self._classify(data, labels, options, on_disk)
            else:
                calibration = self._regress(self._one_hot(data), labels.codes, on_disk)
            self._count_unit = mean_weight(data.weights)
            self._counts = self._weight_by_class(data)
            factors = class_factors(self.class_weight, self.classes_, self._counts)
            self._calibration = calibration.favouring(factors)
        return self

    def _classify(self, data: Data, labels: Labels, options: Options, on_disk: bool) -> Calibration:
        method = options.method if options.method._traits.self_tuning else Auto()
        fit = fit_labels(data, labels, options._replace(method=method), on_disk)
        solution = fit.classifier.solution
        assert solution.probabilities is not None
        self._learner = logit_model(fit, labels.codes, options.method)
        self._mean_weight = mean_weight(data.weights)
        logits = np.log(np.maximum(solution.probabilities, 1e-300))
        self._recent = Scored(logits, labels.codes, data.weights_or_ones).latest()
        self.outliers_: Array | None = solution.outliers
        return Calibration(1.0, np.zeros(len(self.classes_)), solution.confusion)

    def _regress(self, rows: Data, codes: Array, on_disk: bool) -> Calibration:
        self._learner = model = fit_rows(rows, self._one_hot_options(), on_disk)
        self._mean_weight = mean_weight(rows.weights)
        scored = Scored(self._unseen_scores(model, rows), codes, rows.weights_or_ones)
        self._recent = scored.latest()
        self.outliers_ = Calibration.of(scored, one_hot.SHARPNESS, doubting=True).outliers(scored)
        if (verified := verified_of(rows)) is not None:
            self.outliers_ &= ~verified
        return Calibration.of(scored, one_hot.SHARPNESS)

    @available_if(can_stream)  # type: ignore[untyped-decorator]
    def partial_fit(
        self, X: Table, y: Table, classes: Table = None, sample_weight: Table = None
    ) -> RobustELMClassifier:
        """Learn from more rows. After `fit` it continues from it, with the same hidden layer.

        The first call must list all the `classes`, unless it follows `fit`. It starts a
        `robustelm.Stream` that regresses on one-hot labels.
        """
        with all_or_nothing(self):
            first = not self.__sklearn_is_fitted__()
            Options.of(**self._arguments())  # it checks them
            X = checked_inputs(self, X, reset=first)
            self._check_classes(classes, first)
            labels = self._labels(y).among(self.classes_)
            data = labels.with_inputs(X, y, sample_weight)
            if first:
                self._count_unit, self._counts = mean_weight(data.weights), np.zeros(1)
            self._counts = self._counts + self._weight_by_class(data)
            # This must fail, if at all, before the stream changes.
            factors = class_factors(self.class_weight, self.classes_, self._counts)
            if first:
                self._gives_logits = False
                self._learn(X, data)
                unseen = self._unseen_scores(self._model(), self._one_hot(data))
                self._recent = Scored(unseen, labels.codes, data.weights_or_ones).latest()
            else:
                unseen = self._model().predict(X, n_threads=self.n_threads)
                self._learn(X, data)
                self._recent = self._recent.followed_by(
                    Scored(unseen, labels.codes, data.weights_or_ones)
                )
            sharpness = 1.0 if self._gives_logits else one_hot.SHARPNESS
            self._calibration = Calibration.of(self._recent, sharpness).favouring(factors)
            self.outliers_ = None
        return self

    def _learn(self, X: Table, data: Data) -> None:
        if not self._gives_logits:
            self._update(
                X,
                self._one_hot(data).y,
                data.weights_or_ones,
                **one_hot.settings(self.method, self.hidden),
            )
            return
        SHARE.check("forget", self.forget)
        rows = data._replace(weights=data.weights_or_ones / self._mean_weight)
        confusion, threads = self._calibration.confusion, as_threads(self.n_threads)
        self._learner = continued(self._model(), rows, confusion, self.forget, threads)

    def decision_function(self, X: Table) -> Array:
        """Return logits of shape (n_rows, n_classes); for two classes, the second's log-odds."""
        logits = self._logits(X)
        return logits[:, 1] - logits[:, 0] if logits.shape[1] == 2 else logits

    def predict_proba(self, X: Table) -> Array:
        """Return the probability of each true class, of shape (n_rows, n_classes)."""
        return softmax(self._logits(X))

    def predict(self, X: Table) -> Array:
        """Return the likeliest class of each row, of shape (n_rows,)."""
        likeliest = self._logits(X).argmax(axis=1)
        classes: Array = self.classes_[likeliest]
        return classes

    @property
    def model_(self) -> Model:
        """The logits as a `robustelm.Model`, which can be saved and served without scikit-learn."""
        return rescaled(self._model(), self._calibration.sharpness, self._calibration.bias)

    @property
    def confusion_(self) -> Array:
        """How the labels go wrong."""
        self._model()  # it raises unless fitted
        return self._calibration.confusion

    def _logits(self, X: Table) -> Array:
        scores = self._scores(X)
        return self._calibration.logits(scores)

    def _labels(self, y: Table) -> Labels:
        require_targets(self, y)
        labels = Labels.of(y)
        is_list = isinstance(y, (list, tuple))
        if len(np.shape(y) if is_list else getattr(y, "shape", ())) == 2:
            column_or_1d(labels.codes[:, None], warn=True)  # for scikit-learn's warning
        if is_list and all(isinstance(label, str) for label in labels.classes):
            labels = labels._replace(classes=labels.classes.astype(str))  # as NumPy reads it
        if labels.classes.dtype.kind == "f":
            assert_all_finite(labels.classes, input_name="y")
        check_classification_targets(labels.classes[labels.codes])
        return labels

    def _set_classes(self, classes: Array) -> None:
        self.classes_ = classes.copy()
        if len(classes) < 2:
            raise ValueError(f"y has only one class, {excerpt(classes)}; at least two are needed")

    def _check_classes(self, classes: Table, first: bool) -> None:
        if classes is None:
            if first:
                raise ValueError("classes must be passed on the first call to partial_fit")
        elif first:
            self._set_classes(np.unique(classes))
        elif not np.array_equal(np.unique(classes), self.classes_):
            raise ValueError(
                f"classes is {excerpt(classes)}, but was {excerpt(self.classes_)} at first"
            )

    def _one_hot(self, data: Data) -> Data:
        return one_hot.rows_of(data, len(self.classes_))

    def _one_hot_options(self) -> Options:
        arguments = {**self._arguments(), **one_hot.settings(self.method, self.hidden)}
        return Options.of(max_memory=self.max_memory, **arguments)

    def _unseen_scores(self, model: Model, rows: Data) -> Array:
        return one_hot.unseen_scores(model, rows, self._one_hot_options())

    def _weight_by_class(self, data: Data) -> Array:
        """Return each class's total weight, in units that keep the sum from overflowing."""
        codes, weights = data.y[:, 0].astype(np.intp), data.weights_or_ones / self._count_unit
        return np.bincount(codes, weights, len(self.classes_))

    def _from_format_1(self, attributes: dict[str, Any]) -> dict[str, Any]:
        attributes = super()._from_format_1(attributes)
        if "_calibration" in attributes:  # a label was drawn at random with the chance `noise`
            sharpness, bias, noise, shares, _ = attributes["_calibration"]
            confusion = (1 - noise) * np.eye(len(bias)) + noise * shares
            attributes.update(_calibration=Calibration(sharpness, bias, confusion))
            attributes.update(_gives_logits=False, _count_unit=1.0)
        return attributes
