"""Predicting one column from others, by models that haven't seen the row."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from robustelm._api import classify, fit
from robustelm._input.frame import Frame
from robustelm._input.values import NUMBERS
from robustelm._settings.methods import Auto
from robustelm._types import Array

Predict = Callable[[Frame], Array]

_MOST_LABELS = 24_000  # rows times classes in one fit, which its time is proportional to


class Rows(NamedTuple):
    """Some rows of the table, or altered copies of them."""

    frame: Frame
    ids: Array  # each one's position in the table, which is shuffled

    def take(self, which: Array | slice) -> Rows:
        """Return some of them."""
        return Rows(self.frame.with_values(self.frame.values[which]), self.ids[which])

    def inputs(self, columns: list[int], which: Array | slice = slice(None)) -> Frame:
        """Return some of their columns."""
        frame = self.frame
        kinds, levels = (frame.kinds[at] for at in columns), (frame.levels[at] for at in columns)
        return Frame(frame.values[:, columns][which], tuple(kinds), tuple(levels))


class Lesson(NamedTuple):
    """What a column's models learn from."""

    rows: Rows
    targets: Array  # NaN where missing or not believed
    inputs: list[int]
    folds: int
    effort: float
    seed: int


class CrossFit:
    """A model for each fold of the rows, which is fitted to the other folds."""

    def __init__(self, lesson: Lesson, learn: Callable[[Frame, Array], Predict]) -> None:
        self._inputs = lesson.inputs
        known, folds = ~np.isnan(lesson.targets), lesson.rows.ids % lesson.folds
        parts = (known & (folds != fold) for fold in range(lesson.folds))
        self._models = [
            learn(lesson.rows.inputs(self._inputs, p), lesson.targets[p]) for p in parts
        ]

    def __call__(self, rows: Rows) -> Array:
        """Predict some rows, of which there is at least one."""
        folds = rows.ids % len(self._models)
        places = {fold: np.flatnonzero(folds == fold) for fold in np.unique(folds)}
        parts = [self._models[fold](rows.inputs(self._inputs, at)) for fold, at in places.items()]
        predicted = np.empty((len(folds), *parts[0].shape[1:]))
        predicted[np.concatenate(list(places.values()))] = np.concatenate(parts)
        return predicted


def _constant(value: Array | float) -> Predict:
    return lambda X: np.broadcast_to(value, (len(X), *np.shape(value)))


def _plain(X: Frame) -> Frame | Array:
    return X.values if set(X.kinds) == {NUMBERS} else X


def _informative(X: Frame) -> bool:
    """Return whether some column has two values that recur, or is of numbers that vary."""
    for _, values, levels in map(X.column, range(X.shape[1])):
        counts = np.unique(values[~np.isnan(values)], return_counts=True)[1]
        if np.count_nonzero(counts > bool(levels)) > 1:
            return True
    return False


def learn_amounts(lesson: Lesson, X: Frame, y: Array) -> Predict:
    """Return a function that gives each row's expected number."""
    if len(y) < 2 or y.min() == y.max() or not _informative(X):
        return _constant(np.median(y) if len(y) else 0.0)
    method = Auto(effort=lesson.effort)
    model = fit(_plain(X), y, method, missing="allow", n_threads=1, random_state=lesson.seed)
    return lambda X: model.predict(_plain(X), n_threads=1)


def learn_classes(lesson: Lesson, classes: int, X: Frame, y: Array) -> Predict:
    """Return a function that gives each row's probabilities of that many classes."""
    some = slice(_MOST_LABELS // classes)
    X, y = X[some], y[some].astype(int)
    counts = np.bincount(y, minlength=classes)
    shares = (counts + 0.5) / (counts + 0.5).sum()
    if np.count_nonzero(counts) < 2 or not _informative(X):
        return _constant(shares)
    method = Auto(effort=lesson.effort / 2, errors=0)  # or a rare level might pass for an error
    model = classify(_plain(X), y, method, missing="allow", n_threads=1, random_state=lesson.seed)

    def predict(X: Frame) -> Array:
        probabilities = np.tile(shares, (len(X), 1))  # which stay for a class that it hasn't seen
        probabilities[:, model.classes] = model.predict_proba(_plain(X), n_threads=1)
        return probabilities

    return predict
