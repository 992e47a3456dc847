"""Rows as the core reads them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from robustelm._input.arrays import for_core
from robustelm._input.data import Data
from robustelm._input.reading import require_numbers
from robustelm._types import Array, CoreInputs, Table


class Encoded(NamedTuple):
    """Encoded rows. `Data` has the same rows as the caller gave them."""

    Z: Table  # an array or a CSR matrix, of finite numbers
    y: Array  # (rows, outputs), float64
    weights: Array | None
    flat: bool  # y was given with shape (rows,)

    @classmethod
    def of(cls, data: Data, Z: Table) -> Encoded:
        """Return the targets and weights of raw rows, beside their encoded inputs."""
        return cls(Z, data.y, data.weights, data.flat)

    @classmethod
    def as_they_are(cls, data: Data) -> Encoded:
        """Return raw rows that need no encoding, or raise unless they are numbers."""
        return cls.of(data, require_numbers(data.X, data.names, data.name))

    @property
    def rows(self) -> int:
        """The number of rows."""
        return len(self.y)

    @property
    def present(self) -> Array:
        """Whether each row's weight is above 0."""
        return np.ones(self.rows, bool) if self.weights is None else self.weights > 0

    def take(self, rows: Array | slice) -> Encoded:
        """Return some of the rows."""
        weights = None if self.weights is None else self.weights[rows]
        return Encoded(self.Z[rows], self.y[rows], weights, self.flat)

    def without_zero_weights(self) -> Encoded:
        """Return the rows that a fit sees."""
        if self.weights is None or self.weights.all():
            return self
        return self.take(np.flatnonzero(self.weights))

    def for_core(self) -> tuple[CoreInputs, Array, Array | None]:
        """Return Z, y and the weights as the core's functions take them."""
        return for_core(self.Z), self.y, self.weights
