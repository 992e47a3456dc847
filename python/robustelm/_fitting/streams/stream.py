"""The public stream: one state, replaced whole under one lock."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Mapping
from typing import Any

import numpy as np

from robustelm._fitting.estimate import require_pass_method
from robustelm._fitting.streams.health import Health, health_of
from robustelm._fitting.streams.intake import Intake
from robustelm._fitting.streams.plan import Plan
from robustelm._input.data import Data
from robustelm._input.reading import is_row
from robustelm._input.structure import refuse_structure
from robustelm._io.state import Packed, Versioned
from robustelm._model.model import Model
from robustelm._settings.hidden import Hidden
from robustelm._settings.methods import Method
from robustelm._settings.options import Options, as_threads
from robustelm._settings.rules import COUNT, SHARE
from robustelm._support.public import public
from robustelm._support.state import Reader, State
from robustelm._types import Array, Automatic, Missing, Seed, Table
from robustelm._warnings import AssumptionWarning, warn


@public
class Stream(Versioned):
    """Learns from rows as they arrive, in constant memory, and follows real change.

    It holds the first ``warmup`` rows, and tunes itself on them as `fit` would. Each later row is
    weighed once, against the fit at that time. From time to time the stream tunes a new layer on a
    sample of its rows, which takes over if it predicts later rows better. The result doesn't depend
    on how the rows are cut into chunks. Calls from several threads wait for each other.

    Parameters
    ----------
    method : Auto, Ridge, RESELM, SuBER or IRLS, optional
        Default ``Auto()``. `Ridge` with a given ``C`` keeps its first layer.
    forget : float
        The factor, in (0, 1], on all earlier weights at each new row. Rows that don't fit are
        outliers while they are scattered or brief. If they cluster in the inputs and outlast the
        half-life, ``log(0.5) / log(forget)`` rows, they are a change, and the stream follows it.
    warmup : int or "auto"
        The number of rows to tune on first. "auto" is 4,096, or down to 512 for a short memory.
    hidden, intercept, dtype, random_state, n_threads
        As in `fit`, but there are cells only if ``hidden`` gives their number.
    missing : {"auto", "allow", "refuse"}
        "auto" refuses missing inputs if the first chunk has only numbers and none is missing.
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
        missing: Missing = "auto",
    ) -> None:
        options = Options.of(
            method, hidden, intercept, dtype, None, random_state, n_threads, missing
        )
        require_pass_method(options.method)
        SHARE.check("forget", forget)
        COUNT.or_auto().check("warmup", warmup)
        self._start(Intake(Plan.of(options, forget, warmup)))

    def _start(self, intake: Intake) -> Stream:
        self._intake, self._lock = intake, threading.RLock()
        self._latest: tuple[int, Model] | None = None  # a model, and the rows that it is of
        _STREAMS.add(self)
        return self

    @property
    def n_rows(self) -> int:
        """The number of rows seen so far, other than those of weight 0."""
        return self._intake.rows

    @property
    def model(self) -> Model:
        """The fit to all rows so far. It stays as it is when more arrive."""
        with self._lock:
            if self._latest is None or self._latest[0] != self.n_rows:
                self._latest = self.n_rows, self._intake.model()
            return self._latest[1]

    @property
    def health(self) -> Health:
        """The recent error, the rows rejected and where they cluster, and the last tuning."""
        with self._lock:
            return health_of(*self._intake.learner_and_rest(), self._intake.learner is None)

    def update(
        self,
        X: Table,
        y: Table,
        sample_weight: Table = None,
        *,
        groups: None = None,
        time: None = None,
        verified: None = None,
    ) -> Stream:
        """Learn from a chunk of any size, and return the stream. A bad chunk changes nothing.

        Parameters
        ----------
        X : table, array-like, sparse matrix of shape (n_rows, n_features), or a dict for one row
        y : array-like of shape (n_rows,) or (n_rows, n_outputs)
            With a dict, also that row's target, or a list of its targets.
        sample_weight : array-like of shape (n_rows,), optional
        groups, time, verified
            Refused, since they need all rows at once. The order of arrival is a stream's time.
        """
        if groups is not None or time is not None or verified is not None:
            refuse_structure("a stream", groups, time, verified)
        if sample_weight is None and type(X) is type(y) is np.ndarray:
            with self._lock:
                if self._intake.kept_plain_row(X, y):
                    return self
        return self._update(Data.of(self._in_order(X) if is_row(X) else X, y, sample_weight))

    def _in_order(self, row: Mapping[Any, Any]) -> Mapping[Any, Any]:
        """Return a dict with its keys in the order of the columns, if it has just those."""
        examples, keys = self._intake.examples, {str(key): key for key in row}
        names = list(map(str, examples.names or ())) if examples else []
        return {keys[name]: row[keys[name]] for name in names} if keys.keys() == set(names) else row

    def _update(self, data: Data) -> Stream:
        with self._lock:
            before = self._intake
            self._intake = after = before.received(data)
        if after.complaint and not before.complaint:
            warn(after.complaint, AssumptionWarning)
        return self

    def predict(self, X: Table, *, n_threads: int | None = None) -> Array:
        """Predict quickly, for use between updates.

        ``model.predict`` first solves for the rows that don't fill a block yet. This leaves them
        out: at most an eighth of what the stream remembers, or half of the rows in the warm-up.

        Parameters
        ----------
        X : table, array-like, sparse matrix of shape (n_rows, n_features), or a dict for one row
        n_threads : int, optional
            Default the stream's own.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_outputs)
        """
        learner = self._intake.learner
        if learner is None:
            with self._lock:
                learner = self._intake.early_learner()
        estimate = learner.champion.estimate
        threads = learner.plan.options.threads if n_threads is None else as_threads(n_threads)
        return estimate.predictor.predict(estimate.features.encoding.apply(X, threads), threads)

    def _resume(self, model: Model, mean_weight: float) -> Stream:
        """Continue from a model that was fitted with this stream's arguments."""
        self._intake = Intake.resuming(self._intake.plan, model, mean_weight)
        self._latest = 0, model
        return self

    def _state(self) -> State:
        from robustelm._fitting.streams.saving import intake_state

        with self._lock:
            return intake_state(self._intake.gathered())

    @classmethod
    def _from_state(cls, reader: Reader) -> Stream:
        from robustelm._fitting.streams.saving import read_intake

        return cls.__new__(cls)._start(read_intake(reader))

    @classmethod
    def _from_attributes(cls, attributes: dict[str, Any]) -> Stream:
        from robustelm._fitting.streams.format1 import migrated_intake

        return cls.__new__(cls)._start(migrated_intake(attributes))

    def __setstate__(self, state: Packed | dict[str, Any]) -> None:
        super().__setstate__(state)
        _STREAMS.add(self)

    def __repr__(self) -> str:
        plan = self._intake.plan
        return f"Stream({plan.options.method}, forget={plan.forget}, n_rows={self.n_rows})"


_STREAMS: weakref.WeakSet[Stream] = weakref.WeakSet()


def _renew_locks() -> None:
    """In a forked child, the thread that held a lock is gone. Its update simply never happened."""
    for stream in _STREAMS:
        stream._lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_locks)
