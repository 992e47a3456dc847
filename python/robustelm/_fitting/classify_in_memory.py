"""Classifying rows that are in memory: call the core, and wrap its result."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from robustelm import _native
from robustelm._fitting.in_memory import Task
from robustelm._fitting.verified import verified_of
from robustelm._input.data import Data
from robustelm._model.background import sample_of
from robustelm._model.classifier import Classifier
from robustelm._model.features import Features
from robustelm._model.head import Head
from robustelm._model.labels import LabelSolution, class_logits, softmax
from robustelm._model.network import Network
from robustelm._model.posterior import Posterior
from robustelm._types import FLOAT64, Array


class Classified(NamedTuple):
    """A classifier, and what it takes to go on fitting its smooth layer."""

    classifier: Classifier
    posterior: Posterior
    penalties: Array


def classify_in_memory(data: Data, classes: Array, task: Task) -> Classified:
    """Fit the task of these raw rows, whose target is positions in `classes`."""
    learned, seen, options = task
    result = _native.core.fit(*seen.for_core(), options.for_core())
    assert result.probabilities is not None
    assert result.confusion is not None
    head = None if result.head is None else Head(**result.head)
    sample = sample_of(seen.Z, result.probabilities)
    features = Features(learned.encoding, Network(**result.network), head, sample)

    present = data.present
    probabilities = result.probabilities
    if seen.rows < data.rows:  # the fit hasn't seen a row of weight 0 either
        deleted = learned.rows.take(~present).for_core()[0]
        scores = features.predictor(result.coef, FLOAT64).predict(deleted, options.threads)
        probabilities = np.empty((data.rows, len(classes)))
        probabilities[present] = result.probabilities
        probabilities[~present] = softmax(class_logits(scores))
    codes = data.y[:, 0].astype(np.intp)
    solution = LabelSolution._of(
        result.confusion, result.objective, probabilities, codes, present, verified_of(data)
    )
    assert options.dtype is not None
    solution = replace(solution, trace=result.trace)
    classifier = Classifier(features, result.coef, classes, solution, options.dtype)
    return Classified(classifier, Posterior(**result.factorisation.posterior()), result.penalties)
