"""Grid search over a method's settings."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, Literal

import numpy as np

from robustelm import _native
from robustelm._fitting.folds import make_folds
from robustelm._fitting.in_memory import fit_in_memory
from robustelm._fitting.memory import Needs
from robustelm._fitting.progress import progress_bar
from robustelm._input.data import Data
from robustelm._model.model import Model
from robustelm._settings.hidden import Hidden
from robustelm._settings.methods import Method
from robustelm._settings.options import Options
from robustelm._settings.rules import one_of
from robustelm._support.memory import require_memory
from robustelm._types import Array, Seed, Table, read_only
from robustelm._warnings import ConvergenceWarning, warn

_SCORING = one_of("robust", "rmse")


@dataclass(frozen=True, eq=False, repr=False)
class SearchResult:
    """What `search` found.

    Attributes
    ----------
    grid : dict of str to tuple
        The values tried for each setting.
    scores : ndarray with one axis for each key of ``grid``, in order
        In the units of y; lower is better.
    best : Method
        The method with the settings of the lowest score.
    model : Model
        ``best``, fitted on all of X and y.
    """

    grid: dict[str, tuple[Any, ...]]
    scores: Array
    best: Method
    model: Model

    def __repr__(self) -> str:
        return f"SearchResult(best={self.best}, score={self.scores.min():.4g})"


def _as_grid(grid: Mapping[str, Iterable[Any]], method: Method) -> dict[str, tuple[Any, ...]]:
    if not isinstance(grid, Mapping):
        raise TypeError(f"grid must be a dict such as {{'C': [1, 10]}}; got {grid!r}")
    if not grid:
        raise ValueError("grid has no settings")
    axes = {}
    for name, values in grid.items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise TypeError(f"grid[{name!r}] must be a list of values; got {values!r}")
        axes[name] = tuple(v.item() if isinstance(v, np.generic) else v for v in values)
        if not axes[name]:
            raise ValueError(f"grid[{name!r}] has no values")
        for value in axes[name]:
            method._check(name, value)
    return axes


def _as_validation(validation: Any, data: Data) -> Data:
    if not isinstance(validation, (tuple, list)) or len(validation) != 2:
        raise TypeError(f"validation must be a pair (X, y); got {type(validation).__name__}")
    try:
        held_out = Data.of(validation[0], validation[1]).require_rows().require_finite()
        held_out.require_like(data)
    except (TypeError, ValueError) as error:
        raise type(error)(f"in validation, {error}") from None
    return held_out


def _require_room(data: Data, options: Options, fits: int) -> None:
    outputs = data.y.shape[1]
    needs = Needs.of(options, data.rows, data.X.shape[1], outputs)
    # H, a fold's rows of it, those in the eigenbasis; and every fit's coefficients.
    size = needs.total(2 * data.rows) + 8 * (needs.features + 64) * (data.rows + fits * outputs)
    task = f"a search of {fits:,} fits on {data.rows:,} rows"
    require_memory(size, task, "use fewer rows, nodes or settings")


def search(
    X: Table,
    y: Table,
    method: Method,
    grid: Mapping[str, Iterable[Any]],
    *,
    cv: int | Iterable[tuple[Any, Any]] = 10,
    validation: tuple[Table, Table] | None = None,
    scoring: Literal["robust", "rmse"] = "robust",
    hidden: Hidden | None = None,
    sample_weight: Table = None,
    intercept: bool = True,
    dtype: Any = None,
    random_state: Seed = 0,
    n_threads: int | None = None,
    progress: bool = False,
) -> SearchResult:
    """Score every combination of settings on held-out rows, and fit the best.

    The hidden layers are drawn, and the inputs scaled, once for all of X.

    Parameters
    ----------
    X, y
        As in `fit`.
    method : Method
        Supplies the settings that the grid doesn't.
    grid : dict of str to sequence
        Such as ``{"C": [1, 100], "sigma": [0.1, 0.3]}``.
    cv : int or iterable of (train, test) row numbers
        A count makes that many shuffled folds. Residuals are pooled over the folds.
    validation : (X, y), optional
        Rows to score on, in place of ``cv``.
    scoring : {"robust", "rmse"}
        "robust" is the root of the mean Welsch loss, at one scale for the whole grid: three times
        the least median residual. Wrong held-out rows don't mislead it. "rmse" is for clean ones.
    hidden, sample_weight, intercept, dtype, random_state, n_threads
        As in `fit`. The weights also weigh the scores of ``cv``.
    progress : bool
        Show a progress bar. Needs the ``progress`` extra.

    Returns
    -------
    SearchResult
    """
    options = Options.of(method, hidden, intercept, dtype, None, random_state, n_threads)
    axes = _as_grid(grid, options.method)
    _SCORING.check("scoring", scoring)
    data = Data.of(X, y, sample_weight).require_rows()
    options, positive = options.for_inputs(data.X), data.positive()
    held_out = None if validation is None else _as_validation(validation, data)
    if held_out is None:
        folds = make_folds(cv, data, options.seed)
    else:
        folds = [(np.arange(positive.rows), np.arange(held_out.rows))]
    shape = [len(values) for values in axes.values()]
    fits = len(folds) * math.prod(shape)
    _require_room(positive, options, fits)

    methods = [
        options.method._copy(**dict(zip(axes, values, strict=True)))
        for values in product(*axes.values())
    ]
    with progress_bar(progress, "search", "fit", fits) as advance:
        scores, unconverged = _native.core.search(
            positive.for_core(),
            () if held_out is None else held_out.for_core(),
            options.for_core(),
            [candidate._given() for candidate in methods],
            folds,
            scoring == "robust",
            advance,
        )
    best = methods[int(np.argmin(scores))]
    model = fit_in_memory(data, options._replace(method=best))
    if unconverged and model.solution.converged:  # otherwise that fit has warned already
        warn(f"{unconverged} of the search's {fits} fits reached max_iter", ConvergenceWarning)
    return SearchResult(axes, read_only(scores.reshape(shape)), best, model)
