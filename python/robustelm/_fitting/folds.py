"""The folds of a search's cross-validation."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np

from robustelm._input.data import Data
from robustelm._support.text import excerpt
from robustelm._types import Array


def _as_rows(indices: Any, rows: int, what: str) -> Array:
    array = np.asarray(indices)
    if array.dtype == bool and array.shape == (rows,):
        return np.flatnonzero(array)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise TypeError(f"{what} must be row numbers; got {array.dtype} of shape {array.shape}")
    outside = array[(array < 0) | (array >= rows)]
    if outside.size:
        raise ValueError(f"{what} include {outside[0]}, but X has {rows} rows")
    return array.astype(np.intp)


def _fold_of_each_row(data: Data, count: int, seed: int) -> Array:
    structure, present = data.structure, data.present
    if structure is None or not structure.is_blocked:
        return np.random.default_rng(seed).permutation(int(present.sum())) % count
    structure.require_blocks(present, count, f"cv={count} needs")
    folds = structure.folds(present, count)
    assert folds is not None
    return np.asarray(folds[present])


def make_folds(
    cv: Any, data: Data, seed: int, require_room: Callable[[int], None]
) -> list[tuple[Array, Array]]:
    """Return (train, test) pairs, numbered among the rows whose weight isn't 0.

    `require_room` is told their number before they are made.
    """
    present = data.present
    if isinstance(cv, Integral):
        rows = int(present.sum())
        if not 2 <= int(cv) <= rows:
            raise ValueError(f"cv must be from 2 to the number of rows, {rows}; got {excerpt(cv)}")
        require_room(int(cv))
        labels = _fold_of_each_row(data, int(cv), seed)
        return [(np.flatnonzero(labels != k), np.flatnonzero(labels == k)) for k in range(cv)]

    try:
        pairs = [(train, test) for train, test in cv]
    except (TypeError, ValueError):
        raise TypeError(
            f"cv must be a count or (train, test) index pairs; got {excerpt(cv)}"
        ) from None
    if not pairs:
        raise ValueError("cv has no (train, test) pairs")
    require_room(len(pairs))
    renumbered = np.cumsum(present) - 1

    def renumber(indices: Any, what: str) -> Array:
        rows = _as_rows(indices, data.rows, what)
        if not present[rows].any():
            raise ValueError(f"{what} are empty, or all of weight 0")
        return np.asarray(renumbered[rows[present[rows]]])

    return [
        (renumber(train, f"cv's training rows {k}"), renumber(test, f"cv's test rows {k}"))
        for k, (train, test) in enumerate(pairs)
    ]
