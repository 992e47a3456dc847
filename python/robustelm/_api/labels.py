"""The function that fits labels."""

from __future__ import annotations

from typing import Any

import numpy as np

from robustelm._fitting.classify import fit_labels
from robustelm._input.labels import Labels
from robustelm._input.structure import structured
from robustelm._model.classifier import Classifier
from robustelm._settings.hidden import Hidden
from robustelm._settings.methods import Auto
from robustelm._settings.options import Options
from robustelm._types import Missing, Seed, Table


def classify(
    X: Table,
    y: Table,
    method: Auto | None = None,
    *,
    hidden: Hidden | None = None,
    sample_weight: Table = None,
    groups: Table = None,
    time: Table = None,
    verified: Table = None,
    dtype: Any = None,
    max_memory: float | None = None,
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
    groups, time, verified
        As in `fit`. A group may be a labeller.
    hidden, dtype, max_memory, random_state, n_threads, missing, progress
        As in `fit`.

    Returns
    -------
    Classifier
        Its ``solution.outliers`` marks the training rows whose labels are likely wrong.
    """
    options = Options.of(method, hidden, True, dtype, max_memory, random_state, n_threads, missing)
    labels = Labels.to_learn(y)
    data = structured(labels.with_inputs(X, y, sample_weight), X, groups, time, verified)
    return fit_labels(data, labels, options, isinstance(X, np.memmap), progress).classifier
