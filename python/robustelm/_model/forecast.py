"""What a model expects of some rows' targets, under either error model."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from robustelm import _native
from robustelm._model.auto_errors import AutoErrors, Forecast
from robustelm._model.simple_errors import SimpleErrors
from robustelm._model.verdicts import UNEXPLAINED, Verdicts
from robustelm._types import Array, CoreInputs


class SimpleForecast(NamedTuple):
    """Under `SimpleErrors`, which has symmetric intervals and knows no causes."""

    errors: SimpleErrors
    expected: Array  # (rows, outputs)
    leverages: Array

    def _misses(self, reaches: Array) -> Array:
        spreads = _native.core.spreads(self.errors, self.expected[:, 0], self.leverages)
        return np.multiply.outer(spreads, reaches).astype(self.expected.dtype)

    def interval(self, coverage: float) -> tuple[Array, Array]:
        """Return the ends of ranges that hold that share of the sound targets."""
        half = self._misses(self.errors.reaches(coverage))
        return self.expected - half, self.expected + half

    def quantiles(self, shares: Array) -> Array:
        """Return those of the sound targets, of shape (rows, outputs, shares)."""
        return self.expected[:, :, None] + self._misses(self.errors.signed_reaches(shares))

    def probability(self, observed: Array) -> Array:
        """Return the probability that each row's targets are wrong."""
        errors, expected, leverages = self
        residuals = observed - expected
        return _native.core.outlier_probabilities(errors, residuals, expected[:, 0], leverages)

    def judge(self, observed: Array, coverage: float) -> Verdicts:
        """Return the interval and the probability."""
        cause = np.full(len(observed), UNEXPLAINED)
        return Verdicts(self.expected, *self.interval(coverage), self.probability(observed), cause)


class AutoForecast(NamedTuple):
    """Under `AutoErrors`."""

    errors: AutoErrors
    rows: Forecast
    threads: int

    def interval(self, coverage: float) -> tuple[Array, Array]:
        """Return the ends of ranges that hold that share of the sound targets."""
        low, high = self.errors.interval(self.rows, coverage, self.threads)
        return low.astype(self.rows.means.dtype), high.astype(self.rows.means.dtype)

    def quantiles(self, shares: Array) -> Array:
        """Return those of the sound targets, of shape (rows, outputs, shares)."""
        return self.errors.quantiles(self.rows, shares, self.threads).astype(self.rows.means.dtype)

    def probability(self, observed: Array) -> Array:
        """Return the probability that each row's targets are wrong."""
        return self.errors.doubts(self.rows, observed, self.threads)[0]

    def judge(self, observed: Array, coverage: float) -> Verdicts:
        """Return the interval, the probability and the cause."""
        doubts = self.errors.doubts(self.rows, observed, self.threads)
        return Verdicts(self.rows.means, *self.interval(coverage), *doubts)


AnyForecast = SimpleForecast | AutoForecast


def forecast_of(
    errors: SimpleErrors | AutoErrors,
    inputs: CoreInputs,
    expected: Array,
    leverages: Array,
    threads: int,
) -> AnyForecast:
    """Return the forecast of encoded rows, from their predictions of shape (rows, outputs)."""
    if isinstance(errors, SimpleErrors):
        return SimpleForecast(errors, expected, leverages)
    return AutoForecast(errors, errors.forecast(inputs, expected, leverages, threads), threads)
