"""How a column's sound numbers are spread, whatever their rows."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from robustelm._types import Array

_TAIL = 0.02  # the share at either end that may be errors, and so is replaced by a smooth tail
_FEWEST_IN_TAIL = 3
_LIGHTEST_TAIL, _HEAVIEST_TAIL = 0.1, 1.0
_FURTHEST = 200.0  # of a score


def _above(scores: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(np.clip(scores, -_FURTHEST, _FURTHEST))))


def on_grid(values: Array, step: float) -> Array:
    """Return whether each value is a whole number of steps."""
    steps = values / step
    return np.asarray(np.abs(steps - np.rint(steps)) < 1e-3)


def decimal_step(distinct: Array) -> float:
    """Return the power of ten that nearly all values are rounded to, or 0 if there is none."""
    some = distinct[:: len(distinct) // 200 + 1]
    size = np.abs(some[some != 0])
    if not len(size) or not 1e-290 < (middle := np.median(size)) < 1e290:
        return 0.0
    some = some[np.abs(some) < 1e6 * middle]
    for step in 10.0 ** (np.floor(np.log10(middle)) - np.arange(8)):
        if np.mean(on_grid(some, step) & ((np.abs(some) > step / 2) | (some == 0))) > 0.9:
            return float(step)
    return 0.0


class Tail(NamedTuple):
    """A generalised Pareto law for the values above `start`."""

    start: float
    width: float
    shape: float

    @classmethod
    def of(cls, ascending: Array, vouched: float) -> Tail:
        """Fit it to three quantiles, as Pickands does. It starts no lower than `vouched`."""
        distinct, counts = np.unique(ascending, return_counts=True)
        if counts.max() > len(ascending) / 2 and len(distinct) > 20:  # such as days without rain
            ascending = ascending[ascending != distinct[counts.argmax()]]
        beyond = max(_TAIL * len(ascending), _FEWEST_IN_TAIL) * np.array([9, 3, 1])
        low, middle, high = ascending[(len(ascending) - 1 - beyond).clip(0).astype(int)]
        step = np.median(np.diff(distinct))
        inner, outer = max(middle - low, step), max(high - middle, step)
        shape = float(np.clip(np.log(outer / inner) / np.log(3), _LIGHTEST_TAIL, _HEAVIEST_TAIL))
        # Few rows give rough quantiles, so the tail errs on the wide side.
        width = max(outer, inner / 2) * shape / (1 - 3**-shape) * (1 + 2 / np.sqrt(beyond[-1]))
        start = distinct[np.searchsorted(distinct, max(high, vouched), "right") - 1]
        return cls(float(start), width + shape * (start - high), shape)

    def depth(self, values: Array) -> Array:
        """Return minus the logarithm of the share of the tail that lies above each value."""
        excess = np.maximum(values - self.start, 0) / self.width
        return np.asarray(np.log1p(self.shape * excess) / self.shape)


class Spread:
    """The column's own values in the middle, and a smooth tail at either end.

    A value's *score* is the log-odds of the share of the column below it. Unlike a rank, it goes on
    growing with the distance from all other values.
    """

    def __init__(self, values: Array, expected: Array) -> None:
        ascending = np.sort(values)
        # A tail is real as far as the other columns predict it.
        nth = min(_FEWEST_IN_TAIL, len(values)) - 1
        top = -np.partition(-np.minimum(values, expected), nth)[nth]
        bottom = np.partition(np.maximum(values, expected), nth)[nth]
        self._upper, self._lower = Tail.of(ascending, top), Tail.of(-ascending[::-1], -bottom)
        if 0 < -self._lower.start < np.median(values) / 10 and ascending[0] <= 0:
            self._lower = self._lower._replace(start=0.0)  # amounts that come near 0 may be 0
        distinct, counts = np.unique(ascending, return_counts=True)
        self.step = decimal_step(distinct)
        low, high = -self._lower.start, self._upper.start
        inside = (distinct >= min(low, high)) & (distinct <= max(low, high))
        inside[len(distinct) // 2] |= not inside.any()
        self._values = distinct[inside]
        edges = np.append(0, counts[inside].cumsum()) + np.searchsorted(ascending, self._values[0])
        self._edges = (edges + 1) / (len(values) + 2)  # the share below each value, and the last
        middles = (self._edges[1:] + self._edges[:-1]) / 2
        self._scores = np.log(middles / (1 - middles))
        self._ends = np.log(self._edges[[0, -1]] / (1 - self._edges[[0, -1]]))

    def scores(self, values: Array) -> Array:
        """Return each value's score."""
        scores: Array = np.interp(values, self._values, self._scores)
        high, low = values > self._values[-1], values < self._values[0]
        for outside, tail, end, sign in ((high, self._upper, -1, 1), (low, self._lower, 0, -1)):
            depth = tail.depth(sign * values[outside])
            leap = (self._ends[end] - self._scores[end]) * np.minimum(depth, 1)
            scores[outside] += leap + sign * depth
        return scores.clip(-_FURTHEST, _FURTHEST)

    def _around(self, scores: Array) -> tuple[Array, Array]:
        """Return the shares of the column below and above each score, without its ties."""
        first = np.searchsorted(self._scores, scores)
        tied = self._scores.take(first, mode="clip") == scores
        below, above = self._edges[first], 1 - self._edges[first + tied]
        high, low = scores > self._scores[-1], scores < self._scores[0]
        above[high] = np.minimum(_above(scores[high]), above[high])
        below[low] = np.minimum(_above(-scores[low]), below[low])
        below[high], above[low] = 1 - above[high], 1 - below[low]
        return below, above

    def further(self, scores: Array, centres: Array) -> tuple[Array, Array]:
        """Return the share of the column that is further from each centre, and the share tied."""
        below, above = self._around(scores)
        opposite = self._around(2 * centres - scores)
        further = np.where(scores > centres, above + opposite[0], below + opposite[1])
        return further, (1 - below - above).clip(0)

    def near(self, values: Array, reach: Array | float) -> Array:
        """Return the share of the column that is within reach of each value."""
        low, high = self.scores(values - reach), self.scores(values + reach)
        (under_low, over_low), (under_high, over_high) = self._around(low), self._around(high)
        share = np.where(low > 0, over_low - over_high, under_high - under_low)
        smooth = _above(np.minimum(np.abs(low), np.abs(high))) * -np.expm1(low - high)
        return np.asarray(np.maximum(share, smooth / 4) + 1e-100)
