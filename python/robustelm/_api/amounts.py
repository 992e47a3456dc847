"""The functions that fit targets which are amounts."""

from __future__ import annotations

from typing import Any

import numpy as np

from robustelm._fitting.arrays import fit_rows
from robustelm._fitting.chunks import Chunks, fit_over_chunks
from robustelm._fitting.in_memory import solve_in_memory
from robustelm._fitting.small import fit_if_small
from robustelm._input.data import Data
from robustelm._input.structure import refuse_structure, structured
from robustelm._model.model import Model
from robustelm._model.solution import Solution
from robustelm._settings.hidden import Hidden
from robustelm._settings.methods import Method
from robustelm._settings.options import Options
from robustelm._types import Array, Missing, Seed, Table


def fit(
    X: Table,
    y: Table,
    method: Method | None = None,
    *,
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
) -> Model:
    """Encode and scale the inputs, draw the hidden layers, and solve for the output weights.

    Parameters
    ----------
    X : table, array-like or sparse matrix of shape (n_rows, n_features)
        A pandas, Polars or Arrow table may hold text, categories, dates and missing values.
    y : array-like of shape (n_rows,) or (n_rows, n_outputs)
        With several outputs a row is judged whole.
    method : Method, optional
        Default ``Auto()``, which needs no settings and no clean rows.
    hidden : Hidden, optional
        What to fix about the hidden layers.
    sample_weight : array-like of shape (n_rows,), optional
        With given settings, that many copies of each row; with automatic ones only the ratios
        matter. A weight of 0 deletes the row.
    groups : column name or array-like of shape (n_rows,), optional
        Rows of a group belong together, may be wrong together, and new rows may come from new
        groups. A missing group is a group of its own. A named column stays an input.
    time : column name or array-like of shape (n_rows,), optional
        Dates or numbers, in any order. Rows near in time may be wrong together, and new rows come
        later. With ``groups``, each group is a series. Only `Auto` looks for faulty groups and
        spells; with another method, the two decide the folds.
    verified : array-like of bool, of shape (n_rows,), optional
        The rows that are known to be right. They are never flagged, and `Auto` takes them as
        evidence that rows like them are sound.
    intercept : bool
        Fit an intercept, which is not penalised.
    dtype : numpy.float32 or numpy.float64, optional
        The precision of the features and predictions. Default float32 for float32 X.
    max_memory : float, optional
        Bytes. If the features would need more, they are recomputed in a few passes, as in
        `fit_chunks`. Default half of the available memory, or 256 MB for a memmap.
    random_state : int, numpy.random.Generator, numpy.random.RandomState or None
        Seeds the hidden layers. None draws new ones at each call.
    n_threads : int, optional
        Default as many as OpenMP, the affinity mask and the CPU quota allow. The result is the
        same at any count.
    missing : {"auto", "allow", "refuse"}
        Whether inputs may be missing. With "auto" the model takes missing inputs only if its
        training rows had some.
    progress : bool
        Show a progress bar. Needs the ``progress`` extra.

    Returns
    -------
    Model
    """
    options = Options.of(
        method, hidden, intercept, dtype, max_memory, random_state, n_threads, missing
    )
    plain = sample_weight is groups is time is verified is None and progress is False
    if plain and (model := fit_if_small(X, y, options)):
        return model
    data = structured(Data.of(X, y, sample_weight), X, groups, time, verified)
    return fit_rows(data, options, isinstance(X, np.memmap), progress)


def fit_chunks(
    chunks: Chunks,
    method: Method | None = None,
    *,
    hidden: Hidden | None = None,
    intercept: bool = True,
    dtype: Any = None,
    max_memory: float | None = None,
    random_state: Seed = 0,
    n_threads: int | None = None,
    progress: bool = False,
    missing: Missing = "auto",
    groups: None = None,
    time: None = None,
    verified: None = None,
) -> Model:
    """Fit data larger than memory, in a few passes.

    The first pass draws a uniform sample, so the rows may be in any order. The sample is fitted as
    `fit` would, and each further pass weighs all rows against the fit so far and solves again.

    Parameters
    ----------
    chunks : callable
        Returns a fresh iterator of ``(X, y)`` or ``(X, y, sample_weight)`` at each call.
    method : Auto, Ridge, RESELM, SuBER or IRLS, optional
        Default ``Auto()``. ``max_iter`` limits the passes.
    max_memory : float, optional
        Bytes for the sample's features. The sample has at least 4,096 rows whatever this says.
        Auto's cells see only the sample, so they gain from a larger one than the default 256 MB.
    hidden, intercept, dtype, random_state, n_threads, missing
        As in `fit`.
    progress : bool
        Show a progress bar for each pass. Needs the ``progress`` extra.
    groups, time, verified
        Refused: they need all the rows at once, which `fit` has.

    Returns
    -------
    Model
        Its solution has no per-row fields.
    """
    options = Options.of(
        method, hidden, intercept, dtype, max_memory, random_state, n_threads, missing
    )
    refuse_structure("fit_chunks", groups, time, verified)
    return fit_over_chunks(chunks, options, progress)


def solve(
    H: Table,
    y: Table,
    method: Method,
    *,
    sample_weight: Table = None,
    n_threads: int | None = None,
) -> Solution:
    """Run a method on your own features: no scaling, no hidden layer and no intercept.

    Parameters
    ----------
    H : array-like or sparse matrix of shape (n_rows, n_hidden)
    y : array-like of shape (n_rows,) or (n_rows, n_outputs)
    method : Method
    sample_weight, n_threads
        As in `fit`.

    Returns
    -------
    Solution
        ``H @ coef`` is the fit.
    """
    options = Options.of(method, intercept=False, n_threads=n_threads)._replace(hidden=None)
    return solve_in_memory(Data.of(H, y, sample_weight, "H"), options)


def denoise(
    X: Table,
    y: Table,
    method: Method | None = None,
    *,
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
) -> Array:
    """Find the rows to keep, so that any other learner can be trained on clean data.

    The SuBER paper's 2-, 3- and 4-layer denoisers are `SuBER` with one, two and three widths in
    ``hidden``.

    Parameters
    ----------
    X, y, method, hidden, sample_weight, groups, time, verified, intercept, dtype
        As in `fit`.
    max_memory, random_state, n_threads, missing, progress
        As in `fit`.

    Returns
    -------
    ndarray of bool, of shape (n_rows,)
        False for the fit's outliers, and for rows of weight 0.
    """
    options = Options.of(
        method, hidden, intercept, dtype, max_memory, random_state, n_threads, missing
    )
    data = structured(Data.of(X, y, sample_weight), X, groups, time, verified)
    outliers = fit_rows(data, options, isinstance(X, np.memmap), progress).solution.outliers
    assert outliers is not None
    return ~outliers if data.weights is None else ~outliers & (data.weights > 0)
