"""The function that searches a grid of settings."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from robustelm._fitting.search import SearchResult, plain, search_grid
from robustelm._input.data import Data
from robustelm._input.structure import structured
from robustelm._settings.hidden import Hidden
from robustelm._settings.methods import Method
from robustelm._settings.options import Options
from robustelm._settings.rules import one_of
from robustelm._support.text import excerpt
from robustelm._types import Missing, Seed, Table

_SCORING = one_of("robust", "rmse")


def _as_grid(grid: Mapping[str, Iterable[Any]], method: Method) -> dict[str, tuple[Any, ...]]:
    if not isinstance(grid, Mapping):
        raise TypeError(f"grid must be a dict such as {{'C': [1, 10]}}; got {excerpt(grid)}")
    if not grid:
        raise ValueError("grid has no settings")
    axes = {}
    for name, values in grid.items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise TypeError(
                f"grid[{excerpt(name)}] must be a list of values; got {excerpt(values)}"
            )
        axes[name] = tuple(map(plain, values))
        if not axes[name]:
            raise ValueError(f"grid[{excerpt(name)}] has no values")
        for value in axes[name]:
            method._check(name, value)
    return axes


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
    groups: Table = None,
    time: Table = None,
    verified: Table = None,
    intercept: bool = True,
    dtype: Any = None,
    random_state: Seed = 0,
    n_threads: int | None = None,
    progress: bool = False,
    missing: Missing = "auto",
) -> SearchResult:
    """Score every combination of settings on held-out rows, and fit the best.

    The inputs are encoded and scaled, and the hidden layers drawn, once for all of X. If a column
    is encoded from the targets, each fold does all that again, from its own training rows.

    Parameters
    ----------
    X, y
        As in `fit`.
    method : Method
        Supplies the settings that the grid doesn't.
    grid : dict of str to sequence
        Such as ``{"C": [1, 100], "sigma": [0.1, 0.3]}``.
    cv : int or iterable of (train, test) row numbers
        A count makes that many folds: shuffled, or of whole ``groups``, or of stretches of
        ``time``. Residuals are pooled over the folds.
    validation : (X, y), optional
        Rows to score on, in place of ``cv``.
    scoring : {"robust", "rmse"}
        "robust" is the root of the mean Welsch loss, at one scale for the whole grid: three times
        the least median residual. Wrong held-out rows don't mislead it. "rmse" is for clean ones.
    hidden, sample_weight, intercept, dtype, random_state, n_threads, missing
        As in `fit`. The weights also weigh the scores of ``cv``.
    groups, time, verified
        As in `fit`. "robust" counts a verified row's squared error in full.
    progress : bool
        Show a progress bar. Needs the ``progress`` extra.

    Returns
    -------
    SearchResult
    """
    options = Options.of(method, hidden, intercept, dtype, None, random_state, n_threads, missing)
    if options.method._traits.self_tuning:
        raise ValueError("method must have settings to search, such as RESELM(); Auto tunes itself")
    axes = _as_grid(grid, options.method)
    _SCORING.check("scoring", scoring)
    data = structured(Data.of(X, y, sample_weight).require_rows(), X, groups, time, verified)
    return search_grid(data, options, axes, cv, validation, scoring == "robust", progress)
