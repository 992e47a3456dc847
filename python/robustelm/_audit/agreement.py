"""How closely a column's sound cells agree with their rows.

A cell is described by u, the share of its column's values that would suit its row worse. For a
value copied from another row u is uniform, whatever the column holds, and for a sound one it tends
to be near 1. So the density of u says how much likelier a cell is as sound than as copied. That
density is a mixture of the powers a u^(a - 1), with its own weights in each stratum of rows.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from robustelm._types import Array

POWERS = np.array([1, 1.4, 2, 3, 5, 9, 18, 40, 100, 300, 1000])
_PRIOR_ROWS = 30  # that a stratum borrows from the whole column


class Standing(NamedTuple):
    """Where some cells stand. With ties, u is anywhere from `worse` to `worse + tied`."""

    worse: Array
    tied: Array
    stratum: Array

    def densities(self) -> Array:
        """Return the mean density of u under each power, of shape (cells, powers)."""
        top = np.clip(self.worse + self.tied, 1e-100, 1)
        span = np.clip(self.tied / top, 1e-9, 1 - 1e-7)
        logs = (np.log(top), np.log1p(-span), span)
        log_top, log_rest, span = (each.astype(np.float32)[:, None] for each in logs)
        powers = POWERS.astype(np.float32)
        heights = np.exp(np.maximum((powers - 1) * log_top, -40))
        return np.asarray(heights * np.expm1(np.maximum(powers * log_rest, -40)) / -span)

    def density(self, weights: Array) -> Array:
        """Return the density of u under each stratum's mixture."""
        return np.asarray(np.einsum("ij,ij->i", self.densities(), weights[self.stratum]), float)


def fit_weights(densities: Array, strata: Array, others: Array | float, steps: int = 40) -> Array:
    """Return the powers' weights, of shape (strata, powers), by expectation-maximisation.

    `others` is each cell's density as an error that isn't a copy, times the rate of that.
    """
    count, others = int(strata.max()) + 1, np.minimum(others, 1e30).astype(np.float32)
    members = (strata == np.arange(count)[:, None]).astype(np.float32)
    weights = np.full((count, len(POWERS)), 1 / len(POWERS), np.float32)
    for _ in range(steps):
        total = np.einsum("ij,ij->i", densities, weights[strata]) + others
        tallies = weights * ((members / total) @ densities)
        pooled = tallies.sum(axis=0) + 0.02
        weights = tallies + _PRIOR_ROWS * pooled / pooled.sum()
        weights /= weights.sum(axis=1, keepdims=True)
    return weights
