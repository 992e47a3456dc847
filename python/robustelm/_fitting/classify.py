"""Fitting a classifier: read the labels, encode the rows, call the core, and wrap its result."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from robustelm import _native
from robustelm._fitting.faults import careless_groups
from robustelm._fitting.in_memory import Task
from robustelm._fitting.memory import Needs
from robustelm._fitting.progress import share_bar
from robustelm._fitting.verified import verified_of
from robustelm._input.data import Data
from robustelm._input.labels import Labels
from robustelm._input.reading import expected_width
from robustelm._model.background import sample_of
from robustelm._model.classifier import Classifier
from robustelm._model.faults import Fault
from robustelm._model.features import Features
from robustelm._model.head import Head
from robustelm._model.labels import LabelSolution, class_logits, softmax
from robustelm._model.network import Network
from robustelm._settings.options import Options
from robustelm._support.memory import require_memory
from robustelm._support.text import excerpt
from robustelm._types import FLOAT64

if TYPE_CHECKING:
    from robustelm._core import FitResult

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


def fit_labels(data: Data, labels: Labels, options: Options) -> tuple[Classifier, FitResult]:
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

    def roughly(sample: Data, rough: Options) -> Classifier:
        codes = sample.y[:, 0].astype(np.intp)
        return _fitted(sample, labels._replace(codes=codes), rough, quiet=True)[0]

    rest, faults = careless_groups(data, options, roughly)
    return _fitted(rest, labels, options, faults)


def _fitted(
    data: Data,
    labels: Labels,
    options: Options,
    faults: tuple[Fault, ...] = (),
    quiet: bool = False,
) -> tuple[Classifier, FitResult]:
    classes = len(labels.classes)
    learned, seen, options = Task.of(data, options, quiet, classes)
    result = _native.core.fit(*seen.for_core(), options.for_core())
    head = None if result.head is None else Head(**result.head)
    sample = sample_of(seen.Z, result.probabilities)
    features = Features(learned.encoding, Network(**result.network), head, sample)

    present = data.present
    probabilities = result.probabilities
    assert probabilities is not None
    if seen.rows < data.rows:  # the fit hasn't seen a row of weight 0 either
        deleted = learned.rows.take(~present).for_core()[0]
        scores = features.predictor(result.coef, FLOAT64).predict(deleted, options.threads)
        probabilities = np.empty((data.rows, classes))
        probabilities[present] = result.probabilities
        probabilities[~present] = softmax(class_logits(scores))
    verified = verified_of(data)
    solution = LabelSolution._of(result, probabilities, labels.codes, present, verified, faults)
    assert options.dtype is not None
    return Classifier(features, result.coef, labels.classes, solution, options.dtype), result


def classify_rows(
    data: Data, labels: Labels, options: Options, progress: bool = False
) -> Classifier:
    """Carry out `classify`, on rows whose target is the labels' codes."""
    with share_bar(progress, "classify") as report:
        return fit_labels(data, labels, options._replace(progress=report))[0]
