"""Shapley values of a prediction, with the caller's columns as the players.

A coalition's worth is the prediction for a row that has the explained row's values in the
coalition's columns, and a background row's in the others, averaged over the background.

Averaging over all of it is dear, so a few representative rows, the references, stand in for it.
Exact values have mean 0 over the background, so the estimates' mean there is their error, and is
subtracted. That leaves no error at all in what a column does by itself, only in interactions.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from robustelm._model.background import standardised
from robustelm._support.memory import require_memory
from robustelm._types import Array

# From encoded rows to values of shape (rows, outputs).
Predict: TypeAlias = Callable[[Array], Array]

_PREDICTIONS_PER_ROW = 192  # at effort 1
_FEWEST_REFERENCES = 4
_BATCH_VALUES = 2**18


def _herded(background: Array, predicted: Array, count: int) -> Array:
    """Pick rows one by one, so that their means and spreads stay near those of all the rows."""
    if count >= len(background):
        return background
    columns = np.clip(standardised(np.column_stack([background, predicted])), -3, 3)
    moments = np.column_stack([columns, columns**2 / 2])
    moments -= moments.mean(axis=0)
    costs, chosen = (moments**2).sum(axis=1), []
    for _ in range(count):
        chosen.append(row := int(np.argmin(costs)))
        costs += 2 * moments @ moments[row]
        costs[row] = np.inf
    return background[chosen]


def _every_coalition(players: int) -> tuple[Array, Array]:
    """Return the members of all but the empty and the full one, and their weights in each value."""
    members = (np.arange(1, 2**players - 1)[:, None] >> np.arange(players)) % 2 == 1
    # The share of all orders in which a player joins just after a given set of that size.
    shares = np.array([1 / (players * math.comb(players - 1, size)) for size in range(players)])
    sizes = members.sum(axis=1, keepdims=True)
    return members, np.where(members, shares[sizes - 1], -shares[sizes])


class Game:
    """One model's coalitions. They are the same for every row, so a row's values are its own."""

    def __init__(self, predict: Predict, background: Array, sources: Array, effort: float) -> None:
        self.columns, self._player_of = np.unique(sources, return_inverse=True)
        predicted = predict(background).astype(np.float64)
        self.baseline: Array = predicted.mean(axis=0)
        players, budget = len(self.columns), int(_PREDICTIONS_PER_ROW * min(effort, 1e6))
        require_memory(
            20.0 * players * len(sources), f"explaining {players:,} columns", "fit fewer of them"
        )
        # Orders cost less than all coalitions, and the references that they buy matter more.
        self._is_exhaustive = players <= 3 or 2**players * len(background) <= budget
        cost = max(2**players - 2, 1) if self._is_exhaustive else 2 * (players - 1)
        self._rounds = max(budget // cost, _FEWEST_REFERENCES)
        self._references = _herded(background, predicted, self._rounds)
        estimates = self._estimates(predict, background)
        self._error = estimates.mean(axis=0)
        self.of_background: Array = estimates - self._error

    def values(self, predict: Predict, rows: Array) -> Array:
        """Return values of shape (rows, players, outputs) that sum to prediction - baseline."""
        values: Array = self._estimates(predict, rows) - self._error
        return values

    def _worths(self, predict: Predict, rows: Array, reference: Array, members: Array) -> Array:
        """Return each coalition's worth over the baseline, as (rows, coalitions, outputs)."""
        own = members[:, self._player_of]
        worths = np.empty((len(rows), len(members), len(self.baseline)))
        step = max(_BATCH_VALUES // max(own.size, 1), 1)
        for start in range(0, len(rows), step):
            batch = worths[start : start + step]
            mixed = np.where(own, rows[start : start + step, None], reference)
            batch[:] = predict(mixed.reshape(-1, len(reference))).reshape(batch.shape)
        return worths - self.baseline

    def _by_coalitions(self, predict: Predict, rows: Array, whole: Array) -> Iterator[Array]:
        members, weights = _every_coalition(len(self.columns))
        for reference in self._references:
            worths = self._worths(predict, rows, reference, members)
            yield np.einsum("cp,rco->rpo", weights, worths) + whole / len(self.columns)

    def _by_orders(self, predict: Predict, rows: Array, whole: Array) -> Iterator[Array]:
        """Let the players join in a random order and its reverse, which is exact for pairs."""
        players, random = len(self.columns), np.random.RandomState(0)
        passes = self._rounds // len(self._references)
        for reference in np.tile(self._references, (passes, 1)):
            order = random.permutation(players)
            for turns in (order, players - 1 - order):
                members = turns < np.arange(1, players)[:, None]
                worths = self._worths(predict, rows, reference, members)
                yield np.diff(worths, axis=1, prepend=0, append=whole)[:, turns]

    def _estimates(self, predict: Predict, rows: Array) -> Array:
        # The empty coalition's worth is the same for every row, so it goes with the error.
        whole = (predict(rows) - self.baseline)[:, None]
        rounds = self._by_coalitions if self._is_exhaustive else self._by_orders
        mean = np.zeros((len(rows), len(self.columns), len(self.baseline)))
        for count, estimate in enumerate(rounds(predict, rows, whole), 1):
            mean += (estimate - mean) / count
        return mean
