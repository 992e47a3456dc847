"""Class probabilities from scores that aren't yet logits, or that a stream keeps moving."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from robustelm import _native
from robustelm._model.labels import Doubts, softmax
from robustelm._support.text import excerpt
from robustelm._types import Array

_STREAM_ROWS = 1_024


class Scored(NamedTuple):
    """Labelled rows, with the scores of a model that hadn't seen them."""

    scores: Array  # (rows, classes)
    labels: Array  # column numbers
    weights: Array

    def latest(self) -> Scored:
        """Return the last rows that have any weight: as many as a stream is calibrated on."""
        rows = np.flatnonzero(self.weights)[-_STREAM_ROWS:]
        return Scored(*(values[rows] for values in self))

    def followed_by(self, other: Scored) -> Scored:
        """Return the latest of both."""
        return Scored(*map(np.concatenate, zip(self, other, strict=True))).latest()


def core_scores(logits: Array) -> Array:
    """Return logits of shape (rows, classes) as the core takes them: one column for two classes."""
    return np.diff(logits, axis=1) if logits.shape[1] == 2 else logits


class Calibration(NamedTuple):
    """A row's true class follows ``softmax(sharpness * scores + bias)``.

    Format 1 pickles give five fields by position, of which only the first two are still read.
    """

    sharpness: float
    bias: Array  # (classes,)
    confusion: Array  # (classes, classes)
    former_shares: Any = None
    former_cost: Any = None

    @classmethod
    def of(cls, scored: Scored, usual_sharpness: float, doubting: bool = False) -> Calibration:
        """Find the most likely values. `doubting` lets even a few labels count as wrong."""
        scores, labels, weights = (values[scored.weights > 0] for values in scored)
        weights = weights / weights.max()
        scale, bias, confusion = _native.core.calibrate(
            usual_sharpness * core_scores(scores),
            labels[:, None],
            weights / weights.mean(),
            doubting,
        )
        return cls(usual_sharpness * scale, np.r_[0, bias][-len(confusion) :], confusion)

    def favouring(self, factors: Array) -> Calibration:
        """Return the calibration with each class's probability multiplied by its factor."""
        return self._replace(bias=self.bias + np.log(np.maximum(factors, 1e-300)))

    def logits(self, scores: Array) -> Array:
        """Return the log-probabilities of the true class, up to a constant for each row."""
        return self.sharpness * scores + self.bias

    def outliers(self, scored: Scored) -> Array:
        """Return which rows of positive weight have a label that is more likely wrong than not."""
        doubts = Doubts.of(softmax(self.logits(scored.scores)), scored.labels, self.confusion)
        return doubts.flagged & (scored.weights > 0)


def _given_factors(class_weight: Mapping[Any, float], classes: Array) -> Array:
    """Match labels by equality, since a date's hash depends on its type."""
    found = [[label == key for key in class_weight] for label in classes]
    matches = np.array(found, bool).reshape(len(classes), len(class_weight))
    weighted = matches.any(axis=1)
    # A fold may lack a class. A class with no weight beside a weight with no class is a slip.
    if not weighted.all() and not matches.any(axis=0).all():
        raise ValueError(
            f"the classes {excerpt(classes[~weighted].tolist())} are not in class_weight, "
            f"whose keys are {excerpt(list(class_weight))}"
        )
    return np.where(weighted, matches @ np.array(list(class_weight.values()), float), 1.0)


def class_factors(class_weight: Any, classes: Array, counts: Array) -> Array:
    """Return the factor on each class's probability, given the total weight of its rows."""
    if isinstance(class_weight, str) and class_weight == "balanced":
        return np.where(counts > 0, counts.max() / np.maximum(counts, 1e-300), 1)
    if not (class_weight is None or isinstance(class_weight, Mapping)):
        raise ValueError(
            f"class_weight must be a dict, 'balanced' or None; got {excerpt(class_weight)}"
        )
    factors = _given_factors(class_weight or {}, classes)
    if not (np.isfinite(factors).all() and factors.min() >= 0 and factors.max() > 0):
        raise ValueError(
            f"class_weight must be finite, not negative and not all 0; got {excerpt(class_weight)}"
        )
    return factors
