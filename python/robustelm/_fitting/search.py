"""Grid search over a method's settings."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from robustelm import _native
from robustelm._fitting.folds import make_folds
from robustelm._fitting.in_memory import Task
from robustelm._fitting.memory import Needs
from robustelm._fitting.progress import progress_bar
from robustelm._fitting.verified import verified_of, without_verified_flags
from robustelm._input.data import Data
from robustelm._input.encoded import Encoded
from robustelm._io.state import Versioned
from robustelm._model.model import Model
from robustelm._settings.methods import Method, method_from_state, method_state
from robustelm._settings.options import Options
from robustelm._support.memory import require_memory
from robustelm._support.public import public
from robustelm._support.state import Reader, State
from robustelm._types import Array, read_only
from robustelm._warnings import ConvergenceWarning, warn


def plain(value: Any) -> Any:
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
            "grid": {name: list(map(plain, values)) for name, values in self.grid.items()},
            "scores": self.scores,
            "best": method_state(self.best),
            "model": self.model._state(),
        }

    @classmethod
    def _from_state(cls, reader: Reader) -> SearchResult:
        axes = reader.field("grid", dict).items()
        return cls(
            {name: tuple(map(plain, values)) for name, values in axes},
            read_only(reader.field("scores", np.ndarray)),
            method_from_state(reader.part("best")),
            Model._from_state(reader.part("model")),
        )

    def __repr__(self) -> str:
        return f"SearchResult(best={self.best}, score={self.scores.min():.4g})"


def _as_validation(validation: Any, data: Data, task: Task) -> Encoded:
    if not isinstance(validation, (tuple, list)) or len(validation) != 2:
        raise TypeError(f"validation must be a pair (X, y); got {type(validation).__name__}")
    try:
        rows = Data.of(validation[0], validation[1]).require_rows().require_like(data)
        return task.learned.encoding.encode(rows, task.options.threads)
    except (TypeError, ValueError) as error:
        raise type(error)(f"in validation, {error}") from None


class _Encoded(NamedTuple):
    """Folds that share an encoding, as the core takes them."""

    rows: Any
    validation: Any  # the rows that are scored, unless those are among `rows`
    folds: list[tuple[Array, Array]]
    verified: Array | None = None  # of the rows that are scored


def _verified(data: Data, rows: Array) -> Array | None:
    return None if (mask := verified_of(data)) is None else mask[rows]


def _as_one_fold(train: Encoded, test: Encoded) -> _Encoded:
    fold = np.arange(train.rows), np.arange(test.rows)
    return _Encoded(train.for_core(), test.for_core(), [fold])


def _encoded_apart(data: Data, options: Options, train: Array, test: Array) -> _Encoded:
    """Return a fold whose encoding knows nothing of its held-out targets."""
    task = Task.of(data.take(train), options._replace(missing="allow"), quiet=True)
    held_out = task.learned.encoding.encode(data.take(test), options.threads)
    if data.weights is not None:  # in one unit for every fold, in which their sum is finite
        held_out = held_out._replace(weights=data.weights[test] / data.weights.max())
    return _as_one_fold(task.seen, held_out)._replace(verified=_verified(data, test))


def _require_room(data: Encoded, options: Options, folds: int, settings: int, apart: bool) -> None:
    outputs, fits = data.y.shape[1], folds * settings
    needs = Needs.of_rows(options.for_core(), data.rows, data)
    # H, a fold's rows of it, those in the eigenbasis; and every fit's coefficients.
    size = needs.total(2 * data.rows) + 8 * (needs.features + 64) * (data.rows + fits * outputs)
    size += 16 * folds * data.rows + 3 * needs.sums  # the row numbers, and a fold's Gram matrix
    size += apart * 8 * folds * data.rows * (data.Z.shape[1] + outputs + 1)
    task = f"a search of {fits:,} fits on {data.rows:,} rows"
    require_memory(size, task, "use fewer rows, nodes, folds or settings")


def search_grid(
    data: Data,
    options: Options,
    axes: dict[str, tuple[Any, ...]],
    cv: Any,
    validation: Any,
    robust: bool,
    progress: bool,
) -> SearchResult:
    """Carry out `search`."""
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
        folds = make_folds(cv, data, options.seed, require_room)
        encodings = [_Encoded(positive.for_core(), None, folds, _verified(data, data.present))]
    fits = sum(len(each.folds) for each in encodings) * math.prod(shape)

    methods = [
        options.method._copy(**dict(zip(axes, values, strict=True)))
        for values in product(*axes.values())
    ]
    with progress_bar(progress, "search", "fit", fits) as advance:
        scores, unconverged = _native.core.search(
            encodings,
            options.for_core(),
            [candidate._given() for candidate in methods],
            robust,
            advance,
        )
    best = methods[int(np.argmin(scores))]
    model = without_verified_flags(task._replace(options=options._replace(method=best)).fit(), data)
    if unconverged and model.solution.converged:  # otherwise that fit has warned already
        warn(f"{unconverged} of the search's {fits} fits reached max_iter", ConvergenceWarning)
    return SearchResult(axes, read_only(scores.reshape(shape)), best, model)
