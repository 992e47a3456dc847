"""Type aliases."""

from __future__ import annotations

from typing import Any, Literal, TypeAlias, Union

import numpy as np

Array: TypeAlias = "np.ndarray[Any, np.dtype[Any]]"
# An array, a nested list, a DataFrame or, for X, a SciPy sparse matrix.
Table: TypeAlias = Any
# A float32 or float64 matrix, or sparse rows: values, row starts, column ids, number of columns.
CoreInputs: TypeAlias = Union[Array, "tuple[Array, Array, Array, int]"]
Seed: TypeAlias = "int | np.random.Generator | np.random.RandomState | None"
Automatic: TypeAlias = Literal["auto"]
Missing: TypeAlias = Literal["auto", "allow", "refuse"]

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


def float_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Return float32 for float32 of either byte order, else float64."""
    return FLOAT32 if dtype.char == "f" else FLOAT64


def read_only(array: Array) -> Array:
    """Mark an array that the library owns as immutable, and return it."""
    array.setflags(write=False)
    return array
