"""Raw rows, checked."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from robustelm._input.arrays import Names, is_sparse
from robustelm._input.frame import Frame
from robustelm._input.reading import (
    has_gaps,
    is_row,
    numbers_of,
    read,
    require_aligned,
    require_columns,
    require_values,
)
from robustelm._input.structure import Structure
from robustelm._input.targets import as_targets, as_weights
from robustelm._types import Array, Missing, Table


class Data(NamedTuple):
    """Raw rows whose shapes agree, and whose targets and weights are legal.

    Old pickles give the fields by position, so a new one goes last and has a default.
    """

    X: Table  # an array, a CSR matrix or a Frame
    y: Array  # (rows, outputs), float64
    weights: Array | None
    flat: bool  # y was given with shape (rows,)
    names: Names
    name: str = "X"
    structure: Structure | None = None

    @classmethod
    def of(
        cls, X: Table, y: Table, sample_weight: Table = None, name: str = "X", names: Names = None
    ) -> Data:
        """Check and convert the caller's tables, which may have no rows."""
        matrix, labels = read(X, name)
        rows, columns = matrix.shape
        if columns == 0:
            raise ValueError(f"{name} has no columns: its shape is {matrix.shape}")
        targets, flat = as_targets(y, rows, name, is_row(X))
        weights = None if sample_weight is None else as_weights(sample_weight, rows, name)
        require_aligned(X, matrix, y=y, sample_weight=sample_weight)
        return cls(matrix, targets, weights, flat, labels or names, name)

    @property
    def rows(self) -> int:
        """The number of rows."""
        return len(self.y)

    @property
    def present(self) -> Array:
        """Whether each row's weight is above 0."""
        return np.ones(self.rows, bool) if self.weights is None else self.weights > 0

    @property
    def weights_or_ones(self) -> Array:
        """The weights, which are all 1 if none were given."""
        return np.ones(self.rows) if self.weights is None else self.weights

    @property
    def blocks(self) -> Array | None:
        """Each row's fold, if groups or time decide it."""
        return None if self.structure is None else self.structure.folds(self.present)

    def with_weights_over(self, divisor: float) -> Data:
        """Return the same rows, with every weight divided by a number."""
        return self if divisor == 1 else self._replace(weights=self.weights_or_ones / divisor)

    def require_rows(self) -> Data:
        """Raise unless there is something to fit."""
        if self.rows == 0:
            raise ValueError(f"{self.name} has no rows: its shape is {self.X.shape}")
        if self.weights is not None and not self.weights.any():
            raise ValueError("sample_weight is zero for every row")
        return self

    def require_like(self, first: Data) -> Data:
        """Raise unless X and y have the columns of those that were fitted first."""
        require_columns(self.X.shape[1], self.names, first.X.shape[1], first.names)
        if self.y.shape[1] != first.y.shape[1]:
            raise ValueError(
                f"y has {self.y.shape[1]} columns, but the fitted y has {first.y.shape[1]}"
            )
        return self

    def require_legal(self, missing: Missing) -> Data:
        """Raise for an infinite input, and for a missing one if those are refused."""
        require_values(self.X, self.names, missing != "refuse", self.name)
        return self

    def has_gaps(self) -> bool:
        """Return whether some input is missing."""
        return has_gaps(self.X)

    def take(self, rows: Array | slice) -> Data:
        """Return some of the rows."""
        weights = None if self.weights is None else self.weights[rows]
        structure = self.structure and self.structure.take(rows)
        return self._replace(X=self.X[rows], y=self.y[rows], weights=weights, structure=structure)

    def copy(self) -> Data:
        """Return rows that share no memory with these."""
        weights = None if self.weights is None else self.weights.copy()
        return self._replace(X=self.X.copy(), y=self.y.copy(), weights=weights)

    @staticmethod
    def join_targets(parts: Sequence[Data]) -> tuple[Array, Array | None]:
        """Return the targets and the weights of several parts, one after the other."""
        y = np.concatenate([part.y for part in parts])
        if all(part.weights is None for part in parts):
            return y, None
        return y, np.concatenate([part.weights_or_ones for part in parts])

    @staticmethod
    def join(parts: Sequence[Data]) -> Data:
        """Return the rows of several parts, one after the other. One part is returned as it is."""
        if len(parts) == 1:
            return parts[0]
        X: Table
        if any(isinstance(part.X, Frame) for part in parts):
            X = Frame.join([part.X for part in parts], parts[0].names)
        elif all(type(part.X) is np.ndarray for part in parts):
            X = np.concatenate([part.X for part in parts])
        else:
            from scipy import sparse

            X = sparse.vstack([sparse.csr_matrix(part.X) for part in parts], format="csr")
        y, weights = Data.join_targets(parts)
        structure = parts[0].structure and Structure.join([part.structure for part in parts])
        return parts[0]._replace(X=X, y=y, weights=weights, structure=structure)

    def largest(self) -> float:
        """Return the greatest magnitude in X, y and the weights."""
        arrays = (self.X.data if is_sparse(self.X) else numbers_of(self.X), self.y, self.weights)
        sizes = (np.abs(array, dtype=float) for array in arrays if array is not None)
        return max(float(np.nanmax(size, initial=0)) for size in sizes)

    def without_zero_weights(self, missing: Missing = "refuse") -> Data:
        """Return the rows that a fit sees. The others must be legal too."""
        if self.weights is None or self.weights.all():
            return self
        return self.require_legal(missing).take(np.flatnonzero(self.weights))
