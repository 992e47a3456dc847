"""Reads and checks the targets and the sample weights."""

from __future__ import annotations

import numpy as np

from robustelm._input.arrays import Names, as_numbers, for_core_dense
from robustelm._input.reading import is_finite, is_frame, read, require_numbers, require_values
from robustelm._types import FLOAT64, Array, Table


def _require_rows(array: Array, name: str, rows: int, inputs_name: str) -> None:
    if len(array) != rows:
        raise ValueError(f"{name} has {len(array)} rows, but {inputs_name} has {rows}")


def _names_of(table: Table, name: str) -> Names:
    if is_frame(table):
        return read(table, name)[1]
    label = getattr(table, "name", None)
    return (label,) if label else None


def _finite_columns(array: Array, given: Table, name: str) -> Array:
    """Return a vector or matrix as a contiguous float64 matrix that is known to be finite."""
    matrix = for_core_dense(
        np.ascontiguousarray(array[:, None] if array.ndim == 1 else array, FLOAT64)
    )
    if not is_finite(matrix):
        require_values(matrix, _names_of(given, name), False, name)
    return matrix


def _numbers_of(y: Table) -> Array:
    if type(y) is not np.ndarray and is_frame(y) and not hasattr(y, "iloc"):
        y = require_numbers(*read(y, "y"), "y")  # Polars would make numbers of dates beside numbers
    return as_numbers(y, "y")


def as_targets(y: Table, rows: int, inputs_name: str, one_row: bool) -> tuple[Array, bool]:
    """Return finite targets of shape (rows, outputs), and whether they had the shape (rows,).

    The target of `one_row`, or its several targets, need no axis of rows.
    """
    array = _numbers_of(y)
    if one_row and array.ndim < 2 and array.shape != (1,):
        array = array[None]
    if array.ndim not in (1, 2) or array.shape[1:] == (0,):
        raise ValueError(f"y must have shape (rows,) or (rows, outputs), not {array.shape}")
    _require_rows(array, "y", rows, inputs_name)
    return _finite_columns(array, y, "y"), array.ndim == 1


def as_weights(sample_weight: Table, rows: int, inputs_name: str = "X") -> Array:
    """Return finite weights of shape (rows,) that aren't negative, in float64."""
    array = as_numbers(sample_weight, "sample_weight")
    if array.ndim == 0:
        array = np.broadcast_to(array, rows)
    if array.ndim != 1:
        raise ValueError(f"sample_weight must have shape (rows,), not {array.shape}")
    _require_rows(array, "sample_weight", rows, inputs_name)
    weights = _finite_columns(array, sample_weight, "sample_weight")[:, 0]
    if (weights < 0).any():
        row = int(np.argmax(weights < 0))
        raise ValueError(f"sample_weight must not be negative, but is {weights[row]} at row {row}")
    return weights
