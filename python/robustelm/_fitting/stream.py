"""The online fit."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from robustelm._fitting.estimate import require_pass_method
from robustelm._fitting.in_memory import Task
from robustelm._fitting.tracker import Tracker, Tracking
from robustelm._input.arrays import FLOAT32, FLOAT64
from robustelm._input.data import Data
from robustelm._model.model import Model
from robustelm._settings.hidden import Hidden
from robustelm._settings.methods import Method
from robustelm._settings.options import Options
from robustelm._settings.rules import COUNT, SHARE
from robustelm._types import Automatic, Seed, Table

_SHORTEST_WARMUP, _LONGEST_WARMUP = 512, 4_096
# During the warm-up, automatic settings are chosen again only when the rows have grown this much.
_RETUNING_GROWTH = 1.25
# Values whose norm is below this can't overflow any sum, even in float32.
_HARMLESS_SIZE = 1e12


class Stream:
    """Learns from rows as they arrive, in constant memory.

    It holds the first ``warmup`` rows, and tunes itself on them as `fit` would. After that the
    hidden layers and the settings are fixed, and each new row is weighed once, against the fit at
    that time. The result doesn't depend on how the rows are cut into chunks.

    Parameters
    ----------
    method : Auto, Ridge, RESELM, SuBER or IRLS, optional
        Default ``Auto()``.
    forget : float
        The factor, in (0, 1], on all earlier weights at each new row. Below 1, a robust method
        drops a run of rows that don't fit as a burst of outliers; if the run outlasts the
        half-life, ``log(0.5) / log(forget)`` rows, it starts again from those rows.
    warmup : int or "auto"
        The number of rows to tune on. "auto" is 4,096, or down to 512 for a short memory.
    hidden, intercept, dtype, random_state, n_threads
        As in `fit`.
    """

    def __init__(
        self,
        method: Method | None = None,
        *,
        forget: float = 1.0,
        warmup: int | Automatic = "auto",
        hidden: Hidden | None = None,
        intercept: bool = True,
        dtype: Any = None,
        random_state: Seed = 0,
        n_threads: int | None = None,
    ) -> None:
        self._options = Options.of(method, hidden, intercept, dtype, None, random_state, n_threads)
        require_pass_method(self._options.method)
        SHARE.check("forget", forget)
        COUNT.or_auto().check("warmup", warmup)
        self._forget = float(forget)
        span = 2 / (1 - forget) if forget < 1 else _LONGEST_WARMUP
        automatic = min(max(int(span), _SHORTEST_WARMUP), _LONGEST_WARMUP)
        self._warmup = automatic if isinstance(warmup, str) else int(warmup)
        self._first: Data | None = None  # with no rows: the columns that every chunk must have
        self._tracker: Tracker | None = None  # None during a warm-up
        self._held: list[Data] = []  # rows that don't fill a block yet
        self._plain_rows = bytearray()  # the latest of them, if they came one at a time
        self._plain_form: tuple[Any, ...] | None = None  # the shapes and types of such a row
        self._held_rows = self._rows = 0
        self._wanted = self._warmup  # the number of held rows that fills a block
        self._model: Model | None = None
        self._provisional: tuple[int, Tracker] | None = None

    @property
    def n_rows(self) -> int:
        """The number of rows seen so far, other than those of weight 0."""
        return self._rows

    @property
    def model(self) -> Model:
        """The fit to all rows so far. It stays as it is when more arrive."""
        if self._model is None:
            self._gather()
            if self._tracker is None and not self._held:
                raise ValueError("the stream has no rows yet; call update(X, y) first")
            self._model = self._with_held_rows(self._held).model()
        return self._model

    def update(self, X: Table, y: Table, sample_weight: Table = None) -> Stream:
        """Learn from a chunk of any size, and return the stream. A bad chunk changes nothing.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
        y : array-like of shape (n_rows,) or (n_rows, n_outputs)
        sample_weight : array-like of shape (n_rows,), optional
        """
        if sample_weight is None and self._is_plain_row(X, y):
            self._plain_rows += X.tobytes() + y.tobytes()
            self._held_rows += 1
            self._rows += 1
            self._model = None
            return self
        return self._update(Data.of(X, y, sample_weight))

    def _is_plain_row(self, X: Table, y: Table) -> bool:
        """Return whether one row can just be kept. The usual checks cost more than learning it."""
        return (
            type(X) is type(y) is np.ndarray
            and (X.shape, X.dtype, y.size, y.dtype) == self._plain_form
            and y.shape[:1] == (1,)
            and y.ndim < 3
            and self._held_rows + 1 < self._wanted
            and math.hypot(*X.tolist()[0], *y.ravel().tolist()) < _HARMLESS_SIZE
        )

    def _gather(self) -> None:
        """Move the plain rows to the held ones."""
        if self._plain_rows:
            assert self._first is not None
            X, y = self._first.X, self._first.y
            fields = [("X", X.dtype, X.shape[1:]), ("y", y.dtype, y.shape[1:])]
            rows = np.frombuffer(self._plain_rows, fields)
            self._held.append(self._first._replace(X=rows["X"].copy(), y=rows["y"].copy()))
            self._plain_rows = bytearray()

    def _update(self, data: Data) -> Stream:
        self._gather()
        if self._first is not None:
            data.require_like(self._first)
        harmless = self._is_harmless(data)
        data = (data if harmless else data.require_finite()).positive()
        if data.rows == 0:
            return self
        if self._first is not None and harmless and self._held_rows + data.rows < self._wanted:
            self._held.append(data.copy())
            self._held_rows += data.rows
        else:
            vars(self).update(self._advanced(data, harmless))
        self._rows += data.rows
        self._model = None
        return self

    def _resume(self, model: Model, mean_weight: float) -> Stream:
        """Continue from a model that was fitted with this stream's arguments."""
        unit = mean_weight if self._options.method._is_automatic() else 1
        self._tracker = Tracker.resuming(model, unit, self._tracking())
        self._wanted = self._tracker.block_rows
        outputs = model.coef.shape[1:]
        empty = Data.of(np.empty((0, model.n_features), model.dtype), np.empty((0, *outputs)))
        self._begin(empty._replace(names=model.feature_names))
        self._model = model
        return self

    def _begin(self, data: Data) -> None:
        self._first = data.take(slice(0)).copy()
        self._options = self._options.for_inputs(data.X)
        if type(data.X) is np.ndarray and data.X.dtype in (FLOAT32, FLOAT64):
            self._plain_form = (1, data.X.shape[1]), data.X.dtype, data.y.shape[1], FLOAT64

    @staticmethod
    def _is_harmless(data: Data) -> bool:
        if type(data.X) is not np.ndarray or data.X.dtype.char not in "fd":
            return False
        squares = float(np.vdot(data.X, data.X)) + float(np.vdot(data.y, data.y))
        if data.weights is not None:
            squares += float(np.vdot(data.weights, data.weights))
        return squares < _HARMLESS_SIZE**2

    def _tracking(self) -> Tracking:
        window = max(self._warmup, _SHORTEST_WARMUP)
        return Tracking(self._options.intercept, self._forget, window, self._options.threads)

    def _tuned(self, rows: Data) -> Tracker:
        assert self._first is not None
        rows = rows._replace(flat=self._first.flat, names=self._first.names)
        return Tracker.of(Task.of(rows, self._options).fit(final=False), rows, self._tracking())

    def _advanced(self, data: Data, harmless: bool) -> dict[str, Any]:
        """Return the state after a chunk, from a draft, so that an error leaves this one alone."""
        draft = object.__new__(Stream)
        vars(draft).update(vars(self), _held=list(self._held))
        if draft._first is None:
            draft._begin(data)
        start = 0
        while start < data.rows:
            stop = min(data.rows, start + max(draft._wanted - draft._held_rows, 1))
            draft._held.append(data.take(slice(start, stop)).copy())
            draft._held_rows += stop - start
            start = stop
            if draft._held_rows >= draft._wanted:
                draft._absorb_held_rows()
        # Values that overflow must fail now, not in the later call that would fill their block.
        if not harmless and draft._held and data.largest() > _HARMLESS_SIZE:
            draft._with_held_rows(draft._held).model()
        return vars(draft)

    def _absorb_held_rows(self) -> None:
        rows = Data.join(self._held)
        tracker = self._tuned(rows) if self._tracker is None else self._tracker.added(rows).solved()
        self._held = tracker.rows_of_a_change()
        self._held_rows = sum(part.rows for part in self._held)
        self._tracker, self._provisional = None if self._held else tracker, None
        self._wanted = self._warmup if self._held else tracker.block_rows

    def _with_held_rows(self, held: list[Data]) -> Tracker:
        if self._tracker is not None:
            return self._tracker.added(Data.join(held)) if held else self._tracker
        rows = Data.join(held)
        count = rows.rows
        if count > 64 and self._options.method._is_automatic():
            count = 64
            while int(count * _RETUNING_GROWTH) <= rows.rows:
                count = int(count * _RETUNING_GROWTH)
        if self._provisional is None or self._provisional[0] != count:
            self._provisional = count, self._tuned(rows.take(slice(count)))
        tracker = self._provisional[1]
        return tracker.added(rows.take(slice(count, None))) if count < rows.rows else tracker

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_model": None, "_provisional": None}

    def __repr__(self) -> str:
        return f"Stream({self._options.method}, forget={self._forget}, n_rows={self._rows})"
