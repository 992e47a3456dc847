"""How a column's sound numbers are spread, whatever their rows. The core evaluates it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from robustelm._types import Array

_TAIL = 0.02  # the share at either end that may be errors, and so is replaced by a smooth tail
_FEWEST_IN_TAIL = 3
_LIGHTEST_TAIL, _HEAVIEST_TAIL = 0.1, 1.0


def decimal_step(distinct: Array) -> float:
    """Return the power of ten that nearly all values are rounded to, or 0 if there is none."""
    some = distinct[:: len(distinct) // 200 + 1]
    size = np.abs(some[some != 0])
    if not len(size) or not 1e-290 < (middle := np.median(size)) < 1e290:
        return 0.0
    some = some[np.abs(some) < 1e6 * middle]
    for step in 10.0 ** (np.floor(np.log10(middle)) - np.arange(8)):
        whole = np.abs(some / step - np.rint(some / step)) < 1e-3
        if np.mean(whole & ((np.abs(some) > step / 2) | (some == 0))) > 0.9:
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


class Spread(NamedTuple):
    """The column's own values in the middle, and a smooth tail at either end."""

    values: Array  # ascending
    edges: Array  # the share of the column below each, and then that up to the last
    lower: Tail  # of the negated values
    upper: Tail
    step: float  # that they are rounded to, or 0

    @classmethod
    def of(cls, values: Array, expected: Array) -> Spread:
        """Fit it to a column. A tail is real as far as the other columns predict it."""
        ascending, nth = np.sort(values), min(_FEWEST_IN_TAIL, len(values)) - 1
        top = -np.partition(-np.minimum(values, expected), nth)[nth]
        bottom = np.partition(np.maximum(values, expected), nth)[nth]
        lower, upper = Tail.of(-ascending[::-1], -bottom), Tail.of(ascending, top)
        if 0 < -lower.start < np.median(values) / 10 and ascending[0] <= 0:
            lower = lower._replace(start=0.0)  # amounts that come near 0 may be 0
        distinct, counts = np.unique(ascending, return_counts=True)
        common = distinct[counts > len(values) / 2]  # belongs to no tail
        lower = lower._replace(start=float(np.max(-common, initial=lower.start)))
        upper = upper._replace(start=float(np.max(common, initial=upper.start)))
        low, high = sorted([-lower.start, upper.start])
        inside = (distinct >= low) & (distinct <= high)
        inside[len(distinct) // 2] |= not inside.any()
        below = np.append(0, counts[inside].cumsum()) + counts[: inside.argmax()].sum()
        edges = (below + 1) / (len(values) + 2)
        return cls(distinct[inside], edges, lower, upper, decimal_step(distinct))
