"""Sorting rows by how well a column can be predicted for them.

A miss means little in a row that lacks its best input, or is of a rare kind.
"""

from __future__ import annotations

import numpy as np

from robustelm._audit.predictors import Rows
from robustelm._audit.related import bin_edges, binned
from robustelm._types import Array

_INPUTS, _BINS, _PRIOR_ROWS, _SWEEPS = 6, 8, 20, 2
_ROWS_IN_STRATUM, _MOST_STRATA, _MOST_CODES = 300, 8, 32


class Difficulty:
    """An additive model of the cells' agreement, on bins of the prediction and of the inputs."""

    def __init__(self, rows: Rows, inputs: list[int], expected: Array, agreement: Array) -> None:
        frame = rows.frame
        self._inputs = inputs[:_INPUTS]
        self._counts = {
            at: np.bincount(frame.codes(at) + 1, minlength=len(frame.levels[at]) + 1)
            for at in self._inputs
            if frame.levels[at]
        }
        self._edges = {at: bin_edges(frame.values[:, at], _BINS) for at in self._inputs}
        self._expected_edges = bin_edges(expected, 2 * _BINS)
        codes = self._codes(rows, expected)
        self._effects = np.zeros((len(codes), 2, _MOST_CODES))
        halves, left = rows.ids // 2 % 2, agreement - agreement.mean()
        for _ in range(_SWEEPS):
            for each, effects in zip(codes, self._effects, strict=True):
                left += effects[halves, each]
                sums, counts = (
                    np.bincount(halves * _MOST_CODES + each, w, effects.size) for w in (left, None)
                )
                effects[:] = (sums / (counts + _PRIOR_ROWS)).reshape(effects.shape)
                left -= effects[halves, each]
        count = min(len(expected) // _ROWS_IN_STRATUM + 1, _MOST_STRATA)
        ease = self._ease(rows, codes)
        cuts = np.unique(np.quantile(ease, (np.arange(1, count) / count) ** 1.5, method="lower"))
        self._cuts = cuts[cuts < ease.max()]

    def _codes(self, rows: Rows, expected: Array) -> list[Array]:
        codes = [binned(expected, self._expected_edges)]
        for at in self._inputs:
            if at in self._counts:  # a level is known by how common it is
                levels = rows.frame.codes(at) + 1
                sizes = np.log2(self._counts[at] + 1).astype(np.intp) + 1
                codes.append(np.where(levels > 0, sizes[levels], 0))
            else:
                codes.append(binned(rows.frame.values[:, at], self._edges[at]))
        return codes

    def _ease(self, rows: Rows, codes: list[Array]) -> Array:
        """Return what the other half of the rows predicts, so that no error excuses itself."""
        others = (1 - rows.ids // 2 % 2) * _MOST_CODES
        return np.asarray(
            sum(e.take(others + each) for e, each in zip(self._effects, codes, strict=True))
        )

    def __call__(self, rows: Rows, expected: Array) -> Array:
        """Return each row's stratum, from 0 for the hardest."""
        return np.searchsorted(self._cuts, self._ease(rows, self._codes(rows, expected)))
