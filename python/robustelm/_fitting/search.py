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
from robustelm._fitting.in_memory import Task
from robustelm._fitting.memory import Needs
from robustelm._fitting.progress import progress_bar
from robustelm._input.data import Data
from robustelm._input.encoded import Encoded
from robustelm._io.state import Versioned
from robustelm._model.model import Model
from robustelm._settings.hidden import Hidden
from robustelm._settings.methods import Method, method_from_state, method_state
from robustelm._settings.options import Options
from robustelm._settings.rules import one_of
from robustelm._support.memory import require_memory
from robustelm._support.public import public
from robustelm._support.state import Reader, State
from robustelm._support.text import excerpt
from robustelm._types import Array, Missing, Seed, Table, read_only
from robustelm._warnings import ConvergenceWarning, warn

_SCORING = one_of("robust", "rmse")


def _plain(value: Any) -> Any:
    """Return a setting as a built-in value: NumPy's scalars and a state's infinity aren't."""
    return value.item() if isinstance(value, (np.generic, np.ndarray)) and not value.ndim else value


@public
@dataclass(frozen=True, eq=False, repr=False)
class SearchResult(Versioned):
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

    def _state(self) -> State:
        return {
            "grid": {name: list(map(_plain, values)) for name, values in self.grid.items()},
            "scores": self.scores,
            "best": method_state(self.best),
            "model": self.model._state(),
        }

    @classmethod
    def _from_state(cls, reader: Reader) -> SearchResult:
        axes = reader.field("grid", dict).items()
        return cls(
            {name: tuple(map(_plain, values)) for name, values in axes},
            read_only(reader.field("scores", np.ndarray)),
            method_from_state(reader.part("best")),
            Model._from_state(reader.part("model")),
        )

    def __repr__(self) -> str:
        return f"SearchResult(best={self.best}, score={self.scores.min():.4g})"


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
        axes[name] = tuple(map(_plain, values))
        if not axes[name]:
            raise ValueError(f"grid[{excerpt(name)}] has no values")
        for value in axes[name]:
            method._check(name, value)
    return axes


def _as_validation(validation: Any, data: Data, task: Task) -> Encoded:
    if not isinstance(validation, (tuple, list)) or len(validation) != 2:
        raise TypeError(f"validation must be a pair (X, y); got {type(validation).__name__}")
    try:
        rows = Data.of(validation[0], validation[1]).require_rows().require_like(data)
        return task.learned.encoding.encode(rows, task.options.threads)
    except (TypeError, ValueError) as error:
        raise type(error)(f"in validation, {error}") from None


def _as_one_fold(train: Encoded, test: Encoded) -> tuple[Any, Any, list[tuple[Array, Array]]]:
    return train.for_core(), test.for_core(), [(np.arange(train.rows), np.arange(test.rows))]


def _encoded_apart(data: Data, options: Options, train: Array, test: Array) -> Any:
    """Return a fold whose encoding knows nothing of its held-out targets."""
    task = Task.of(data.take(train), options._replace(missing="allow"), quiet=True)
    held_out = task.learned.encoding.encode(data.take(test), options.threads)
    if data.weights is not None:  # in one unit for every fold, in which their sum is finite
        held_out = held_out._replace(weights=data.weights[test] / data.weights.max())
    return _as_one_fold(task.seen, held_out)


def _require_room(data: Encoded, options: Options, folds: int, settings: int, apart: bool) -> None:
    outputs, fits = data.y.shape[1], folds * settings
    needs = Needs.of_rows(options.for_core(), data.rows, data)
    # H, a fold's rows of it, those in the eigenbasis; and every fit's coefficients.
    size = needs.total(2 * data.rows) + 8 * (needs.features + 64) * (data.rows + fits * outputs)
    size += 16 * folds * data.rows + 3 * needs.sums  # the row numbers, and a fold's Gram matrix
    size += apart * 8 * folds * data.rows * (data.Z.shape[1] + outputs + 1)
    task = f"a search of {fits:,} fits on {data.rows:,} rows"
    require_memory(size, task, "use fewer rows, nodes, folds or settings")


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
        A count makes that many shuffled folds. Residuals are pooled over the folds.
    validation : (X, y), optional
        Rows to score on, in place of ``cv``.
    scoring : {"robust", "rmse"}
        "robust" is the root of the mean Welsch loss, at one scale for the whole grid: three times
        the least median residual. Wrong held-out rows don't mislead it. "rmse" is for clean ones.
    hidden, sample_weight, intercept, dtype, random_state, n_threads, missing
        As in `fit`. The weights also weigh the scores of ``cv``.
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
    data = Data.of(X, y, sample_weight).require_rows()
    task = Task.of(data, options)
    learned, positive, options = task
    apart = validation is None and bool(learned.from_target)
    held_out = None if validation is None else _as_validation(validation, data, task)
    shape = [len(values) for values in axes.values()]

    def require_room(folds: int) -> None:
        _require_room(positive, options, folds, math.prod(shape), apart)

    if held_out is not None:
        require_room(1)
        encodings = [_as_one_fold(positive, held_out)]
    elif apart:
        rows, folds = data.take(data.present), make_folds(cv, data, options.seed, require_room)
        encodings = [_encoded_apart(rows, options, *fold) for fold in folds]
    else:
        encodings = [(positive.for_core(), None, make_folds(cv, data, options.seed, require_room))]
    fits = sum(len(folds) for *_, folds in encodings) * math.prod(shape)

    methods = [
        options.method._copy(**dict(zip(axes, values, strict=True)))
        for values in product(*axes.values())
    ]
    with progress_bar(progress, "search", "fit", fits) as advance:
        scores, unconverged = _native.core.search(
            encodings,
            options.for_core(),
            [candidate._given() for candidate in methods],
            scoring == "robust",
            advance,
        )
    best = methods[int(np.argmin(scores))]
    model = task._replace(options=options._replace(method=best)).fit()
    if unconverged and model.solution.converged:  # otherwise that fit has warned already
        warn(f"{unconverged} of the search's {fits} fits reached max_iter", ConvergenceWarning)
    return SearchResult(axes, read_only(scores.reshape(shape)), best, model)
