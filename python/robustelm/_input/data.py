"""Training rows, checked."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from robustelm import _native
from robustelm._input.arrays import (
    Names,
    as_matrix,
    as_weights,
    column_names,
    finite_columns,
    for_core,
    is_sparse,
    require_columns,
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

    def require_like(self, first: Data) -> Data:
        """Raise unless X and y have the columns of those that were fitted first."""
        require_columns(self.X, self.names, first.X.shape[1], first.names)
        if self.y.shape[1] != first.y.shape[1]:
            raise ValueError(
                f"y has {self.y.shape[1]} columns, but the fitted y has {first.y.shape[1]}"
            )
        return self

    def require_finite(self) -> Data:
        """Check X now. The core does so as it reads, but numbers the rows of what it is given."""
        _native.core.require_finite(for_core(self.X, self.name), self.name)
        return self

    def take(self, rows: Array | slice) -> Data:
        """Return some of the rows."""
        weights = None if self.weights is None else self.weights[rows]
        return self._replace(X=self.X[rows], y=self.y[rows], weights=weights)

    def copy(self) -> Data:
        """Return rows that share no memory with these."""
        weights = None if self.weights is None else self.weights.copy()
        return Data(self.X.copy(), self.y.copy(), weights, self.flat, self.names, self.name)

    @staticmethod
    def join_targets(parts: Sequence[Data]) -> tuple[Array, Array | None]:
        """Return the targets and the weights of several parts, one after the other."""
        y = np.concatenate([part.y for part in parts])
        if all(part.weights is None for part in parts):
            return y, None
        return y, np.concatenate(
            [np.ones(p.rows) if p.weights is None else p.weights for p in parts]
        )

    @staticmethod
    def join(parts: Sequence[Data]) -> Data:
        """Return the rows of several parts, one after the other. One part is returned as it is."""
        if len(parts) == 1:
            return parts[0]
        if all(type(part.X) is np.ndarray for part in parts):
            X = np.concatenate([part.X for part in parts])
        else:
            from scipy import sparse

            X = sparse.vstack([sparse.csr_matrix(part.X) for part in parts], format="csr")
        y, weights = Data.join_targets(parts)
        return parts[0]._replace(X=X, y=y, weights=weights)

    def largest(self) -> float:
        """Return the greatest magnitude in X, y and the weights."""
        arrays = (self.X.data if is_sparse(self.X) else self.X, self.y, self.weights)
        return max(float(np.abs(a).max(initial=0)) for a in arrays if a is not None)

    def positive(self) -> Data:
        """Return the rows whose weight isn't 0."""
        if self.weights is None or self.weights.all():
            return self
        return self.require_finite().take(np.flatnonzero(self.weights))

    def for_core(self) -> tuple[CoreInputs, Array, Array | None]:
        """Return X, y and the weights as the core's functions take them."""
        return for_core(self.X, self.name), self.y, self.weights
