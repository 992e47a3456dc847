"""The training rows as the encoding sees them: their folds, and their targets on robust scales."""

from __future__ import annotations

import numpy as np

from robustelm import _native
from robustelm._input.arrays import for_core
from robustelm._input.data import Data
from robustelm._input.frame import Frame
from robustelm._input.reading import numbers_of
from robustelm._input.values import WITH_LEVELS
from robustelm._support.lazy import lazy
from robustelm._support.randomness import generator
from robustelm._types import Array

_SAMPLE_ROWS, _PROFILE_ROWS = 2_048, 8_192
# Beyond these numbers of outputs or classes, a category would be too many encoded columns.
_MOST_SCORES, _MOST_CENTRES = 12, 3
# No one value counts for more of the rows than this, so a placeholder can't set the frame.
_LARGEST_TIE = 0.25
# A target this many half-widths of the densest half from its middle is halfway to the last bin.
_REACH = 4.0
_RANK_KNOTS = 64


def _densest_half(sample: Array) -> tuple[float, float]:
    """Return the middle and the half-width of the shortest range that holds half of the values."""
    values, counts = np.unique(sample / 2, return_counts=True)  # halved, so that no width overflows
    if len(values) == 1:
        return float(sample[0]), 1.0
    masses = np.minimum(counts, _LARGEST_TIE * len(sample))
    totals = np.cumsum(masses)
    ends = np.searchsorted(totals, totals - masses + totals[-1] / 2, side="right")
    ends = np.maximum(ends, np.arange(len(values)) + 1)
    starts = np.flatnonzero(ends < len(values))
    widths = values[ends[starts]] - values[starts]
    best = starts[np.argmax(widths * (1 - 1e-6) <= widths.min())]  # ties survive a change of units
    return float(values[ends[best]] + values[best]), float(values[ends[best]] - values[best])


def _knots(ordered: Array) -> Array:
    return ordered[np.linspace(0, len(ordered) - 1, _RANK_KNOTS).astype(np.intp)]


class Training:
    """Computes each part when it is first needed, since most tables need few of them."""

    def __init__(self, data: Data, classes: int, threads: int) -> None:
        self.data, self.classes, self.threads = data, classes, threads

    @lazy
    def _dealt(self) -> tuple[Array, Array]:
        X, y, weights = self.data.X, self.data.y, self.data.weights
        weights = np.ones(len(y)) if weights is None else weights / weights.max()
        most_levels = max(map(self._used_levels, range(X.shape[1]))) if type(X) is Frame else 0
        return _native.core.deal_folds(
            for_core(numbers_of(X)), y, weights, most_levels, self.threads
        )

    def _used_levels(self, at: int) -> int:
        return int(np.count_nonzero(np.bincount(self.codes[at] + 1))) if at in self.codes else 0

    @lazy
    def codes(self) -> dict[int, Array]:
        """For each column with levels, each row's position in them, or -1."""
        frame = self.data.X
        return {at: frame.codes(at) for at, levels in enumerate(frame.levels) if levels}

    @lazy
    def folds(self) -> Array:
        """Each row's fold."""
        blocks = self.data.blocks
        return self._dealt[0] if blocks is None else blocks

    @property
    def weights(self) -> Array:
        """Each row's weight, with that of exact copies moved to the first of them."""
        return self._dealt[1]

    @lazy
    def rows(self) -> Array:
        """The rows that count: those of positive weight that aren't copies."""
        return np.flatnonzero(self.weights)

    @lazy
    def sample(self) -> Array:
        """Some of `rows`, drawn at random."""
        return self.drawn(self.rows)

    @staticmethod
    def drawn(rows: Array, most: int = _SAMPLE_ROWS) -> Array:
        """Return at most so many of these rows, drawn at random."""
        if len(rows) <= most:
            return rows
        return np.sort(generator().choice(rows, most, replace=False, shuffle=False))

    @lazy
    def ranked_numbers(self) -> tuple[Array, Array]:
        """Some rows, and their centred ranks in each column without levels. A gap has rank 0."""
        frame, rows = self.data.X, self.drawn(self.rows, _PROFILE_ROWS)
        ranks = []
        for at in (at for at, kind in enumerate(frame.kinds) if kind not in WITH_LEVELS):
            values = frame.values[:, at][rows]
            present = ~np.isnan(values)
            if present.any():
                knots = _knots(np.sort(values[present]))
                places = np.searchsorted(knots, values) / len(knots)
                ranks.append(
                    present * (places - np.average(places, weights=present * self.weights[rows]))
                )
        return rows, np.array(ranks)

    @lazy
    def _angles(self) -> Array:
        """Each output in (-pi/2, pi/2): nearly linear in the bulk, and bounded for wild values."""
        frames = np.array([_densest_half(output) for output in self.data.y[self.sample].T])
        with np.errstate(over="ignore"):
            return np.asarray(np.arctan((self.data.y.T - frames[:, :1]) / frames[:, 1:] / _REACH))

    @lazy
    def places(self) -> Array:
        """The targets on the core's scale of bins, a row for each output that gets centres."""
        if self.classes or self.data.y.shape[1] > _MOST_CENTRES:
            return np.empty((0, self.data.rows))
        return np.asarray((self._angles / np.pi + 0.5) * (_native.core.target_bins - 1))

    @lazy
    def scores(self) -> Array:
        """Bounded functions of the target, whose mean no wrong target can move far; a row each."""
        count = self.classes or self.data.y.shape[1]
        if count > _MOST_SCORES:  # random projections keep the distances between levels
            mixing = generator().normal(size=(_MOST_SCORES, count))
        else:
            mixing = np.eye(count)[: 1 if self.classes == 2 else count]
        if self.classes:
            return np.asarray(mixing[:, self.data.y[:, 0].astype(np.intp)])
        ranks = np.array([self._ranks(angles) for angles in self._angles])
        return np.asarray(np.einsum("so,or->sr", mixing, ranks)) if count > _MOST_SCORES else ranks

    def _ranks(self, angles: Array) -> Array:
        ordered = np.sort(angles[self.sample])
        knots = np.unique(_knots(ordered))
        below = np.searchsorted(ordered, knots) + np.searchsorted(ordered, knots, side="right")
        return np.asarray(np.interp(angles, knots, below / (2 * len(ordered))))
