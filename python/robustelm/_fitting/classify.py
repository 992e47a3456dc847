"""Fitting a classifier: read the labels, encode the rows, call the core, and wrap its result."""

from __future__ import annotations

from typing import Any

import numpy as np

from robustelm import _native
from robustelm._fitting.in_memory import Task
from robustelm._fitting.memory import Needs
from robustelm._fitting.progress import share_bar
from robustelm._input.data import Data
from robustelm._input.labels import Labels
from robustelm._input.reading import expected_width
from robustelm._model.background import sample_of
from robustelm._model.classifier import Classifier
from robustelm._model.features import Features
from robustelm._model.head import Head
from robustelm._model.labels import Doubts, LabelSolution, class_logits, softmax
from robustelm._model.network import Network
from robustelm._settings.hidden import Hidden
from robustelm._settings.methods import Auto
from robustelm._settings.options import Options
from robustelm._support.memory import require_memory
from robustelm._support.text import excerpt
from robustelm._types import FLOAT64, Missing, Seed, Table

# For each row and class: three sets of eight folds, and about ten matrices of scores.
_BYTES_PER_SCORE = 210
_BYTES_PER_PAIR_OF_CLASSES = 120


def bytes_to_classify(data: Data, classes: int, options: Options) -> float:
    """Estimate the memory that fitting these raw rows takes."""
    settings = options.for_inputs(data.X).for_core()
    shared = Needs.of(settings, data.rows, expected_width(data.X), 1).total(data.rows)
    outputs = 1 if classes == 2 else classes
    return shared + _BYTES_PER_SCORE * data.rows * outputs + _BYTES_PER_PAIR_OF_CLASSES * classes**2


def _require_two_classes(data: Data, labels: Labels) -> None:
    counted = labels.codes[data.present]
    if counted.min() == counted.max():
        among = "" if len(labels.classes) == 1 else " among the rows of positive weight"
        only = excerpt(labels.classes.tolist()[counted[0]])
        raise ValueError(f"y has only one class{among}, {only}; at least two are needed")


def fit_labels(data: Data, labels: Labels, options: Options) -> tuple[Classifier, dict[str, Any]]:
    """Fit rows whose target is the labels' codes. The core's result is returned too."""
    if not options.method._traits.self_tuning or options.method._given().get("family"):
        raise ValueError(
            f"labels are fitted by Auto() or Auto(effort=...); got {excerpt(options.method)}"
        )
    _require_two_classes(data.require_rows(), labels)
    classes = len(labels.classes)
    require_memory(
        bytes_to_classify(data, classes, options),
        f"classifying {data.rows:,} rows into {classes:,} classes",
        "use fewer rows, classes or nodes",
    )
    learned, seen, options = Task.of(data, options, classes=classes)
    result = _native.core.classify(*seen.for_core(), classes, options.for_core())
    head = None if result["head"] is None else Head(**result["head"])
    features = Features(learned.encoding, Network(**result["network"]), head, sample_of(seen.Z))

    present = data.present
    probabilities = result["probabilities"]
    if seen.rows < data.rows:  # the fit hasn't seen a row of weight 0 either
        deleted = learned.rows.take(~present).for_core()[0]
        scores = features.predictor(result["coef"], FLOAT64).predict(deleted, options.threads)
        probabilities = np.empty((data.rows, classes))
        probabilities[present] = result["probabilities"]
        probabilities[~present] = softmax(class_logits(scores))
    solution = LabelSolution._of(result, probabilities, labels.codes, present)
    assert options.dtype is not None
    return Classifier(features, result["coef"], labels.classes, solution, options.dtype), result


def _classifier_of(
    X: Table, y: Table, sample_weight: Table, options: Options, progress: bool
) -> tuple[Classifier, Labels]:
    labels = Labels.to_learn(y)
    data = labels.with_inputs(X, y, sample_weight)
    with share_bar(progress, "classify") as report:
        return fit_labels(data, labels, options._replace(progress=report))[0], labels


def review_labels(
    X: Table, y: Table, sample_weight: Table, options: Options, progress: bool
) -> Any:
    """Carry out `review` for labels."""
    classifier, labels = _classifier_of(X, y, sample_weight, options, progress)
    solution = classifier.solution
    assert solution.probabilities is not None
    return Doubts.of(solution.probabilities, labels.codes, solution.confusion).table(X, labels)


def classify(
    X: Table,
    y: Table,
    method: Auto | None = None,
    *,
    hidden: Hidden | None = None,
    sample_weight: Table = None,
    dtype: Any = None,
    random_state: Seed = 0,
    n_threads: int | None = None,
    missing: Missing = "auto",
    progress: bool = False,
) -> Classifier:
    """Learn to tell classes apart from labels of which some are wrong, and find those.

    It learns which class is taken for which, and how often. Most rows of each class must have the
    right label.

    Parameters
    ----------
    X : table, array-like or sparse matrix of shape (n_rows, n_features)
        A pandas, Polars or Arrow table may hold text, categories, dates and missing values.
    y : array-like of shape (n_rows,)
        Text, integers, Booleans or categories, of at least two classes. None may be missing.
    method : Auto, optional
        Default ``Auto()``. Its ``effort`` is roughly the time that the fit may spend.
    sample_weight : array-like of shape (n_rows,), optional
        Only the ratios matter. A weight of 0 deletes the row.
    hidden, dtype, random_state, n_threads, missing, progress
        As in `fit`.

    Returns
    -------
    Classifier
        Its ``solution.outliers`` marks the training rows whose labels are likely wrong.
    """
    options = Options.of(method, hidden, True, dtype, None, random_state, n_threads, missing)
    return _classifier_of(X, y, sample_weight, options, progress)[0]
