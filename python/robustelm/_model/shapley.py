"""A model's Shapley values; cpp/explain/game.hpp says how they are found."""

from __future__ import annotations

import numpy as np

from robustelm import _native
from robustelm._model.background import herded
from robustelm._model.explanation import shares_of_variance
from robustelm._model.features import Features
from robustelm._types import FLOAT64, Array, CoreInputs

_MOST_EFFORT = 1e6


class Game:
    """The core's game, in the shapes of the caller's table."""

    def __init__(
        self,
        features: Features,
        coef_rows: Array,
        classes: bool,
        predicted: Array,
        effort: float,
        threads: int,
    ) -> None:
        """Set up for a model that `predicted` these values, a row each, for its background."""
        rows, self._weights = features.background
        predicted = predicted.astype(FLOAT64).reshape(len(rows), -1)
        self.baseline: Array = self._weights @ predicted
        self._classes, self._width = classes, features.encoding.n_columns
        self._core = _native.core.Game(
            features.network,
            coef_rows,
            None if features.head is None else features.head.state(),
            classes,
            features.encoding.sources,
            (rows, self._weights, herded(np.hstack([rows, predicted]), self._weights)),
            min(effort, _MOST_EFFORT),
            threads,
        )
        self._columns = np.array(self._core.columns())

    def _by_column(self, values: Array) -> Array:
        return values.reshape(len(values), len(self._columns), len(self.baseline))

    def values(self, inputs: CoreInputs, predicted: Array, threads: int) -> Array:
        """Return values of shape (rows, columns, outputs) that sum to `predicted` - baseline."""
        found = self._by_column(self._core.values(inputs, threads))
        # The core works in float64, and the model may round otherwise.
        gaps = predicted.reshape(len(found), len(self.baseline)) - self.baseline - found.sum(axis=1)
        largest = np.abs(found).argmax(axis=1)
        found[np.arange(len(found))[:, None], largest, np.arange(len(self.baseline))] += gaps
        values = np.zeros((len(found), self._width, len(self.baseline)))
        values[:, self._columns] = found
        return values

    def importances(self) -> Array:
        """Return each column's share of the background's squared values."""
        values, shares = self._by_column(self._core.of_background()), np.zeros(self._width)
        shares[self._columns] = shares_of_variance(values, self._weights, self._classes)
        return shares if shares.any() else np.full(self._width, 1 / self._width)
