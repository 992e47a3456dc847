"""Reviewing the rows that a model is fitted on."""

from __future__ import annotations

from typing import Any

import numpy as np

from robustelm._fitting.arrays import fit_rows
from robustelm._fitting.classify import review_labels
from robustelm._input.data import Data
from robustelm._input.labels import holds_labels, warn_of_disguised_amounts, warn_of_zeros_and_ones
from robustelm._input.training import Training
from robustelm._model.judgement import Judgement
from robustelm._model.model import Model
from robustelm._model.review import review_table
from robustelm._model.verdict import OutOfFold
from robustelm._settings.hidden import Hidden
from robustelm._settings.methods import Method
from robustelm._settings.options import Options
from robustelm._settings.rules import OPEN_SHARE
from robustelm._types import Missing, Seed, Table

_REFITS = 4


def _as_new(model: Model, data: Data, options: Options, coverage: float) -> Judgement:
    inputs = model._features.encoding.apply(data.X, options.threads)
    return model._forecast(inputs, options.threads).judge(data.y, coverage)


def _out_of_fold(data: Data, options: Options, coverage: float, progress: bool) -> Judgement | None:
    """Return what one fit made of each row without seeing it, unless that fit went by passes."""
    model = fit_rows(data, options, progress=progress)
    if not isinstance(evidence := model.solution._evidence, OutOfFold):
        return None
    judged = evidence.judgement(coverage, options.threads)
    if evidence.present is None:
        return judged
    places = np.flatnonzero(evidence.present), np.flatnonzero(~evidence.present)
    return Judgement.joined(
        [judged, _as_new(model, data.take(places[1]), options, coverage)], places
    )


def _by_refitting(data: Data, options: Options, coverage: float, progress: bool) -> Judgement:
    """Judge each part of the rows by a fit to the other parts. Exact copies share a part."""
    parts = Training(data, 0, options.threads).folds % _REFITS
    if len(np.unique(parts[data.present])) < 2:
        raise ValueError("review needs at least two different rows, to judge each by the others")
    places, judgements = [], []
    for part in np.unique(parts):
        model = fit_rows(data.take(np.flatnonzero(parts != part)), options, progress=progress)
        places.append(np.flatnonzero(parts == part))
        judgements.append(_as_new(model, data.take(places[-1]), options, coverage))
    return Judgement.joined(judgements, places)


def review(
    X: Table,
    y: Table,
    method: Method | None = None,
    *,
    coverage: float = 0.9,
    hidden: Hidden | None = None,
    sample_weight: Table = None,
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
    max_memory, progress
        As in `fit`. Labels are always fitted in memory.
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
    if holds_labels(y):
        warn_of_disguised_amounts(y)
        return review_labels(X, y, sample_weight, options, progress)
    data = Data.of(X, y, sample_weight).require_rows()
    warn_of_zeros_and_ones(data.y)
    if data.require_legal(missing).has_gaps():
        options = options._replace(missing="allow")  # the only gap may be in a row that is left out
    judged = _out_of_fold(data, options, coverage, progress) if options.has_cells else None
    return review_table(X, data.y, judged or _by_refitting(data, options, coverage, progress))
