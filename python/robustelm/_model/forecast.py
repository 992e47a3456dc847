"""What a model expects of some rows' targets, under either model of the errors."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from robustelm import _native
from robustelm._model.errors import Errors, Forecast
from robustelm._model.judgement import UNEXPLAINED, Judgement
from robustelm._model.noise import Noise
from robustelm._types import Array, CoreInputs


class NoiseForecast(NamedTuple):
    """Under `Noise`, which has symmetric intervals and knows no causes."""

    noise: Noise
    expected: Array  # (rows, outputs)
    leverages: Array

    def interval(self, coverage: float) -> tuple[Array, Array]:
        """Return the ends of ranges that hold that share of the sound targets."""
        noise, expected, leverages = self
        shares = np.linspace(0, 1, noise.quantiles.shape[1])
        reaches = [np.interp(coverage, shares, output) for output in noise.quantiles]
        spreads = _native.core.spreads(noise, expected[:, 0], leverages)
        half = np.outer(spreads, reaches).astype(expected.dtype)
        return expected - half, expected + half

    def probability(self, observed: Array) -> Array:
        """Return the probability that each row's targets are wrong."""
        noise, expected, leverages = self
        residuals = observed - expected
        return _native.core.outlier_probabilities(noise, residuals, expected[:, 0], leverages)

    def judge(self, observed: Array, coverage: float) -> Judgement:
        """Return all of the above."""
        cause = np.full(len(observed), UNEXPLAINED)
        return Judgement(self.expected, *self.interval(coverage), self.probability(observed), cause)


class ErrorsForecast(NamedTuple):
    """Under Auto's `Errors`."""

    errors: Errors
    rows: Forecast
    threads: int

    def interval(self, coverage: float) -> tuple[Array, Array]:
        """Return the ends of ranges that hold that share of the sound targets."""
        low, high = self.errors.interval(self.rows, coverage, self.threads)
        return low.astype(self.rows.means.dtype), high.astype(self.rows.means.dtype)

    def _causes(self, observed: Array) -> Array:
        return self.errors.causes(self.rows, observed, self.threads)

    def probability(self, observed: Array) -> Array:
        """Return the probability that each row's targets are wrong."""
        return Judgement.total(self._causes(observed))

    def judge(self, observed: Array, coverage: float) -> Judgement:
        """Return all of the above, and the causes."""
        return Judgement.of_causes(
            self.rows.means, *self.interval(coverage), self._causes(observed)
        )


AnyForecast = NoiseForecast | ErrorsForecast


def forecast_of(
    noise: Noise | Errors, inputs: CoreInputs, expected: Array, leverages: Array, threads: int
) -> AnyForecast:
    """Return the forecast of encoded rows, from their predictions of shape (rows, outputs)."""
    if isinstance(noise, Noise):
        return NoiseForecast(noise, expected, leverages)
    return ErrorsForecast(noise, noise.forecast(inputs, expected, leverages, threads), threads)
