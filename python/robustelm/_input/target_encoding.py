"""What the targets say of each level of a category, with each fold left out in turn."""

from __future__ import annotations

import numpy as np

from robustelm import _native
from robustelm._input.training import Training
from robustelm._types import Array

# The levels must differ by this many standard errors more than chance would make them.
_SIGNIFICANT = 3.0


class _Levels:
    """Sums over each level's rows. Results have a column for each fold left out, then for none."""

    def __init__(self, codes: Array, count: int, folds: Array, weights: Array) -> None:
        self.count, self.weights = count, weights
        self.cells = codes * _native.core.encoding_folds + folds
        self.totals = self.sums(self.weights)
        squares = self.sums(self.weights**2)
        self.sizes = _ratio(self.totals**2, squares)  # Kish's effective number of rows

    def sums(self, values: Array) -> Array:
        folds = _native.core.encoding_folds
        each = np.bincount(self.cells, values, self.count * folds).reshape(self.count, folds)
        whole = each.sum(axis=1, keepdims=True)
        return np.hstack([whole - each, whole])

    def shrunken_means(self, scores: Array) -> tuple[Array, float]:
        """Return the best linear prediction of each level's effect, and the evidence for any.

        A one-way analysis of variance estimates the variances within and between levels.
        """
        scores = scores - np.average(scores, weights=self.weights)
        means = _ratio(self.sums(self.weights * scores), self.totals)
        present = self.sizes[:, -1] > 0
        mean, size, total = means[present, -1], self.sizes[present, -1], self.totals[present, -1]
        levels, rows = len(size), size.sum()
        if levels < 2 or rows < levels + 1:
            return 0 * means, 0.0
        squares = np.sum(self.weights * scores**2)
        within = (squares - np.sum(total * mean**2)) / np.sum(total - total / size)
        within = max(within, 1e-12 * squares / total.sum(), 1e-300)
        spread = np.sum(size * (mean - np.average(mean, weights=size)) ** 2)
        excess = spread / (levels - 1) - within
        between = max(excess, 0) * (levels - 1) / (rows - np.sum(size**2) / rows)
        error = within * np.sqrt(2 / (levels - 1) + 2 / (rows - levels))
        return means * self.sizes * between / (self.sizes * between + within), float(excess / error)


def _ratio(numerators: Array, denominators: Array) -> Array:
    out = np.zeros_like(numerators)
    return np.asarray(np.divide(numerators, denominators, out=out, where=denominators > 0))


def _log_frequencies(levels: _Levels) -> Array:
    """Return the log of each level's share of the weight; the mean for a level that has none."""
    shares = _ratio(levels.totals, levels.totals.sum(axis=0))
    logs = np.log(shares, out=np.zeros_like(shares), where=shares > 0)
    return np.where(shares > 0, logs - np.sum(shares[:, -1] * logs[:, -1]), 0)


def target_tables(codes: Array, count: int, training: Training) -> list[Array]:
    """Return a table of (count, folds + 1) for each encoded column; none for a useless category.

    The last level stands for an unseen one, and its rows are ignored. There are two views of the
    target: its mean rank suits any distribution, and its robust centre is sharper where it has a
    clear bulk.
    """
    folds, weights = training.folds, np.where(codes == count - 1, 0, training.weights)
    levels = _Levels(codes, count, folds, weights)
    means, evidence = zip(*map(levels.shrunken_means, training.scores), strict=True)
    if max(evidence) < _SIGNIFICANT:
        return []
    centres = (
        _native.core.level_centres(codes, count, folds, places, weights, training.threads)
        for places in training.places
    )
    return [*means, *(table - table[-1, -1] for table in centres), _log_frequencies(levels)]
