"""Training rows, checked."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from robustelm import _native
from robustelm._arrays import (
    Names,
    as_matrix,
    as_weights,
    column_names,
    finite_columns,
    for_core,
    shaped_targets,
)
from robustelm._types import Array, CoreInputs, Table


class Data(NamedTuple):
    """Rows whose shapes agree, and whose targets and weights are legal."""

    X: Table  # from as_matrix
    y: Array  # (rows, outputs), float64
    weights: Array | None
    flat: bool  # y was given with shape (rows,)
    names: Names
    name: str = "X"

    @classmethod
    def of(cls, X: Table, y: Table, sample_weight: Table = None, name: str = "X") -> Data:
        """Check and convert the caller's arrays, which may have no rows."""
        matrix = as_matrix(X, name)
        rows, columns = matrix.shape
        if columns == 0:
            raise ValueError(f"{name} has no columns: its shape is {matrix.shape}")
        targets = shaped_targets(y, rows, name)
        weights = None if sample_weight is None else as_weights(sample_weight, rows, name)
        flat = targets.ndim == 1
        return cls(matrix, finite_columns(targets, "y"), weights, flat, column_names(X), name)

    @property
    def rows(self) -> int:
        """The number of rows."""
        return len(self.y)

    def require_rows(self) -> Data:
        """Raise unless there is something to fit."""
        if self.rows == 0:
            raise ValueError(f"{self.name} has no rows: its shape is {self.X.shape}")
        if self.weights is not None and not self.weights.any():
            raise ValueError("sample_weight is zero for every row")
        return self

    def require_outputs(self, count: int) -> None:
        """Raise unless y has as many columns as the y that was fitted."""
        if self.y.shape[1] != count:
            raise ValueError(f"y has {self.y.shape[1]} columns, but the fitted y has {count}")

    def require_finite(self) -> Data:
        """Check X now. The core does so as it reads, but numbers the rows of what it is given."""
        _native.core.require_finite(for_core(self.X, self.name), self.name)
        return self

    def take(self, rows: Array | slice) -> Data:
        """Return some of the rows."""
        weights = None if self.weights is None else self.weights[rows]
        return self._replace(X=self.X[rows], y=self.y[rows], weights=weights)

    def positive(self) -> Data:
        """Return the rows whose weight isn't 0."""
        if self.weights is None or self.weights.all():
            return self
        return self.require_finite().take(np.flatnonzero(self.weights))

    def for_core(self) -> tuple[CoreInputs, Array, Array | None]:
        """Return X, y and the weights as the core's functions take them."""
        return for_core(self.X, self.name), self.y, self.weights
