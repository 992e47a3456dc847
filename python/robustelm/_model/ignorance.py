"""How much less a model knows of a row with a new level, a new gap or a later date."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from robustelm._input.terms import Step
from robustelm._model.features import Features
from robustelm._support.lazy import lazy
from robustelm._support.randomness import generator
from robustelm._types import Array, Table

MOST_VARIANCE = 1e6


class Ignorance:
    """What a column would have told is how far the predictions move when its values are shuffled.

    `predict` takes encoded rows. Variances are in squares of `units`, which gives a size for each
    of those rows' outputs.
    """

    def __init__(
        self, features: Features, predict: Callable[[Array], Array], units: Callable[[Array], Array]
    ) -> None:
        self._features, self._predict, self._units = features, predict, units
        self._variances: dict[tuple[int, ...], float] = {}

    @lazy
    def _background(self) -> tuple[Array, Array, Array]:
        """The predictions of its rows, their units, and a row for each to take values from."""
        rows, weights = self._features.background
        donors = generator().choice(len(rows), len(rows), p=weights / weights.sum())
        return self._predict(rows), self._units(rows), donors

    def _variance(self, terms: Array) -> float:
        key = tuple(terms.tolist())
        if key not in self._variances:
            (rows, weights), (predicted, units, donors) = (
                self._features.background,
                self._background,
            )
            shuffled = rows.copy()
            shuffled[:, terms] = rows[np.ix_(donors, terms)]
            with np.errstate(over="ignore"):
                halves = ((self._predict(shuffled) - predicted) / units) ** 2 / 2
            self._variances[key] = float(weights @ np.fmin(halves, MOST_VARIANCE).mean(axis=1))
        return self._variances[key]

    def of_column(self, column: int) -> float:
        """Return the variance that one of the caller's columns accounts for."""
        return self._variance(np.flatnonzero(self._features.encoding.sources == column))

    def of_drift(self, column: int) -> tuple[float, float]:
        """Return the variance for each span beyond a column's dates, and for its square."""
        encoding = self._features.encoding
        assert encoding.terms is not None
        variance = self._variance(encoding.terms.of_column(column, Step.TREND))
        # The slope of a steady trend may change by half. Any other level is a random walk, whose
        # variance grows over a span by six times what the span itself shows.
        return (0, 3 * variance) if encoding.horizons[column].goes_on else (6 * variance, 0)

    def of_rows(self, X: Table) -> Array | float:
        """Return the variance that each row adds, for all that is new in it."""
        lacking, beyond = self._features.encoding.unknown(X)
        added: Array | float = sum(self.of_column(at) * share for at, share in lacking.items())
        for at, spans in beyond.items():
            linear, square = self.of_drift(at)
            added = added + linear * spans + square * spans**2
        return np.minimum(added, MOST_VARIANCE)
