"""The function that reviews a table's own targets."""

from __future__ import annotations

from typing import Any

import numpy as np

from robustelm._fitting.review import doubt_labels, judge_rows
from robustelm._input.data import Data
from robustelm._input.labels import (
    Labels,
    holds_labels,
    warn_of_disguised_amounts,
    warn_of_zeros_and_ones,
)
from robustelm._input.structure import structured
from robustelm._model.review import review_table
from robustelm._settings.hidden import Hidden
from robustelm._settings.methods import Method
from robustelm._settings.options import Options
from robustelm._settings.rules import OPEN_SHARE
from robustelm._types import Missing, Seed, Table


def review(
    X: Table,
    y: Table,
    method: Method | None = None,
    *,
    coverage: float = 0.9,
    hidden: Hidden | None = None,
    sample_weight: Table = None,
    groups: Table = None,
    time: Table = None,
    verified: Table = None,
    intercept: bool = True,
    dtype: Any = None,
    max_memory: float | None = None,
    random_state: Seed = 0,
    n_threads: int | None = None,
    missing: Missing = "auto",
    progress: bool = False,
) -> Any:
    """List the rows by how doubtful their targets are, with what was expected and the cause.

    Each row is judged by a fit that has seen neither it nor its exact copies. If y holds text,
    Booleans or categories, that fit is `classify`'s. Integers are taken as amounts.

    Parameters
    ----------
    X, y, method, hidden, sample_weight, intercept, dtype, random_state, n_threads, missing
        As in `fit`. A row of weight 0 teaches nothing, but is judged too.
    groups, time, verified
        As in `fit`. A row is then judged by a fit that has seen nothing of its group, or of its
        stretch of time. A verified row has probability 0.
    max_memory, progress
        As in `fit`. Labels with ``groups`` or ``time`` are always fitted in memory.
    coverage : float
        The share of sound targets that should fall from ``low`` to ``high``.

    Returns
    -------
    table of X's kind, or a structured array, with a line for each row
        As from `Model.review` or `Classifier.review`.
    """
    OPEN_SHARE.check("coverage", coverage)
    options = Options.of(
        method, hidden, intercept, dtype, max_memory, random_state, n_threads, missing
    )
    on_disk = isinstance(X, np.memmap)
    if holds_labels(y):
        warn_of_disguised_amounts(y)
        labels = Labels.to_learn(y)
        data = structured(labels.with_inputs(X, y, sample_weight), X, groups, time, verified)
        return doubt_labels(data, labels, options, on_disk, progress).table(X, labels)
    data = structured(Data.of(X, y, sample_weight).require_rows(), X, groups, time, verified)
    warn_of_zeros_and_ones(data.y)
    judged = judge_rows(data, options, coverage, on_disk, progress)
    return review_table(X, data.y, judged)
