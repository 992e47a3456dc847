"""Several values that lie together, far from the rest of their column."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from robustelm._audit.causes import Cause
from robustelm._audit.patterns import CLUSTER, PLACEHOLDER, Suspicion
from robustelm._audit.sheet import FEWEST_VALUES, Sheet
from robustelm._input.values import NUMBERS
from robustelm._types import Array

_FEWEST, _LARGEST_SHARE, _MINORITY, _SMALL_SHARE = 3, 0.4, 0.2, 0.05
_FEWEST_DISTINCT = 5  # of the other values, or their range means little
_APART, _FAR_APART = 3, 10  # the gap, in ranges of the other values
_QUARTILES = (0.25, 0.5, 0.75)


def _widest_gap(ascending: Array) -> tuple[int, float]:
    """Return how many values lie above the widest gap, and its width in ranges of those below.

    A few strays don't bridge a gap. A long tail has none, because it thins out gradually.
    """
    rows = len(ascending)
    sizes = np.arange(_FEWEST, int(min(_LARGEST_SHARE * rows, rows - FEWEST_VALUES)))
    if not len(sizes):
        return 0, 0.0
    edges = ascending[rows - 2 - sizes - np.sqrt(sizes / 2).astype(int)]
    bottom = ascending[rows // 50]
    distinct = np.unique(ascending[rows // 50 :])
    varied = np.searchsorted(distinct, edges) >= _FEWEST_DISTINCT - 1
    widths = np.where(varied, ascending[rows - sizes] - edges, 0) / np.where(
        varied, edges - bottom, 1
    )
    # Among the top k values of a tail with index 1, a gap of ratio r has the chance r^-k.
    widths[sizes * np.log1p(widths) < 8] = 0
    best = int(widths.argmax())
    middle = (ascending[rows - sizes[best]] - edges[best]) / 2 + edges[best]
    beyond = edges[best] + _FAR_APART * (edges[best] - bottom)
    return rows - int(np.searchsorted(ascending, min(middle, beyond))), float(widths[best])


def _slipped_power(cluster: Array, others: Array) -> int:
    """Return the power of ten by which a cluster is just like the other values, or 0."""
    ours, theirs = np.quantile(cluster, _QUARTILES), np.quantile(others, _QUARTILES)
    if (ours * np.sign(theirs) <= 0).any() or cluster[0] == cluster[-1] or len(cluster) < 10:
        return 0
    powers = np.log10(ours / theirs)
    power = round(powers[1])
    return power if np.abs(powers - power).max() < 0.1 + 0.5 / np.sqrt(len(cluster)) else 0


def _described(
    sheet: Sheet, at: int, cluster: Array, others: Array, width: float
) -> Suspicion | None:
    power = _slipped_power(cluster, others) if sheet.frame.kinds[at] == NUMBERS else 0
    if width < _APART and not power:
        return None
    low, high = (sheet.written(at, value) for value in sorted(cluster[[0, -1]]))
    span = " to ".join(
        sheet.written(at, value) for value in np.quantile(others, [0.02, 0.98], method="nearest")
    )
    values, single = np.unique(cluster), low == high
    seen = f"{low} fills {{cells}}" if single else f"{{cells}} hold {low} to {high}"
    seen = f"{seen}. Nearly all others are {span}."
    if power:
        slip = (
            f"{seen} They look {10 ** abs(power):,} times too {'large' if power > 0 else 'small'}."
        )
        return Suspicion(
            CLUSTER, at, values, slip, Cause.TOO_LARGE if power > 0 else Cause.TOO_SMALL
        )
    if width >= _FAR_APART and single:
        return Suspicion(PLACEHOLDER, at, values, seen, Cause.PLACEHOLDER)
    if width >= _FAR_APART and len(cluster) <= _SMALL_SHARE * len(others):
        return Suspicion(CLUSTER, at, values, seen, Cause.FAR)
    if len(cluster) > _MINORITY * len(others):
        return None
    return Suspicion(CLUSTER, at, values, f"{seen} They may be another kind of row, or errors.")


def far_clusters(sheet: Sheet, at: int, values: Array) -> Iterator[Suspicion]:
    """Yield the cluster at either end of a column of numbers, if there is one."""
    values = np.sort(values[np.isfinite(values)])
    for sign in (1, -1):
        rising = values[::sign]
        size, width = _widest_gap(sign * rising)
        if width < _APART and len(values) and values[0] > 0:
            size, width = _widest_gap(sign * np.log(rising))  # only a slip of units counts here
            size, width = size * (width > 0.5), 0.0
        elif width < _APART:
            continue
        if size and (found := _described(sheet, at, rising[-size:], rising[:-size], width)):
            values = rising[:-size][::sign] if found.cause is not None else values
            yield found
