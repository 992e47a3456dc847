"""The part of the number line that a picture shows, so that its bulk isn't squashed."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from robustelm._support.bulk import bulk
from robustelm._types import Array

_WIDEST_GAP = 3  # in widths of what is shown before it
_SKEW = 4  # a logarithmic axis helps if the upper half is this many times as long as the lower
_LARGEST = 1e300  # beyond it, an axis's own arithmetic overflows
_MARGIN = 0.06  # so that what is drawn at the edge stands apart


def _with_margins(values: Array) -> tuple[float, float]:
    low, high = bulk(values, _WIDEST_GAP)
    return low - _MARGIN * (high - low), high + _MARGIN * (high - low)


class View(NamedTuple):
    """An axis from `low` to `high`. If `unit` isn't 0, it is logarithmic above that."""

    low: float
    high: float
    unit: float = 0.0

    @classmethod
    def of(cls, usual: Array, others: Array | None = None, *, linear: bool = False) -> View:
        """Choose the scale for the usual values, and widen it for the others unless far off."""
        usual = np.clip(usual.astype(float), -_LARGEST, _LARGEST)
        values = usual if others is None else np.append(usual, others).clip(-_LARGEST, _LARGEST)
        low, high = bulk(usual, 30 * _WIDEST_GAP)
        usual = usual[(usual >= low) & (usual <= high)]
        first, middle, last = np.quantile(usual, [0.005, 0.5, 0.995])
        skewed = first >= 0 and last - middle > _SKEW * (middle - first) and last > 3 * middle
        if linear or not skewed or len(np.unique(usual)) < 10:
            return cls(*_with_margins(values))
        low, high = np.exp(_with_margins(np.log(values[values > 0])))
        if first > 0:
            return cls(low, high, low / 2)
        return cls(0.0, high, float(np.quantile(usual[usual > 0], 0.05)))

    def placed(self, values: Array) -> Array:
        """Return the values, with those outside the view at its edge."""
        return np.asarray(np.clip(values.astype(float), self.low, self.high))
