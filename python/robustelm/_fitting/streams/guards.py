"""What keeps a row that a stream has accepted from making later chunks fail."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np

from robustelm._fitting.streams.learner import Learner
from robustelm._fitting.streams.plan import Plan
from robustelm._input.arrays import column_label
from robustelm._input.data import Data
from robustelm._input.disguises import disguise_warning
from robustelm._input.frame import Frame, as_frame
from robustelm._input.values import TEXT
from robustelm._model.network import Network
from robustelm._warnings import InputWarning, warn

# Features, targets and weights below this can't overflow any sum, even in float32.
HARMLESS_SIZE = 1e12
_FEWEST_ROWS_TO_WARN_OF = 256


def has_size_below(data: Data, value: float, weight: float) -> bool:
    """Return whether the rows are surely finite and that small, from a quick look."""
    if type(data.X) is not np.ndarray or data.X.dtype.char not in "fd":
        return False
    squares = float(np.vdot(data.X, data.X)) + float(np.vdot(data.y, data.y))
    is_light = data.weights is None or bool((data.weights < weight).all())
    return is_light and math.sqrt(squares) < value


def has_size_above(data: Data, value: float, weight: float) -> bool:
    """Return whether some value or weight is larger than that."""
    is_heavy = data.weights is not None and bool((data.weights > weight).any())
    return is_heavy or data._replace(weights=None).largest() > value


@lru_cache(maxsize=4)
def gain_of(network: Network) -> float:
    """Return a bound, of at least 1, on how many times the inputs' size the features' can be."""
    sizes = [np.abs(network.factor), *(np.abs(layer).sum(axis=0) for layer in network.weights)]
    return math.prod(float(size.max(initial=1)) for size in sizes)


def examples_of(rows: Data) -> Data:
    """Return a few rows with a value in every column that has any, which fix the columns' kinds."""
    if not isinstance(rows.X, Frame) and not rows.has_gaps():
        return rows.take(slice(1)).copy()
    return rows.take(np.unique(np.argmax(~np.isnan(as_frame(rows.X).values), axis=0)))


def _warn_of_disguises(rows: Data) -> None:
    if not isinstance(frame := rows.X, Frame):
        return
    for at in (at for at, kind in enumerate(frame.kinds) if kind == TEXT):
        counts = np.bincount(frame.codes(at) + 1)[1:]
        if warning := disguise_warning(frame.levels[at], counts):
            warn(f"X's {column_label(at, rows.names)} {warning}", InputWarning)


def first_learner(rows: Data, plan: Plan) -> Learner:
    """Tune on the rows of a warm-up, which were accepted before their scaling was known."""
    quiet = rows.rows < _FEWEST_ROWS_TO_WARN_OF
    if quiet:  # few rows can't tell identifiers from categories, but do show numbers in text
        _warn_of_disguises(rows)
    try:
        return Learner.tuned(rows, plan, quiet)
    except ValueError:
        sizes = np.abs(as_frame(rows.X).values)
        usual = [np.median(size[size > 0]) if (size > 0).any() else np.inf for size in sizes.T]
        wild = (sizes / HARMLESS_SIZE > usual).any(axis=1)
        if not wild.any():
            raise
    learner = Learner.tuned(rows.take(np.flatnonzero(~wild)), plan, quiet)
    warn(
        f"the stream leaves out {wild.sum():,} of its first {rows.rows:,} rows, such as row "
        f"{wild.argmax()}: their inputs are so far from the others that the fit overflows",
        InputWarning,
    )
    return replace(learner, rows=rows.rows).crowned()
