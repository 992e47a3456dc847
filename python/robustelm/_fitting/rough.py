"""A quick fit that knows no groups and no trend, against which faults stand out."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from robustelm import _native
from robustelm._fitting.in_memory import Task
from robustelm._input.arrays import is_sparse
from robustelm._input.data import Data
from robustelm._input.frame import Frame
from robustelm._input.raw_column import RawColumn
from robustelm._input.structure import Structure
from robustelm._input.values import NUMBERS, WITH_LEVELS
from robustelm._settings.hidden import Hidden
from robustelm._settings.methods import Auto
from robustelm._settings.options import Options
from robustelm._support.randomness import generator
from robustelm._types import FLOAT64, Array, Table

_EFFORT, _SAMPLE_ROWS, _SLICE_ROWS = 0.3, 4_096, 2**16
_DAY = 86_400


class Ordered(NamedTuple):
    """The rows of positive weight as the core searches them: by group, and then by time."""

    rows: Array
    starts: Array  # of each group among those, and then their number
    times: Array  # empty without `time`

    @classmethod
    def of(cls, structure: Structure, present: Array) -> Ordered:
        """Sort the rows."""
        rows = np.flatnonzero(present)
        keys = [key[rows] for key in (structure.times, structure.groups) if key is not None]
        rows = rows[np.lexsort(keys)]
        groups = np.zeros(1) if structure.groups is None else structure.groups[rows]
        starts = np.r_[0, np.flatnonzero(np.diff(groups)) + 1, len(rows)]
        return cls(rows, starts, np.empty(0) if structure.times is None else structure.times[rows])

    def broken(self, column: Array, far: bool) -> Array:
        """Return at which of these rows a column is stuck or, with `far`, far off."""
        if not len(self.times):
            return np.zeros(len(self.rows), bool)
        return _native.core.broken_rows(column[self.rows], self.times, self.starts, far)


def _column(X: Table, at: int) -> RawColumn:
    return X.column(at) if isinstance(X, Frame) else RawColumn(NUMBERS, X[:, at])


def _gives_away(column: RawColumn, structure: Structure, ordered: Ordered) -> bool:
    """Return whether a column is the time, or names the groups, though no argument named it."""
    first = column.values[ordered.rows[ordered.starts[:-1]]]
    if structure.times is not None and np.array_equal(first, ordered.times[ordered.starts[:-1]]):
        return np.array_equal(column.values, structure.times)
    if structure.groups is None or (column.kind not in WITH_LEVELS and (first % 1 > 0).any()):
        return False
    if len(np.unique(first)) < len(first):
        return False
    each = np.repeat(first, np.diff(ordered.starts))
    return np.array_equal(column.values[ordered.rows], each, equal_nan=True)


class RoughInputs(NamedTuple):
    """A table without its groups and its time, but with the time of day and of the week."""

    data: Data
    kept: list[int]
    dates: Array | None

    @classmethod
    def of(cls, data: Data, structure: Structure, ordered: Ordered) -> RoughInputs:
        """Choose the columns."""
        if is_sparse(data.X):
            return cls(data, [], None)
        kept = [
            at
            for at in range(data.X.shape[1])
            if at not in structure.named
            and not _gives_away(_column(data.X, at), structure, ordered)
        ]
        is_date = structure.times is not None and not isinstance(structure.time_at(0), numbers.Real)
        return cls(data, kept, structure.times if is_date else None)

    def broken(self, ordered: Ordered) -> Array:
        """Return at which of the ordered rows some numeric input has failed."""
        broken = np.zeros(len(ordered.rows), bool)
        for kind, values, _ in (_column(self.data.X, at) for at in self.kept):
            if kind == NUMBERS:
                broken |= ordered.broken(values, far=True)
        return broken

    def take(self, rows: Array) -> Data:
        """Return some rows. A table with no column left gets a constant one."""
        data = self.data._replace(structure=None, names=None).take(rows)
        if is_sparse(data.X):
            return data
        columns = [_column(data.X, at) for at in self.kept]
        if self.dates is not None:
            days, seconds = np.divmod(self.dates[rows], _DAY)
            columns += [RawColumn(NUMBERS, seconds), RawColumn(NUMBERS, days % 7)]
        frame = Frame.of(columns or [RawColumn(NUMBERS, np.zeros(len(rows)))])
        return data._replace(X=frame.values if set(frame.kinds) == {NUMBERS} else frame)

    def sample(self, rows: Array, seed: int) -> Data:
        """Return a uniform sample of these rows."""
        count = min(len(rows), _SAMPLE_ROWS)
        return self.take(rows[np.sort(generator(seed).choice(len(rows), count, replace=False))])

    def through(self, predict: Callable[..., Array], rows: Array, options: Options) -> Array:
        """Return a rough fit's predictions of these rows, in parts that take little memory."""
        parts, threads = np.array_split(rows, -(-len(rows) // _SLICE_ROWS)), options.threads or None
        return np.concatenate([predict(self.take(part).X, n_threads=threads) for part in parts])


def rough_options(options: Options) -> Options:
    """Return the options of a rough fit beside one with these."""
    method, hidden = Auto(effort=_EFFORT), Hidden()
    return Options(method, hidden, True, FLOAT64, None, options.seed, options.threads, "allow")


def rough_expectations(
    data: Data, structure: Structure, ordered: Ordered, options: Options
) -> Array:
    """Return what the inputs say of each ordered row's targets, or NaN where they have failed."""
    inputs = RoughInputs.of(data, structure, ordered)
    broken = inputs.broken(ordered)
    # A fit that saw a failed input could learn the failed target beside it.
    if broken.mean() > 0.75:
        broken[:] = False
    sound = ~broken & ~np.any([ordered.broken(y, far=False) for y in data.y.T], axis=0)
    sample = inputs.sample(ordered.rows[sound if sound.any() else ~broken], options.seed)
    model = Task.of(sample, rough_options(options), quiet=True).fit(sampled=True, quiet=True)
    expected = inputs.through(model.predict, ordered.rows, options)
    expected = expected.reshape(len(ordered.rows), -1)
    expected[broken] = np.nan
    return expected
